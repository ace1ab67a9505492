//! `protocol = "realtime"`: a prompt and tools on OpenAI's Realtime socket, in text.

use serde_json::{Value, json};

use super::chat::{read_tool_rounds, tool_loop};
use super::endpoint::Endpoint;
use super::socket::{self, Outbox, Talk};
use super::{Dialled, LineEvent, Protocol, Setup, Signal};
use crate::http::WEBSOCKET;
use crate::json::{plain, unwrapped};
use crate::model::ToolRun;
use crate::record::{Event, Fault, FaultKind, Tokens};
use crate::settings::{Setting, Table};
use crate::template::{Scope, Template};

struct Realtime {
    endpoint: Endpoint,
    model: Option<String>,
    prompt: Option<Template>,
    tools: Value,
    speaks_first: bool,
    max_tool_rounds: u32,
}

pub fn read(table: &mut Table, setup: &Setup) -> Option<Box<dyn Protocol>> {
    let tools = setup.tools.0.iter().map(|tool| {
        let [name, description, parameters] = ["name", "description", "parameters"].map(|key| tool["function"].get(key));
        json!({"type": "function", "name": name, "description": description.unwrap_or(&json!("")), "parameters": parameters.unwrap_or(&json!({"type": "object"}))})
    });
    Some(Box::new(Realtime {
        model: table.read("model", Setting::text),
        prompt: setup.prompt.clone(),
        tools: tools.collect(),
        speaks_first: table.read("speaks_first", Setting::flag).unwrap_or(false),
        max_tool_rounds: read_tool_rounds(table),
        endpoint: Endpoint::read(table, setup, WEBSOCKET)?,
    }))
}

impl Protocol for Realtime {
    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        let (mut place, headers) =
            (self.endpoint.address.place(scope)?, self.endpoint.headers(scope)?);
        self.model
            .iter()
            .for_each(|model| _ = place.url.query_pairs_mut().append_pair("model", model));
        let mut session =
            json!({"type": "realtime", "output_modalities": ["text"], "tools": self.tools});
        if let Some(prompt) = &self.prompt {
            session["instructions"] = prompt.render(scope)?.into();
        }
        let call = Call {
            session,
            speaks_first: self.speaks_first,
            max_tool_rounds: self.max_tool_rounds,
            ..Call::default()
        };
        Ok(socket::dial(None, async { Ok((place.upgrade(headers).await?, call)) }))
    }

    fn hands_back_tools(&self) -> bool {
        true
    }
}

#[derive(Default)]
struct Call {
    session: Value,
    speaks_first: bool,
    max_tool_rounds: u32,
    rounds: u32,
    is_responding: bool,
    has_words: bool,
    /// The response in progress is no longer wanted. The next can be asked for only once it is done.
    is_cancelled: bool,
    /// The id of each tool call, by ticket, and how many still lack a result.
    asked: Vec<Value>,
    awaited: usize,
    /// The id of each tool that the provider has run itself.
    ran: Vec<Value>,
}

impl Call {
    fn respond(&mut self, out: &mut Outbox) {
        if !std::mem::replace(&mut self.is_responding, true) {
            self.has_words = false;
            out.frame(&json!({"type": "response.create"}));
        }
    }

    /// An item comes once on its own and once with its response, and either may never come.
    fn report_if_run(&mut self, item: &Value, out: &mut Outbox) {
        let id = item.get("id").unwrap_or(item);
        if !self.ran.contains(id)
            && let Some(tool) = ToolRun::told_by(std::slice::from_ref(item))
        {
            self.ran.push(id.clone());
            out.event(LineEvent::hosted(tool));
        }
    }

    fn conclude(&mut self, response: &Value, out: &mut Outbox) {
        self.is_responding = false;
        let [input, output] = ["input_tokens", "output_tokens"]
            .map(|key| response["usage"][key].as_u64().unwrap_or(0));
        out.event(LineEvent::TokensUsed(Tokens { input, output, estimated: false }));
        let items = || response["output"].as_array().into_iter().flatten();
        let function_calls = || items().filter(|item| item["type"] == "function_call");
        items().for_each(|item| self.report_if_run(item, out));
        if std::mem::take(&mut self.is_cancelled) {
            return self.respond(out);
        }
        if response["status"] == "failed" {
            return out.event(refusal(&response["status_details"]["error"]));
        }
        let calls = function_calls().count();
        (self.awaited, self.rounds) = (self.awaited + calls, self.rounds + 1);
        if calls == 0 {
            return out.end_turn();
        } else if self.rounds > self.max_tool_rounds {
            return out.event(tool_loop(self.max_tool_rounds));
        }
        for call in function_calls() {
            let ticket = self.asked.len();
            self.asked.push(call["call_id"].clone());
            out.event(LineEvent::ToolAsked {
                ticket,
                name: plain(&call["name"]).into(),
                args: unwrapped(&call["arguments"]),
            });
        }
    }
}

fn refusal(error: &Value) -> LineEvent {
    LineEvent::failed(
        FaultKind::Refused,
        format!("error in the reply: {}", plain(error.get("message").unwrap_or(error))),
    )
}

impl Talk for Call {
    fn open(&mut self, out: &mut Outbox) {
        out.frame(&json!({"type": "session.update", "session": self.session.take()}));
        if self.speaks_first { self.respond(out) } else { out.end_turn() }
    }

    fn send(&mut self, signal: Signal, out: &mut Outbox) {
        let mut add =
            |item: Value| out.frame(&json!({"type": "conversation.item.create", "item": item}));
        match signal {
            Signal::Say(line) => {
                add(
                    json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": line}]}),
                );
                self.rounds = 0;
                self.respond(out);
            }
            Signal::ToolResult { ticket, result } => {
                add(
                    json!({"type": "function_call_output", "call_id": self.asked[ticket], "output": plain(result)}),
                );
                self.awaited -= 1;
                if self.awaited == 0 {
                    self.respond(out);
                }
            }
            Signal::Interrupt if self.is_responding => {
                self.is_cancelled = true;
                out.frame(&json!({"type": "response.cancel"}));
            }
            Signal::Silence => out.end_turn(),
            _ => {}
        }
    }

    fn receive(&mut self, frame: Value, out: &mut Outbox) {
        match frame["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" | "response.text.delta" => {
                let words = frame["delta"].as_str().unwrap_or_default();
                if self.is_cancelled {
                    out.event(LineEvent::Unheard(words.into()))
                } else if std::mem::replace(&mut self.has_words, true) {
                    out.speech(words)
                } else {
                    out.sentence(words)
                }
            }
            "response.output_item.done" => self.report_if_run(&frame["item"], out),
            "response.done" => self.conclude(&frame["response"], out),
            // The response may have ended just as we cancelled it.
            "error" if frame["error"]["code"] != "response_cancel_not_active" => {
                out.event(refusal(&frame["error"]))
            }
            _ => {}
        }
    }
}
