//! `protocol = "elevenlabs"`: an ElevenLabs agent in text mode.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{HeaderMap, Method};
use serde_json::{Value, json};

use super::endpoint::{Endpoint, Place, blame};
use super::socket::{self, GREETING_WAIT, Outbox, Talk};
use super::{Dialled, LineEvent, Protocol, Setup, Signal};
use crate::http::WEBSOCKET;
use crate::json::{mcp_result, plain};
use crate::record::{Event, Fault, FaultKind};
use crate::settings::{Setting, Table};
use crate::template::{JsonTemplate, Scope};

/// Speech before a tool is a response of its own, so only a pause shows that a turn is over.
const QUIET: Duration = Duration::from_millis(1500);
/// Keeps the agent from prompting again while the caller thinks.
const ACTIVITY_EVERY: Duration = Duration::from_secs(3);

struct ElevenLabs {
    endpoint: Endpoint,
    variables: Option<JsonTemplate>,
    quiet: Duration,
}

pub fn read(table: &mut Table, setup: &Setup) -> Option<Box<dyn Protocol>> {
    let variables =
        table.read("variables", |variables| JsonTemplate::read_object(variables, setup.names));
    let quiet = table.read("quiet", Setting::duration).unwrap_or(QUIET);
    Some(Box::new(Arc::new(ElevenLabs {
        endpoint: Endpoint::read(table, setup, WEBSOCKET)?,
        variables,
        quiet,
    })))
}

impl Protocol for Arc<ElevenLabs> {
    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        let (this, place, mut headers) =
            (self.clone(), self.endpoint.address.place(scope)?, self.endpoint.headers(scope)?);
        headers.remove(AUTHORIZATION);
        let mut variables =
            self.variables.as_ref().map_or(Ok(json!({})), |variables| variables.render(scope))?;
        (variables["ringers_call"], variables["ringers_synthetic"]) =
            (scope.session().into(), true.into());
        let call = Call { variables, quiet: self.quiet, is_streaming: false, asked: Vec::new() };
        Ok(socket::dial(None, async move {
            let place = if this.endpoint.key.is_some() {
                Box::pin(this.sign(place, headers.clone())).await?
            } else {
                place
            };
            Ok((place.upgrade(headers).await?, call))
        }))
    }

    fn hands_back_tools(&self) -> bool {
        true
    }
}

impl ElevenLabs {
    /// A private agent is reached by a URL that its key has signed.
    async fn sign(
        &self,
        Place { mut url, .. }: Place,
        mut headers: HeaderMap,
    ) -> Result<Place, Fault> {
        _ = url.set_scheme(if url.scheme() == "wss" { "https" } else { "http" });
        url.set_path(&format!("{}/get-signed-url", url.path().trim_end_matches('/')));
        self.endpoint
            .key
            .iter()
            .filter_map(|key| key.parse().ok())
            .for_each(|key| _ = headers.insert("xi-api-key", key));
        let reply = self
            .endpoint
            .beside(url)
            .ask(Method::GET, headers, Bytes::new())
            .await?
            .bytes()
            .await
            .map_err(blame)?;
        self.endpoint.follow(
            serde_json::from_slice::<Value>(&reply).unwrap_or_default()["signed_url"]
                .as_str()
                .unwrap_or_default(),
        )
    }
}

struct Call {
    variables: Value,
    quiet: Duration,
    /// The response in progress has come in parts, so its whole text repeats them.
    is_streaming: bool,
    /// The ids of its calls to our tools, and whether it waits for each result.
    asked: Vec<(Value, bool)>,
}

impl Call {
    fn note_tool(tool: &Value, out: &mut Outbox) {
        let never_ran = tool["is_called"] == false || tool["is_blocked"] == true;
        match (tool["tool_name"].as_str().unwrap_or("(unnamed)"), tool["tool_type"].as_str()) {
            _ if never_ran => out.tool_withdrawn(&tool["tool_call_id"]),
            ("end_call", _) => out.event(LineEvent::CallEnded { transferred: false }),
            ("transfer_to_number", _) if tool["is_error"] != true => {
                out.event(LineEvent::CallEnded { transferred: true })
            }
            (_, Some("client" | "system")) => {}
            (name, _) => {
                let result = json!({"error": tool["is_error"]});
                if !out.tool_ended(Some(&tool["tool_call_id"]), &result) {
                    out.event(LineEvent::seen(name, &json!({}), &result));
                }
            }
        }
    }
}

impl Talk for Call {
    fn open(&mut self, out: &mut Outbox) {
        out.frame(&json!({
            "type": "conversation_initiation_client_data",
            "conversation_config_override": {"conversation": {"text_only": true}},
            "dynamic_variables": self.variables.take(),
        }));
        out.heartbeat = Some(ACTIVITY_EVERY);
    }

    fn send(&mut self, signal: Signal, out: &mut Outbox) {
        match signal {
            Signal::Say(line) => out.frame(&json!({"type": "user_message", "text": line})),
            Signal::ToolResult { ticket, result } => {
                let is_error = !result["error"].is_null();
                out.frame(&json!({"type": "client_tool_result", "tool_call_id": self.asked[ticket].0, "result": plain(result), "is_error": is_error}));
                if !self.asked[ticket].1 {
                    out.end_turn_after(self.quiet);
                }
            }
            Signal::Silence => out.end_turn(),
            // The next message is the interruption.
            _ => {}
        }
    }

    fn receive(&mut self, frame: Value, out: &mut Outbox) {
        let text = |pointer| frame.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        match text("/type") {
            "conversation_initiation_metadata" => {
                out.event(LineEvent::KnownAs(
                    text("/conversation_initiation_metadata_event/conversation_id").into(),
                ));
                out.end_turn_after(self.quiet.min(GREETING_WAIT));
            }
            "ping" => {
                out.frame(&json!({"type": "pong", "event_id": frame["ping_event"]["event_id"]}))
            }
            "agent_chat_response_part" => match text("/text_response_part/text") {
                "" => self.is_streaming &= text("/text_response_part/type") != "start",
                part => {
                    if std::mem::replace(&mut self.is_streaming, true) {
                        out.speech(part)
                    } else {
                        out.sentence(part)
                    }
                    out.keep_turn();
                }
            },
            "agent_response" => {
                if !std::mem::take(&mut self.is_streaming) {
                    out.sentence(text("/agent_response_event/agent_response"));
                }
                out.end_turn_after(self.quiet);
            }
            "agent_response_complete" => out.end_turn(),
            "agent_tool_request" => {
                let tool = &frame["agent_tool_request"];
                if !matches!(tool["tool_type"].as_str(), Some("client" | "system")) {
                    out.tool_begun(&tool["tool_call_id"], &tool["tool_name"], &json!({}));
                }
                out.keep_turn();
            }
            "agent_tool_response" => Self::note_tool(&frame["agent_tool_response"], out),
            "mcp_tool_call" => {
                let tool = &frame["mcp_tool_call"];
                out.tool_withdrawn(&tool["tool_call_id"]);
                match text("/mcp_tool_call/state") {
                    "awaiting_approval" => {}
                    "loading" => out.tool_begun(
                        &tool["tool_call_id"],
                        &tool["tool_name"],
                        &tool["parameters"],
                    ),
                    state => {
                        let has_failed = state == "failure";
                        let content = &tool[if has_failed { "error_message" } else { "result" }];
                        let (name, result) =
                            (text("/mcp_tool_call/tool_name"), mcp_result(content, has_failed));
                        out.event(LineEvent::seen(name, &tool["parameters"], &result))
                    }
                }
                out.keep_turn();
            }
            "client_tool_call" => {
                let call = &frame["client_tool_call"];
                out.event(LineEvent::ToolAsked {
                    ticket: self.asked.len(),
                    name: text("/client_tool_call/tool_name").into(),
                    args: call["parameters"].clone(),
                });
                self.asked.push((call["tool_call_id"].clone(), call["expects_response"] != false));
            }
            "error" | "client_error" => out.event(LineEvent::failed(
                FaultKind::Refused,
                format!("error in the reply: {}", text("/error_event/message")),
            )),
            _ => {}
        }
    }

    fn beat(&mut self, out: &mut Outbox) {
        out.frame(&json!({"type": "user_activity"}));
    }
}
