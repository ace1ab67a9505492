//! `protocol = "retell"`: we play Retell to a custom-LLM socket.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::socket::{self, GREETING_WAIT, Outbox, Talk};
use super::{Dialled, LineEvent, Protocol, Setup, Signal};
use crate::http::WEBSOCKET;
use crate::record::{Event, Fault};
use crate::settings::Table;
use crate::template::{JsonTemplate, Scope};

const PING_EVERY: Duration = Duration::from_secs(2);

struct Retell {
    endpoint: Endpoint,
    variables: Option<JsonTemplate>,
}

pub fn read(table: &mut Table, setup: &Setup) -> Option<Box<dyn Protocol>> {
    let variables =
        table.read("variables", |variables| JsonTemplate::read_object(variables, setup.names));
    Some(Box::new(Retell { endpoint: Endpoint::read(table, setup, WEBSOCKET)?, variables }))
}

impl Protocol for Retell {
    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        // The id marks the call as a test, for an agent that never asks for its details.
        let id = format!("ringers-{}", scope.session());
        let (mut place, headers) =
            (self.endpoint.address.place(scope)?, self.endpoint.headers(scope)?);
        place.url.set_path(&format!("{}/{id}", place.url.path().trim_end_matches('/')));
        let details = json!({"interaction_type": "call_details", "call": {
            "call_id": id, "agent_id": "ringers", "agent_version": 0, "call_type": "phone_call", "direction": "inbound", "call_status": "ongoing",
            "from_number": scope.caller().dialling_number(), "to_number": "+18005550100",
            "metadata": {"ringers_call": scope.session(), "ringers_synthetic": true},
            "retell_llm_dynamic_variables": self.variables.as_ref().map_or(Ok(json!({})), |variables| variables.render(scope))?,
        }});
        let call = Call { details: details.to_string(), transcript: Vec::new(), response_id: 0 };
        Ok(socket::dial(Some(id), async { Ok((place.upgrade(headers).await?, call)) }))
    }
}

struct Call {
    details: String,
    /// Each a role and its words.
    transcript: Vec<(&'static str, String)>,
    response_id: u64,
}

impl Call {
    fn require(&mut self, kind: &str, out: &mut Outbox) {
        self.response_id += 1;
        #[derive(Serialize)]
        struct Utterance<'a> {
            role: &'a str,
            content: &'a str,
            words: [(); 0],
        }
        #[derive(Serialize)]
        struct Frame<'a> {
            interaction_type: &'a str,
            response_id: u64,
            transcript: Vec<Utterance<'a>>,
        }
        let transcript =
            self.transcript.iter().map(|(role, content)| Utterance { role, content, words: [] });
        let frame = Frame {
            interaction_type: kind,
            response_id: self.response_id,
            transcript: transcript.collect(),
        };
        out.frame(&serde_json::to_string(&frame).expect("string keys only").into());
    }

    fn hear(&mut self, frame: &Value, out: &mut Outbox) {
        let content = frame["content"].as_str().unwrap_or_default();
        match self.transcript.last_mut() {
            Some(("agent", said)) => *said += content,
            _ => self.transcript.extend((!content.is_empty()).then(|| ("agent", content.into()))),
        }
        out.speech(content);
        out.keep_turn();
        if frame["content_complete"] != true {
            return;
        }
        out.tool_ended(None, &Value::Null);
        match (
            frame["end_call"] == true,
            frame["transfer_number"].as_str().is_some_and(|number| !number.is_empty()),
        ) {
            (false, false) => out.end_turn(),
            (hangs_up, _) => out.event(LineEvent::CallEnded { transferred: !hangs_up }),
        }
    }
}

impl Talk for Call {
    fn open(&mut self, out: &mut Outbox) {
        out.end_turn_after(GREETING_WAIT);
    }

    fn send(&mut self, signal: Signal, out: &mut Outbox) {
        match signal {
            Signal::Say(line) => {
                self.transcript.push(("user", line.into()));
                self.require("response_required", out);
            }
            // Agents read the transcript's last entry, so it must have one.
            Signal::Silence if self.transcript.is_empty() => out.end_turn(),
            Signal::Silence => self.require("reminder_required", out),
            // The next request is the interruption.
            _ => {}
        }
    }

    fn receive(&mut self, frame: Value, out: &mut Outbox) {
        match frame["response_type"].as_str().unwrap_or("response") {
            "response" if frame["response_id"] == self.response_id => self.hear(&frame, out),
            "agent_interrupt" => self.hear(&frame, out),
            "config" => {
                if frame["config"]["call_details"] == true {
                    out.frame(&self.details.as_str().into());
                }
                out.heartbeat = (frame["config"]["auto_reconnect"] == true).then_some(PING_EVERY);
            }
            "response" => {
                out.event(LineEvent::Unheard(frame["content"].as_str().unwrap_or_default().into()))
            }
            "tool_call_invocation" => {
                out.tool_begun(&frame["tool_call_id"], &frame["name"], &frame["arguments"])
            }
            "tool_call_result" => {
                _ = out.tool_ended(Some(&frame["tool_call_id"]), &frame["content"])
            }
            _ => {}
        }
    }

    fn beat(&mut self, out: &mut Outbox) {
        out.frame(&json!({"interaction_type": "ping_pong", "timestamp": jiff::Timestamp::now().as_millisecond()}));
    }
}
