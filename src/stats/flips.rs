//! What changes when some checks are applied to a run again.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::record::{Grade, Outcome, Verdict};

#[derive(Default, Serialize)]
pub struct Flips {
    pub calls: u64,
    /// The new results, by check.
    pub results: BTreeMap<Arc<str>, BTreeMap<Outcome, u64>>,
    pub flipped: Vec<Flip>,
}

#[derive(Serialize)]
pub struct Flip {
    pub call: String,
    pub check: Arc<str>,
    /// Null for a check that the call was not graded by.
    pub was: Option<Outcome>,
    pub now: Outcome,
    pub reason: String,
    /// The call's, before and after.
    pub verdict: [Verdict; 2],
}

impl Flips {
    /// `new` has results only for the checks that were applied again, and the verdict of all.
    pub fn add(&mut self, old: &Grade, new: Grade) {
        self.calls += 1;
        for result in new.checks {
            *self
                .results
                .entry(result.name.clone())
                .or_default()
                .entry(result.result)
                .or_default() += 1;
            let was =
                old.checks.iter().find(|other| other.name == result.name).map(|other| other.result);
            let (now, verdict) = (result.result, [old.verdict, new.verdict]);
            // Of a new check, only the calls that it flags are news.
            if was.map_or(matches!(now, Outcome::Fail | Outcome::Error), |was| was != now) {
                self.flipped.push(Flip {
                    call: new.call.clone(),
                    check: result.name,
                    was,
                    now,
                    reason: result.reason,
                    verdict,
                });
            }
        }
    }
}
