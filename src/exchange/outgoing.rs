//! A call on its way out, in the parts that the formats have in common.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Writer;
use crate::record::{AgentTurn, Call, Event, Grade, Manifest, ToolCall};
use crate::template::{Scope, Template};

/// Writes the calls of one run in one format.
pub struct Exporter {
    pub writer: &'static Writer,
    prompt: Option<Template>,
    tools: Vec<Value>,
    tags: BTreeMap<Arc<str>, Vec<String>>,
    /// By persona.
    manners: Value,
    model: Value,
    started: Timestamp,
}

pub struct Outgoing<'a> {
    pub call: &'a Call,
    pub grade: &'a Grade,
    pub prompt: Option<Cow<'a, str>>,
    /// As Chat Completions has them.
    pub tools: &'a [Value],
    pub tags: Vec<&'a str>,
    /// How its persona behaves.
    pub manner: Option<&'a str>,
    pub model: Option<&'a str>,
    /// The start of the run, if its own is unknown.
    pub began: Timestamp,
}

/// A turn is cut at each of its tool calls, so that words said before a tool come before it.
pub enum Message<'a> {
    Caller(&'a str),
    Tool {
        id: String,
        said: &'a str,
        tool: &'a ToolCall,
    },
    Agent(&'a str),
    /// In place of the last words of a turn that ends in a tool.
    EndOfTurn,
}

impl Exporter {
    pub fn new(writer: &'static Writer, manifest: &Manifest) -> Self {
        let briefing = manifest.briefing();
        let compile = if manifest.is_imported() { Template::plain } else { Template::recorded };
        let tags = manifest.scenarios.iter().map(|(id, plan)| (id.clone(), plan.tags.clone()));
        Self {
            writer,
            prompt: briefing.prompt.as_deref().map(compile),
            tools: briefing.tools.unwrap_or_default(),
            tags: tags.collect(),
            manners: manifest.project["personas"].clone(),
            model: manifest.project["settings"]["agent"]["model"].clone(),
            started: manifest.started,
        }
    }

    pub fn tags_of<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = &'a str> {
        let shared = self.tags.get(&call.scenario).map_or(&[][..], Vec::as_slice);
        shared
            .iter()
            .chain(call.tags.iter().filter(|tag| !shared.contains(tag)))
            .map(String::as_str)
    }

    /// Ends with a line break.
    pub fn write(&self, call: &Call, grade: &Grade) -> String {
        let (prompt, tools) = match &call.agent {
            Some(own) => {
                (own.prompt.as_deref().map(Cow::from), own.tools.as_deref().unwrap_or_default())
            }
            None => {
                let prompt = self.prompt.as_ref().map(|prompt| {
                    prompt.render(&Scope::of(call)).unwrap_or(prompt.source().into())
                });
                (prompt, &self.tools[..])
            }
        };
        (self.writer.write)(&Outgoing {
            call,
            grade,
            prompt,
            tools,
            tags: self.tags_of(call).collect(),
            manner: call.persona.as_ref().and_then(|id| self.manners[&**id]["manner"].as_str()),
            model: self.model.as_str(),
            began: call.began.unwrap_or(self.started),
        }) + "\n"
    }
}

pub fn all_events(call: &Call) -> impl Iterator<Item = &Event> + Clone {
    call.history.iter().chain(&call.events)
}

/// Each event, the fixed history's first, with its message.
pub fn messages(call: &Call) -> impl Iterator<Item = (&Event, Message<'_>)> {
    let events: Vec<_> = all_events(call).collect();
    let (mut done, mut has_tools) = (0, false);
    (0..events.len()).map(move |at| {
        let message = match events[at] {
            Event::Caller(line) => {
                (done, has_tools) = (0, false);
                Message::Caller(line.text.as_deref().unwrap_or_default())
            }
            Event::Tool(tool) => {
                let ahead = (tool.after_chars > 0)
                    .then(|| events[at..].iter().find(|event| event.as_tool().is_none()));
                let text = ahead.flatten().and_then(|event| event.as_agent()).map_or("", words);
                let cut =
                    text.char_indices().nth(tool.after_chars).map_or(text.len(), |(byte, _)| byte);
                let said = text.get(done..cut).unwrap_or_default().trim();
                (done, has_tools) = (done.max(cut), true);
                Message::Tool { id: format!("call_{at}"), said, tool }
            }
            Event::Agent(turn) => {
                let rest = words(turn)[std::mem::take(&mut done)..].trim();
                if std::mem::take(&mut has_tools) && rest.is_empty() {
                    Message::EndOfTurn
                } else {
                    Message::Agent(rest)
                }
            }
        };
        (events[at], message)
    })
}

pub fn words(turn: &AgentTurn) -> &str {
    turn.text.as_deref().unwrap_or_default()
}

/// For a format that takes only an object, which broken arguments are not.
pub fn arguments(tool: &ToolCall) -> Value {
    match &tool.args {
        Value::Null => json!({}),
        args @ Value::Object(_) => args.clone(),
        broken => json!({"arguments": broken}),
    }
}

/// Less its null fields.
pub fn lean(mut json: Value) -> Value {
    json.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    json
}

/// An object of values that are moved in, where `json!` would copy them.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    lean(Value::from_iter(fields))
}

impl Outgoing<'_> {
    /// What no message has room for. `import` reads it back.
    pub fn metadata(&self) -> Value {
        let Self { call, grade, tags, .. } = self;
        let checks = grade.checks.iter().map(|check| (&*check.name, <&str>::from(check.result)));
        let is_timed = call.events.iter().any(|event| event.at_ms().is_some());
        let timings = all_events(call).map(|event| {
            lean(match event {
                Event::Caller(line) => json!({"type": "caller", "at_ms": line.at_ms}),
                Event::Tool(tool) => json!({"type": "tool", "at_ms": tool.at_ms, "wait_ms": tool.wait_ms, "access": tool.access, "tier": tool.tier, "ok": tool.ok}),
                Event::Agent(turn) => json!(AgentTurn { text: None, ..turn.clone() }),
            })
        });
        let mut metadata = json!({
            "id": call.id, "scenario": call.scenario, "trial": call.trial, "synthetic": call.synthetic,
            "persona": call.persona, "goal": call.goal, "tags": tags, "verdict": grade.verdict,
            "reward": call.reward, "end": call.end, "session": call.session, "today": call.today,
            "began": call.began, "duration_ms": call.duration_ms, "tool_gap": call.tool_gap,
            "caller": Some(&call.caller).filter(|who| ***who != Default::default()),
            "facts": Some(&call.facts).filter(|facts| !facts.is_empty()),
            "faults": Some(&call.faults).filter(|faults| !faults.is_empty()),
            "agent_text": call.audio.as_ref().map(|_| if call.lacks_words() { "recognised in part" } else { "recognised" }),
            "history": Some(call.history.len()).filter(|events| *events > 0),
        });
        metadata["checks"] = checks.collect();
        metadata["timings"] = is_timed.then(|| timings.collect::<Value>()).into();
        lean(metadata)
    }

    pub fn description_of(&self, tool: &str) -> Option<&str> {
        let mut functions = self.tools.iter().map(|tool| &tool["function"]);
        functions.find(|function| function["name"] == tool)?["description"].as_str()
    }

    /// For a format with no other place for the tools' schemas.
    pub fn metadata_with_tools(&self) -> Value {
        let mut metadata = self.metadata();
        metadata["tools"] = self.tools.into();
        metadata
    }
}
