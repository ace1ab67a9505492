//! DeepEval's conversational test cases. A turn holds its tool calls, as there is no tool role.

use serde_json::{Value, json};

use super::Outgoing;
use super::outgoing::{all_events, arguments, object, words};
use crate::json::json_text;
use crate::record::{AgentTurn, Event, ToolCall};

pub fn write(out: &Outgoing) -> String {
    let (mut turns, mut tools) = (Vec::new(), Vec::new());
    for event in all_events(out.call) {
        if let Event::Tool(tool) = event {
            tools.push(tool_call(tool, out));
        } else if event.as_agent().is_some() || !tools.is_empty() {
            turns.push(assistant(event.as_agent(), std::mem::take(&mut tools)));
        }
        let line = event.as_caller().map(|line| line.text.as_deref().unwrap_or_default());
        turns.extend(line.map(|line| json!({"role": "user", "content": line})));
    }
    // It takes no case without a turn.
    turns.extend((!tools.is_empty() || turns.is_empty()).then(|| assistant(None, tools)));
    json_text(&object([
        ("name", out.call.id.as_str().into()),
        ("scenario", out.call.goal.as_deref().unwrap_or(&out.call.scenario).into()),
        ("user_description", out.manner.or(out.call.persona.as_deref()).into()),
        ("chatbot_role", out.prompt.as_deref().into()),
        ("turns", turns.into()),
        ("tags", json!(out.tags)),
        ("metadata", out.metadata_with_tools()),
    ]))
}

fn assistant(turn: Option<&AgentTurn>, tools: Vec<Value>) -> Value {
    object([
        ("role", "assistant".into()),
        ("content", turn.map_or("", words).into()),
        ("latency_ms", turn.and_then(|turn| turn.first_ms).into()),
        ("interrupted", turn.filter(|turn| turn.interrupted).map(|_| true).into()),
        ("tools_called", Some(tools).filter(|tools| !tools.is_empty()).into()),
    ])
}

fn tool_call(tool: &ToolCall, out: &Outgoing) -> Value {
    object([
        ("name", tool.name.as_str().into()),
        ("description", out.description_of(&tool.name).into()),
        ("input_parameters", arguments(tool)),
        ("output", tool.result.clone()),
    ])
}
