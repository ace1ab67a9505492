//! One call's grade, as a line of `grades.jsonl`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::call::is_default;
use super::{Call, Fault, Party};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grade {
    pub call: String,
    pub verdict: Verdict,
    pub checks: Vec<CheckResult>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Fail,
    Invalid,
    Error,
    Pass,
    Ungraded,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: Arc<str>,
    pub result: Outcome,
    pub reason: String,
    /// The index in `events` of what shows it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub event: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocking: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Pass,
    Fail,
    #[serde(rename = "n/a")]
    #[strum(serialize = "n/a")]
    NotApplicable,
    Error,
}

impl Grade {
    /// Stands in for a grade that a kill or a full disk kept from being written.
    pub(super) fn lost(call: &Call) -> Self {
        let unwritten = CheckResult {
            name: "grade".into(),
            result: Outcome::Error,
            reason: "the run ended before this call's grade was written".into(),
            event: None,
            blocking: false,
        };
        Self { call: call.id.clone(), verdict: Verdict::Error, checks: vec![unwritten] }
    }

    /// For a call that did not pass: a name for the main cause, and its particulars.
    pub fn cause<'a>(&'a self, call: &'a Call) -> Option<(String, &'a str)> {
        let of_fault = |fault: &'a Fault| (fault.label(), fault.message.as_str());
        let blamed = |party| call.faults.iter().find(|fault| fault.whose == party).map(of_fault);
        let check = |outcome| {
            let found = self
                .checks
                .iter()
                .filter(|check| check.result == outcome)
                .min_by_key(|check| !check.blocking);
            found.map(|check| (check.name.to_string(), check.reason.as_str()))
        };
        match self.verdict {
            Verdict::Fail => call.agent_fault().map(of_fault).or_else(|| check(Outcome::Fail)),
            Verdict::Invalid => blamed(Party::Caller),
            Verdict::Error => blamed(Party::Harness).or_else(|| check(Outcome::Error)),
            Verdict::Pass | Verdict::Ungraded => None,
        }
    }
}
