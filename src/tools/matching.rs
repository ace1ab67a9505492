//! Whether a tool call's arguments are the ones that a mock or check names.

use serde_json::Value;

/// Objects may hold more than `wanted` does. Models write 94110 and "94110" alike, so those match.
pub fn is_subset(wanted: &Value, given: &Value) -> bool {
    match (wanted, given) {
        (Value::Object(wanted), Value::Object(given)) => wanted
            .iter()
            .all(|(key, value)| is_subset(value, given.get(key).unwrap_or(&Value::Null))),
        (Value::Array(wanted), Value::Array(given)) => {
            wanted.len() == given.len() && wanted.iter().zip(given).all(|(a, b)| is_subset(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Number(number), Value::String(text))
        | (Value::String(text), Value::Number(number)) => number.to_string() == *text,
        _ => wanted == given,
    }
}
