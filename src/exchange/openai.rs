//! OpenAI's Chat Completions messages, one conversation a line.

use serde_json::{Value, json};

use super::incoming::Span;
use super::outgoing::{Message, messages, object};
use super::values::field;
use super::{Incoming, Outgoing, Reader, items};
use crate::json::{json_text, plain};
use crate::record::{AgentTurn, Event, ToolCall};

pub static READER: Reader = Reader {
    name: "openai",
    fits: |record| record["messages"].is_array() || record[0]["role"].is_string(),
    read: |record, _| read(record),
};

pub fn write(out: &Outgoing) -> String {
    let tools = (!out.tools.is_empty()).then_some(out.tools);
    json_text(&object([
        ("messages", chat(out)),
        ("tools", tools.into()),
        ("metadata", out.metadata()),
    ]))
}

pub fn say(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

pub fn chat(out: &Outgoing) -> Value {
    let exchange = |id: &str, said: &str, tool: &ToolCall| {
        let call = json!({"id": id, "type": "function", "function": {"name": tool.name, "arguments": plain(&tool.args)}});
        let mut asks =
            json!({"role": "assistant", "content": Some(said).filter(|said| !said.is_empty())});
        asks["tool_calls"] = vec![call].into();
        [asks, json!({"role": "tool", "tool_call_id": id, "content": plain(&tool.result)})]
    };
    chat_with(out, exchange).into()
}

/// `exchange` writes a tool call and its result, from its id and the words said before it.
pub fn chat_with(
    out: &Outgoing,
    exchange: impl Fn(&str, &str, &ToolCall) -> [Value; 2],
) -> Vec<Value> {
    let mut all = Vec::from_iter(out.prompt.as_deref().map(|prompt| say("system", prompt)));
    for (_, message) in messages(out.call) {
        match message {
            Message::Caller(text) => all.push(say("user", text)),
            Message::Agent(text) => all.push(say("assistant", text)),
            Message::EndOfTurn => {}
            Message::Tool { id, said, tool } => all.extend(exchange(&id, said, tool)),
        }
    }
    all
}

fn read(record: &Value) -> Result<Incoming, String> {
    let (mut incoming, metadata) = (Incoming::default(), &record["metadata"]);
    let list = record.get("messages").unwrap_or(record).as_array().ok_or("it has no `messages`")?;
    read_messages(&mut incoming, list, metadata["timings"].is_array())?;
    incoming.briefing.tools = record["tools"].as_array().cloned();
    incoming.name([&metadata["id"], &record["id"], &record["conversation_id"]]);
    incoming.describe(record);
    incoming.describe(metadata);
    restore(&mut incoming, metadata);
    Ok(incoming)
}

/// Takes the rest of what our own export put in its metadata.
fn restore(incoming: &mut Incoming, metadata: &Value) {
    incoming.end_turn();
    let call = &mut incoming.call;
    for (event, timing) in call.events.iter_mut().zip(items(&metadata["timings"])) {
        match (event, timing["type"].as_str()) {
            (Event::Caller(line), Some("caller")) => line.at_ms = timing["at_ms"].as_f64(),
            (Event::Tool(tool), Some("tool")) => {
                (tool.at_ms, tool.wait_ms, tool.ok) =
                    (timing["at_ms"].as_f64(), timing["wait_ms"].as_f64(), timing["ok"].as_bool());
                tool.access = field(&timing["access"]).unwrap_or(tool.access);
                tool.tier = field(&timing["tier"]).unwrap_or(tool.tier);
            }
            (Event::Agent(turn), None) => {
                *turn = AgentTurn { text: turn.text.take(), ..field(timing).unwrap_or_default() }
            }
            _ => break,
        }
    }
    let history = field::<usize>(&metadata["history"]).unwrap_or(0).min(call.events.len());
    call.history = call.events.drain(..history).collect();
    call.end = field(&metadata["end"]).unwrap_or(call.end);
    call.today = field(&metadata["today"]).unwrap_or_default();
    call.session = field(&metadata["session"]).unwrap_or(call.session.clone());
    (call.duration_ms, call.tool_gap) =
        (metadata["duration_ms"].as_f64(), field(&metadata["tool_gap"]));
    call.caller = field(&metadata["caller"]).unwrap_or_default();
    call.facts = field(&metadata["facts"]).unwrap_or_default();
    call.faults = field(&metadata["faults"]).unwrap_or_default();
}

/// Where turns `are_ours`, a message with no tool call ends one.
pub fn read_messages<'m>(
    incoming: &mut Incoming,
    list: impl IntoIterator<Item = &'m Value>,
    are_ours: bool,
) -> Result<(), String> {
    for (number, message) in (1..).zip(list) {
        let within = |why: &str| format!("message {number} {why}");
        let content = ["content", "text", "message"].iter().find_map(|key| message.get(key));
        if content.is_none()
            && ["tool_calls", "function_call", "refusal"]
                .iter()
                .all(|key| message.get(key).is_none())
            && message["role"].is_string()
        {
            return Err(within("has no `content`"));
        }
        let mut text = text_of(content.unwrap_or(&Value::Null))
            .ok_or_else(|| within("has content that is not text"))?;
        match message["role"].as_str().ok_or_else(|| within("has no `role`"))? {
            "system" | "developer" => incoming.instruct(&text),
            "user" => incoming.caller(&text, Span::default()),
            "assistant" => {
                text += message["refusal"].as_str().unwrap_or_default();
                incoming.agent(&text, Span::default());
                let calls = items(&message["tool_calls"]);
                for call in
                    calls.iter().chain(message.get("function_call").filter(|call| call.is_object()))
                {
                    let function = call.get("function").unwrap_or(call);
                    incoming
                        .tool(&call["id"], &function["name"], &function["arguments"], None)
                        .map_err(|why| within(&why))?;
                }
                if are_ours && calls.is_empty() {
                    incoming.end_turn();
                }
            }
            "tool" | "function" => {
                let id = message.get("tool_call_id").unwrap_or(&message["id"]);
                let ok = message["error"].as_bool().map(|failed| !failed);
                incoming
                    .result([id, &message["name"]], &text.into(), ok)
                    .map_err(|why| within(&why))?;
            }
            other => return Err(within(&format!("has the unknown role `{other}`"))),
        }
    }
    Ok(())
}

/// A part that is not text, such as an image, is named in brackets. Tool calls in parts are another API's.
fn text_of(content: &Value) -> Option<String> {
    let part =
        |part: &Value| match part["text"].as_str().or(part["refusal"].as_str()).or(part.as_str()) {
            Some(text) => Some(text.to_owned()),
            None => part["type"]
                .as_str()
                .filter(|kind| !kind.contains("tool"))
                .map(|kind| format!("[{kind}]")),
        };
    Some(match content {
        Value::Null => String::new(),
        Value::Array(parts)
            if parts.iter().all(|part| part["type"].is_string() || part.is_string()) =>
        {
            parts.iter().map(part).collect::<Option<Vec<_>>>()?.join("\n")
        }
        other => plain(other).into(),
    })
}
