//! The agent behind other HTTP formats. Each request holds the call so far, and no reply is streamed.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::wire::{Message, Role};
use crate::{App, script};

#[derive(Deserialize)]
pub struct History {
    #[serde(alias = "input")]
    messages: Vec<Message>,
}

/// Waits as the agent would, and gives the number of the turn.
async fn take_turn(app: &App, history: &History) -> usize {
    let turn = history.messages.iter().filter(|m| m.role == Role::User).count();
    app.think(turn).await;
    turn
}

pub async fn plain(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Json(history): Json<History>,
) -> Result<Json<Value>, (StatusCode, String)> {
    let turn = take_turn(&app, &history).await;
    let (Some(gateway), Some((name, arguments))) = (&app.gateway, script::tool(turn)) else {
        return Ok(Json(json!({"text": script::agent_line(turn)})));
    };
    let result = gateway.call(name, arguments, &headers).await;
    let result = result.map_err(|error| (StatusCode::BAD_GATEWAY, format!("{name}: {error}")))?;
    app.stats.lock().tool_results += 1;
    Ok(Json(json!({"text": script::quoting(&result)})))
}

pub async fn responses(State(app): State<Arc<App>>, Json(history): Json<History>) -> Json<Value> {
    let text = script::agent_line(take_turn(&app, &history).await);
    let content = json!([{"type": "output_text", "text": text}]);
    let message = json!({"type": "message", "role": "assistant", "content": content});
    Json(json!({"status": "completed", "output": [message], "usage": usage(&history, text)}))
}

pub async fn anthropic(State(app): State<Arc<App>>, Json(history): Json<History>) -> Json<Value> {
    let text = script::agent_line(take_turn(&app, &history).await);
    Json(json!({
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "usage": usage(&history, text),
    }))
}

fn usage(history: &History, text: &str) -> Value {
    json!({"input_tokens": 20 * history.messages.len(), "output_tokens": text.split(' ').count()})
}
