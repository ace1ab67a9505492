//! Commented TOML, for the files that we write into a project.

use serde_json::{Value, json};

use crate::text::printable;

const WIDTH: usize = 120;

/// Each section is a comment and a table of keys. One whose keys are all empty is left out.
pub fn document(heading: &str, sections: &[(&str, Value)]) -> String {
    let written = sections.iter().filter_map(|(about, keys)| {
        let is_empty =
            |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
        let lines = keys.as_object()?.iter().filter(|(_, value)| !is_empty(value));
        let lines: String =
            lines.map(|(key, value)| format!("{key} = {}\n", laid_out(value))).collect();
        (!lines.is_empty()).then(|| format!("\n{}{lines}", comment(about)))
    });
    comment(heading) + &written.collect::<String>()
}

/// Whatever `text` holds, none of it is read as a setting.
pub fn comment(text: &str) -> String {
    let mut lines = Vec::<String>::new();
    for paragraph in printable(text).lines() {
        lines.push("#".into());
        for word in paragraph.split_whitespace() {
            if lines.last().is_some_and(|line| line.len() > 1 && line.len() + word.len() >= WIDTH) {
                lines.push("#".into());
            }
            lines.last_mut().into_iter().for_each(|line| line.extend([" ", word]));
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// A template that gives `text` back.
pub fn literal(text: &str) -> String {
    text.replace('{', "{{ '{' }}")
}

/// With each string, and each number as text, put through `template`.
pub fn templated(json: &Value, template: &mut impl FnMut(&str) -> String) -> Value {
    match json {
        Value::String(text) => template(text).into(),
        // TOML's integers are signed.
        Value::Number(number) => Some(template(&number.to_string()))
            .filter(|text| *text != number.to_string() || number.is_u64() && !number.is_i64())
            .map_or_else(|| json.clone(), Into::into),
        Value::Array(items) => items.iter().map(|item| templated(item, template)).collect(),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| {
                // A key is no template, so one that holds a detail keeps only the detail's name.
                let own = Some(template(key))
                    .filter(|own| own != key && *own != literal(key))
                    .map(|own| own.replace("{{ ", "").replace(" }}", ""));
                (own.unwrap_or_else(|| key.clone()), templated(field, template))
            });
            fields.collect()
        }
        // TOML has no null.
        Value::Null => "{{ none }}".into(),
        Value::Bool(_) => json.clone(),
    }
}

/// A list gets a line for each item. What comes from outside must have been [`templated`].
fn laid_out(json: &Value) -> String {
    let inline = |json: &Value| {
        toml::Value::try_from(json).expect("no null, and no number too large").to_string()
    };
    let is_long = |items: &&Vec<Value>| {
        items.iter().any(Value::is_object)
            || (items.len() > 1 && json.to_string().len() > WIDTH / 2)
    };
    match json.as_array().filter(is_long) {
        Some(items) => format!(
            "[\n{}]",
            items.iter().map(|item| format!("  {},\n", inline(item))).collect::<String>()
        ),
        None => inline(json),
    }
}

/// Declares tools in a file for `mocks/`. Each is a name and its settings.
pub fn declarations(heading: &str, tools: impl IntoIterator<Item = (String, Value)>) -> String {
    let lines = tools
        .into_iter()
        .map(|(name, settings)| format!("{} = {}\n", Value::from(name), laid_out(&settings)));
    format!("{}\n[tools]\n{}", comment(heading), lines.collect::<String>())
}
