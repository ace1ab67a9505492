//! Talking to a language model, whether it plays the agent, the caller or the judge.

mod assembly;
mod chat;
mod dialect;
mod error;
mod hosted;
mod patience;
mod reply;
mod service;
mod think;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub use assembly::Completion;
pub use chat::{Chat, Role};
use dialect::Dialect;
pub use error::ModelError;
pub use hosted::ToolRun;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Uri};
pub use patience::Patience;
pub use reply::{Piece, Reply};
use serde_json::{Map, Value};
pub use service::Service;
use url::Url;

use crate::http::{HTTP, Origin, Trust, default_headers, read_url, request_target};
use crate::record::Price;
use crate::settings::{Setting, Table, read_key};
use crate::template::{Headers, JsonTemplate, Names};

/// Fields of the request that have a setting of their own, or that we fill in.
const OUR_FIELDS: [&str; 10] = [
    "model",
    "messages",
    "input",
    "max_output_tokens",
    "tools",
    "stream",
    "stream_options",
    "temperature",
    "max_tokens",
    "max_completion_tokens",
];

/// The cue of a schema, which servers refuse in words of their own.
const ANY_COMPLAINT: &str = "";

pub struct Model {
    pub name: Option<String>,
    pub timeout: Duration,
    pub price: Option<Price>,
    dialect: &'static dyn Dialect,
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
pub struct Tuning {
    /// The word in a complaint that points to it; nothing, if it cannot be left out.
    cue: Option<&'static str>,
    wanted: Vec<u8>,
    fallback: Vec<u8>,
    refused: AtomicBool,
}

impl Tuning {
    fn new(name: &'static str, value: Value) -> Self {
        let wanted = dialect::fields([(name, &value)]);
        Self { cue: Some(name), wanted, fallback: Vec::new(), refused: false.into() }
    }

    fn or_else(self, name: &str, value: Value) -> Self {
        Self { fallback: dialect::fields([(name, &value)]), ..self }
    }

    fn required(self) -> Self {
        Self { cue: None, ..self }
    }

    fn field<'a>(&'a self, schema: Option<&'a [u8]>) -> &'a [u8] {
        let own = schema.filter(|_| self.cue == Some(ANY_COMPLAINT));
        if self.refused.load(Relaxed) { &self.fallback } else { own.unwrap_or(&self.wanted) }
    }
}

/// What differs between the parts that a model plays.
pub struct Part<'a> {
    pub streams: bool,
    pub timeout: Duration,
    /// Each with its `name`, `description` and `parameters` under `function`.
    pub tools: &'a [Value],
    /// The JSON Schema that its replies should keep to.
    pub schema: Option<&'a Value>,
}

impl Model {
    /// Reads the keys that `[agent]`, `[caller]` and `[judge]` share.
    pub fn read(table: &mut Table, names: &Names, part: Part) -> Option<Self> {
        let (names, dialect) = (names.clone().with_env(), dialect::read(table));
        let url = read_endpoint(table, dialect.path());
        let name = table.read("model", Setting::text);
        let key = table.read("api_key_env", read_key);
        let headers = table.get("headers").map(|headers| Headers::read(headers, &names));
        let body = table.read("body", |body| read_body(body, &names));
        let streams = table.read("stream", Setting::flag).unwrap_or(part.streams);
        let timeout = table.read("timeout", Setting::duration).unwrap_or(part.timeout);
        let (price, trust) = (table.read("price", read_price), Trust::read(table));

        table.exclusive("max_tokens", "max_completion_tokens");
        let [limit, other] = ["max_tokens", "max_completion_tokens"]
            .map(|key| Some((key, table.read(key, |limit| limit.count(1..=10_000_000))?)));
        let limit = limit.or(other);
        let mut tunings = dialect.tunings(streams, limit);
        let temperature = table.read("temperature", |value| value.number(0.0..=2.0));
        tunings.extend(temperature.map(|value| Tuning::new("temperature", value.into())));
        let is_in_body = |name: &str| body.as_ref().is_some_and(|body| body.has(name));
        let schema = part.schema.map(|schema| dialect.schema(schema));
        tunings.extend(
            schema.filter(|(name, _)| !is_in_body(name)).map(|(name, value)| Tuning {
                cue: Some(ANY_COMPLAINT),
                ..Tuning::new(name, value)
            }),
        );

        let url = url?;
        let mut fixed_headers = default_headers(&url);
        fixed_headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        dialect.add_headers(&mut fixed_headers, key.as_deref());

        let mut fields = Map::from_iter(name.clone().map(|name| ("model".into(), name.into())));
        fields.insert("stream".into(), streams.into());
        if !part.tools.is_empty() {
            let tools = part.tools.iter().map(|tool| dialect.tool(&tool["function"]));
            fields.insert("tools".into(), tools.collect());
        }
        fields.extend(
            body.as_ref().and_then(|body| body.fixed()?.as_object().cloned()).unwrap_or_default(),
        );
        Some(Self {
            name,
            timeout,
            price,
            dialect,
            origin: Origin::of(&url, trust),
            target: request_target(&url)?,
            fixed_headers,
            headers: headers.unwrap_or_default(),
            fixed_fields: dialect::fields(&fields),
            call_fields: body.filter(|body| body.fixed().is_none()),
            tunings,
            max_tokens: limit.map(|(_, tokens)| tokens),
        })
    }

    /// Where requests go, less any query, which may hold a key.
    pub fn url(&self) -> String {
        format!("{}{}", self.origin.name(), self.target.path())
    }

    /// All that, besides the messages, decides what it answers.
    pub fn identity(&self) -> Vec<u8> {
        // A local server often comes back on another port.
        let unported = || format!("{}{}", self.origin.host(), self.target.path());
        let place = if self.name.is_some() { unported() } else { self.url() };
        let tunings = self.tunings.iter().flat_map(|tuning| &tuning.wanted);
        place.as_bytes().iter().chain(&self.fixed_fields).chain(tunings).copied().collect()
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

    fn restore_schema(&self) {
        let schemas = self.tunings.iter().filter(|tuning| tuning.cue == Some(ANY_COMPLAINT));
        schemas.for_each(|schema| schema.refused.store(false, Relaxed));
    }

    /// Stops sending a field that `error` refuses, and names it.
    pub fn adapt_to(&self, error: &ModelError) -> Option<&'static str> {
        let complaint = error.complaint()?;
        let mut cues = self.tunings.iter().filter_map(|tuning| Some((tuning, tuning.cue?)));
        let (refused, name) = cues.find(|(_, cue)| complaint.contains(cue))?;
        refused.refused.store(true, Relaxed);
        Some(name)
    }
}

/// `url`, with `path` at its end.
fn read_endpoint(table: &mut Table, path: &str) -> Option<Url> {
    let setting =
        table.need("url", "add the endpoint, as in url = \"https://api.openai.com/v1\"")?;
    let mut url = read_url(setting, &setting.text()?, HTTP)?;
    let base = url.path().trim_end_matches('/').trim_end_matches(path).to_owned();
    url.set_path(&(base + path));
    Some(url)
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

pub fn read_price(setting: Setting) -> Option<Price> {
    let mut table = setting.table()?;
    let [input, output] = ["input", "output"].map(|key| {
        table
            .need(key, "give dollars per million tokens, as in { input = 2.5, output = 10 }")?
            .number(0.0..=1e6)
    });
    Some(Price { input: input?, output: output? })
}
