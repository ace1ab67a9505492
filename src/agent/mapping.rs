//! For an API of the user's own: where things are in its replies.

use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::LineEvent;
use super::exchange::Exchange;
use crate::json::{plain, unwrapped};
use crate::record::{FaultKind, is_blank};
use crate::settings::{Setting, Table};

/// An event or frame. A bare token such as ` 89.50` is words, and must not be respelt as a number.
pub fn message(text: &str) -> Value {
    let is_json = text.trim_start().starts_with(['{', '[', '"']);
    is_json.then(|| serde_json::from_str(text).ok()).flatten().unwrap_or_else(|| text.into())
}

struct Path {
    query: JsonPath,
    /// JSONPath can test only the items of something, so a lone object is made the item of a list.
    tests_the_whole: bool,
}

impl Path {
    fn read(setting: Setting) -> Option<Self> {
        setting.parse(|text| {
            let query = JsonPath::parse(text)
                .map_err(|error| format!("{error}; write a JSONPath, as in \"$.reply.text\""))?;
            Ok(Self { query, tests_the_whole: text.starts_with("$[?") })
        })
    }

    /// Every match that is not null.
    fn find(&self, message: &Value) -> Vec<Value> {
        let listed = (self.tests_the_whole && message.is_object()).then(|| json!([message]));
        self.query
            .query(listed.as_ref().unwrap_or(message))
            .into_iter()
            .filter(|found| !found.is_null())
            .cloned()
            .collect()
    }
}

/// `[agent.reply]`.
pub struct Mapping {
    text: Vec<Path>,
    session: Vec<Path>,
    variables: Vec<Path>,
    articles: Vec<Path>,
    tool_calls: Vec<Path>,
    /// Within a tool call: its name, arguments and result.
    tool_parts: [Vec<Path>; 3],
    hang_up: Vec<Path>,
    transfer: Vec<Path>,
    error: Vec<Path>,
    done: Vec<Path>,
}

/// What one message held.
pub struct Reading {
    pub texts: Vec<String>,
    pub events: Vec<LineEvent>,
    /// It comes after the words.
    pub ending: Option<LineEvent>,
    pub is_done: bool,
}

impl Mapping {
    pub fn read(agent: &mut Table) -> Option<Self> {
        let mut table = agent
            .need("reply", "add [agent.reply], with text = \"$.reply\" or wherever the words are")?
            .table()?;
        table.need("text", "say where the agent's words are, as in text = \"$.reply\"");
        let mut paths = |key| table.list(key, Path::read);
        Some(Self {
            text: paths("text"),
            session: paths("session"),
            variables: paths("variables"),
            articles: paths("articles"),
            tool_calls: paths("tool_calls"),
            tool_parts: ["tool_name", "tool_args", "tool_result"].map(&mut paths),
            hang_up: paths("hang_up"),
            transfer: paths("transfer"),
            error: paths("error"),
            done: paths("done"),
        })
    }

    pub fn marks_the_end(&self) -> bool {
        !self.done.is_empty()
    }

    pub fn apply(&self, message: &Value, exchange: &mut Exchange) -> Reading {
        let all =
            |paths: &[Path]| paths.iter().flat_map(|path| path.find(message)).collect::<Vec<_>>();
        let items = |paths| {
            all(paths)
                .into_iter()
                .flat_map(|found| if let Value::Array(items) = found { items } else { vec![found] })
        };
        let holds = |paths| all(paths).into_iter().find(|found| !is_blank(found));
        let mut events = Vec::new();
        if let Some(session) =
            all(&self.session).pop().filter(|session| *session != exchange.session)
        {
            events.push(LineEvent::KnownAs(plain(&session).into()));
            exchange.session = session;
        }
        events.extend(all(&self.variables).into_iter().filter_map(|found| {
            if let Value::Object(fields) = found {
                Some(LineEvent::Variables(fields))
            } else {
                None
            }
        }));
        events.extend(
            items(&self.articles).map(|article| LineEvent::Article(plain(&article).into())),
        );
        // Some APIs list the whole call's tool calls in every reply.
        for call in items(&self.tool_calls) {
            let [name, args, result] = self.parts_of(&call);
            let id = ["id", "tool_call_id"].iter().find_map(|key| call.get(key));
            if id.is_none_or(|id| exchange.tool_calls.insert(json!([id, name, args]).to_string())) {
                // One with no name that we can find is still a tool that ran.
                let name = name.as_str().or(call.as_str()).unwrap_or("(unnamed)");
                let args = if args.is_null() { json!({}) } else { unwrapped(&args) };
                let failure = call.get("error").filter(|error| !is_blank(error));
                let result = failure.map_or(result, |error| json!({"error": error}));
                events.push(LineEvent::seen(name, &args, &result));
            }
        }
        let ending = match (holds(&self.error), holds(&self.transfer), holds(&self.hang_up)) {
            (Some(error), ..) => Some(LineEvent::failed(
                FaultKind::Refused,
                format!("error in the reply: {}", plain(&error)),
            )),
            (_, None, None) => None,
            (_, transfer, _) => Some(LineEvent::CallEnded { transferred: transfer.is_some() }),
        };
        Reading {
            texts: items(&self.text).map(|text| plain(&text).into()).collect(),
            events,
            ending,
            is_done: holds(&self.done).is_some(),
        }
    }

    fn parts_of(&self, call: &Value) -> [Value; 3] {
        const USUAL: [&[&str]; 3] = [&["name"], &["arguments", "args"], &["result"]];
        let within = call.get("function").unwrap_or(call);
        [0, 1, 2].map(|part| {
            let own = self.tool_parts[part].iter().find_map(|path| path.find(call).pop());
            own.or_else(|| USUAL[part].iter().find_map(|key| within.get(key).cloned()))
                .unwrap_or_default()
        })
    }
}
