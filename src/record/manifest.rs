//! `run.json`: what was planned, and all that a report needs besides the calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoStaticStr;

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
    pub stopped_by: Option<String>,
    /// Who played the customers, in words.
    pub caller: String,
    /// The command that places calls as this run did, less `--seed` and `--call`.
    pub command: Vec<String>,
    pub agent_has_tools: bool,
    pub scenarios: BTreeMap<Arc<str>, ScenarioPlan>,
    pub gate: Gate,
    pub prices: Prices,
    /// The project's files after profile and `--set`, less secrets.
    pub project: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    /// Still going, or killed before it could say otherwise.
    Running,
    Finished,
    Interrupted,
    /// Stopped by a fault that would have spoiled every call.
    Aborted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScenarioPlan {
    pub planned: u64,
    pub tags: Vec<String>,
    pub checks: Vec<Arc<str>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    pub pass_rate: Option<f64>,
    pub latency: Vec<LatencyLimit>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LatencyLimit {
    pub measure: Measure,
    pub percentile: u8,
    pub max_ms: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, IntoStaticStr)]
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
