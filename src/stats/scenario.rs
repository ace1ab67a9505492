//! Running totals for one scenario, and what they say about why it varies.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::CheckCounts;
use super::paths::{Parting, Path, Paths, parting};
use super::rate::{pass_at_k, pass_k};
use super::summary::{Example, Group, Verdicts};
use crate::record::{Call, Event, Grade, Verdict};

const LARGEST_K: u64 = 10;
/// With more different transcripts than this, no cache is answering.
const MOST_WORDINGS: usize = 64;
const FEWEST_IDENTICAL: u64 = 3;

#[derive(Clone, Default)]
pub struct ScenarioTally {
    pub verdicts: Verdicts,
    pub checks: Vec<CheckCounts>,
    pub personas: BTreeMap<Arc<str>, Verdicts>,
    /// Calls in which a mock made this tool fail.
    pub faults: BTreeMap<String, Verdicts>,
    paths: Paths,
    /// Calls by the hash of their words.
    wordings: BTreeMap<u64, u64>,
    passing: Option<Example>,
    pub cells: Vec<Cell>,
}

/// One call in the report's grid.
#[derive(Clone, Copy)]
pub struct Cell {
    /// Its line in the record, from 0.
    pub line: u32,
    /// Its repeat, or else its trial.
    pub place: u32,
    pub verdict: Verdict,
}

#[derive(Clone, Serialize)]
pub struct ScenarioSummary {
    #[serde(flatten)]
    pub calls: Group,
    /// Null if no call was graded.
    pub stability: Option<Stability>,
    pub pass_k: BTreeMap<u64, f64>,
    pub pass_at_k: BTreeMap<u64, f64>,
    pub checks: Vec<CheckCounts>,
    pub paths: Vec<Path>,
    pub parting: Option<Parting>,
    /// How many trials were word for word the same, if most were.
    pub identical: Option<u64>,
    #[serde(skip)]
    pub passing: Option<Example>,
    #[serde(skip)]
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stability {
    Steady,
    Flaky,
    Broken,
}

impl ScenarioTally {
    pub fn add(&mut self, call: &Call, grade: &Grade, line: u64) {
        let verdict = grade.verdict;
        self.verdicts += verdict;
        for result in &grade.checks {
            let at =
                self.checks.iter().position(|counts| counts.name == result.name).unwrap_or_else(
                    || {
                        self.checks.push(CheckCounts::new(result));
                        self.checks.len() - 1
                    },
                );
            self.checks[at].add(call, result, line);
        }
        if let Some(persona) = &call.persona {
            *self.personas.entry(persona.clone()).or_default() += verdict;
        }
        let mut injected: Vec<_> = call
            .events
            .iter()
            .filter_map(Event::as_tool)
            .filter(|tool| tool.injected)
            .map(|tool| &tool.name)
            .collect();
        injected.sort();
        injected.dedup();
        injected
            .into_iter()
            .for_each(|tool| *self.faults.entry(tool.clone()).or_default() += verdict);
        self.paths.add(call, verdict, line);
        if verdict == Verdict::Pass {
            self.passing
                .get_or_insert_with(|| Example::of(call, "", line))
                .keep_earlier(call, "", line);
        }
        if self.wordings.len() <= MOST_WORDINGS && call.faults.is_empty() && !call.lacks_words() {
            *self.wordings.entry(call.wording()).or_default() += 1;
        }
    }

    pub fn summary(&self, planned: u64) -> ScenarioSummary {
        let (verdicts, paths) = (self.verdicts, self.paths.figures());
        let by_k = |estimate: fn(u64, u64, u64) -> f64| {
            (1..=verdicts.graded().min(LARGEST_K))
                .map(|k| (k, estimate(verdicts.pass, verdicts.graded(), k)))
                .collect()
        };
        let is_most = |count: &u64| {
            *count >= FEWEST_IDENTICAL
                && count * 2 > verdicts.total()
                && self.wordings.len() <= MOST_WORDINGS
        };
        let calls = Group::new(planned, verdicts);
        ScenarioSummary {
            stability: match (verdicts.pass, verdicts.fail) {
                (0, 0) => None,
                (_, 0) => Some(Stability::Steady),
                (0, _) => Some(Stability::Broken),
                _ => Some(Stability::Flaky),
            },
            pass_k: by_k(pass_k),
            pass_at_k: by_k(pass_at_k),
            checks: self.checks.iter().map(|check| check.concluded(calls.planned)).collect(),
            calls,
            parting: parting(&paths),
            paths,
            identical: self.wordings.values().copied().max().filter(is_most),
            passing: self.passing.clone(),
            cells: self.cells.clone(),
        }
    }
}
