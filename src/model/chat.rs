//! One conversation with a model. Each message is serialised once, however often it is resent.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method};
use serde_json::Value;

use super::{Completion, Model, Reply, dialect};
use crate::http::request;
use crate::template::{RenderError, Scope};

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
}

pub struct Chat {
    pub(super) model: Arc<Model>,
    headers: Arc<HeaderMap>,
    /// The end of a request: this chat's own fields, then its messages, each followed by a comma.
    messages: Vec<u8>,
    /// In place of the model's own.
    schema: Option<Box<[u8]>>,
}

/// A point in a chat to go back to.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Chat {
    pub fn new(
        model: &Arc<Model>,
        scope: &Scope,
        system: Option<&str>,
    ) -> Result<Self, RenderError> {
        let mut headers = model.fixed_headers.clone();
        model.headers.render_into(&mut headers, scope)?;
        let fields = model.call_fields.as_ref().map(|fields| fields.render(scope)).transpose()?;
        let mut messages = Vec::with_capacity(2048);
        messages.extend(fields.iter().filter_map(Value::as_object).flat_map(dialect::fields));
        model.dialect.open(&mut messages, system);
        Ok(Self { model: model.clone(), headers: headers.into(), messages, schema: None })
    }

    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        Arc::make_mut(&mut self.headers)
    }

    /// For a model whose part has a schema, and that has not refused it.
    pub fn expect(&mut self, schema: &Value) {
        let (name, value) = self.model.dialect.schema(schema);
        self.schema = Some(dialect::fields([(name, &value)]).into());
    }

    pub fn push(&mut self, role: Role, text: &str) {
        dialect::say(&mut self.messages, role.into(), text);
    }

    /// Questions about one `subject` share the provider's cache of it.
    pub fn push_question(&mut self, subject: &str, question: &str) {
        self.model.dialect.ask_about(&mut self.messages, subject, question);
    }

    pub fn push_completion(&mut self, completion: &Completion) {
        self.model.dialect.completion(&mut self.messages, completion);
    }

    /// Each a tool call's id and its result.
    pub fn push_tool_results(&mut self, results: &[(String, String)]) {
        self.model.dialect.tool_results(&mut self.messages, results);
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

    pub fn estimated_tokens(&self) -> u64 {
        super::assembly::estimate_tokens(self.request_size())
    }

    fn request_size(&self) -> usize {
        self.model.fixed_fields.len() + self.messages.len()
    }

    /// Asks for the next message. Nothing is sent until the reply is polled.
    pub fn send(&self) -> Reply {
        let model = &*self.model;
        let mut body = Vec::with_capacity(self.request_size() + 128);
        body.push(b'{');
        body.extend_from_slice(&model.fixed_fields);
        model
            .tunings
            .iter()
            .for_each(|tuning| body.extend_from_slice(tuning.field(self.schema.as_deref())));
        body.extend_from_slice(self.messages.trim_suffix(b","));
        body.extend_from_slice(b"]}");

        let (size, body) = (body.len(), Bytes::from(body));
        let (target, headers) = (model.target.clone(), self.headers.clone());
        Reply::new(model, size, move || {
            request(Method::POST, target.clone(), (*headers).clone(), body.clone())
        })
    }
}
