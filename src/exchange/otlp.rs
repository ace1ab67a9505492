//! OpenTelemetry traces in OTLP's JSON, by the GenAI conventions. A call is a trace, and a line.

use serde::Serialize;
use serde_json::{Value, json};

use super::Outgoing;
use super::outgoing::{Message, messages, object};
use crate::http::Trace;
use crate::json::{json_text, plain};
use crate::record::{Event, Outcome, ToolCall};

pub const NAME: &str = "otlp";
const OPENS: &str = r#"{"resourceSpans":["#;
const CLOSES: &str = "]}";
const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;
const FAILED: u8 = 2;

/// Lines that [`write`] gave, as one request.
pub fn joined(lines: &str) -> String {
    let each = lines.lines().map(|line| &line[OPENS.len()..line.len() - CLOSES.len()]);
    [OPENS, &each.collect::<Vec<_>>().join(","), CLOSES].concat()
}

/// What a collector that said yes did not take after all.
pub fn rejection(reply: &[u8]) -> Option<String> {
    let partial = serde_json::from_slice::<Value>(reply).ok()?.get_mut("partialSuccess")?.take();
    let count = plain(&partial["rejectedSpans"]).parse::<u64>().ok().filter(|count| *count > 0)?;
    Some(format!("it rejected {count} spans: {}", plain(&partial["errorMessage"])))
}

struct Spans<'a> {
    out: &'a Outgoing<'a>,
    trace: Trace,
    all: Vec<Span>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Span {
    trace_id: String,
    span_id: String,
    parent_span_id: String,
    name: String,
    kind: u8,
    start_time_unix_nano: String,
    end_time_unix_nano: String,
    attributes: Vec<Attribute>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    events: Option<Value>,
}

#[derive(Serialize)]
struct Attribute {
    key: &'static str,
    value: Typed,
}

#[derive(Serialize)]
enum Typed {
    #[serde(rename = "boolValue")]
    Flag(bool),
    #[serde(rename = "doubleValue")]
    Fraction(serde_json::Number),
    #[serde(rename = "intValue")]
    Whole(String),
    #[serde(rename = "stringValue")]
    Text(String),
}

pub fn write(out: &Outgoing) -> String {
    let mut spans = Spans { out, trace: Trace::of(&out.call.session), all: Vec::new() };
    let (mut whole, mut turn_start, mut asked_ms) = (Vec::new(), 0, None);
    for (event, message) in messages(out.call) {
        match message {
            Message::Caller(text) => {
                (turn_start, asked_ms) = (
                    whole.len(),
                    event.as_caller().and_then(|line| line.until_ms).or(event.at_ms()),
                );
                whole.push(said("user", vec![text_part(text)]));
            }
            Message::Tool { id, said: words, tool } => {
                spans.add_tool(&id, tool);
                let asks = json!({"type": "tool_call", "id": id, "name": tool.name, "arguments": tool.args});
                let before = (!words.is_empty()).then(|| text_part(words));
                let answer =
                    json!({"type": "tool_call_response", "id": id, "response": tool.result});
                whole.extend([
                    said("assistant", before.into_iter().chain([asks]).collect()),
                    said("tool", vec![answer]),
                ]);
            }
            Message::EndOfTurn => {
                spans.add_turn(event, asked_ms.take(), &whole[turn_start..], "");
                turn_start = whole.len();
            }
            Message::Agent(text) => {
                spans.add_turn(event, asked_ms.take(), &whole[turn_start..], text);
                whole.push(said("assistant", vec![text_part(text)]));
                turn_start = whole.len();
            }
        }
    }
    spans.add_root(whole);
    let scope = json!({"name": "ringers", "version": env!("CARGO_PKG_VERSION")});
    let resource = json!({"attributes": attributes([("service.name", "ringers".into())])});
    let spans = serde_json::to_string(&spans.all).expect("string keys only");
    format!(
        r#"{OPENS}{{"resource":{resource},"scopeSpans":[{{"scope":{scope},"spans":{spans}}}]}}{CLOSES}"#
    )
}

fn text_part(text: &str) -> Value {
    json!({"type": "text", "content": text})
}

fn said(role: &str, parts: Vec<Value>) -> Value {
    object([("role", role.into()), ("parts", parts.into())])
}

fn answer(text: &str) -> Value {
    json!([{"role": "assistant", "parts": [text_part(text)], "finish_reason": "stop"}])
}

/// A null is left out, and a structure goes as JSON text.
fn attributes(pairs: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<Attribute> {
    let typed = pairs.into_iter().filter_map(|(key, value)| {
        let value = match value {
            Value::Null => return None,
            Value::Bool(flag) => Typed::Flag(flag),
            Value::Number(number) if number.is_f64() => Typed::Fraction(number),
            Value::Number(number) => Typed::Whole(number.to_string()),
            Value::String(text) => Typed::Text(text),
            structure => Typed::Text(json_text(&structure)),
        };
        Some(Attribute { key, value })
    });
    typed.collect()
}

impl Spans<'_> {
    fn nanos(&self, ms: f64) -> String {
        (self.out.began.as_nanosecond() + (ms * 1e6) as i128).max(0).to_string()
    }

    /// One whose `times` are unknown takes none, at the start of the call.
    fn add<const N: usize>(
        &mut self,
        (operation, subject): (&str, Option<&str>),
        times: Option<(f64, f64)>,
        error: Option<String>,
        own: [(&'static str, Value); N],
    ) -> &mut Span {
        let (call, (start, end)) = (self.out.call, times.unwrap_or_default());
        let shared = [
            ("gen_ai.operation.name", operation.into()),
            ("gen_ai.conversation.id", (*call.session).into()),
            ("ringers.synthetic", call.synthetic.into()),
            ("ringers.untimed", times.is_none().then_some(true).into()),
            ("error.type", error.as_deref().into()),
        ];
        let span = Span {
            trace_id: format!("{:032x}", self.trace.id),
            span_id: format!("{:016x}", self.trace.root_span ^ (self.all.len() as u64 + 1)),
            parent_span_id: format!("{:016x}", self.trace.root_span),
            name: subject.map_or(operation.into(), |subject| format!("{operation} {subject}")),
            kind: if operation == "execute_tool" { INTERNAL } else { CLIENT },
            start_time_unix_nano: self.nanos(start),
            end_time_unix_nano: self.nanos(end),
            attributes: attributes(shared.into_iter().chain(own)),
            status: error.map(|_| json!({"code": FAILED})),
            events: None,
        };
        self.all.push_mut(span)
    }

    fn add_tool(&mut self, id: &str, tool: &ToolCall) {
        let own = [
            ("gen_ai.tool.name", tool.name.as_str().into()),
            ("gen_ai.tool.description", self.out.description_of(&tool.name).into()),
            ("gen_ai.tool.call.id", id.into()),
            ("gen_ai.tool.call.arguments", plain(&tool.args).into()),
            ("gen_ai.tool.call.result", plain(&tool.result).into()),
            ("ringers.tool.access", json!(tool.access)),
            ("ringers.tool.tier", json!(tool.tier)),
        ];
        let times = tool.at_ms.map(|at| (at, at + tool.wait_ms.unwrap_or(0.0)));
        self.add(
            ("execute_tool", Some(&tool.name)),
            times,
            (!tool.succeeded()).then(|| "tool_error".into()),
            own,
        );
    }

    fn add_turn(&mut self, event: &Event, asked_ms: Option<f64>, input: &[Value], text: &str) {
        let Some(turn) = event.as_agent() else { return };
        let own = [
            ("gen_ai.provider.name", "_OTHER".into()),
            ("gen_ai.request.model", self.out.model.into()),
            ("gen_ai.response.time_to_first_chunk", turn.first_ms.map(|ms| ms / 1e3).into()),
            ("gen_ai.input.messages", serde_json::to_string(input).ok().into()),
            ("gen_ai.output.messages", answer(text)),
        ];
        let length = turn.total_ms.unwrap_or(0.0) + turn.tool_ms.unwrap_or(0.0);
        let times = asked_ms
            .or(turn.at_ms)
            .map(|start| (start, turn.at_ms.unwrap_or(0.0).max(start + length)));
        self.add(("chat", self.out.model), times, turn.failed.then(|| "agent_error".into()), own);
    }

    fn add_root(&mut self, mut whole: Vec<Value>) {
        let Outgoing { call, grade, prompt, tools, tags, model, .. } = self.out;
        let last = whole.pop_if(|last| last["role"] == "assistant");
        let tokens = |count: u64| Some(count).filter(|count| *count > 0).into();
        let definitions = tools.iter().map(|tool| {
            let function = tool["function"].as_object().cloned().unwrap_or_default();
            [("type".to_owned(), "function".into())]
                .into_iter()
                .chain::<serde_json::Map<_, _>>(function)
                .collect::<Value>()
        });
        let own = [
            ("gen_ai.provider.name", "_OTHER".into()),
            ("gen_ai.request.model", (*model).into()),
            ("gen_ai.usage.input_tokens", tokens(call.usage.agent.input)),
            ("gen_ai.usage.output_tokens", tokens(call.usage.agent.output)),
            (
                "gen_ai.system_instructions",
                prompt.as_deref().map(|prompt| vec![text_part(prompt)]).into(),
            ),
            (
                "gen_ai.tool.definitions",
                (!tools.is_empty()).then(|| definitions.collect::<Value>()).into(),
            ),
            ("gen_ai.input.messages", whole.into()),
            (
                "gen_ai.output.messages",
                last.map(|last| answer(&plain(&last["parts"][0]["content"]))).into(),
            ),
            ("ringers.call", json!(call.id)),
            ("ringers.scenario", json!(call.scenario)),
            ("ringers.persona", json!(call.persona)),
            ("ringers.goal", json!(call.goal)),
            ("ringers.tags", json!(tags)),
            ("ringers.end", json!(call.end)),
            ("ringers.verdict", json!(grade.verdict)),
        ];
        let end = self.nanos(call.duration_ms.unwrap_or(0.0));
        let results = grade.checks.iter().map(|check| {
            let score = [(Outcome::Pass, 1.0), (Outcome::Fail, 0.0)]
                .into_iter()
                .find(|(outcome, _)| *outcome == check.result);
            let found = attributes([
                ("gen_ai.evaluation.name", json!(check.name)),
                ("gen_ai.evaluation.score.label", json!(check.result)),
                ("gen_ai.evaluation.score.value", score.map(|(_, score)| score).into()),
                ("gen_ai.evaluation.explanation", json!(check.reason)),
            ]);
            json!({"name": "gen_ai.evaluation.result", "timeUnixNano": end, "attributes": found})
        });
        let id = format!("{:016x}", self.trace.root_span);
        let error = call.agent_fault().map(|fault| <&str>::from(fault.kind).into());
        let root =
            self.add(("invoke_agent", None), call.duration_ms.map(|ms| (0.0, ms)), error, own);
        (root.span_id, root.parent_span_id, root.events) =
            (id, String::new(), Some(results.collect()));
    }
}
