//! One conversation with a model. Each message is serialised once, however often it is resent.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method, Request};
use serde_json::Value;

use super::wire::{self, SentFunction, SentMessage, SentToolCall};
use super::{Completion, Model, Reply};
use crate::template::{RenderError, Scope};

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

pub struct Chat {
    pub(super) model: Arc<Model>,
    headers: Arc<HeaderMap>,
    call_fields: Vec<u8>,
    /// Each followed by a comma.
    messages: Vec<u8>,
}

/// A point in a chat to go back to.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Chat {
    pub fn new(model: &Arc<Model>, scope: &Scope) -> Result<Self, RenderError> {
        let mut headers = model.fixed_headers.clone();
        model.headers.render_into(&mut headers, scope)?;
        let fields = model.call_fields.as_ref().map(|fields| fields.render(scope)).transpose()?;
        let call_fields =
            fields.as_ref().and_then(Value::as_object).map(wire::fields).unwrap_or_default();
        Ok(Self {
            model: model.clone(),
            headers: headers.into(),
            call_fields,
            messages: Vec::with_capacity(2048),
        })
    }

    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        Arc::make_mut(&mut self.headers)
    }

    pub fn push(&mut self, role: Role, text: &str) {
        self.append(&SentMessage {
            role: role.into(),
            content: Some(text),
            ..SentMessage::default()
        });
    }

    pub fn push_completion(&mut self, completion: &Completion) {
        let Completion { text, reasoning, tool_requests, .. } = completion;
        let tool_calls = tool_requests.iter().map(|request| SentToolCall {
            id: &request.id,
            function: SentFunction { name: &request.name, arguments: &request.arguments },
            unknown: &request.unknown,
        });
        let calls_tools = !tool_requests.is_empty();
        self.append(&SentMessage {
            role: Role::Assistant.into(),
            content: (!calls_tools || !text.is_empty()).then_some(text),
            // Models that reason between tool calls refuse a history without it.
            reasoning_content: (calls_tools && !reasoning.is_empty()).then_some(reasoning),
            tool_calls: tool_calls.collect(),
            tool_call_id: None,
        });
    }

    pub fn push_tool_result(&mut self, id: &str, result: &str) {
        self.append(&SentMessage {
            role: "tool",
            tool_call_id: Some(id),
            content: Some(result),
            ..SentMessage::default()
        });
    }

    fn append(&mut self, message: &SentMessage) {
        wire::write(&mut self.messages, message);
        self.messages.push(b',');
    }

    pub fn mark(&self) -> Mark {
        Mark(self.messages.len())
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.messages.truncate(mark.0);
    }

    /// Every message so far as JSON text, to search in.
    pub fn history(&self) -> &[u8] {
        &self.messages
    }

    pub(super) fn request_size(&self) -> usize {
        self.model.fixed_fields.len() + self.call_fields.len() + self.messages.len()
    }

    /// Asks for the next message. Nothing is sent until the reply is polled.
    pub fn send(&self) -> Reply {
        let model = &*self.model;
        let mut body = Vec::with_capacity(self.request_size() + 128);
        body.push(b'{');
        body.extend_from_slice(&model.fixed_fields);
        model.tunings.iter().for_each(|tuning| body.extend_from_slice(tuning.field()));
        body.extend_from_slice(&self.call_fields);
        body.extend_from_slice(br#""messages":["#);
        body.extend_from_slice(self.messages.strip_suffix(b",").unwrap_or_default());
        body.extend_from_slice(b"]}");

        let (size, body) = (body.len(), Bytes::from(body));
        let (target, headers) = (model.target.clone(), self.headers.clone());
        Reply::new(model.origin.clone(), size, move || {
            let mut request = Request::new(body.clone());
            *request.method_mut() = Method::POST;
            *request.uri_mut() = target.clone();
            *request.headers_mut() = (*headers).clone();
            request
        })
    }
}
