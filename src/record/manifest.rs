//! `run.json`: what was planned, and all that a report needs besides the calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::{Briefing, Load, Pattern, Shard, Size};

/// The version of the run folder that this build writes.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// The version of Ringers that made the run.
    pub version: String,
    pub seed: u64,
    pub today: Date,
    pub started: Timestamp,
    pub state: RunState,
    /// Why the run stopped early, if it did.
    pub stopped_by: Option<Halt>,
    /// Who played the customers, or where the calls came from, in words.
    pub caller: String,
    pub invocation: Invocation,
    pub load: Load,
    pub shard: Option<Shard>,
    pub limits: Limits,
    /// What a reader of the figures must know, such as that a shard is missing.
    pub caveats: Vec<String>,
    pub agent_has_tools: bool,
    /// The writes that ought to come to the gateway, if there is one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gateway_writes: Vec<String>,
    pub scenarios: BTreeMap<Arc<str>, ScenarioPlan>,
    pub gate: Gate,
    pub prices: Prices,
    /// The project's files after profile and `--set`, less secrets.
    pub project: Value,
}

impl Manifest {
    /// For calls that come with no plan, and are counted as they come.
    pub fn unplanned(invocation: Invocation, source: String) -> Self {
        let pattern = Pattern::Closed { concurrency: 1, ramp_ms: 0.0 };
        Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            seed: 0,
            today: jiff::ZonedDateTime::now().date(),
            started: Timestamp::now(),
            state: RunState::Running,
            stopped_by: None,
            caller: source,
            invocation,
            load: Load { size: Size::Calls(0), pattern },
            shard: None,
            limits: Limits::default(),
            caveats: Vec::new(),
            agent_has_tools: false,
            gateway_writes: Vec::new(),
            scenarios: BTreeMap::new(),
            gate: Gate::default(),
            prices: Prices::default(),
            project: Value::Null,
        }
    }

    /// Whether its calls were made elsewhere.
    pub fn is_imported(&self) -> bool {
        matches!(self.invocation.verb, Verb::Import | Verb::Monitor)
    }

    /// Whether its seed and project would give the same calls again.
    pub fn is_repeatable(&self) -> bool {
        matches!(self.invocation.verb, Verb::Run | Verb::Demo)
    }

    /// In a run that we placed, the prompt is still a template.
    pub fn briefing(&self) -> Briefing {
        Briefing::deserialize(&self.project["agent"]).unwrap_or_default()
    }

    pub fn was_tripped(&self) -> bool {
        self.stopped_by.as_ref().is_some_and(|halt| halt.cause == HaltCause::Tripwire)
    }

    /// 0 for a run that has no fixed plan.
    pub fn planned(&self) -> u64 {
        self.scenarios.values().map(|scenario| scenario.planned).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    /// Still going, or killed before it could say otherwise.
    Running,
    Finished,
    Interrupted,
    /// Stopped by us; `stopped_by` says why.
    Aborted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Halt {
    pub cause: HaltCause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HaltCause {
    CallerAccount,
    Budget,
    Gate,
    /// A write may have been real.
    Tripwire,
    /// The run is a merge of only some of its shards.
    MissingShards,
}

/// What it takes to place calls as a run did, less secrets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub verb: Verb,
    /// `-C`, or empty.
    pub dir: String,
    pub profile: Option<String>,
    pub set: Vec<String>,
    /// `--caller`.
    pub caller: Option<String>,
}

/// The command that made a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Run,
    Demo,
    Talk,
    Import,
    Monitor,
}

impl Invocation {
    pub fn words(&self) -> Vec<&str> {
        let dir = Some(&self.dir).filter(|dir| !dir.is_empty()).map(|dir| ["-C", dir]);
        let profile = self.profile.as_ref().map(|name| ["--profile", name]);
        let set = self.set.iter().map(|change| ["--set", change]);
        let caller = self.caller.as_ref().map(|who| ["--caller", who]);
        let options = dir.into_iter().chain(profile).chain(set).chain(caller).flatten();
        ["ringers", self.verb.into()].into_iter().chain(options).collect()
    }
}

/// The most that a run may spend, on agent, caller and judge together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// Dollars.
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
}

impl Limits {
    /// How much of the nearer limit these tokens use up.
    pub fn share_used<const N: usize>(self, spent: [(super::Tokens, Option<Price>); N]) -> f64 {
        let dollars: f64 =
            spent.iter().filter_map(|(tokens, price)| Some((*price)?.of(*tokens))).sum();
        let tokens: f64 = spent.iter().map(|(tokens, _)| tokens.total() as f64).sum();
        let of_cost = self.max_cost.map_or(0.0, |limit| dollars / limit);
        of_cost.max(self.max_tokens.map_or(0.0, |limit| tokens / limit as f64))
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            max_cost: self.max_cost.or(other.max_cost),
            max_tokens: self.max_tokens.or(other.max_tokens),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScenarioPlan {
    /// 0 in a run that has no fixed plan.
    pub planned: u64,
    pub weight: f64,
    pub tags: Vec<String>,
    /// The calls planned for each persona that may play it.
    pub personas: BTreeMap<Arc<str>, u64>,
    /// Those that have a part in its verdicts, less crosstalk, which every scenario has.
    pub checks: Vec<Arc<str>>,
    pub blocking: Vec<Arc<str>>,
    /// Of each of its checks, as it was worded when the calls were graded.
    pub digests: BTreeMap<Arc<str>, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    pub pass_rate: Option<f64>,
    pub latency: Vec<LatencyLimit>,
    pub entity_accuracy: Option<f64>,
    pub checks: Floors,
    pub tags: Floors,
    pub scenarios: Floors,
    /// Stop the run once the gate is plainly failing.
    pub abort: bool,
}

/// The lowest pass rate allowed, by name.
pub type Floors = BTreeMap<String, f64>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatencyLimit {
    pub measure: Measure,
    pub percentile: u8,
    pub max_ms: f64,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, EnumString, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Measure {
    First,
    Total,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Prices {
    pub agent: Option<Price>,
    pub caller: Option<Price>,
    pub judge: Option<Price>,
}

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    pub fn of(self, tokens: super::Tokens) -> f64 {
        (tokens.input as f64 * self.input + tokens.output as f64 * self.output) / 1e6
    }
}
