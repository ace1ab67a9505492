//! Two runs side by side: what changed, and whether it is more than noise.

mod shift;
mod side;
#[cfg(test)]
mod simulations;

use std::sync::Arc;

use serde::Serialize;
use shift::{NEVER_MS, Pairs, Shift};
use side::{Scored, Subject};
pub use side::{Side, Subjects};
use statrs::distribution::{ContinuousCDF, Normal};

use super::difference::{Moments, shared_alpha};
use super::gate::TOLERATED_ONE_IN;
use super::latency::Latencies;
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
    /// The runs share nothing to compare, or too many of the new one's calls have no verdict.
    TooLittleEvidence,
}

/// One subject's scores within one scenario, or over several.
#[derive(Clone, Default)]
struct Scores {
    pairs: Pairs,
    strata: Vec<[Moments; 2]>,
}

/// Both sides hold only the scenarios that they share. `planned` is the new run's calls in those.
pub fn compare(
    sides: &[Side; 2],
    subjects: &Subjects,
    has_one_seed: bool,
    planned: u64,
    margins: Margins,
) -> Comparison {
    let [base, new] = sides;
    let shared =
        || base.calls.iter().filter_map(|(id, calls)| Some((id, calls, new.calls.get(id)?)));
    let paired = has_one_seed
        && shared().any(|(_, before, after)| before.keys().any(|trial| after.contains_key(trial)));
    let verdict = subjects.all.iter().position(|(subject, _)| *subject == Subject::Verdict);
    let mut by_subject = vec![Scores::default(); subjects.all.len()];
    let (mut by_scenario, mut flipped) =
        (Vec::<(&Arc<str>, Scores)>::new(), [Vec::new(), Vec::new()]);
    for (id, before, after) in shared() {
        let (mut own, mut strata) =
            (Scores::default(), vec![[Moments::default(); 2]; by_subject.len()]);
        for (side, calls) in [before, after].into_iter().enumerate() {
            let scores = calls.values().flat_map(|call| &call.scores);
            scores.for_each(|&(subject, score)| strata[subject as usize][side].add(score.into()));
        }
        for (old, now) in before.iter().filter_map(|(trial, call)| Some((call, after.get(trial)?)))
        {
            for (subject, was, is) in in_both(old, now) {
                by_subject[subject].pairs.add(was, is);
                if Some(subject) == verdict {
                    own.pairs.add(was, is);
                    flipped[usize::from(is > was)]
                        .extend((paired && was != is).then_some([old.line, now.line]));
                }
            }
        }
        own.strata.extend(verdict.map(|verdict| strata[verdict]));
        by_subject.iter_mut().zip(strata).for_each(|(all, stratum)| {
            all.strata.extend((stratum[0].count * stratum[1].count > 0.0).then_some(stratum))
        });
        by_scenario.push((id, own));
    }

    let shift = |scores: &Scores| {
        if paired { scores.pairs.shift() } else { Shift::unpaired(&scores.strata) }
    };
    let mut tests = Vec::new();
    for ((subject, is_draft), scores) in subjects.all.iter().zip(&by_subject) {
        let (kind, name) = match subject {
            Subject::Verdict => (Kind::Overall, "pass rate".into()),
            Subject::Check(name) => (Kind::Check, name.to_string()),
            Subject::Criterion(check, name) => (Kind::Criterion, format!("{check}: {name}")),
        };
        tests.extend(shift(scores).map(|shift| (kind, name, *is_draft, shift)));
    }
    // A lone scenario is the overall rate again.
    for (id, scores) in by_scenario.iter().filter(|_| by_scenario.len() > 1) {
        tests.extend(shift(scores).map(|shift| (Kind::Scenario, id.to_string(), false, shift)));
    }
    for (measure, turns) in
        [("first words", [&base.first, &new.first]), ("whole turn", [&base.total, &new.total])]
    {
        let turns = turns.map(Latencies::ranking);
        for percent in [50, 95] {
            let shift = Shift::of_percentile(
                [(&turns[0], base.timed_calls), (&turns[1], new.timed_calls)],
                percent,
            );
            tests.extend(
                shift.map(|shift| (Kind::Latency, format!("{measure} p{percent}"), false, shift)),
            );
        }
    }

    let sharers = tests.iter().filter(|(kind, _, is_draft, _)| *kind != Kind::Overall && !is_draft);
    let share = shared_alpha(ALPHA, &sharers.map(|(.., shift)| shift.chances).collect::<Vec<_>>());
    let judged = tests.into_iter().map(|(kind, name, draft, shift)| Change {
        draft,
        ..judge(kind, name, &shift, if kind == Kind::Overall { ALPHA } else { share }, margins)
    });
    let mut changes: Vec<_> = judged.collect();
    let order = |change: &Change| {
        (change.kind, if change.kind == Kind::Latency { 0 } else { (-change.loss() * 1e6) as i64 })
    };
    changes.sort_by(|a, b| (order(a), &a.name).cmp(&(order(b), &b.name)));
    let outcome =
        conclude(&changes, planned.saturating_sub(new.settled) * TOLERATED_ONE_IN > planned);
    Comparison { paired, margins, changes, outcome, flipped }
}

fn in_both<'a>(old: &'a Scored, now: &'a Scored) -> impl Iterator<Item = (usize, f64, f64)> {
    old.scores.iter().filter_map(|&(subject, was)| {
        let (_, is) = now.scores.iter().find(|(other, _)| *other == subject)?;
        Some((subject as usize, was.into(), (*is).into()))
    })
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
    let mut more =
        std::iter::successors(Some(shift.calls as f64 * 1.2 + 1.0), |calls| Some(calls * 1.05))
            .take_while(|calls| *calls < MOST_CALLS_ADVISED);
    let calls_needed = (finding == Finding::TooFewCalls)
        .then(|| more.find(|calls| (shift.error_with)(*calls) <= error_needed))
        .flatten();
    let limited = |value: f64| Some(value).filter(|value| value.abs() < NEVER_MS / 2.0);
    let [base, new, change, low, high] = [base, new, new - base, low, high].map(limited);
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
fn conclude(changes: &[Change], lacks_verdicts: bool) -> Outcome {
    if changes.iter().any(|change| change.finding == Finding::Worse && !change.draft) {
        Outcome::Regression
    } else if changes
        .iter()
        .any(|change| change.kind == Kind::Overall && change.is_unsettled_fall())
    {
        Outcome::UnsettledFall
    } else if changes.is_empty() || lacks_verdicts {
        Outcome::TooLittleEvidence
    } else {
        Outcome::NoRegression
    }
}
