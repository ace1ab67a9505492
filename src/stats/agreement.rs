//! How well one check's results agree with people's labels.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Rate;
use crate::record::{CheckResult, Outcome};

/// The least agreement at which a check can be relied on.
pub const READY: f64 = 0.85;

#[derive(Default, Serialize)]
pub struct Agreement {
    pub labelled: u64,
    /// A result of `error` agrees with no label.
    pub agreement: Rate,
    /// Cohen's. Null if labels and results are all one and the same.
    pub kappa: Option<f64>,
    pub ready: bool,
    /// Calls by label, and then by result.
    pub confusion: BTreeMap<Outcome, BTreeMap<Outcome, u64>>,
    /// The share of calls on which all votes agreed. Null if there was one vote.
    pub stability: Option<f64>,
    /// Labelled calls that have no result, as those outside a sample do not.
    pub unchecked: u64,
    pub disagreements: Vec<Disagreement>,
    #[serde(skip)]
    voted: (u64, u64),
}

#[derive(Serialize)]
pub struct Disagreement {
    pub call: String,
    pub label: Outcome,
    pub result: Outcome,
    pub reason: String,
}

impl Agreement {
    pub fn add(&mut self, call: &str, label: Outcome, found: &CheckResult) {
        let result = found.result;
        self.labelled += 1;
        *self.confusion.entry(label).or_default().entry(result).or_default() += 1;
        if label != result {
            self.disagreements.push(Disagreement {
                call: call.into(),
                label,
                result,
                reason: found.reason.clone(),
            });
        }
        if let Some(judgement) = found
            .judge
            .as_ref()
            .filter(|judgement| judgement.questions.iter().any(|poll| poll.votes.len() > 1))
        {
            self.voted = (self.voted.0 + u64::from(!judgement.split), self.voted.1 + 1);
        }
    }

    pub fn conclude(&mut self) {
        self.agreement = Rate::of(self.labelled - self.disagreements.len() as u64, self.labelled);
        self.stability = Rate::of(self.voted.0, self.voted.1).value;
        self.ready = self.agreement.value >= Some(READY);
        let as_result =
            |outcome| self.confusion.values().filter_map(|row| row.get(outcome)).sum::<u64>();
        let pairs =
            self.confusion.iter().map(|(label, row)| row.values().sum::<u64>() * as_result(label));
        let by_chance = pairs.sum::<u64>() as f64 / (self.labelled as f64).powi(2);
        self.kappa = self
            .agreement
            .value
            .filter(|_| by_chance < 1.0)
            .map(|seen| (seen - by_chance) / (1.0 - by_chance));
    }
}
