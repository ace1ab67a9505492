//! The search for the highest rate at which the gate holds: which rate to try, and what was found.

use serde::Serialize;

use super::harness::Cause;
use super::{Rate, Summary};
use crate::record::Gate;

/// The search ends when the rate that held and the one that did not are this close.
const PRECISION: f64 = 1.06;
/// How far below its first rate the search goes.
const DEEPEST_FALL: f64 = 8.0;

/// Calls that take this many times as long as at rest, and this many ms more, are waiting on each other.
const QUEUEING: (f64, f64) = (1.2, 25.0);

/// `capacity.json`.
#[derive(Default, Serialize)]
pub struct Capacity {
    /// The highest rate that held, in calls a second; null if none did.
    pub rate: Option<f64>,
    /// The calls live at that rate, once it is steady.
    pub calls_live: Option<f64>,
    /// What ended the search: the outcome of the lowest rate that did not hold.
    pub limit: Option<Outcome>,
    /// What went wrong at that rate.
    pub broke_first: Vec<String>,
    pub broke_at: Option<f64>,
    pub steps: Vec<Step>,
    /// Of the rates that have held and not since broken, lowest first.
    #[serde(skip)]
    held: Vec<Held>,
}

struct Held {
    rate: f64,
    call_ms: f64,
    was_long: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Held,
    Broke,
    /// We could not offer the load, or could not judge the calls.
    Unknown,
}

#[derive(Serialize)]
pub struct Step {
    /// Null for the calls placed at rest.
    pub rate: Option<f64>,
    pub folder: String,
    pub calls: u64,
    pub mean_call_ms: f64,
    pub pass_rate: Rate,
    pub first_p95: Option<f64>,
    pub outcome: Outcome,
    pub reasons: Vec<String>,
    /// It broke on a pass rate that chance could explain, or held with a queue building.
    #[serde(skip)]
    pub is_close_call: bool,
    #[serde(skip)]
    caller_ms: f64,
}

impl Step {
    pub fn new(
        rate: Option<f64>,
        folder: String,
        summary: &Summary,
        gate: &Gate,
        at_rest: Option<&Self>,
    ) -> Self {
        let Summary { harness, load, pass_rate, .. } = summary;
        let caller_ms = harness.caller_model_share * load.mean_call_ms;
        // A caller's model that is always slow delays no arrival. One that slows down holds the load back.
        let caller_slowed = at_rest.is_some_and(|rest| caller_ms > 2.0 * rest.caller_ms + 100.0);
        let ours = harness
            .bottlenecks
            .iter()
            .filter(|found| rate.is_some() && (found.cause != Cause::CallerModel || caller_slowed));
        let doubts: Vec<_> =
            ours.map(|found| &found.message).chain(&summary.gate.doubts).cloned().collect();
        let mut breaches = summary.gate.breaches.clone();
        let missed_by_chance = pass_rate.value < gate.pass_rate && pass_rate.high >= gate.pass_rate;
        // A short step can end before a growing queue reaches the gate's limit.
        let is_queueing = at_rest
            .is_some_and(|rest| load.mean_call_ms > rest.mean_call_ms * QUEUEING.0 + QUEUEING.1);
        let is_close_call = if breaches.is_empty() {
            is_queueing && doubts.is_empty()
        } else {
            breaches.len() == 1 && missed_by_chance
        };
        let (outcome, reasons) = match (breaches.is_empty(), doubts.is_empty()) {
            (true, true) => (Outcome::Held, Vec::new()),
            (true, false) => (Outcome::Unknown, doubts),
            (false, _) => {
                let commonest = summary.failures.first();
                breaches.extend(commonest.map(|failure| {
                    format!("most often {}: {}", failure.cause, failure.example.reason)
                }));
                (Outcome::Broke, [breaches, doubts].concat())
            }
        };
        let (calls, first_p95) = (summary.calls.finished, summary.waits().p95);
        Self {
            rate,
            folder,
            calls,
            mean_call_ms: load.mean_call_ms,
            pass_rate: *pass_rate,
            first_p95,
            outcome,
            reasons,
            is_close_call,
            caller_ms,
        }
    }
}

impl Capacity {
    /// Gives whether `step` settles its rate. If not, that is to be tried at more length.
    pub fn add(&mut self, step: Step, was_long: bool) -> bool {
        let is_decisive = was_long || !step.is_close_call;
        if is_decisive {
            self.held.retain(|held| Some(held.rate) < step.rate);
            match step.outcome {
                Outcome::Held => self.held.extend(step.rate.map(|rate| Held {
                    rate,
                    call_ms: step.mean_call_ms,
                    was_long,
                })),
                limit => {
                    (self.limit, self.broke_at, self.broke_first) =
                        (Some(limit), step.rate, step.reasons.clone())
                }
            }
            let best = self.held.last();
            self.rate = best.map(|held| held.rate);
            self.calls_live = best.map(|held| (held.rate * held.call_ms / 100.0).round() / 10.0);
        }
        self.steps.push(step);
        is_decisive
    }

    /// The answer, if it has been held only briefly, which a rate that is a little too high can be.
    pub fn unconfirmed(&self) -> Option<f64> {
        let best = self.held.last().filter(|_| self.limit != Some(Outcome::Unknown))?;
        (!best.was_long).then_some(best.rate)
    }

    /// Doubles until something breaks, then halves the gap. Nothing, when the search is over.
    pub fn next_rate(&self, first: f64, most: f64) -> Option<f64> {
        let next = match (self.rate, self.broke_at) {
            (None, None) if self.limit.is_some() => return None,
            (None, None) => first,
            (Some(held), None) if held < most => held * 2.0,
            (None, Some(broke)) if broke * DEEPEST_FALL > first * PRECISION => broke / 2.0,
            (Some(held), Some(broke)) if broke > held * PRECISION => (held * broke).sqrt(),
            _ => return None,
        };
        let scale = 10f64.powf(2.0 - next.log10().floor());
        Some(((next * scale).round() / scale).min(most))
    }
}
