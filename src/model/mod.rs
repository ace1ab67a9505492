//! Talking to a language model, whether it plays the agent or the caller.

mod assembly;
mod chat;
mod error;
mod patience;
mod reply;
mod think;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub use assembly::Completion;
pub use chat::{Chat, Role};
pub use error::ModelError;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Uri};
pub use patience::Patience;
pub use reply::{Piece, Reply};
use serde_json::{Map, Value, json};

use crate::http::{Origin, default_headers, read_url, request_target};
use crate::record::Price;
use crate::settings::{Setting, Table};
use crate::template::{Headers, JsonTemplate, Names};

const PATH: &str = "/chat/completions";
/// Fields of the request that have a setting of their own, or that we fill in.
const OUR_FIELDS: [&str; 8] = [
    "model",
    "messages",
    "tools",
    "stream",
    "stream_options",
    "temperature",
    "max_tokens",
    "max_completion_tokens",
];

/// An OpenAI-compatible endpoint.
pub struct Model {
    pub name: Option<String>,
    pub timeout: Duration,
    pub price: Option<Price>,
    origin: Arc<Origin>,
    target: Uri,
    fixed_headers: HeaderMap,
    headers: Headers,
    /// The start of every request's body, serialised once.
    fixed_fields: Vec<u8>,
    call_fields: Option<JsonTemplate>,
    tunings: Vec<Tuning>,
    max_tokens: Option<u32>,
}

/// A field that some models refuse, and what to send them in its place.
struct Tuning {
    name: &'static str,
    wanted: Vec<u8>,
    fallback: Vec<u8>,
    refused: AtomicBool,
}

impl Tuning {
    fn new(name: &'static str, value: Value, fallback: Option<&str>) -> Self {
        let field = |name: &str| wire::fields([(name, &value)]);
        Self {
            name,
            wanted: field(name),
            fallback: fallback.map(field).unwrap_or_default(),
            refused: false.into(),
        }
    }

    fn field(&self) -> &[u8] {
        if self.refused.load(Relaxed) { &self.fallback } else { &self.wanted }
    }
}

/// What differs between the parts that a model plays.
pub struct Part<'a> {
    pub streams: bool,
    pub timeout: Duration,
    pub tools: &'a [Value],
}

impl Model {
    /// Reads the keys that `[agent]` and `[caller]` share.
    pub fn read(table: &mut Table, names: &Names, part: Part) -> Option<Self> {
        let names = names.clone().with_env();
        let url = table.need("url", "add the endpoint, as in url = \"https://api.openai.com/v1\"");
        let url = url.and_then(|url| read_url(url, &url.text()?));
        let name = table.read("model", Setting::text);
        let key = table.read("api_key_env", read_bearer);
        let headers = table.get("headers").map(|headers| Headers::read(headers, &names));
        let body = table.read("body", |body| read_body(body, &names));
        let streams = table.read("stream", Setting::flag).unwrap_or(part.streams);
        let timeout = table.read("timeout", Setting::duration).unwrap_or(part.timeout);
        let price = table.read("price", read_price);

        let mut tunings = Vec::new();
        if streams {
            tunings.push(Tuning::new("stream_options", json!({"include_usage": true}), None));
        }
        if let Some(temperature) = table.read("temperature", |value| value.number(0.0..=2.0)) {
            tunings.push(Tuning::new("temperature", temperature.into(), None));
        }
        table.exclusive("max_tokens", "max_completion_tokens");
        let mut max_tokens = None;
        for (key, other) in
            [("max_tokens", "max_completion_tokens"), ("max_completion_tokens", "max_tokens")]
        {
            if let Some(limit) = table.read(key, |limit| limit.count(1..=10_000_000)) {
                tunings.push(Tuning::new(key, limit.into(), Some(other)));
                max_tokens = Some(limit);
            }
        }

        let mut url = url?;
        let base = url.path().trim_end_matches('/').trim_end_matches(PATH).to_owned();
        url.set_path(&(base + PATH));
        let mut fixed_headers = default_headers(&url);
        fixed_headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        fixed_headers.extend(key.map(|key| (AUTHORIZATION, key)));

        let mut fields = Map::from_iter(name.clone().map(|name| ("model".into(), name.into())));
        fields.insert("stream".into(), streams.into());
        if !part.tools.is_empty() {
            fields.insert("tools".into(), part.tools.into());
        }
        fields.extend(
            body.as_ref().and_then(|body| body.fixed()?.as_object().cloned()).unwrap_or_default(),
        );
        Some(Self {
            name,
            timeout,
            price,
            origin: Origin::of(&url),
            target: request_target(&url)?,
            fixed_headers,
            headers: headers.unwrap_or_default(),
            fixed_fields: wire::fields(&fields),
            call_fields: body.filter(|body| body.fixed().is_none()),
            tunings,
            max_tokens,
        })
    }

    /// Where requests go, less any query, which may hold a key.
    pub fn url(&self) -> String {
        format!("{}{}", self.origin.name(), self.target.path())
    }

    pub async fn connect(&self) -> Result<(), ModelError> {
        Ok(self.origin.connect().await?)
    }

    /// A failed preflight of the model in `[table]`, with what to do about it.
    pub fn explain(&self, table: &str, error: &ModelError) -> String {
        format!(
            "the {table} at {} failed its preflight: {error}\n  help: {}",
            self.url(),
            error.advice(table)
        )
    }

    /// Stops sending a field that `error` refuses, and names it.
    pub fn adapt_to(&self, error: &ModelError) -> Option<&'static str> {
        let complaint = error.complaint()?;
        let refused = self.tunings.iter().find(|tuning| complaint.contains(tuning.name))?;
        refused.refused.store(true, Relaxed);
        Some(refused.name)
    }
}

fn read_bearer(setting: Setting) -> Option<HeaderValue> {
    let name = setting.text()?;
    let Some(key) = setting.loader.secret(&name) else {
        if name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
            return setting
                .reject(format!("`{name}` is not set"), "set it in the environment or in .env");
        }
        return setting.reject(
            "no variable has this name",
            "give the name of the variable that holds the key, not the key",
        );
    };
    HeaderValue::from_str(&format!("Bearer {key}")).ok().or_else(|| {
        setting.reject(
            format!("`{name}` holds a line break or control character"),
            "copy the key again",
        )
    })
}

fn read_body(setting: Setting, names: &Names) -> Option<JsonTemplate> {
    for field in setting.entries() {
        if OUR_FIELDS.contains(&field.key) {
            field.reject::<()>(
                format!("`{}` cannot be set in `body`", field.key),
                "Ringers sends it; use the setting for it, if there is one",
            );
        }
    }
    JsonTemplate::read_object(setting, names)
}

fn read_price(setting: Setting) -> Option<Price> {
    let mut table = setting.table()?;
    let [input, output] = ["input", "output"].map(|key| {
        table
            .need(key, "give dollars per million tokens, as in { input = 2.5, output = 10 }")?
            .number(0.0..=1e6)
    });
    Some(Price { input: input?, output: output? })
}
