//! OpenAI's Chat Completions. Servers differ, so every field that we read is optional.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Dialect, item, parse, say};
use crate::model::assembly::{Assembly, ToolFragment};
use crate::model::{Completion, ModelError, Tuning};

pub struct ChatCompletions;

impl Dialect for ChatCompletions {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn tunings(&self, streams: bool, limit: Option<(&'static str, u32)>) -> Vec<Tuning> {
        let usage = streams.then(|| Tuning::new("stream_options", json!({"include_usage": true})));
        let limit = limit.map(|(name, tokens)| {
            let other = if name == "max_tokens" { "max_completion_tokens" } else { "max_tokens" };
            Tuning::new(name, tokens.into()).or_else(other, tokens.into())
        });
        usage.into_iter().chain(limit).collect()
    }

    fn tool(&self, function: &Value) -> Value {
        json!({"type": "function", "function": function})
    }

    fn schema(&self, schema: &Value) -> (&'static str, Value) {
        let named = json!({"name": "answer", "schema": schema, "strict": true});
        ("response_format", json!({"type": "json_schema", "json_schema": named}))
    }

    fn open(&self, out: &mut Vec<u8>, system: Option<&str>) {
        out.extend_from_slice(br#""messages":["#);
        system.into_iter().for_each(|system| say(out, "system", system));
    }

    fn completion(&self, out: &mut Vec<u8>, completion: &Completion) {
        let Completion { text, reasoning, tool_requests, .. } = completion;
        let tool_calls = tool_requests.iter().map(|request| SentToolCall {
            id: &request.id,
            function: SentFunction { name: &request.name, arguments: &request.arguments },
            unknown: &request.unknown,
        });
        let calls_tools = !tool_requests.is_empty();
        let message = SentMessage {
            role: "assistant",
            content: (!calls_tools || !text.is_empty()).then_some(text),
            // Models that reason between tool calls refuse a history without it.
            reasoning_content: (calls_tools && !reasoning.is_empty()).then_some(reasoning),
            tool_calls: tool_calls.collect(),
            tool_call_id: None,
        };
        item(out, &message);
    }

    fn tool_results(&self, out: &mut Vec<u8>, results: &[(String, String)]) {
        for (id, result) in results {
            let (tool_call_id, content) = (Some(&**id), Some(&**result));
            item(out, &SentMessage { role: "tool", tool_call_id, content, ..Default::default() });
        }
    }

    fn absorb_whole(&self, assembly: &mut Assembly, json: &str) -> Result<(), ModelError> {
        // Some servers put an empty delta beside the message.
        match first_choice(assembly, json)? {
            Some(Choice { message: Some(message), .. }) => add(assembly, message, true),
            Some(Choice { delta: Some(delta), .. }) => add(assembly, delta, false),
            _ => Err(ModelError::unexpected(json)),
        }
    }

    fn absorb_event(&self, assembly: &mut Assembly, json: &str) -> Result<(), ModelError> {
        match first_choice(assembly, json)? {
            Some(Choice { delta: Some(delta), .. }) => add(assembly, delta, false),
            Some(Choice { message: Some(message), .. }) => add(assembly, message, true),
            _ => Ok(()),
        }
    }
}

/// Notes a chunk's error, usage and finish reason on the way.
fn first_choice<'a>(
    assembly: &mut Assembly,
    json: &'a str,
) -> Result<Option<Choice<'a>>, ModelError> {
    let chunk: Chunk = parse(json)?;
    if let Some(error) = &chunk.error {
        return Err(ModelError::in_band(error));
    }
    if chunk.choices.is_none() && chunk.usage.is_none() {
        assembly.note_stray(json);
    }
    if let Some(Usage { prompt_tokens: Some(input), completion_tokens }) = chunk.usage {
        assembly.count(input, completion_tokens.unwrap_or(0));
    }
    let mut choices = chunk.choices.into_iter().flatten();
    let Some(choice) = choices.find(|choice| choice.index.unwrap_or(0) == 0) else {
        return Ok(None);
    };
    if let Some(error) = &choice.error {
        return Err(ModelError::in_band(error));
    }
    assembly.has_begun = true;
    if let Some(reason) = choice.finish_reason.as_ref().filter(|reason| !reason.0.is_empty()) {
        assembly.finished = true;
        assembly.completion.cut_off = matches!(&*reason.0, "length" | "content_filter");
    }
    Ok(Some(choice))
}

fn add(assembly: &mut Assembly, message: Message, is_whole: bool) -> Result<(), ModelError> {
    for text in [message.content, message.refusal].into_iter().flatten() {
        assembly.add_text(&text.0);
    }
    if let Some(reasoning) = message.reasoning_content {
        assembly.completion.reasoning += &reasoning.0;
    }
    message.tool_calls.into_iter().flatten().try_for_each(|part| {
        let Function { name, arguments } = part.function.unwrap_or_default();
        let (id, name) = (part.id.unwrap_or_default(), name.unwrap_or_default());
        let (index, unknown) = (part.index, part.unknown);
        assembly.add_tool(ToolFragment { index, id, name, arguments, unknown, is_whole })
    })
}

/// A whole reply, or one event of a streamed one.
#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Usage>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<u64>,
    #[serde(borrow)]
    delta: Option<Message<'a>>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(borrow)]
    finish_reason: Option<Text<'a>>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<Text<'a>>,
    #[serde(borrow)]
    refusal: Option<Text<'a>>,
    #[serde(borrow)]
    reasoning_content: Option<Text<'a>>,
    tool_calls: Option<Vec<ToolPart>>,
}

#[derive(Deserialize)]
struct ToolPart {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
    #[serde(rename = "type")]
    _kind: Option<serde::de::IgnoredAny>,
    /// Some models demand these back with the call, as Gemini does its `extra_content`.
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    /// JSON text, or from some servers the object itself.
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
struct Usage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

/// A string, or a list of parts of which the text ones count.
struct Text<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> serde::de::Visitor<'de> for Visitor {
            type Value = Cow<'de, str>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("text")
            }

            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
                Ok(text.into())
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(text.to_owned().into())
            }

            fn visit_seq<A: serde::de::SeqAccess<'de>>(
                self,
                mut parts: A,
            ) -> Result<Self::Value, A::Error> {
                let mut text = String::new();
                while let Some(part) = parts.next_element::<Value>()? {
                    if matches!(part["type"].as_str(), None | Some("text" | "output_text")) {
                        text += part["text"].as_str().unwrap_or_default();
                    }
                }
                Ok(text.into())
            }
        }

        deserializer.deserialize_any(Visitor).map(Self)
    }
}

#[derive(Default, Serialize)]
struct SentMessage<'a> {
    role: &'a str,
    content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<SentToolCall<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct SentToolCall<'a> {
    id: &'a str,
    function: SentFunction<'a>,
    #[serde(flatten)]
    unknown: &'a Map<String, Value>,
}

#[derive(Serialize)]
struct SentFunction<'a> {
    name: &'a str,
    arguments: &'a str,
}
