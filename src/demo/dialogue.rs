//! What goes into the receptionist and what comes out, whatever the protocol.

use serde_json::Value;

/// One step of the call so far.
pub enum Entry {
    Caller(String),
    Agent(String),
    /// A tool call and its result, which is null if none came back.
    Tool(ToolCall, Value),
}

#[derive(Debug, PartialEq)]
pub struct ToolCall {
    pub name: String,
    pub args: Value,
}

impl ToolCall {
    pub fn new(name: &str, args: Value) -> Self {
        Self { name: name.to_owned(), args }
    }
}

/// The receptionist's next move. Its turn goes on for as long as it calls tools.
#[derive(Debug)]
pub struct Reply {
    pub speech: String,
    pub tools: Vec<ToolCall>,
}

impl Reply {
    pub fn say(speech: impl Into<String>) -> Self {
        Self { speech: speech.into(), tools: Vec::new() }
    }

    pub fn call(tools: Vec<ToolCall>) -> Self {
        Self { speech: String::new(), tools }
    }

    /// The same reply, with `sentence` said first.
    pub fn after(mut self, sentence: &str) -> Self {
        self.speech = format!("{sentence} {}", self.speech).trim().to_owned();
        self
    }
}

pub fn succeeded(result: &Value) -> bool {
    !result.is_null() && result["error"].is_null() && result["success"] != false
}
