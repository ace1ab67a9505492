//! Calls in other forms than the record: one file for each outside format.

mod csv;
mod deepeval;
mod elevenlabs;
mod incoming;
mod inspect;
mod openai;
pub mod otlp;
mod outgoing;
mod promptfoo;
pub mod redaction;
mod retell;
pub mod scenario;
pub mod source;
mod tau;
pub mod tau_task;
mod text;
pub mod toml_text;
mod values;
mod vapi;
pub mod webhook;

pub use incoming::Incoming;
use outgoing::Outgoing;
pub use outgoing::{Exporter, Message, messages};
use serde_json::Value;

pub struct Writer {
    pub name: &'static str,
    /// What comes before the first call.
    pub head: &'static str,
    write: fn(&Outgoing) -> String,
}

pub static WRITERS: [Writer; 7] = [
    Writer { name: "openai", head: "", write: openai::write },
    Writer { name: "deepeval", head: "", write: deepeval::write },
    Writer { name: "inspect", head: "", write: inspect::write },
    Writer { name: "promptfoo", head: "", write: promptfoo::write },
    Writer { name: otlp::NAME, head: "", write: otlp::write },
    Writer { name: csv::NAME, head: csv::HEAD, write: csv::write },
    Writer { name: "text", head: "", write: text::write },
];

/// A format in which a call is one JSON value.
pub struct Reader {
    name: &'static str,
    fits: fn(&Value) -> bool,
    /// Takes the record, and what its file holds besides records.
    read: fn(&Value, &Value) -> Result<Incoming, String>,
}

/// The first that fits is used, so the loosest shape comes last.
static READERS: [&Reader; 6] =
    [&retell::READER, &vapi::READER, &elevenlabs::READER, &tau::BENCH, &tau::TAU2, &openai::READER];

pub fn readable_formats() -> impl Iterator<Item = &'static str> {
    READERS.iter().map(|reader| reader.name).chain([csv::NAME])
}

/// The items of a list, or none of anything else.
fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}
