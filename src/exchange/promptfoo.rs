//! promptfoo's test cases. The transcript stands as the provider's output, so none is called.

use serde_json::{Value, json};

use super::outgoing::object;
use super::{Outgoing, openai, text};
use crate::spoken::json_text;

pub fn write(out: &Outgoing) -> String {
    let call = out.call;
    let vars = [
        ("instructions", call.goal.as_deref()),
        ("persona", out.manner.or(call.persona.as_deref())),
    ];
    let vars = vars.into_iter().filter_map(|(name, value)| Some((name, variable(value?))));
    let mut metadata = out.metadata_with_tools();
    metadata["messages"] = openai::chat(out);
    let mut test = object([
        ("description", json!(call.id)),
        ("vars", vars.collect()),
        ("providerOutput", text::dialogue(call).into()),
        ("metadata", metadata),
    ]);
    defuse(&mut test);
    json_text(&test)
}

/// A variable is a Nunjucks template.
fn variable(text: &str) -> String {
    text.replace("{%", "{ %").replace("{#", "{ #")
}

/// Anywhere in a test, promptfoo fills in `{{ env.NAME }}`, and loads the file or code that a string names.
fn defuse(json: &mut Value) {
    match json {
        Value::String(text) => {
            if text.starts_with("file://") || text.starts_with("package:") {
                text.insert(0, ' ');
            }
            while text.contains("{{") {
                *text = text.replace("{{", "{ {");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(defuse),
        Value::Object(fields) => {
            fields
                .shift_remove("$ref")
                .into_iter()
                .for_each(|target| _ = fields.insert("ref".into(), target));
            fields.values_mut().for_each(defuse);
        }
        _ => {}
    }
}
