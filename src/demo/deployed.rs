//! The receptionist as it would be deployed: behind ConversationRelay or Retell, calling its tools itself.

use std::sync::Arc;

use axum::Router;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::header::{CONTENT_TYPE, HOST};
use axum::http::{HeaderMap, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};
use url::Url;

use super::dialogue::{Entry, ToolCall};
use super::flaw::Luck;
use super::receptionist;
use crate::http::{Origin, default_headers, request_target};

const READ_BUFFER: usize = 2048;

struct Backend {
    url: Url,
    origin: Arc<Origin>,
}

#[derive(Clone, Copy)]
enum Platform {
    Relay,
    Retell,
}

pub fn routes(gateway: Url) -> Router {
    let relay = async |State(backend), Path(model), upgrade| {
        accept(upgrade, Platform::Relay, model, backend)
    };
    let retell = async |State(backend), Path((model, _)): Path<(String, String)>, upgrade| {
        accept(upgrade, Platform::Retell, model, backend)
    };
    Router::new()
        .route("/twiml/{model}", post(twiml))
        .route("/relay/{model}", get(relay))
        .route("/retell/{model}/{call}", get(retell))
        .with_state(Arc::new(Backend { origin: Origin::of(&gateway, None), url: gateway }))
}

async fn twiml(Path(model): Path<String>, headers: HeaderMap) -> Response {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    let is_plain =
        |host: &&str| host.chars().all(|c| c.is_ascii_alphanumeric() || ".:-[]".contains(c));
    let Some((host, _)) = host.filter(is_plain).zip(Luck::of(&model, "")) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let twiml = format!(
        r#"<Response><Connect><ConversationRelay url="ws://{host}/relay/{model}"/></Connect></Response>"#
    );
    ([(CONTENT_TYPE, "text/xml")], twiml).into_response()
}

fn accept(
    upgrade: WebSocketUpgrade,
    platform: Platform,
    model: String,
    backend: Arc<Backend>,
) -> Response {
    if Luck::of(&model, "").is_none() {
        return StatusCode::NOT_FOUND.into_response();
    }
    let call = move |socket| Call {
        socket,
        platform,
        model,
        backend,
        id: String::new(),
        dialogue: Vec::new(),
    };
    upgrade.read_buffer_size(READ_BUFFER).on_upgrade(async |socket| _ = call(socket).hold().await)
}

struct Call {
    socket: WebSocket,
    platform: Platform,
    model: String,
    backend: Arc<Backend>,
    /// What it passes on as `X-Ringers-Call`.
    id: String,
    dialogue: Vec<Entry>,
}

impl Call {
    async fn hold(mut self) -> Option<()> {
        if let Platform::Retell = self.platform {
            self.send(json!({"response_type": "config", "config": {"call_details": true}})).await?;
            self.speak("", true, &0.into()).await?;
        }
        loop {
            let Message::Text(text) = self.socket.recv().await?.ok()? else { continue };
            let frame: Value = serde_json::from_str(&text).ok()?;
            let (details, line) = match self.platform {
                Platform::Relay => (&frame["customParameters"], frame["voicePrompt"].as_str()),
                Platform::Retell => {
                    let last = frame["transcript"].as_array().and_then(|lines| lines.last());
                    (
                        &frame["call"]["metadata"],
                        last.filter(|last| last["role"] == "user")
                            .and_then(|last| last["content"].as_str()),
                    )
                }
            };
            details["ringers_call"].as_str().into_iter().for_each(|id| self.id = id.into());
            match (line, &frame["response_id"]) {
                (Some(line), response) => self.take_turn(line, response).await?,
                (None, Value::Null) => {}
                (None, reminder) => self.speak("Are you still there?", true, reminder).await?,
            }
        }
    }

    async fn take_turn(&mut self, line: &str, response: &Value) -> Option<()> {
        self.dialogue.push(Entry::Caller(line.into()));
        loop {
            let reply = receptionist::reply(&self.dialogue, Luck::of(&self.model, &self.id)?);
            let is_last = reply.tools.is_empty();
            if is_last || !reply.speech.is_empty() {
                self.speak(
                    &format!("{}{}", reply.speech, if is_last { "" } else { " " }),
                    is_last,
                    response,
                )
                .await?;
                self.dialogue.push(Entry::Agent(reply.speech));
            }
            if is_last {
                return Some(());
            }
            for tool in reply.tools {
                let result = self
                    .run(&tool)
                    .await
                    .unwrap_or_else(|| json!({"error": "the backend did not answer"}));
                self.dialogue.push(Entry::Tool(tool, result));
            }
        }
    }

    async fn run(&mut self, tool: &ToolCall) -> Option<Value> {
        let url = self.backend.url.join(&format!("/tools/{}", tool.name)).ok()?;
        let request = Request::post(request_target(&url)?)
            .header(crate::http::CALL_HEADER, &self.id)
            .header(CONTENT_TYPE, "application/json");
        let mut request = request.body(bytes::Bytes::from(tool.args.to_string())).ok()?;
        request.headers_mut().extend(default_headers(&url));
        let mut response = self.backend.origin.clone().send(|| request.clone()).await.ok()?;
        serde_json::from_slice(&response.bytes().await.ok()?).ok()
    }

    async fn speak(&mut self, words: &str, is_last: bool, response: &Value) -> Option<()> {
        self.send(match self.platform {
            Platform::Relay => json!({"type": "text", "token": words, "last": is_last}),
            Platform::Retell => json!({"response_type": "response", "response_id": response, "content": words, "content_complete": is_last}),
        })
        .await
    }

    async fn send(&mut self, frame: Value) -> Option<()> {
        self.socket.send(Message::text(frame.to_string())).await.ok()
    }
}
