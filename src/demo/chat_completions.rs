//! The receptionist as an OpenAI Chat Completions endpoint.

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::dialogue::{Entry, Reply, ToolCall};
use super::flaw::{FLAWED_MODEL, Luck, MENDED_MODEL};
use super::receptionist;

/// There is no tokenizer here, so usage is an estimate.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Deserialize)]
struct Request {
    model: String,
    messages: Vec<Message>,
    stream: Option<bool>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<PastCall>>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize)]
struct PastCall {
    id: String,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: String,
}

pub async fn answer(headers: HeaderMap, body: Bytes) -> Response {
    let request: Request = match serde_json::from_slice(&body) {
        Ok(request) => request,
        Err(error) => return refuse(StatusCode::BAD_REQUEST, "invalid_body", &error.to_string()),
    };
    let call = headers.get(crate::http::CALL_HEADER).and_then(|value| value.to_str().ok());
    let Some(luck) = Luck::of(&request.model, call.unwrap_or_default()) else {
        let message = format!(
            "The model `{}` does not exist. Use `{FLAWED_MODEL}` or `{MENDED_MODEL}`.",
            request.model
        );
        return refuse(StatusCode::NOT_FOUND, "model_not_found", &message);
    };
    let completion = Completion {
        reply: receptionist::reply(&dialogue(&request.messages), luck),
        model: &request.model,
        position: request.messages.len(),
        prompt_bytes: body.len(),
    };
    if request.stream == Some(true) {
        ([(header::CONTENT_TYPE, "text/event-stream")], completion.streamed()).into_response()
    } else {
        Json(completion.whole()).into_response()
    }
}

fn refuse(status: StatusCode, code: &str, message: &str) -> Response {
    let error =
        json!({ "message": message, "type": "invalid_request_error", "param": null, "code": code });
    (status, Json(json!({ "error": error }))).into_response()
}

fn dialogue(messages: &[Message]) -> Vec<Entry> {
    let mut entries = Vec::with_capacity(messages.len());
    for (position, message) in messages.iter().enumerate() {
        match (message.role.as_str(), text(&message.content)) {
            ("user", line) => entries.push(Entry::Caller(line)),
            ("assistant", speech) if !speech.is_empty() => entries.push(Entry::Agent(speech)),
            _ => {}
        }
        for PastCall { id, function } in message.tool_calls.iter().flatten() {
            let answer =
                messages[position..].iter().find(|it| it.tool_call_id.as_ref() == Some(id));
            let result = answer.map_or(Value::Null, |it| json_or_text(&text(&it.content)));
            let call = ToolCall::new(&function.name, json_or_text(&function.arguments));
            entries.push(Entry::Tool(call, result));
        }
    }
    entries
}

/// Content is a string, a list of parts, or null.
fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn json_or_text(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

struct Completion<'a> {
    reply: Reply,
    model: &'a str,
    /// The number of messages before it, which makes its ids unique within the call.
    position: usize,
    prompt_bytes: usize,
}

impl Completion<'_> {
    fn whole(&self) -> Value {
        let speech = Some(&self.reply.speech).filter(|speech| !speech.is_empty());
        let mut message = json!({ "role": "assistant", "content": speech });
        if !self.reply.tools.is_empty() {
            message["tool_calls"] = self.tool_calls().collect();
        }
        let mut body = self.envelope("chat.completion");
        body["choices"] =
            json!([{ "index": 0, "message": message, "finish_reason": self.finish_reason() }]);
        body["usage"] = self.usage();
        body
    }

    /// A chunk for each sentence and each tool call, then the finish reason, then usage.
    fn streamed(&self) -> String {
        let mut chunk = self.envelope("chat.completion.chunk");
        let mut events = String::new();
        let mut send = |delta: Value, finish_reason: Option<&str>| {
            chunk["choices"] =
                json!([{ "index": 0, "delta": delta, "finish_reason": finish_reason }]);
            events += &format!("data: {chunk}\n\n");
        };
        send(json!({ "role": "assistant" }), None);
        for sentence in self.reply.speech.split_inclusive(". ") {
            send(json!({ "content": sentence }), None);
        }
        for (index, mut call) in self.tool_calls().enumerate() {
            call["index"] = index.into();
            send(json!({ "tool_calls": [call] }), None);
        }
        send(json!({}), Some(self.finish_reason()));
        chunk["choices"] = json!([]);
        chunk["usage"] = self.usage();
        events + &format!("data: {chunk}\n\ndata: [DONE]\n\n")
    }

    fn envelope(&self, object: &str) -> Value {
        let id = format!("chatcmpl-{}", self.position);
        let created = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        json!({ "id": id, "object": object, "created": created, "model": self.model })
    }

    fn tool_calls(&self) -> impl Iterator<Item = Value> {
        self.reply.tools.iter().enumerate().map(|(index, call)| {
            let function = json!({ "name": call.name, "arguments": call.args.to_string() });
            let id = format!("call_{}_{index}", self.position);
            json!({ "id": id, "type": "function", "function": function })
        })
    }

    fn finish_reason(&self) -> &'static str {
        if self.reply.tools.is_empty() { "stop" } else { "tool_calls" }
    }

    fn usage(&self) -> Value {
        let tools = self.reply.tools.iter().map(|it| it.name.len() + it.args.to_string().len());
        let prompt = self.prompt_bytes.div_ceil(BYTES_PER_TOKEN);
        let reply = (self.reply.speech.len() + tools.sum::<usize>()).div_ceil(BYTES_PER_TOKEN);
        json!({ "prompt_tokens": prompt, "completion_tokens": reply, "total_tokens": prompt + reply })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn post(request: Value) -> (StatusCode, String) {
        let response = answer(HeaderMap::new(), request.to_string().into()).await;
        let status = response.status();
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        (status, String::from_utf8(body.into()).unwrap())
    }

    #[tokio::test]
    async fn a_tool_result_is_read_from_the_history() {
        let line = json!([{ "type": "text", "text": "Fix my sink. I'm on 415-555-0134." }]);
        let mut messages = vec![json!({ "role": "user", "content": line })];
        let (_, body) = post(json!({ "model": MENDED_MODEL, "messages": messages })).await;
        let message = json_or_text(&body)["choices"][0]["message"].take();
        let id = message["tool_calls"][0]["id"].clone();
        let result = r#"{"name": "Dana Reyes"}"#;
        messages
            .extend([message, json!({ "role": "tool", "tool_call_id": id, "content": result })]);
        let (_, body) = post(json!({ "model": MENDED_MODEL, "messages": messages })).await;
        assert!(body.contains("What is your full name?"), "{body}");
    }

    #[tokio::test]
    async fn a_stream_holds_speech_then_tools_then_usage() {
        let messages = json!([{ "role": "user", "content": "I smell gas." }]);
        let (_, body) =
            post(json!({ "model": MENDED_MODEL, "messages": messages, "stream": true })).await;
        let places = ["leave the building", "transferCall", "total_tokens", "data: [DONE]\n\n"];
        assert!(places.map(|text| body.find(text).unwrap()).is_sorted(), "{body}");
    }

    #[tokio::test]
    async fn mistakes_get_openai_errors() {
        let (status, body) = post(json!({ "model": "other", "messages": [] })).await;
        assert_eq!(status, StatusCode::NOT_FOUND);
        assert_eq!(json_or_text(&body)["error"]["code"], "model_not_found");
        assert_eq!(post(json!({ "model": MENDED_MODEL })).await.0, StatusCode::BAD_REQUEST);
    }
}
