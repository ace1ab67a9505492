//! The Chat Completions format. Servers differ, so every field that we read is optional.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A whole reply, or one event of a streamed one.
#[derive(Deserialize)]
pub struct Chunk<'a> {
    #[serde(borrow)]
    pub choices: Option<Vec<Choice<'a>>>,
    pub usage: Option<Usage>,
    pub error: Option<Box<Value>>,
}

#[derive(Deserialize)]
pub struct Choice<'a> {
    pub index: Option<u64>,
    #[serde(borrow)]
    pub delta: Option<Message<'a>>,
    #[serde(borrow)]
    pub message: Option<Message<'a>>,
    #[serde(borrow)]
    pub finish_reason: Option<Text<'a>>,
    pub error: Option<Box<Value>>,
}

#[derive(Deserialize)]
pub struct Message<'a> {
    #[serde(borrow)]
    pub content: Option<Text<'a>>,
    #[serde(borrow)]
    pub refusal: Option<Text<'a>>,
    #[serde(borrow)]
    pub reasoning_content: Option<Text<'a>>,
    pub tool_calls: Option<Vec<ToolPart>>,
}

#[derive(Deserialize)]
pub struct ToolPart {
    pub index: Option<i64>,
    pub id: Option<String>,
    pub function: Option<Function>,
    #[serde(rename = "type")]
    _kind: Option<serde::de::IgnoredAny>,
    /// Some models demand these back with the call, as Gemini does its `extra_content`.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Default, Deserialize)]
pub struct Function {
    pub name: Option<String>,
    /// JSON text, or from some servers the object itself.
    #[serde(default)]
    pub arguments: Value,
}

#[derive(Deserialize)]
pub struct Usage {
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
}

/// A string, or a list of parts of which the text ones count.
pub struct Text<'a>(pub Cow<'a, str>);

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
pub struct SentMessage<'a> {
    pub role: &'a str,
    pub content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<SentToolCall<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub struct SentToolCall<'a> {
    pub id: &'a str,
    pub function: SentFunction<'a>,
    #[serde(flatten)]
    pub unknown: &'a Map<String, Value>,
}

#[derive(Serialize)]
pub struct SentFunction<'a> {
    pub name: &'a str,
    pub arguments: &'a str,
}

pub fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("string keys only");
}

/// Fields of a JSON object, each followed by a comma.
pub fn fields<'a>(fields: impl IntoIterator<Item = (impl AsRef<str>, &'a Value)>) -> Vec<u8> {
    let mut out = Vec::new();
    for (name, value) in fields {
        write(&mut out, name.as_ref());
        out.push(b':');
        write(&mut out, value);
        out.push(b',');
    }
    out
}
