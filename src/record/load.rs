//! The load that a run was to offer, and `load.jsonl`, which tells how offering it went.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{EnumString, IntoStaticStr, VariantNames};

/// Calls at once, unless a rate or a number is given.
pub const USUAL_CONCURRENCY: u32 = 8;

/// With the seed and the scenarios' weights, this fixes every call and when it is due.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub size: Size,
    pub pattern: Pattern,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    /// Trials of each scenario.
    Repeat(u64),
    /// In all, shared out by weight.
    Calls(u64),
    /// As many as start in this time, shared out by weight.
    DurationMs(f64),
    /// These calls, each once or else `repeat` times.
    Listed { calls: Vec<CallId>, repeat: Option<u32> },
}

/// Written `gas-smell-3`, or `gas-smell-3.7` for one of several placings of that call.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallId {
    pub scenario: Arc<str>,
    pub trial: u64,
    pub repeat: Option<u32>,
}

impl CallId {
    pub fn parse(id: &str) -> Option<Self> {
        let (scenario, number) = id.rsplit_once('-')?;
        let (trial, repeat) =
            number.split_once('.').map_or((number, None), |(trial, repeat)| (trial, Some(repeat)));
        Some(Self {
            scenario: scenario.into(),
            trial: trial.parse().ok()?,
            repeat: repeat.map(str::parse).transpose().ok()?,
        })
    }
}

impl std::fmt::Display for CallId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}-{}", self.scenario, self.trial)?;
        self.repeat.iter().try_for_each(|repeat| write!(f, ".{repeat}"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Pattern {
    /// A call starts when a line is free. The lines open one by one over the ramp.
    Closed { concurrency: u32, ramp_ms: f64 },
    /// Calls arrive on time whatever the agent does. Those over `concurrency` are dropped.
    Open { stages: Vec<Stage>, arrivals: Arrivals, concurrency: Option<u32> },
}

/// A stretch over which the rate, in calls a second, changes linearly.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub from: f64,
    pub to: f64,
    /// Null for a steady rate that lasts until the calls run out.
    pub duration_ms: Option<f64>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Arrivals {
    #[default]
    Poisson,
    Even,
}

impl Load {
    /// Whether the calls are known beforehand, and do not depend on how fast the agent is.
    pub fn is_fixed(&self) -> bool {
        !matches!((&self.size, &self.pattern), (Size::DurationMs(_), Pattern::Closed { .. }))
    }

    /// Whether the clock has a say in when calls start.
    pub fn is_timed(&self) -> bool {
        !self.is_fixed() || !matches!(self.pattern, Pattern::Closed { ramp_ms: 0.0, .. })
    }

    /// The calls that were asked for by id, if any were.
    pub fn listed(&self) -> &[CallId] {
        if let Size::Listed { calls, .. } = &self.size { calls } else { &[] }
    }

    /// Whether two loads plan the same calls for the same times. A resumed run may change its lines.
    pub fn has_same_calls(&self, other: &Self) -> bool {
        let arrivals = |load: &Self| match &load.pattern {
            Pattern::Open { stages, arrivals, .. } => Some((stages.clone(), *arrivals)),
            Pattern::Closed { .. } => None,
        };
        self.size == other.size && arrivals(self) == arrivals(other)
    }

    /// Whether the run is about load, and not just about getting some calls made.
    pub fn is_stress(&self) -> bool {
        let is_gentle = matches!(
            self.pattern,
            Pattern::Closed { concurrency: ..=USUAL_CONCURRENCY, ramp_ms: 0.0 }
        );
        !is_gentle || !self.is_fixed()
    }
}

/// One machine's part of a run: every `count`th call, starting with number `index`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// This shard's part of a number of lines.
    pub fn share(self, lines: u32) -> u32 {
        lines.saturating_sub(self.index).div_ceil(self.count).max(1)
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// A line of `load.jsonl`. Times are from the start of the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Note {
    Dropped(Dropped),
    Vitals(Vitals),
    Unmatched(Stray),
    /// `monitor` saw a check fall.
    Alert {
        at: jiff::Timestamp,
        message: String,
    },
}

/// A request to the gateway that no live call took.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stray {
    pub at_ms: f64,
    pub name: String,
    #[serde(serialize_with = "super::depth::bounded")]
    pub args: Value,
    #[serde(default, serialize_with = "super::depth::bounded")]
    pub result: Value,
    #[serde(default)]
    pub is_write: bool,
    /// Of the ended call that it named, to which it is added when the run ends.
    pub session: Option<String>,
}

/// An arrival that could not start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dropped {
    pub scenario: Arc<str>,
    pub trial: u64,
    pub planned_ms: f64,
    pub cause: DropCause,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DropCause {
    Concurrency,
    Descriptors,
}

/// Our own state over about one second.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Vitals {
    pub at_ms: f64,
    /// The most calls live at once.
    pub live: u64,
    /// The longest that a timer of ours ran late.
    pub lag_ms: f64,
    /// The share of our cores that we used; null if it was not measured.
    pub cpu: Option<f64>,
}

impl Vitals {
    /// The second of the run in which it was taken.
    pub fn second(&self) -> u64 {
        (self.at_ms / 1e3) as u64
    }

    /// Keeps the worse of each figure.
    pub fn absorb(&mut self, other: &Self) {
        self.live = self.live.max(other.live);
        self.lag_ms = self.lag_ms.max(other.lag_ms);
        self.cpu = self.cpu.into_iter().chain(other.cpu).reduce(f64::max);
    }
}
