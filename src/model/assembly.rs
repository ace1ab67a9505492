//! Builds one completion from a reply's chunks.

use serde_json::{Map, Value};

use super::ModelError;
use super::think::ThinkFilter;
use super::wire::{Choice, Chunk, Message, ToolPart};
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

#[derive(Default)]
pub struct Assembly {
    pub completion: Completion,
    /// A finish reason has come, so the reply is whole even if `[DONE]` never does.
    pub finished: bool,
    /// Text already handed out has turned out to be reasoning.
    pub retracted: bool,
    has_choice: bool,
    /// The first event that came before any choice and was of some other protocol.
    stray: Option<Box<str>>,
    think: ThinkFilter,
    counted: Option<Tokens>,
}

impl Assembly {
    pub fn absorb_whole(&mut self, json: &str) -> Result<(), ModelError> {
        // Some servers put an empty delta beside the message.
        match self.open(json)? {
            Some(Choice { message: Some(message), .. }) => self.add(message, true),
            Some(Choice { delta: Some(delta), .. }) => self.add(delta, false),
            _ => Err(ModelError::unexpected(json)),
        }
    }

    pub fn absorb_event(&mut self, json: &str) -> Result<(), ModelError> {
        match self.open(json)? {
            Some(Choice { delta: Some(delta), .. }) => self.add(delta, false),
            Some(Choice { message: Some(message), .. }) => self.add(message, true),
            _ => Ok(()),
        }
    }

    /// Fails if all that a stream held was another protocol's events, which is not silence.
    pub fn check_protocol(&self) -> Result<(), ModelError> {
        match &self.stray {
            Some(event) if !self.has_choice => Err(ModelError::unexpected(event)),
            _ => Ok(()),
        }
    }

    /// Notes a chunk's error, usage and finish reason, and gives its first choice.
    fn open<'a>(&mut self, json: &'a str) -> Result<Option<Choice<'a>>, ModelError> {
        let chunk: Chunk = serde_json::from_str(json).map_err(|_| ModelError::unexpected(json))?;
        if let Some(error) = &chunk.error {
            return Err(ModelError::in_band(error));
        }
        if !self.has_choice && chunk.choices.is_none() && chunk.usage.is_none() {
            self.stray.get_or_insert_with(|| json.into());
        }
        if let Some(usage) = chunk.usage.filter(|usage| usage.prompt_tokens.is_some()) {
            let (input, output) =
                (usage.prompt_tokens.unwrap_or(0), usage.completion_tokens.unwrap_or(0));
            self.counted = Some(Tokens { input, output, estimated: false });
        }
        let mut choices = chunk.choices.into_iter().flatten();
        let Some(choice) = choices.find(|choice| choice.index.unwrap_or(0) == 0) else {
            return Ok(None);
        };
        if let Some(error) = &choice.error {
            return Err(ModelError::in_band(error));
        }
        self.has_choice = true;
        if let Some(reason) = choice.finish_reason.as_ref().filter(|reason| !reason.0.is_empty()) {
            self.finished = true;
            self.completion.cut_off = matches!(&*reason.0, "length" | "content_filter");
        }
        Ok(Some(choice))
    }

    fn add(&mut self, message: Message, is_whole: bool) -> Result<(), ModelError> {
        for text in [message.content, message.refusal].into_iter().flatten() {
            self.retracted |= self.think.push(&text.0, &mut self.completion.text);
        }
        if let Some(reasoning) = message.reasoning_content {
            self.completion.reasoning += &reasoning.0;
        }
        message
            .tool_calls
            .into_iter()
            .flatten()
            .try_for_each(|part| self.add_tool_part(part, is_whole))
    }

    fn add_tool_part(&mut self, part: ToolPart, is_whole: bool) -> Result<(), ModelError> {
        let function = part.function.unwrap_or_default();
        let (id, name) = (part.id.unwrap_or_default(), function.name.unwrap_or_default());
        let fragment = match function.arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            object => object.to_string(),
        };
        let requests = &mut self.completion.tool_requests;
        let continued = requests.iter().rposition(|request| {
            (part.index.is_none() || part.index == request.index)
                && (id.is_empty() || request.id.is_empty() || id == request.id)
        });
        let continued =
            continued.filter(|&at| !is_whole && !requests[at].is_followed_by(&name, &fragment));
        let at = continued.unwrap_or_else(|| {
            requests.push(ToolRequest { index: part.index, ..ToolRequest::default() });
            requests.len() - 1
        });
        let request = &mut requests[at];
        for (field, value) in [(&mut request.id, id), (&mut request.name, name)] {
            if !value.is_empty() {
                *field = value;
            }
        }
        request.arguments += &fragment;
        request.unknown.extend(part.unknown.into_iter().filter(|(_, value)| !value.is_null()));
        if requests.len() > MOST_TOOL_CALLS {
            return Err(ModelError::Garbled(format!(
                "one reply has over {MOST_TOOL_CALLS} tool calls"
            )));
        }
        Ok(())
    }

    pub fn release_held_text(&mut self) {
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
