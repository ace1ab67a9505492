//! Times, labels and flags, as outside records write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::json::plain;

/// Or text that spells one.
pub fn number(json: &Value) -> Option<f64> {
    json.as_f64()
        .or_else(|| json.as_str()?.trim().parse().ok().filter(|number: &f64| number.is_finite()))
}

pub fn seconds(json: &Value) -> Option<f64> {
    number(json).map(|seconds| (seconds * 1e6).round() / 1e3)
}

/// Text with or without an offset, or seconds or milliseconds since 1970.
pub fn moment(json: &Value) -> Option<Timestamp> {
    let text = plain(json);
    // A smaller number is a time within a call, or a spreadsheet's count of days.
    if let Some(number) = text.parse::<f64>().ok().filter(|number| *number > 1e8) {
        return Timestamp::from_millisecond(
            if number < 1e11 { number * 1e3 } else { number } as i64
        )
        .ok();
    }
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

/// Text or a number, unless it is blank. A data frame writes the id 1 as 1.0.
pub fn label(json: &Value) -> Option<String> {
    match json {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").into()),
        _ => None,
    }
}

pub fn field<T: DeserializeOwned>(json: &Value) -> Option<T> {
    Some(json).filter(|json| !json.is_null()).and_then(|json| T::deserialize(json).ok())
}

pub fn is_true(json: &Value) -> bool {
    ["true", "yes", "1"].contains(&&*plain(json).to_lowercase())
}
