//! Reads JSON of any shape as text.

use std::borrow::Cow;

use serde_json::{Deserializer, Map, Value, json};

/// Every string, number and boolean in `json`, in order, each with the key that it is under.
pub fn leaves(json: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let mut ahead = vec![("", json)];
    std::iter::from_fn(move || {
        loop {
            match ahead.pop()? {
                (_, Value::Null) => {}
                (key, Value::Array(items)) => {
                    ahead.extend(items.iter().rev().map(|item| (key, item)))
                }
                (_, Value::Object(fields)) => {
                    ahead.extend(fields.iter().rev().map(|(key, field)| (&**key, field)))
                }
                leaf => return Some(leaf),
            }
        }
    })
}

/// The object or list that a string spells, or else `json` as it is.
pub fn unwrapped(json: &Value) -> Value {
    let text = json.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| json.clone())
}

/// What an MCP tool gave, which is text or blocks of text. A failure goes under `error`.
pub fn mcp_result(content: &Value, has_failed: bool) -> Value {
    let texts: Option<Vec<_>> = content
        .as_array()
        .and_then(|blocks| blocks.iter().map(|block| block["text"].as_str()).collect());
    match texts.map_or_else(|| content.clone(), |texts| texts.join("\n").into()) {
        result if !has_failed => result,
        cause if cause.is_null() || cause == "" => json!({"error": true}),
        cause => json!({"error": cause}),
    }
}

/// A string as it is, and anything else as JSON.
pub fn plain(json: &Value) -> Cow<'_, str> {
    json.as_str().map_or_else(|| json_text(json).into(), Cow::Borrowed)
}

/// Quicker than `to_string`, which goes through a formatter.
pub fn json_text(json: &Value) -> String {
    serde_json::to_string(json).expect("string keys only")
}

/// The values in `json`, in order, so that a first and a last name make a full one.
pub fn words_in(json: &Value) -> String {
    leaves(json).map(|(_, leaf)| plain(leaf)).collect::<Vec<_>>().join(" ")
}

/// Each outermost object in a model's reply, whatever fences and prose are round it.
pub fn objects_in(text: &str) -> impl Iterator<Item = Map<String, Value>> {
    const MOST_STARTS: usize = 200;
    let mut read_up_to = 0;
    text.match_indices('{').take(MOST_STARTS).filter_map(move |(start, _)| {
        let mut stream = Deserializer::from_str(&text[start..]).into_iter();
        let object = (start >= read_up_to).then(|| stream.next())??.ok()?;
        read_up_to = start + stream.byte_offset();
        Some(object)
    })
}
