//! Keeps a record readable: its reader refuses JSON that is nested 128 deep.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

const DEEPEST: usize = 100;

fn is_within(json: &Value, levels: usize) -> bool {
    match json {
        Value::Array(items) => levels > 0 && items.iter().all(|item| is_within(item, levels - 1)),
        Value::Object(fields) => {
            levels > 0 && fields.values().all(|field| is_within(field, levels - 1))
        }
        _ => true,
    }
}

/// A value that is too deep is written as its text.
pub fn bounded<S: Serializer>(json: &Value, out: S) -> Result<S::Ok, S::Error> {
    if is_within(json, DEEPEST) { json.serialize(out) } else { out.collect_str(json) }
}

pub fn each_bounded<S: Serializer>(fields: &Map<String, Value>, out: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Bounded<'a>(#[serde(serialize_with = "bounded")] &'a Value);
    out.collect_map(fields.iter().map(|(key, field)| (key, Bounded(field))))
}
