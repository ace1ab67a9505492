//! Two runs side by side: what changed, and whether it is more than noise.

mod scores;
mod shift;
mod side;
#[cfg(test)]
mod simulations;

use std::sync::Arc;

use scores::Gathered;
use serde::Serialize;
use shift::{NEVER_MS, Shift};
pub use side::{Side, Subjects};
use side::{Subject, Timings};
use statrs::distribution::{ContinuousCDF, Normal};

use super::difference::shared_alpha;
use super::gate::TOLERATED_ONE_IN;
use super::rate::Z_95;

/// One-sided. The overall rate has this much, and all the other tests share as much again.
const ALPHA: f64 = 0.025;
/// For four chances in five of showing a change that is there.
const Z_POWER: f64 = 0.84;
const MOST_CALLS_ADVISED: f64 = 1e7;
/// Keeps a fall of exactly the margin from passing it by rounding.
const ROUNDING: f64 = 1e-9;

/// The least changes that matter.
#[derive(Clone, Copy, Serialize)]
pub struct Margins {
    pub rate: f64,
    /// Latency must move by both this share and this time.
    pub latency_share: f64,
    pub latency_ms: f64,
}

#[derive(Serialize)]
pub struct Comparison {
    pub paired: bool,
    pub margins: Margins,
    /// The overall rate comes first, if the runs share a graded scenario.
    pub changes: Vec<Change>,
    pub outcome: Outcome,
    /// Scenarios that only this run has usable calls of.
    pub only_in_base: Vec<Arc<str>>,
    pub only_in_new: Vec<Arc<str>>,
    /// In a paired comparison, each run's usable calls that have no partner.
    pub without_partner: [u64; 2],
    /// Calls that passed and now fail, and then the reverse, by their lines in the two records.
    #[serde(skip)]
    pub flipped: [Vec<[u64; 2]>; 2],
}

#[derive(Serialize)]
pub struct Change {
    pub kind: Kind,
    pub name: String,
    /// Rates and scores are from 0 to 1, and times in milliseconds. Null stands for no limit.
    pub base: Option<f64>,
    pub new: Option<f64>,
    pub change: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub margin: f64,
    /// Pairs, or else the calls of the smaller side.
    pub calls: u64,
    pub finding: Finding,
    /// About how many would settle it, if these were too few.
    pub calls_needed: Option<u64>,
    /// It decides nothing.
    pub draft: bool,
}

impl Change {
    /// Whether it looks worse by more than the margin, on too few calls to be sure.
    pub fn is_unsettled_fall(&self) -> bool {
        self.finding == Finding::TooFewCalls && self.loss() > self.margin + ROUNDING
    }

    fn loss(&self) -> f64 {
        let change = self.change.unwrap_or(if self.new.is_none() { NEVER_MS } else { -NEVER_MS });
        if self.kind == Kind::Latency { change } else { -change }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Overall,
    Scenario,
    Check,
    Criterion,
    Latency,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Finding {
    Worse,
    Better,
    TooFewCalls,
    NoRealChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    NoRegression,
    Regression,
    /// The overall rate fell past the margin, on too few calls to be sure.
    UnsettledFall,
    /// No calls could be compared, or no pass rate although there are verdicts.
    NothingInCommon,
    /// Too many of the new run's calls have no verdict.
    TooLittleEvidence,
}

/// `planned` is the new run's calls in the scenarios that both runs meant to place.
pub fn compare(
    sides: &[Side; 2],
    subjects: &Subjects,
    has_one_seed: bool,
    planned: u64,
    margins: Margins,
) -> Comparison {
    let [base, new] = sides;
    let shared: Vec<_> = base
        .calls
        .iter()
        .filter_map(|(id, calls)| Some((id, [calls, new.calls.get(id)?])))
        .collect();
    let pairs = shared
        .iter()
        .flat_map(|(_, [before, after])| before.keys().filter(|trial| after.contains_key(trial)))
        .count();
    let paired = has_one_seed && pairs > 0;
    let counts =
        [0, 1].map(|side| shared.iter().map(|(_, calls)| calls[side].len() as u64).sum::<u64>());
    let (mut gathered, mut timings) =
        (Gathered::new(subjects, paired), [Timings::new(), Timings::new()]);
    let mut tests = Vec::new();
    for (id, calls) in &shared {
        // A lone scenario is the overall rate again.
        let own = gathered.add(*calls).filter(|_| shared.len() > 1);
        tests.extend(own.map(|shift| (Kind::Scenario, id.to_string(), false, shift)));
        // Both sides get the same mix of scenarios, as some are slower than others.
        let fewer = calls[0].len().min(calls[1].len());
        timings.iter_mut().zip(calls).for_each(|(timings, calls)| timings.add(calls, fewer));
    }
    for (number, (subject, is_draft)) in subjects.all.iter().enumerate() {
        let (kind, name) = match subject {
            Subject::Verdict => (Kind::Overall, "pass rate".into()),
            Subject::Check(name) => (Kind::Check, name.to_string()),
            Subject::Criterion(check, name) => (Kind::Criterion, format!("{check}: {name}")),
        };
        match gathered.where_it_applies(number) {
            Some(shift) => tests.push((kind, name, *is_draft, shift)),
            None => tests.extend(
                gathered
                    .not_failed(number)
                    .map(|shift| (kind, format!("{name} (not failed)"), *is_draft, shift)),
            ),
        }
    }
    for (nth, measure) in ["first words", "whole turn"].into_iter().enumerate() {
        let turns = timings.each_ref().map(|side| side.turns[nth].ranking());
        for percent in [50, 95] {
            let shift = Shift::of_percentile(
                [0, 1].map(|side| (&turns[side], timings[side].calls)),
                percent,
            );
            tests.extend(
                shift.map(|shift| (Kind::Latency, format!("{measure} p{percent}"), false, shift)),
            );
        }
    }

    let [for_scenarios, for_others] = shares(&tests);
    let judged = tests.into_iter().map(|(kind, name, draft, shift)| {
        let alpha = match kind {
            Kind::Overall => ALPHA,
            Kind::Scenario => for_scenarios,
            _ => for_others,
        };
        Change { draft, ..judge(kind, name, &shift, alpha, margins) }
    });
    let mut changes: Vec<_> = judged.collect();
    let order = |change: &Change| {
        (change.kind, if change.kind == Kind::Latency { 0 } else { (-change.loss() * 1e6) as i64 })
    };
    changes.sort_by(|a, b| (order(a), &a.name).cmp(&(order(b), &b.name)));
    let is_graded = subjects.all.iter().any(|(subject, _)| *subject == Subject::Verdict);
    let outcome = conclude(
        &changes,
        is_graded,
        planned.saturating_sub(counts[1]) * TOLERATED_ONE_IN > planned,
    );
    let [only_in_base, only_in_new] = [(base, new), (new, base)].map(|(own, other)| {
        own.calls.keys().filter(|id| !other.calls.contains_key(*id)).cloned().collect()
    });
    let without_partner = counts.map(|count| if paired { count - pairs as u64 } else { 0 });
    Comparison {
        paired,
        margins,
        changes,
        outcome,
        only_in_base,
        only_in_new,
        without_partner,
        flipped: gathered.flipped,
    }
}

/// What a scenario's test gets of the shared alpha, and what any other does. Scenarios have few
/// calls each, so they get a half of their own, which many noisy checks cannot thin.
fn shares(tests: &[(Kind, String, bool, Shift)]) -> [f64; 2] {
    let families = [true, false].map(|of_scenarios| {
        let family = tests.iter().filter(|(kind, _, is_draft, _)| {
            *kind != Kind::Overall && !is_draft && (*kind == Kind::Scenario) == of_scenarios
        });
        family.map(|(.., shift)| shift.chances).collect::<Vec<_>>()
    });
    if families.iter().all(|family| family.iter().any(|test| test.least <= ALPHA / 2.0)) {
        families.map(|family| shared_alpha(ALPHA / 2.0, &family))
    } else {
        [shared_alpha(ALPHA, &families.concat()); 2]
    }
}

fn judge(kind: Kind, name: String, shift: &Shift, alpha: f64, margins: Margins) -> Change {
    let ([base, new], [low, high]) = (shift.values, shift.interval);
    let margin = if kind == Kind::Latency {
        margins.latency_ms.max(margins.latency_share * base)
    } else {
        margins.rate
    };
    let size = (new - base).abs();
    let is_large = size > margin + ROUNDING;
    let finding = match (shift.chances.fall <= alpha, shift.chances.rise <= alpha) {
        (true, _) if is_large && (new < base) != (kind == Kind::Latency) => Finding::Worse,
        (_, true) if is_large && (new > base) != (kind == Kind::Latency) => Finding::Better,
        (true, _) | (_, true) if !is_large => Finding::NoRealChange,
        _ if -margin <= low && high <= margin => Finding::NoRealChange,
        _ => Finding::TooFewCalls,
    };
    // To show a large change to be real, or else a small one to lie within the margin.
    let error_needed = if is_large {
        size / (Normal::standard().inverse_cdf(1.0 - alpha) + Z_POWER)
    } else {
        (margin - size).max(margin / 2.0) / Z_95
    };
    // An exact test needs this many calls to change, however small the error.
    let fewest =
        if is_large && kind != Kind::Latency { (-alpha.log2()).ceil() / size } else { 0.0 };
    let mut more = std::iter::successors(Some(fewest.max(shift.calls as f64 * 1.2)), |calls| {
        Some(calls * 1.05)
    })
    .take_while(|calls| *calls < MOST_CALLS_ADVISED);
    let calls_needed = (finding == Finding::TooFewCalls)
        .then(|| more.find(|calls| (shift.error_with)(*calls) <= error_needed))
        .flatten();
    let limited = |value: f64| Some(value).filter(|value| value.abs() < NEVER_MS / 2.0);
    let is_known = base.min(new) < NEVER_MS;
    let [low, high] = [low, high].map(|bound| limited(bound).filter(|_| is_known));
    let [base, new, change] = [base, new, new - base].map(limited);
    Change {
        kind,
        name,
        base,
        new,
        change,
        low,
        high,
        margin,
        calls: shift.calls,
        finding,
        calls_needed: calls_needed.map(to_two_figures),
        draft: false,
    }
}

fn to_two_figures(count: f64) -> u64 {
    let unit = 10f64.powf((count.log10().floor() - 1.0).max(0.0));
    ((count / unit).ceil() * unit) as u64
}

/// A regression that is shown stands, whatever else is in doubt.
fn conclude(changes: &[Change], is_graded: bool, lacks_verdicts: bool) -> Outcome {
    if changes.iter().any(|change| change.finding == Finding::Worse && !change.draft) {
        Outcome::Regression
    } else if changes
        .iter()
        .any(|change| change.kind == Kind::Overall && change.is_unsettled_fall())
    {
        Outcome::UnsettledFall
    } else if changes.first().is_none_or(|first| is_graded && first.kind != Kind::Overall) {
        Outcome::NothingInCommon
    } else if lacks_verdicts {
        Outcome::TooLittleEvidence
    } else {
        Outcome::NoRegression
    }
}
