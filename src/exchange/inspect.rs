//! Inspect AI's samples. Content is never null, and a tool call is flat.

use serde_json::json;

use super::Outgoing;
use super::openai::{chat_with, say};
use super::outgoing::{arguments, object};
use crate::json::{json_text, plain};

pub fn write(out: &Outgoing) -> String {
    let mut input = chat_with(out, |id, said, tool| {
        [
            json!({"role": "assistant", "content": said, "tool_calls": [{"id": id, "function": tool.name, "arguments": arguments(tool)}]}),
            json!({"role": "tool", "tool_call_id": id, "function": tool.name, "content": plain(&tool.result)}),
        ]
    });
    // One sample without a message would spoil the whole file.
    input.extend(input.is_empty().then(|| say("assistant", "")));
    json_text(&object([
        ("id", out.call.id.as_str().into()),
        ("input", input.into()),
        ("target", out.call.goal.as_deref().into()),
        ("metadata", out.metadata_with_tools()),
    ]))
}
