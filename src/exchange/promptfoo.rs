//! promptfoo's test cases. The transcript stands as the provider's output, so none is called.

use serde_json::{Value, json};

use super::outgoing::object;
use super::{Outgoing, openai, text};
use crate::json::json_text;

pub fn write(out: &Outgoing) -> String {
    let call = out.call;
    let vars = [
        ("instructions", call.goal.as_deref()),
        ("persona", out.manner.or(call.persona.as_deref())),
    ];
    let vars = vars.into_iter().filter_map(|(name, value)| Some((name, variable(value?))));
    let mut metadata = out.metadata_with_tools();
    metadata["messages"] = openai::chat(out);
    // With an empty one, promptfoo would call the provider.
    let output = Some(text::dialogue(call))
        .filter(|text| !text.is_empty())
        .unwrap_or("(Nobody spoke.)".into());
    let mut test = object([
        ("description", json!(call.id)),
        ("vars", vars.collect()),
        ("providerOutput", output.into()),
        ("metadata", metadata),
    ]);
    defuse(&mut test);
    json_text(&test)
}

/// A variable is a Nunjucks template.
fn variable(text: &str) -> String {
    let mut text = text.replace("{%", "{ %").replace("{#", "{ #").replace("#}", "# }");
    while text.contains("{{") {
        text = text.replace("{{", "{ {");
    }
    if text.starts_with("package:") { format!(" {text}") } else { text }
}

/// Anywhere in a test, promptfoo loads the file that a string or a `$ref` names.
fn defuse(json: &mut Value) {
    match json {
        Value::String(text) if text.starts_with("file://") => text.insert(0, ' '),
        Value::Array(items) => items.iter_mut().for_each(defuse),
        Value::Object(fields) => {
            fields
                .shift_remove("$ref")
                .into_iter()
                .for_each(|target| _ = fields.insert(" $ref".into(), target));
            fields.values_mut().for_each(defuse);
        }
        _ => {}
    }
}
