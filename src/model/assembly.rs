//! Builds one completion from a reply's chunks.

use serde_json::{Map, Value};

use super::ModelError;
use super::think::ThinkFilter;
use crate::record::Tokens;

const MOST_TOOL_CALLS: usize = 128;

#[derive(Default)]
pub struct Completion {
    /// What can be spoken; reasoning is left out.
    pub text: String,
    pub tool_requests: Vec<ToolRequest>,
    /// The model hit its token limit, or a filter stopped it.
    pub cut_off: bool,
    pub tokens: Tokens,
    pub(super) reasoning: String,
    /// The reply in the server's own form, for a dialect that wants it back that way.
    pub(super) items: Vec<Value>,
}

impl Completion {
    /// A call to a tool that no model made.
    pub fn calling(id: &str, name: &str, args: &Value) -> Self {
        let (id, name, arguments) = (id.into(), name.into(), args.to_string());
        let request = ToolRequest { id, name, args: args.clone(), arguments, ..Default::default() };
        Self { tool_requests: vec![request], ..Self::default() }
    }
}

#[derive(Default)]
pub struct ToolRequest {
    pub id: String,
    pub name: String,
    /// An object, or else the text that failed to be one.
    pub args: Value,
    pub(super) arguments: String,
    pub(super) unknown: Map<String, Value>,
    index: Option<i64>,
}

/// A tool call, or a streamed part of one.
#[derive(Default)]
pub struct ToolFragment {
    pub index: Option<i64>,
    pub id: String,
    pub name: String,
    /// JSON text, or from some servers the object itself.
    pub arguments: Value,
    pub unknown: Map<String, Value>,
    pub is_whole: bool,
}

impl ToolFragment {
    pub fn whole(id: &str, name: &str, arguments: Value) -> Self {
        Self { id: id.into(), name: name.into(), arguments, is_whole: true, ..Self::default() }
    }
}

#[derive(Default)]
pub struct Assembly {
    pub completion: Completion,
    /// Something has come that only this dialect's replies hold.
    pub has_begun: bool,
    pub has_text: bool,
    /// A finish reason has come, so the reply is whole even if the stream never says that it is over.
    pub finished: bool,
    pub is_over: bool,
    /// More of the last item is to come.
    pub is_item_open: bool,
    /// Text already handed out has turned out to be reasoning.
    pub retracted: bool,
    pub counted: Option<Tokens>,
    /// The first event of some other protocol.
    stray: Option<Box<str>>,
    think: ThinkFilter,
}

impl Assembly {
    /// The items that have come whole.
    pub fn closed_items(&self) -> &[Value] {
        let items = &self.completion.items;
        &items[..items.len() - usize::from(self.is_item_open)]
    }

    pub fn note_stray(&mut self, event: &str) {
        if !self.has_begun {
            self.stray.get_or_insert_with(|| event.into());
        }
    }

    /// Fails if all that a stream held was another protocol's events, which is not silence.
    pub fn check_protocol(&self) -> Result<(), ModelError> {
        match &self.stray {
            Some(event) if !self.has_begun => Err(ModelError::unexpected(event)),
            _ => Ok(()),
        }
    }

    pub fn count(&mut self, input: u64, output: u64) {
        self.counted = Some(Tokens { input, output, estimated: false });
    }

    pub fn add_text(&mut self, text: &str) {
        self.has_text |= !text.is_empty();
        self.retracted |= self.think.push(text, &mut self.completion.text);
    }

    pub fn add_tool(&mut self, part: ToolFragment) -> Result<(), ModelError> {
        let ToolFragment { index, id, name, arguments, unknown, is_whole } = part;
        let fragment = match arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            object => object.to_string(),
        };
        let requests = &mut self.completion.tool_requests;
        let continued = requests.iter().rposition(|request| {
            (index.is_none() || index == request.index)
                && (id.is_empty() || request.id.is_empty() || id == request.id)
        });
        let continued =
            continued.filter(|&at| !is_whole && !requests[at].is_followed_by(&name, &fragment));
        let at = continued.unwrap_or_else(|| {
            requests.push(ToolRequest { index, ..ToolRequest::default() });
            requests.len() - 1
        });
        let request = &mut requests[at];
        for (field, value) in [(&mut request.id, id), (&mut request.name, name)] {
            if !value.is_empty() {
                *field = value;
            }
        }
        request.arguments += &fragment;
        request.unknown.extend(unknown.into_iter().filter(|(_, value)| !value.is_null()));
        if requests.len() > MOST_TOOL_CALLS {
            return Err(ModelError::Garbled(format!(
                "one reply has over {MOST_TOOL_CALLS} tool calls"
            )));
        }
        Ok(())
    }

    pub fn release_held(&mut self) {
        self.is_item_open = false;
        self.think.finish(&mut self.completion.text);
    }

    /// `request_bytes` sizes the estimate when the server counts no tokens, and keeps made-up ids apart.
    pub fn finish(self, request_bytes: usize) -> Completion {
        let mut completion = self.completion;
        let mut written = completion.text.len() + completion.reasoning.len();
        for (at, request) in completion.tool_requests.iter_mut().enumerate() {
            written += request.name.len() + request.arguments.len();
            if request.id.is_empty() {
                request.id = format!("call_{request_bytes}_{at}");
            }
            request.parse_arguments();
        }
        completion.tokens = self.counted.unwrap_or(Tokens {
            input: estimate_tokens(request_bytes),
            output: estimate_tokens(written),
            estimated: true,
        });
        completion
    }
}

impl ToolRequest {
    /// Whether a part that index and id cannot tell from this call starts another.
    fn is_followed_by(&self, name: &str, fragment: &str) -> bool {
        let is_whole = || serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok();
        !name.is_empty()
            && !self.name.is_empty()
            && (name != self.name || (fragment.starts_with('{') && is_whole()))
    }

    fn parse_arguments(&mut self) {
        let text = self.arguments.trim();
        self.args = match serde_json::from_str(text) {
            Ok(object @ Value::Object(_)) => return self.args = object,
            _ if text.is_empty() || text == "null" => Map::new().into(),
            _ => text.into(),
        };
        // Servers that parse the history would refuse the next request.
        self.arguments = "{}".into();
    }
}

/// About four bytes make a token in English.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}
