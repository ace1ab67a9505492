//! `[gate]`: whether a run is good enough, and whether that can be known.

use std::collections::BTreeMap;

use serde::Serialize;

use super::rate::wilson;
use super::{Summary, Tally};
use crate::record::{Gate, HaltCause, LatencyLimit, Manifest, Measure, RunState, millis};
use crate::settings::Setting;

/// One in this many planned calls may go without a verdict.
const TOLERATED_ONE_IN: u64 = 20;
/// Standard errors by which a figure must miss for a run to be stopped. Wide, since we look often.
const Z_TO_ABORT: f64 = 3.5;
const FEWEST_CALLS_TO_ABORT: u64 = 20;
const LATENCY_KEYS: [(&str, Measure, u8); 6] = [
    ("first_p50", Measure::First, 50),
    ("first_p95", Measure::First, 95),
    ("first_p99", Measure::First, 99),
    ("total_p50", Measure::Total, 50),
    ("total_p95", Measure::Total, 95),
    ("total_p99", Measure::Total, 99),
];

#[derive(Default, Serialize)]
pub struct GateResult {
    pub passed: bool,
    /// Where the agent fell short.
    pub breaches: Vec<String>,
    /// Why no verdict can be trusted. These outrank breaches.
    pub doubts: Vec<String>,
}

pub fn read_gate(setting: Setting) -> Option<Gate> {
    let mut table = setting.table()?;
    let pass_rate = table.read("pass_rate", |rate| rate.number(0.0..=1.0));
    let abort = table.read("abort", Setting::flag).unwrap_or(false);
    let latency = LATENCY_KEYS.into_iter().filter_map(|(key, measure, percentile)| {
        Some(LatencyLimit {
            measure,
            percentile,
            max_ms: millis(table.read(key, Setting::duration)?),
        })
    });
    Some(Gate { pass_rate, latency: latency.collect(), abort })
}

impl LatencyLimit {
    fn key(self) -> String {
        format!("{}_p{}", <&str>::from(self.measure), self.percentile)
    }
}

impl Tally {
    /// How the calls so far fail the gate, if they do by more than chance could explain.
    pub fn plain_breach(&self, gate: &Gate) -> Option<String> {
        if let Some(check) = self.checks().find(|check| check.blocking && check.fail > 0) {
            return Some(format!("the blocking check {} failed", check.name));
        }
        if gate.pass_rate.is_none() && self.verdicts.fail > 0 {
            return Some("a call failed".into());
        }
        let calls = Some(self.verdicts.total()).filter(|calls| *calls >= FEWEST_CALLS_TO_ABORT)?;
        let range = self
            .verdicts
            .rate()
            .value
            .and_then(|rate| wilson(rate, self.verdicts.graded(), Z_TO_ABORT));
        if range.zip(gate.pass_rate).is_some_and(|((_, high), floor)| high < floor) {
            return Some("the pass rate was plainly under its floor".into());
        }
        let is_over = |limit: &&LatencyLimit| {
            let bounds = self.latencies(limit.measure).bounds(limit.percentile, calls, Z_TO_ABORT);
            bounds.is_some_and(|[low, ..]| low > limit.max_ms)
        };
        gate.latency
            .iter()
            .find(is_over)
            .map(|limit| format!("{} was plainly over its limit", limit.key()))
    }
}

pub fn judge(summary: &Summary, manifest: &Manifest) -> GateResult {
    let mut result = GateResult::default();
    let halt = manifest.stopped_by.as_ref();
    let was_aborted_by_gate = halt.is_some_and(|halt| halt.cause == HaltCause::Gate);
    let findings = if was_aborted_by_gate { &mut result.breaches } else { &mut result.doubts };
    findings.extend(halt.map(|halt| halt.message.clone()));
    // The calls that such a run never placed could not have saved it.
    if !was_aborted_by_gate {
        result.weigh_evidence(summary, manifest);
    }
    result.weigh_pass_rate(summary, manifest.gate.pass_rate);
    result.weigh_blocking_checks(summary);
    let is_empty_shard = manifest.shard.is_some() && summary.calls.planned == 0;
    for limit in manifest.gate.latency.iter().filter(|_| !is_empty_shard) {
        result.weigh_latency(summary, limit);
    }
    result.passed = result.breaches.is_empty() && result.doubts.is_empty();
    result
}

impl GateResult {
    fn weigh_evidence(&mut self, summary: &Summary, manifest: &Manifest) {
        let (verdicts, calls) = (summary.verdicts, &summary.calls);
        let missing = calls.planned.saturating_sub(calls.finished + calls.dropped);
        let lost = [
            (verdicts.invalid, "invalid"),
            (verdicts.error, "error"),
            (calls.dropped, "dropped"),
            (missing, "missing"),
        ];
        let count: u64 = lost.iter().map(|(count, _)| count).sum();
        if count * TOLERATED_ONE_IN > calls.planned {
            let parts: Vec<_> = lost
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!("{count} {what}"))
                .collect();
            self.doubts.push(format!(
                "{count} of {} calls have no verdict on the agent ({}), which is over 5%",
                calls.planned,
                parts.join(", ")
            ));
        }
        if !manifest.load.is_fixed()
            && matches!(manifest.state, RunState::Running | RunState::Interrupted)
        {
            self.doubts.push("the run did not last its whole duration".into());
        }
        let ungraded: Vec<_> = (manifest.scenarios.iter())
            .filter(|(id, plan)| {
                // A shard may well get none of a scenario's calls.
                (plan.planned > 0 || manifest.shard.is_none())
                    && !plan.checks.is_empty()
                    && summary.scenarios[*id].verdicts.graded() == 0
            })
            .map(|(id, _)| &**id)
            .collect();
        match ungraded.as_slice() {
            [] => {}
            [first, rest @ ..] if rest.len() > 2 => self
                .doubts
                .push(format!("no call was graded in {first} and {} more scenarios", rest.len())),
            few => self.doubts.push(format!("no call was graded in {}", few.join(", "))),
        }
    }

    fn weigh_pass_rate(&mut self, summary: &Summary, floor: Option<f64>) {
        let failed = summary.verdicts.fail;
        match (floor, summary.pass_rate.value) {
            (Some(floor), Some(rate)) if rate < floor => {
                self.breaches.push(format!(
                    "the pass rate is {:.1}%, under {}%",
                    (rate * 1e3).floor() / 10.0,
                    (floor * 1e6).round() / 1e4
                ));
            }
            (None, _) if failed > 0 => {
                self.breaches.push(format!("{failed} failed, and with no gate.pass_rate none may"))
            }
            _ => {}
        }
    }

    fn weigh_blocking_checks(&mut self, summary: &Summary) {
        let mut totals = BTreeMap::<&str, (u64, u64)>::new();
        for check in summary
            .scenarios
            .values()
            .flat_map(|scenario| &scenario.checks)
            .filter(|check| check.blocking)
        {
            let (failed, erred) = totals.entry(&check.name).or_default();
            (*failed, *erred) = (*failed + check.fail, *erred + check.error);
        }
        for (name, (failed, erred)) in totals {
            self.breaches.extend(
                (failed > 0)
                    .then(|| format!("the blocking check {name} failed on {failed} of the calls")),
            );
            self.doubts.extend((erred > 0).then(|| {
                format!("the blocking check {name} could not be applied to {erred} of the calls")
            }));
        }
    }

    fn weigh_latency(&mut self, summary: &Summary, limit: &LatencyLimit) {
        let &LatencyLimit { measure, percentile, max_ms } = limit;
        let turns = match measure {
            Measure::First => &summary.latency.first_ms,
            Measure::Total => &summary.latency.total_ms,
        };
        let key = limit.key();
        match turns.at(percentile) {
            Some(ms) if ms <= max_ms => {}
            Some(ms) => self.breaches.push(format!("{key} is {ms:.1} ms, over {max_ms} ms")),
            None if turns.count == 0 => {
                self.doubts.push(format!("no turn was timed, so {key} is unknown"))
            }
            None => self.breaches.push(format!("{key} falls on a turn that went unanswered")),
        }
    }
}
