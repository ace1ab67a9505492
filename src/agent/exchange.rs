//! What the requests to an API of the user's own may hold.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::template::{Data, Names, Scope};

/// What a call's requests are filled in from.
pub struct Exchange {
    scope: Scope,
    pub(super) session: Value,
    /// Each is converted once, however often it is sent.
    messages: Vec<Data>,
    /// What the agent has said since the last line.
    reply: String,
    pub(super) tool_calls: BTreeSet<String>,
}

impl Exchange {
    pub fn names(names: &Names) -> Names {
        ["line", "session", "messages"].into_iter().fold(names.clone().with_env(), Names::with_any)
    }

    pub fn new(scope: &Scope) -> Self {
        Self {
            scope: scope.clone(),
            session: Value::Null,
            messages: Vec::new(),
            reply: String::new(),
            tool_calls: BTreeSet::new(),
        }
    }

    pub fn hear(&mut self, words: &str) {
        self.reply += words;
    }

    /// For the request that carries `line`, or else the opening one.
    pub fn scope_for(&mut self, line: Option<&str>) -> Scope {
        let message = |role, content: &str| Data::new(&json!({"role": role, "content": content}));
        let reply = (!self.reply.is_empty()).then(|| message("assistant", &self.reply));
        let messages = match line {
            Some(line) => {
                self.messages.extend(reply.into_iter().chain([message("user", line)]));
                self.reply.clear();
                self.messages.iter().cloned().collect()
            }
            None => self.messages.iter().cloned().chain(reply).collect(),
        };
        self.scope.with([
            ("line", Data::new(&line.unwrap_or_default())),
            ("session", Data::new(&self.session)),
            ("messages", messages),
        ])
    }
}
