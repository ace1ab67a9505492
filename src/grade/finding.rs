//! What a check makes of one call.

use crate::record::{Accuracy, Judgement, Outcome};

pub struct Finding {
    pub outcome: Outcome,
    pub reason: String,
    pub event: Option<usize>,
    pub entities: Option<Accuracy>,
    pub judge: Option<Box<Judgement>>,
}

/// An error means that the check could not be applied.
pub type Applied = Result<Finding, Box<dyn std::error::Error>>;

impl Finding {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), event: None, entities: None, judge: None }
    }

    pub fn pass(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Pass, reason)
    }

    pub fn fail(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Fail, reason)
    }

    pub fn not_applicable(reason: impl Into<String>) -> Self {
        Self::new(Outcome::NotApplicable, reason)
    }

    /// Points to the event that shows it.
    pub fn at(self, event: impl Into<Option<usize>>) -> Self {
        Self { event: event.into(), ..self }
    }

    /// Orders the findings on the parts of a check: the highest stands for the whole.
    pub fn gravity(&self) -> u8 {
        match self.outcome {
            Outcome::Pass => 0,
            Outcome::NotApplicable => 1,
            Outcome::Error => 2,
            Outcome::Fail => 3,
        }
    }
}
