//! The agent over a WebSocket, in each dialect. It calls no tools, and a reply's words are one frame.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{App, script};

/// The default is 128 KiB, which is too much for thousands of sockets.
const READ_BUFFER: usize = 4096;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    Websocket,
    ConversationRelay,
    Retell,
    Elevenlabs,
    Realtime,
}

/// Retell's call id may follow in the path, and is ignored.
#[derive(Deserialize)]
pub struct Route {
    dialect: Dialect,
}

impl Dialect {
    /// Tells a client that would wait for a greeting that none is coming.
    fn opening(self) -> Vec<Value> {
        match self {
            Self::Retell => self.reply(&json!({"response_id": 0}), ""),
            Self::Elevenlabs => vec![json!({
                "type": "conversation_initiation_metadata",
                "conversation_initiation_metadata_event": {"conversation_id": conversation_id()},
            })],
            _ => Vec::new(),
        }
    }

    fn wants_reply(self, frame: &Value) -> bool {
        match self {
            Self::Websocket => frame["text"].is_string(),
            Self::ConversationRelay => frame["type"] == "prompt",
            Self::Retell => frame["interaction_type"] == "response_required",
            Self::Elevenlabs => frame["type"] == "user_message",
            Self::Realtime => frame["type"] == "response.create",
        }
    }

    fn reply(self, to: &Value, text: &str) -> Vec<Value> {
        match self {
            Self::Websocket => vec![json!({"text": text, "done": true})],
            Self::ConversationRelay => vec![json!({"type": "text", "token": text, "last": true})],
            Self::Retell => vec![json!({
                "response_type": "response",
                "response_id": to["response_id"],
                "content": text,
                "content_complete": true,
            })],
            Self::Elevenlabs => vec![json!({
                "type": "agent_response",
                "agent_response_event": {"agent_response": text},
            })],
            Self::Realtime => vec![
                json!({"type": "response.output_text.delta", "delta": text}),
                json!({"type": "response.done", "response": {"status": "completed", "output": []}}),
            ],
        }
    }
}

fn conversation_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("conv_{}", NEXT.fetch_add(1, Relaxed))
}

pub async fn accept(
    State(app): State<Arc<App>>,
    Path(Route { dialect }): Path<Route>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.read_buffer_size(READ_BUFFER).on_upgrade(move |socket| async move {
        app.stats.socket_opened();
        // A broken socket is the client's to report.
        let _ = converse(&app, dialect, socket).await;
        app.stats.socket_closed();
    })
}

async fn converse(app: &App, dialect: Dialect, mut socket: WebSocket) -> Result<(), axum::Error> {
    send(&mut socket, dialect.opening()).await?;
    let mut turn = 0;
    while let Some(message) = socket.recv().await {
        let Message::Text(text) = message? else { continue };
        let frame = serde_json::from_str(&text).unwrap_or_default();
        if dialect.wants_reply(&frame) {
            turn += 1;
            app.think(turn).await;
            send(&mut socket, dialect.reply(&frame, script::agent_line(turn))).await?;
        }
    }
    Ok(())
}

async fn send(socket: &mut WebSocket, frames: Vec<Value>) -> Result<(), axum::Error> {
    for frame in frames {
        socket.send(Message::text(frame.to_string())).await?;
    }
    Ok(())
}
