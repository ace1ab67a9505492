//! What a model is shown of a call.

use serde_json::{Value, json};

use crate::exchange::redaction::Redactor;
use crate::exchange::{Message, messages};
use crate::json::{json_text, plain, unwrapped};
use crate::record::Call;

/// It gets this much of a message, and this many messages.
const LONGEST_SHOWN: usize = 600;
const MOST_SHOWN: usize = 60;

pub fn dialogue(redactor: &mut Redactor, call: &Call, shows_tools: bool) -> Vec<Value> {
    let cut = |text: String| text[..text.floor_char_boundary(LONGEST_SHOWN)].to_owned();
    let lines = messages(call).flat_map(|(_, message)| {
        let (speech, tool) = match message {
            Message::Caller(text) => (Some(("caller", text)), None),
            Message::Agent(text) => (Some(("agent", text)), None),
            Message::EndOfTurn => (None, None),
            Message::Tool { said, tool, .. } => {
                ((!said.is_empty()).then_some(("agent", said)), shows_tools.then_some(tool))
            }
        };
        let speech = speech.map(|(who, text)| json!({who: cut(redactor.scrub(text))}));
        speech.into_iter().chain(tool.map(|tool| {
            let [arguments, result] =
                [&tool.args, &tool.result].map(|json| cut(json_text(&scrubbed(redactor, json))));
            json!({"tool": tool.name, "arguments": arguments, "result": result})
        }))
    });
    lines.take(MOST_SHOWN).collect()
}

/// Leaf by leaf, since in JSON text the `n` of a line break hides the word that follows it.
fn scrubbed(redactor: &mut Redactor, json: &Value) -> Value {
    match json {
        Value::Array(items) => items.iter().map(|item| scrubbed(redactor, item)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (redactor.scrub(key), scrubbed(redactor, field)))
            .collect(),
        Value::String(_) if let inner @ (Value::Array(_) | Value::Object(_)) = unwrapped(json) => {
            scrubbed(redactor, &inner)
        }
        leaf => {
            let text = redactor.scrub(&plain(leaf));
            if text == plain(leaf) { leaf.clone() } else { text.into() }
        }
    }
}
