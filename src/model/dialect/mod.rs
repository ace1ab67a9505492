//! The wire formats that models speak, one file each.

mod anthropic;
mod openai;
mod responses;

use http::{HeaderMap, HeaderValue};
use serde::Serialize;
use serde_json::Value;

use super::assembly::Assembly;
use super::{Completion, ModelError, Tuning};
use crate::http::bearer;
use crate::settings::Table;

const ALL: [(&str, &dyn Dialect); 3] = [
    ("openai", &openai::ChatCompletions),
    ("responses", &responses::Responses),
    ("anthropic", &anthropic::Messages),
];

/// The one that `protocol` names. The first stands in for a missing or misspelt one.
pub fn read(table: &mut Table) -> &'static dyn Dialect {
    let names = ALL.map(|(name, _)| name);
    let named = table.read("protocol", |protocol| protocol.name_among("protocol", names));
    ALL.iter().find(|(name, _)| Some(*name) == named.as_deref()).unwrap_or(&ALL[0]).1
}

/// Whatever a method writes to `out` ends in a comma.
pub trait Dialect: Sync {
    /// What follows the base URL.
    fn path(&self) -> &'static str;

    fn add_headers(&self, headers: &mut HeaderMap, key: Option<&str>) {
        headers.extend(key.map(bearer));
    }

    /// Fields that go with every request. `limit` is the user's setting on a reply's length.
    fn tunings(&self, streams: bool, limit: Option<(&'static str, u32)>) -> Vec<Tuning>;

    /// A tool, from its `name`, `description` and `parameters`.
    fn tool(&self, function: &Value) -> Value;

    /// The field that holds a reply to a JSON Schema.
    fn schema(&self, schema: &Value) -> (&'static str, Value);

    /// Opens the list of messages, which is the last field of a request.
    fn open(&self, out: &mut Vec<u8>, system: Option<&str>);

    /// A user's message that starts as later ones will, so that a prefix cache can serve them.
    fn ask_about(&self, out: &mut Vec<u8>, subject: &str, question: &str) {
        say(out, "user", &format!("{subject}\n\n{question}"));
    }

    fn completion(&self, out: &mut Vec<u8>, completion: &Completion);

    /// Each a tool call's id and its result.
    fn tool_results(&self, out: &mut Vec<u8>, results: &[(String, String)]);

    fn absorb_whole(&self, assembly: &mut Assembly, json: &str) -> Result<(), ModelError>;

    fn absorb_event(&self, assembly: &mut Assembly, json: &str) -> Result<(), ModelError>;
}

fn header_value(key: &str) -> HeaderValue {
    HeaderValue::from_str(key).expect("a key is checked when it is read")
}

/// A message of plain text, which all dialects write alike.
pub fn say(out: &mut Vec<u8>, role: &str, content: &str) {
    #[derive(Serialize)]
    struct Message<'a> {
        role: &'a str,
        content: &'a str,
    }
    item(out, &Message { role, content });
}

fn item(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(&mut *out, value).expect("string keys only");
    out.push(b',');
}

/// Fields of a JSON object, each followed by a comma.
pub fn fields<'a>(fields: impl IntoIterator<Item = (impl AsRef<str>, &'a Value)>) -> Vec<u8> {
    let mut out = Vec::new();
    for (name, value) in fields {
        serde_json::to_writer(&mut out, name.as_ref()).expect("writing to memory");
        out.push(b':');
        item(&mut out, value);
    }
    out
}

fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(json).map_err(|_| ModelError::unexpected(json))
}

fn text_of<'a>(json: &'a Value, key: &str) -> &'a str {
    json[key].as_str().unwrap_or_default()
}
