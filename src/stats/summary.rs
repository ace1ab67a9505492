//! `summary.json`.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use serde::Serialize;

use super::gate::GateResult;
use super::harness::HarnessFigures;
use super::trend::Trends;
use super::voice::VoiceFigures;
use super::{
    Bin, CheckCounts, Influence, Percentiles, Rate, ScenarioSummary, SliceFigures, Worsening,
};
use crate::record::{Call, End, RunState, Tier, Tokens, Verdict};

#[derive(Serialize)]
pub struct Summary {
    pub seed: u64,
    pub state: RunState,
    /// From the start of the run to the end of its last call.
    pub duration_ms: f64,
    pub calls: CallCounts,
    pub verdicts: Verdicts,
    pub pass_rate: Rate,
    /// For each k, the chance that k trials of a scenario all pass, averaged over scenarios.
    pub pass_k: BTreeMap<u64, f64>,
    /// The chance that at least one of them does.
    pub pass_at_k: BTreeMap<u64, f64>,
    /// Of the pass rate, with scenarios as clusters. Null with under ten of them.
    pub clustered_error: Option<f64>,
    pub latency: Latency,
    pub writes: Writes,
    /// Declared writes that no call brought to the gateway, so their routing is unproven.
    pub writes_never_reached: Vec<String>,
    /// Requests to the gateway that matched no call, by tool.
    pub unmatched_requests: BTreeMap<String, u64>,
    /// How many of those were writes.
    pub unmatched_writes: u64,
    pub tools: BTreeMap<Tier, u64>,
    pub ends: BTreeMap<End, u64>,
    pub tokens: TokenUse,
    /// Caller lines that a guard refused.
    pub lines_refused: u64,
    /// Calls that ended before one of their twists.
    pub twists_missed: u64,
    pub scenarios: BTreeMap<Arc<str>, ScenarioSummary>,
    /// Over all scenarios.
    pub checks: Vec<CheckCounts>,
    pub tags: BTreeMap<Arc<str>, Group>,
    pub personas: BTreeMap<Arc<str>, Group>,
    /// The personas and injected faults that failures follow.
    pub influences: Vec<Influence>,
    /// Of the details that reached tools, the share that were as the caller gave them.
    pub entity_accuracy: Rate,
    /// Why calls did not pass, commonest first.
    pub failures: Vec<Failure>,
    pub gate: GateResult,
    pub load: LoadFigures,
    pub harness: HarnessFigures,
    /// Null unless the callers were replayed.
    pub replay: Option<Reuse>,
    /// Null unless the calls were made elsewhere, and have dates.
    pub trends: Option<Trends>,
    /// The latest that `monitor` gave, newest first.
    pub alerts: Vec<String>,
    /// Null unless the calls were spoken.
    pub voice: Option<VoiceFigures>,
}

impl Summary {
    /// The waits for first words that a gate goes by.
    pub fn waits(&self) -> &Percentiles {
        self.voice.as_ref().map_or(&self.latency.first_ms, |voice| &voice.raw_ms)
    }
}

#[derive(Serialize)]
pub struct LoadFigures {
    pub peak_live: u64,
    pub mean_call_ms: f64,
    /// Null if the load never rose, or there were too few calls to tell.
    pub worsens: Option<Vec<Worsening>>,
    pub stages: Vec<StageFigures>,
    /// At most 64 windows of equal width.
    pub timeline: Vec<SliceFigures>,
    /// The timeline in few enough rows for a screen.
    #[serde(skip)]
    pub overview: Vec<SliceFigures>,
}

#[derive(Serialize)]
pub struct StageFigures {
    /// The planned load at its start and end: calls a second, or at once if the run has no rate.
    pub planned: (f64, f64),
    #[serde(flatten)]
    pub figures: SliceFigures,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Reuse {
    /// Lines that no script gave.
    pub lines: u64,
    pub reused: u64,
    pub share: Option<f64>,
    pub calls_off_path: u64,
}

#[derive(Serialize)]
pub struct CallCounts {
    pub planned: u64,
    pub finished: u64,
    pub dropped: u64,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Verdicts {
    pub pass: u64,
    pub fail: u64,
    pub invalid: u64,
    pub error: u64,
    pub ungraded: u64,
}

impl Verdicts {
    pub fn graded(&self) -> u64 {
        self.pass + self.fail
    }

    pub fn total(&self) -> u64 {
        self.graded() + self.invalid + self.error + self.ungraded
    }

    pub fn absorb(&mut self, other: Self) {
        self.pass += other.pass;
        self.fail += other.fail;
        self.invalid += other.invalid;
        self.error += other.error;
        self.ungraded += other.ungraded;
    }

    pub fn rate(&self) -> Rate {
        Rate::of(self.pass, self.graded())
    }
}

impl AddAssign<Verdict> for Verdicts {
    fn add_assign(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Pass => &mut self.pass,
            Verdict::Fail => &mut self.fail,
            Verdict::Invalid => &mut self.invalid,
            Verdict::Error => &mut self.error,
            Verdict::Ungraded => &mut self.ungraded,
        } += 1;
    }
}

#[derive(Serialize)]
pub struct Latency {
    pub first_ms: Percentiles,
    pub total_ms: Percentiles,
    #[serde(skip)]
    pub first_bins: Vec<Bin>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Writes {
    /// Those that we answered.
    pub blocked: u64,
    /// Those that the agent ran itself.
    pub observed: u64,
}

#[derive(Serialize)]
pub struct TokenUse {
    pub agent: Spending,
    pub caller: Spending,
    /// All that it has used on this run, however often that was graded.
    pub judge: Spending,
}

#[derive(Serialize)]
pub struct Spending {
    #[serde(flatten)]
    pub tokens: Tokens,
    /// Dollars, if the project gives a price.
    pub cost: Option<f64>,
}

/// The calls of a scenario, persona or tag.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Group {
    pub planned: u64,
    /// Those that passed or failed.
    pub graded: u64,
    pub verdicts: Verdicts,
    pub pass_rate: Rate,
}

impl Group {
    /// A run with no fixed plan is taken to have planned the calls that it placed.
    pub fn new(planned: u64, verdicts: Verdicts) -> Self {
        Self {
            planned: planned.max(verdicts.total()),
            graded: verdicts.graded(),
            verdicts,
            pass_rate: verdicts.rate(),
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.verdicts.absorb(other.verdicts);
        *self = Self::new(self.planned + other.planned, self.verdicts);
    }
}

/// Calls of one scenario that did not pass, for one cause.
#[derive(Clone, Serialize)]
pub struct Failure {
    pub scenario: Arc<str>,
    pub verdict: Verdict,
    /// A check's name, or a fault such as `agent timeout`.
    pub cause: String,
    pub count: u64,
    pub example: Example,
}

#[derive(Clone, Serialize)]
pub struct Example {
    pub call: String,
    pub reason: String,
    #[serde(skip)]
    order: (u64, Option<u32>),
    /// In the record, from 0.
    #[serde(skip)]
    pub line: u64,
}

impl Example {
    pub(super) fn of(call: &Call, reason: &str, line: u64) -> Self {
        Self {
            call: call.id.clone(),
            reason: reason.into(),
            order: (call.trial, call.repeat),
            line,
        }
    }

    pub(super) fn keep_earlier(&mut self, call: &Call, reason: &str, line: u64) {
        if (call.trial, call.repeat) < self.order {
            *self = Self::of(call, reason, line);
        }
    }
}
