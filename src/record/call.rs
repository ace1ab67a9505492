//! One call, as a line of `calls.jsonl`. Times are milliseconds from the start of the call.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::depth::{bounded, each_bounded};
use super::{Audio, Fault, FaultKind, Identity, Party, Sound};

/// All that is needed to grade a call again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub scenario: Arc<str>,
    pub trial: u64,
    /// Which placing of this same trial it is, if the run repeats one call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: Option<u32>,
    pub persona: Option<Arc<str>>,
    pub synthetic: bool,
    /// What the agent was told the call's id is: `<nonce>-<id>`.
    pub session: Arc<str>,
    pub today: Date,
    pub caller: Arc<Identity>,
    pub facts: Arc<Map<String, Value>>,
    pub goal: Option<String>,
    /// By the clock on the wall.
    #[serde(default, skip_serializing_if = "is_default")]
    pub began: Option<Timestamp>,
    /// From the start of the run to when the schedule wanted this call to start.
    pub planned_ms: Option<f64>,
    /// From the start of the run to when it did.
    pub started_ms: Option<f64>,
    pub duration_ms: Option<f64>,
    pub end: End,
    /// What the scenario fixed as already said and done when the call began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Event>,
    pub events: Vec<Event>,
    #[serde(default)]
    pub faults: Vec<Fault>,
    /// Why `events` may lack some of the agent's tool calls.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool_gap: Option<ToolGap>,
    /// What the mocks had set when the call ended.
    #[serde(default, serialize_with = "each_bounded")]
    pub state: Map<String, Value>,
    /// What the agent itself reported having captured.
    #[serde(default, skip_serializing_if = "Map::is_empty", serialize_with = "each_bounded")]
    pub variables: Map<String, Value>,
    #[serde(default)]
    pub usage: Usage,
    /// Time that the caller's model spent waiting on its quota or backing off.
    #[serde(default)]
    pub quota_ms: f64,
    /// Time that the caller took to find its words, `quota_ms` included and pauses left out.
    #[serde(default)]
    pub caller_ms: f64,
    /// A replayed caller had to leave the recorded call that it was following.
    #[serde(default, skip_serializing_if = "is_default")]
    pub left_path: bool,
    /// Other callers' details that the agent used here; null if nobody was watching for them.
    pub crosstalk: Option<Vec<Leak>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<Rejected>,
    /// Twists whose turn never came.
    #[serde(default, skip_serializing_if = "is_default")]
    pub twists_missed: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audio: Option<Box<Audio>>,
    /// Besides its scenario's. This and the rest are only for imported calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What the benchmark that made it scored it, from 0 to 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reward: Option<f64>,
    /// The agent's prompt and tools, if they are not the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<Box<Briefing>>,
}

/// What an agent was told before any call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Briefing {
    pub prompt: Option<String>,
    /// As Chat Completions has them.
    pub tools: Option<Vec<Value>>,
}

impl Call {
    /// The same for calls that are word for word the same.
    pub fn wording(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for event in &self.events {
            match event {
                Event::Caller(line) => line.text.hash(&mut hasher),
                Event::Agent(turn) => turn.text.hash(&mut hasher),
                Event::Tool(tool) => tool.name.hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    /// The agent's fault, unless someone else's came first and may have caused it.
    pub fn agent_fault(&self) -> Option<&Fault> {
        self.faults.first().filter(|fault| fault.whose == Party::Agent)
    }

    /// How long after it was due it started.
    pub fn start_lag_ms(&self) -> Option<f64> {
        Some((self.started_ms? - self.planned_ms?).max(0.0))
    }

    /// What the caller said.
    pub fn lines(&self) -> impl Iterator<Item = &CallerTurn> {
        self.events.iter().filter_map(Event::as_caller)
    }

    /// Whether it was ended by the run's stopping, and not by anything in the call.
    pub fn was_cut(&self) -> bool {
        self.faults
            .iter()
            .any(|fault| fault.kind == FaultKind::Interrupted || fault.spoils_every_call())
    }

    /// The first fault that is not the agent's. Nothing after it counts against the agent.
    pub fn first_outside_fault(&self) -> Option<&Fault> {
        self.faults
            .iter()
            .filter(|fault| fault.whose != Party::Agent)
            .min_by_key(|fault| fault.after_events)
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum End {
    CallerHungUp,
    AgentHungUp,
    Transferred,
    MaxTurns,
    AgentError,
    AgentTimeout,
    CallerError,
    HarnessError,
    Interrupted,
    /// An imported record did not say.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Event {
    Caller(CallerTurn),
    Tool(ToolCall),
    /// One a turn, after that turn's tool calls.
    Agent(AgentTurn),
}

impl Event {
    pub fn at_ms(&self) -> Option<f64> {
        match self {
            Self::Caller(CallerTurn { at_ms, .. })
            | Self::Tool(ToolCall { at_ms, .. })
            | Self::Agent(AgentTurn { at_ms, .. }) => *at_ms,
        }
    }

    pub fn as_caller(&self) -> Option<&CallerTurn> {
        if let Self::Caller(line) = self { Some(line) } else { None }
    }

    pub fn as_tool(&self) -> Option<&ToolCall> {
        if let Self::Tool(call) = self { Some(call) } else { None }
    }

    pub fn as_agent(&self) -> Option<&AgentTurn> {
        if let Self::Agent(turn) = self { Some(turn) } else { None }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallerTurn {
    /// When the words left for the agent.
    pub at_ms: Option<f64>,
    pub text: Option<String>,
    /// When its last sound did, on a spoken line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub until_ms: Option<f64>,
    /// Which twist this line carries out, counting from 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub twist: Option<usize>,
    pub by: Option<Source>,
    /// The caller meant this to be its last line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolGap {
    /// The agent runs its own tools, and told us of none.
    Unreported,
    /// A request that the gateway could match to no call came while this one was live.
    Unmatched,
}

/// Where a caller's line came from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Script,
    Model,
    Builtin,
    Replay,
    Person,
}

/// A detail that another caller gave, and that the agent said or passed to a tool in this call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leak {
    /// The index in `events` of what holds it.
    pub event: usize,
    /// `name`, `phone`, `email` or `account`.
    pub field: String,
    /// As the agent put it.
    pub text: String,
    /// The id of the call in which it was given.
    pub from: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentTurn {
    /// When the first words came, or else when the turn ended.
    pub at_ms: Option<f64>,
    pub text: Option<String>,
    pub first_ms: Option<f64>,
    pub total_ms: Option<f64>,
    pub tool_ms: Option<f64>,
    /// The longest wait for the next word, less tool time.
    pub silence_ms: Option<f64>,
    /// The knowledge articles that the agent reported retrieving for this turn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub articles: Vec<String>,
    /// The caller was owed words and got none.
    #[serde(skip_serializing_if = "is_default")]
    pub unanswered: bool,
    /// The agent failed before it finished the turn.
    #[serde(skip_serializing_if = "is_default")]
    pub failed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub interrupted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sound: Option<Box<Sound>>,
}

impl AgentTurn {
    /// In percentiles of whole turns, such a one ranks above all that ended.
    pub fn never_ended(&self) -> bool {
        self.unanswered || self.failed
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub at_ms: Option<f64>,
    pub name: String,
    #[serde(serialize_with = "bounded")]
    pub args: Value,
    #[serde(serialize_with = "bounded")]
    pub result: Value,
    pub access: Access,
    pub tier: Tier,
    /// Whether the tool succeeded; null if the call ended first.
    pub ok: Option<bool>,
    /// It failed because a mock's `error` said to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub injected: bool,
    /// How long we took to answer.
    pub wait_ms: Option<f64>,
    /// How many characters of its turn the agent had spoken when it made the call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_chars: usize,
}

impl ToolCall {
    /// One that has no answer yet.
    pub fn new(name: String, args: Value, access: Access, tier: Tier) -> Self {
        let result = Value::Null;
        Self {
            at_ms: None,
            name,
            args,
            result,
            access,
            tier,
            ok: None,
            injected: false,
            wait_ms: None,
            after_chars: 0,
        }
    }

    /// Whether it neither failed nor says in its result that it did. One whose end we did not see has.
    pub fn succeeded(&self) -> bool {
        let says_otherwise = |(key, value): (&String, &Value)| match (&**key, value) {
            (
                "success" | "ok" | "verified" | "authenticated" | "authorized",
                Value::Bool(false),
            ) => true,
            ("error", _) => !is_blank(value),
            ("status", Value::String(status)) => {
                ["failed", "failure", "error"].iter().any(|word| status.eq_ignore_ascii_case(word))
                    && self.access == Access::Write
            }
            _ => false,
        };
        self.ok != Some(false)
            && !self.result.as_object().is_some_and(|fields| fields.iter().any(says_otherwise))
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, EnumString, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    Read,
    Write,
}

/// Who answered a tool call.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    Scenario,
    Default,
    Live,
    Canned,
    Unmocked,
    /// The arguments were not a JSON object, so we answered with an error.
    Malformed,
    /// The agent ran the tool itself and told us.
    Observed,
}

/// A line that a guard kept from being spoken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejected {
    /// The caller's turn, from 1.
    pub turn: u32,
    pub guard: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub agent: Tokens,
    pub caller: Tokens,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    /// Some reply gave no count, so one was worked out from its length.
    #[serde(default, skip_serializing_if = "is_default")]
    pub estimated: bool,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.estimated = self.estimated || other.estimated;
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.agent += other.agent;
        self.caller += other.caller;
    }
}

/// Milliseconds, to the microsecond.
pub fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Null, false, zero or empty: the ways in which an API says "none".
pub(crate) fn is_blank(json: &Value) -> bool {
    match json {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}
