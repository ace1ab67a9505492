//! Inspect AI's samples. Content is never null, and a tool call is flat.

use serde_json::json;

use super::Outgoing;
use super::openai::say;
use super::outgoing::{Message, arguments, messages, object};
use crate::json::{json_text, plain};

pub fn write(out: &Outgoing) -> String {
    let mut input = Vec::from_iter(out.prompt.as_deref().map(|prompt| say("system", prompt)));
    for (_, message) in messages(out.call) {
        match message {
            Message::Caller(text) => input.push(say("user", text)),
            Message::Agent(text) => input.push(say("assistant", text)),
            Message::EndOfTurn => {}
            Message::Tool { id, said, tool } => input.extend([
                json!({"role": "assistant", "content": said, "tool_calls": [{"id": id, "function": tool.name, "arguments": arguments(tool)}]}),
                json!({"role": "tool", "tool_call_id": id, "function": tool.name, "content": plain(&tool.result)}),
            ]),
        }
    }
    // One sample without a message would spoil the whole file.
    input.extend(input.is_empty().then(|| say("assistant", "")));
    json_text(&object([
        ("id", out.call.id.as_str().into()),
        ("input", input.into()),
        ("target", out.call.goal.as_deref().into()),
        ("metadata", out.metadata_with_tools()),
    ]))
}
