//! `[gate]`: whether a run is good enough, and whether that can be known.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::checks::joined;
use super::voice::VoiceFigures;
use super::{CheckCounts, Rate, Summary};
use crate::record::{HaltCause, LatencyLimit, Manifest, Measure, RunState};

/// One in this many planned calls may go without a verdict.
pub(super) const TOLERATED_ONE_IN: u64 = 20;
/// A judge that is unsure of most of this many calls is not judging.
const FEWEST_TO_DOUBT_JUDGE: u64 = 10;
#[derive(Default, Serialize)]
pub struct GateResult {
    pub passed: bool,
    /// Where the agent fell short.
    pub breaches: Vec<String>,
    /// Why no verdict can be trusted. These outrank breaches.
    pub doubts: Vec<String>,
}

impl LatencyLimit {
    pub(super) fn key(self) -> String {
        format!("{}_p{}", <&str>::from(self.measure), self.percentile)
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
    result.weigh_checks(summary, manifest);
    result.weigh_floors(summary, manifest);
    if let Some(voice) = summary.voice.as_ref().filter(|voice| voice.calls_recognised < voice.calls)
    {
        result.weigh_recognised(voice, manifest);
    }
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
        let has_checks = manifest.scenarios.values().any(|plan| !plan.checks.is_empty());
        // Such a write may be from a call that had already ended, and passed.
        if let (count @ 1.., true) = (summary.unmatched_writes, has_checks) {
            self.doubts.push(format!(
                "{count} of the writes at the gateway named no call, so no check saw them; pass X-Ringers-Call on"
            ));
        }
        let ungraded: Vec<_> = (manifest.scenarios.iter())
            .filter(|(id, plan)| {
                // A shard may well get none of a scenario's calls.
                (plan.planned > 0 || manifest.shard.is_none())
                    && !plan.checks.is_empty()
                    && summary.scenarios[*id].calls.graded == 0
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
        match floor {
            Some(floor) => self.hold("the pass rate", summary.pass_rate, floor),
            None if failed > 0 => self
                .breaches
                .push(format!("{failed} of the calls failed; set gate.pass_rate to allow some")),
            None => {}
        }
    }

    /// The other calls pass without the checks on words, and would hide a failure of one.
    fn weigh_recognised(
        &mut self,
        voice: &VoiceFigures,
        Manifest { gate, scenarios, .. }: &Manifest,
    ) {
        let what = "the pass rate of the recognised calls";
        gate.pass_rate.iter().for_each(|floor| self.hold(what, voice.recognised_pass_rate, *floor));
        for (name, floor) in &gate.scenarios {
            self.hold(&format!("{what} of {name}"), voice.recognised_rate(|id| id == name), *floor);
        }
        for (tag, floor) in &gate.tags {
            let rate = voice.recognised_rate(|id| {
                scenarios.get(id).is_some_and(|plan| plan.tags.contains(tag))
            });
            self.hold(&format!("{what} of the tag {tag}"), rate, *floor);
        }
    }

    fn hold(&mut self, what: &str, rate: Rate, floor: f64) {
        self.breaches.extend(rate.value.filter(|rate| *rate < floor).map(|rate| {
            format!(
                "{what} is {:.1}%, under {}%",
                (rate * 1e3).floor() / 10.0,
                (floor * 1e6).round() / 1e4
            )
        }));
    }

    /// A floor on something that the run does not have is passed over.
    fn weigh_floors(
        &mut self,
        summary: &Summary,
        Manifest { gate, shard, scenarios, .. }: &Manifest,
    ) {
        let checks = joined(
            summary
                .scenarios
                .values()
                .flat_map(|scenario| &scenario.checks)
                .filter(|check| !check.draft),
        );
        let mut floors = Vec::new();
        for (name, floor) in &gate.checks {
            let is_planned = scenarios.values().any(|plan| plan.digests.contains_key(&**name));
            let is_draft = summary.checks.iter().any(|check| *check.name == **name && check.draft);
            let rate =
                checks.iter().find(|check| *check.name == **name).map(|check| check.pass_rate);
            floors.extend((is_planned && !is_draft).then(|| {
                (format!("the pass rate of the check {name}"), rate.unwrap_or_default(), floor)
            }));
        }
        for (name, floor) in &gate.tags {
            floors.extend(
                summary
                    .tags
                    .get(&**name)
                    .map(|tag| (format!("the pass rate of the tag {name}"), tag.pass_rate, floor)),
            );
        }
        for (name, floor) in &gate.scenarios {
            floors.extend(
                summary
                    .scenarios
                    .get(&**name)
                    .map(|own| (format!("the pass rate of {name}"), own.calls.pass_rate, floor)),
            );
        }
        // Many scenarios give no detail to any tool, and a run of those alone is in no doubt.
        gate.entity_accuracy
            .iter()
            .for_each(|floor| self.hold("entity accuracy", summary.entity_accuracy, *floor));
        for (what, rate, floor) in floors {
            self.hold(&what, rate, *floor);
            // A shard may well get none of the calls that would show it.
            if rate.value.is_none() && shard.is_none() {
                self.doubts.push(format!("{what} has a floor, and no call showed it"));
            }
        }
    }

    fn weigh_checks(&mut self, summary: &Summary, manifest: &Manifest) {
        let blocking: BTreeSet<_> =
            manifest.scenarios.values().flat_map(|plan| &plan.blocking).collect();
        let is_unasked = |name: &&Arc<str>| {
            summary.calls.finished > 0
                && manifest.shard.is_none()
                && summary.checks.iter().all(|check| check.name != **name)
        };
        self.doubts.extend(
            blocking
                .into_iter()
                .filter(is_unasked)
                .map(|name| format!("the blocking check {name} was applied to no call")),
        );
        for check in summary
            .checks
            .iter()
            .filter(|check| !check.draft && check.graded >= FEWEST_TO_DOUBT_JUDGE)
        {
            let unsure = check
                .judge
                .as_ref()
                .map(|judge| judge.unsure)
                .filter(|unsure| unsure * 2 > check.total());
            self.doubts.extend(unsure.map(|unsure| {
                format!(
                    "the judge was unsure of {} on {unsure} of {} calls",
                    check.name,
                    check.total()
                )
            }));
        }
        let each = || summary.scenarios.values().flat_map(|scenario| &scenario.checks);
        for CheckCounts { name, fail, error, .. } in joined(each().filter(|check| check.blocking)) {
            self.breaches.extend(
                (fail > 0)
                    .then(|| format!("the blocking check {name} failed on {fail} of the calls")),
            );
            self.doubts.extend((error > 0).then(|| {
                format!("the blocking check {name} could not be applied to {error} of the calls")
            }));
        }
        // Their errors are in no call's verdict.
        for check in joined(each().filter(|check| check.sampled && !check.draft && !check.blocking))
        {
            if check.error * TOLERATED_ONE_IN > check.total() {
                self.doubts.push(format!(
                    "{} could not be applied to {} of the {} calls sampled",
                    check.name,
                    check.error,
                    check.total()
                ));
            }
        }
    }

    fn weigh_latency(&mut self, summary: &Summary, limit: &LatencyLimit) {
        let &LatencyLimit { measure, percentile, max_ms } = limit;
        let turns = match measure {
            Measure::First => summary.waits(),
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
