//! Running totals for one check.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::Rate;
use super::summary::Example;
use crate::record::{Accuracy, Call, CheckResult, Outcome};

#[derive(Clone, Default, Serialize)]
pub struct CheckCounts {
    pub name: Arc<str>,
    pub blocking: bool,
    pub draft: bool,
    pub sampled: bool,
    /// The calls of the scenarios that have it, and those that it passed or failed.
    pub planned: u64,
    pub graded: u64,
    pub pass: u64,
    pub fail: u64,
    #[serde(rename = "n/a")]
    pub not_applicable: u64,
    pub error: u64,
    pub pass_rate: Rate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entities: Option<Accuracy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<JudgeCounts>,
    /// The earliest trial that it failed or erred on.
    pub example: Option<Example>,
}

#[derive(Clone, Default, Serialize)]
pub struct JudgeCounts {
    /// Calls on which some vote was unsure, and on which the votes differed.
    pub unsure: u64,
    pub split: u64,
    /// A rubric's.
    pub score: Mean,
    pub criteria: BTreeMap<String, Mean>,
}

/// Written as its value, or null.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(into = "Option<f64>")]
pub struct Mean {
    /// In millionths, so that the order of adding changes nothing.
    sum: u64,
    count: u64,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.absorb(Self { sum: (value * 1e6).round() as u64, count: 1 });
    }

    fn absorb(&mut self, other: Self) {
        (self.sum, self.count) = (self.sum.saturating_add(other.sum), self.count + other.count);
    }
}

impl From<Mean> for Option<f64> {
    fn from(Mean { sum, count }: Mean) -> Self {
        sum.checked_div(count).map(|millionths| millionths as f64 / 1e6)
    }
}

impl CheckCounts {
    pub fn total(&self) -> u64 {
        self.pass + self.fail + self.not_applicable + self.error
    }

    pub(super) fn new(result: &CheckResult) -> Self {
        let CheckResult { blocking, draft, sampled, .. } = *result;
        Self { name: result.name.clone(), blocking, draft, sampled, ..Self::default() }
    }

    pub(super) fn add(&mut self, call: &Call, result: &CheckResult, line: u64) {
        *match result.result {
            Outcome::Pass => &mut self.pass,
            Outcome::Fail => &mut self.fail,
            Outcome::NotApplicable => &mut self.not_applicable,
            Outcome::Error => &mut self.error,
        } += 1;
        if matches!(result.result, Outcome::Fail | Outcome::Error) {
            self.example
                .get_or_insert_with(|| Example::of(call, &result.reason, line))
                .keep_earlier(call, &result.reason, line);
        }
        self.add_entities(result.entities);
        if let Some(judgement) = &result.judge {
            let counts = self.judge.get_or_insert_default();
            counts.unsure += u64::from(judgement.unsure);
            counts.split += u64::from(judgement.split);
            judgement.score.into_iter().for_each(|score| counts.score.add(score));
            for (poll, score) in
                judgement.questions.iter().filter_map(|poll| Some((poll, poll.score?)))
            {
                counts.criteria.entry(poll.about.clone()).or_default().add(score);
            }
        }
    }

    fn add_entities(&mut self, more: Option<Accuracy>) {
        if let Some(more) = more {
            let all = self.entities.get_or_insert_default();
            (all.right, all.total) = (all.right + more.right, all.total + more.total);
        }
    }

    pub(super) fn concluded(&self, planned: u64) -> Self {
        let graded = self.pass + self.fail;
        Self { planned, graded, pass_rate: Rate::of(self.pass, graded), ..self.clone() }
    }

    /// Takes in the same check's counts from another scenario.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.blocking |= other.blocking;
        self.sampled |= other.sampled;
        self.draft &= other.draft;
        self.pass += other.pass;
        self.fail += other.fail;
        self.not_applicable += other.not_applicable;
        self.error += other.error;
        self.example = self.example.take().or_else(|| other.example.clone());
        self.add_entities(other.entities);
        if let Some(other) = &other.judge {
            let counts = self.judge.get_or_insert_default();
            counts.unsure += other.unsure;
            counts.split += other.split;
            counts.score.absorb(other.score);
            other.criteria.iter().for_each(|(name, mean)| {
                counts.criteria.entry(name.clone()).or_default().absorb(*mean)
            });
        }
        *self = self.concluded(self.planned + other.planned);
    }
}

/// Joins those of one name, in the order that they first come.
pub(super) fn joined<'a>(all: impl IntoIterator<Item = &'a CheckCounts>) -> Vec<CheckCounts> {
    let mut joined = IndexMap::<&str, CheckCounts>::new();
    for counts in all {
        joined
            .entry(&counts.name)
            .and_modify(|first| first.absorb(counts))
            .or_insert_with(|| counts.clone());
    }
    joined.into_values().collect()
}
