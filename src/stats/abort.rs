//! `gate.abort`: whether a run that is still going has already failed.

use super::Tally;
use super::rate::wilson;
use crate::record::{Gate, LatencyLimit};

/// Standard errors by which a figure must miss for a run to be stopped. Wide, since we look often.
const Z_TO_ABORT: f64 = 3.5;
const FEWEST_CALLS_TO_ABORT: u64 = 20;

/// How the calls so far fail the gate, if they do by more than chance could explain.
pub fn plain_breach(tally: &Tally, gate: &Gate) -> Option<String> {
    if let Some(check) = tally.checks().find(|check| check.blocking && check.fail > 0) {
        return Some(format!("the blocking check {} failed", check.name));
    }
    if gate.pass_rate.is_none() && tally.verdicts.fail > 0 {
        return Some("a call failed".into());
    }
    let calls = Some(tally.verdicts.total()).filter(|calls| *calls >= FEWEST_CALLS_TO_ABORT)?;
    let range = tally
        .verdicts
        .rate()
        .value
        .and_then(|rate| wilson(rate, tally.verdicts.graded(), Z_TO_ABORT));
    if range.zip(gate.pass_rate).is_some_and(|((_, high), floor)| high < floor) {
        return Some("the pass rate was plainly under its floor".into());
    }
    let is_over = |limit: &&LatencyLimit| {
        let bounds =
            tally.latencies(limit.measure).ranking().bounds(limit.percentile, calls, Z_TO_ABORT);
        bounds.is_some_and(|[low, ..]| low > limit.max_ms)
    };
    gate.latency
        .iter()
        .find(is_over)
        .map(|limit| format!("{} was plainly over its limit", limit.key()))
}
