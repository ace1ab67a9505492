//! The figures for one part of a run: a stage, a stretch of time, or a level of load.

use std::collections::BTreeMap;

use serde::Serialize;

use super::latency::Latencies;
use super::summary::Verdicts;
use super::{Percentiles, Rate};
use crate::record::{Call, Verdict};

#[derive(Clone)]
pub struct Slice {
    pub dropped: u64,
    /// Of the calls that arrived in it.
    pub verdicts: Verdicts,
    pub errors: BTreeMap<String, u64>,
    /// Of the turns that began in it.
    pub first: Latencies,
    /// The time that calls spent live in it, added up.
    pub live_ms: f64,
}

#[derive(Clone, Serialize)]
pub struct SliceFigures {
    pub from_ms: f64,
    pub to_ms: f64,
    /// The dropped included.
    pub arrivals: u64,
    pub dropped: u64,
    /// The mean number of calls live.
    pub live: f64,
    pub verdicts: Verdicts,
    pub pass_rate: Rate,
    /// Calls with a fault, by its kind.
    pub errors: BTreeMap<String, u64>,
    pub first_ms: Percentiles,
}

impl Slice {
    /// Latencies are right to this many significant `digits`.
    pub fn new(digits: u8) -> Self {
        Self {
            dropped: 0,
            verdicts: Verdicts::default(),
            errors: BTreeMap::new(),
            first: Latencies::new(digits),
            live_ms: 0.0,
        }
    }

    pub fn add_arrival(&mut self, call: &Call, verdict: Verdict) {
        self.verdicts += verdict;
        if let Some(fault) = call.faults.first() {
            *self.errors.entry(fault.label()).or_default() += 1;
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.dropped += other.dropped;
        self.verdicts.absorb(other.verdicts);
        other
            .errors
            .iter()
            .for_each(|(kind, count)| *self.errors.entry(kind.clone()).or_default() += count);
        self.first.absorb(&other.first);
        self.live_ms += other.live_ms;
    }

    pub fn figures(&self, from_ms: f64, to_ms: f64) -> SliceFigures {
        SliceFigures {
            from_ms,
            to_ms,
            arrivals: self.verdicts.total() + self.dropped,
            dropped: self.dropped,
            live: (self.live_ms / (to_ms - from_ms).max(1.0) * 100.0).round() / 100.0,
            verdicts: self.verdicts,
            pass_rate: self.verdicts.rate(),
            errors: self.errors.clone(),
            first_ms: self.first.percentiles(),
        }
    }
}
