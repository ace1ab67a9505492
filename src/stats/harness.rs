//! Our own limits: whether we, or the caller's model, held a run back.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Percentiles;
use super::latency::Latencies;
use crate::record::{Call, DropCause, FaultKind, Load, Note, Pattern, Source, Vitals};

/// Being this late, in starting calls or in running timers, changes the load that we offer.
const LATE_MS: f64 = 100.0;
const BUSY_CPU: f64 = 0.9;
const IDLE_CPU: f64 = 0.25;
/// Shares of the calls' whole time.
const MOST_ON_QUOTA: f64 = 0.1;
const MOST_ON_MODEL: f64 = 2.0 / 3.0;

pub struct Harness {
    start_lag: Latencies,
    /// By second of the run.
    seconds: BTreeMap<u64, Vitals>,
    dropped: BTreeMap<DropCause, u64>,
    out_of_sockets: u64,
    calls: u64,
    call_ms: f64,
    quota_ms: f64,
    model_ms: f64,
    /// Of audio: those sent, and those sent late.
    frames: (u64, u64),
}

#[derive(Serialize)]
pub struct HarnessFigures {
    /// From when a call was due to when it started.
    pub start_lag_ms: Percentiles,
    /// The longest that a timer of ours ran late.
    pub runtime_lag_ms: f64,
    /// The share of our cores in use, on average and in the busiest second.
    pub cpu_mean: Option<f64>,
    pub cpu_peak: Option<f64>,
    /// Shares of the calls' time. The model's includes the quota's.
    pub quota_share: f64,
    pub caller_model_share: f64,
    pub bottlenecks: Vec<Bottleneck>,
}

#[derive(Clone, Serialize)]
pub struct Bottleneck {
    pub cause: Cause,
    /// What happened, and the remedy.
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Concurrency,
    Descriptors,
    Cpu,
    CallerQuota,
    CallerModel,
}

impl Harness {
    pub fn new() -> Self {
        Self {
            start_lag: Latencies::new(2),
            seconds: BTreeMap::new(),
            dropped: BTreeMap::new(),
            out_of_sockets: 0,
            calls: 0,
            call_ms: 0.0,
            quota_ms: 0.0,
            model_ms: 0.0,
            frames: (0, 0),
        }
    }

    pub fn add(&mut self, call: &Call) {
        self.start_lag.add(call.start_lag_ms(), false);
        self.out_of_sockets +=
            u64::from(call.faults.iter().any(|fault| fault.kind == FaultKind::Resources));
        call.audio.iter().for_each(|audio| {
            self.frames = (self.frames.0 + audio.frames, self.frames.1 + audio.late_frames)
        });
        self.calls += 1;
        self.call_ms += call.duration_ms.unwrap_or(0.0);
        self.quota_ms += call.quota_ms;
        if call.lines().any(|line| line.by == Some(Source::Model)) {
            self.model_ms += call.caller_ms;
        }
    }

    pub fn note(&mut self, note: &Note) {
        match note {
            Note::Dropped(dropped) => *self.dropped.entry(dropped.cause).or_default() += 1,
            Note::Unmatched(_) | Note::Alert { .. } => {}
            Note::Vitals(vitals) => self.seconds.entry(vitals.second()).or_default().absorb(vitals),
        }
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.values().sum()
    }

    pub fn peak_live(&self) -> u64 {
        self.seconds.values().map(|vitals| vitals.live).max().unwrap_or(0)
    }

    pub fn mean_call_ms(&self) -> f64 {
        (self.call_ms / self.calls.max(1) as f64 * 1e3).round() / 1e3
    }

    pub fn figures(&self, load: &Load) -> HarnessFigures {
        let cpu: Vec<_> = self.seconds.values().filter_map(|vitals| vitals.cpu).collect();
        let thousandths = |share: f64| (share * 1e3).round() / 1e3;
        let mut figures = HarnessFigures {
            start_lag_ms: self.start_lag.percentiles(),
            runtime_lag_ms: self.seconds.values().map(|vitals| vitals.lag_ms).fold(0.0, f64::max),
            cpu_mean: (!cpu.is_empty())
                .then(|| thousandths(cpu.iter().sum::<f64>() / cpu.len() as f64)),
            cpu_peak: cpu.into_iter().reduce(f64::max),
            quota_share: thousandths(self.quota_ms / self.call_ms.max(1.0)),
            caller_model_share: thousandths(self.model_ms / self.call_ms.max(1.0)),
            bottlenecks: Vec::new(),
        };
        figures.bottlenecks = self.bottlenecks(&figures, load);
        figures
    }

    fn bottlenecks(&self, figures: &HarnessFigures, load: &Load) -> Vec<Bottleneck> {
        let mut found = Vec::new();
        let mut blame = |cause, message| found.push(Bottleneck { cause, message });
        let dropped = |cause| self.dropped.get(&cause).copied().unwrap_or(0);
        if let count @ 1.. = dropped(DropCause::Concurrency) {
            blame(
                Cause::Concurrency,
                format!(
                    "The cap on calls at once was the bottleneck: {count} of the arrivals found no line. Raise --concurrency, or leave it out."
                ),
            );
        }
        if let count @ 1.. = dropped(DropCause::Descriptors) + self.out_of_sockets {
            blame(
                Cause::Descriptors,
                format!(
                    "Ringers was the bottleneck: {count} of the calls could get no socket. Raise the hard limit on open files (ulimit -Hn) and the range of local ports, or use --shard."
                ),
            );
        }
        let is_strained = |vitals: &&Vitals| vitals.lag_ms > LATE_MS || vitals.cpu > Some(BUSY_CPU);
        let (strained, seconds) =
            (self.seconds.values().filter(is_strained).count(), self.seconds.len());
        let late_ms = figures
            .start_lag_ms
            .p99
            .filter(|ms| *ms > LATE_MS && matches!(load.pattern, Pattern::Open { .. }));
        let shortfall = match late_ms {
            Some(ms) => Some(format!("the latest 1% of calls started {ms:.0} ms late or more")),
            None if self.frames.1 * 100 > self.frames.0 && load.is_stress() => Some(format!(
                "{:.1}% of its audio frames left over 5 ms late",
                self.frames.1 as f64 * 100.0 / self.frames.0 as f64
            )),
            None => (strained > 1 && strained * 5 >= seconds && load.is_stress())
                .then(|| format!("it was short of CPU in {strained} of {seconds} seconds")),
        };
        if let Some(shortfall) = shortfall {
            let remedy = match figures.cpu_peak.filter(|peak| *peak < IDLE_CPU) {
                Some(_) => "It had CPU to spare, so something else held up this machine.",
                None => "Give it more cores, or use --shard.",
            };
            blame(Cause::Cpu, format!("Ringers was the bottleneck: {shortfall}. {remedy}"));
        }
        let (quota, model) = (figures.quota_share * 100.0, figures.caller_model_share * 100.0);
        if figures.quota_share > MOST_ON_QUOTA {
            blame(
                Cause::CallerQuota,
                format!(
                    "The caller's quota was the bottleneck: calls spent {quota:.0}% of their time waiting on it or backing off. Raise it, or use --caller replay:RUN."
                ),
            );
        } else if figures.caller_model_share > MOST_ON_MODEL && load.is_stress() {
            blame(
                Cause::CallerModel,
                format!(
                    "The caller's model was the bottleneck: calls spent {model:.0}% of their time waiting on it. Use a faster one, or --caller replay:RUN."
                ),
            );
        }
        found
    }
}
