//! One call's grade, as a line of `grades.jsonl`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::call::is_default;
use super::{Call, Fault, Party};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grade {
    pub call: String,
    pub verdict: Verdict,
    pub checks: Vec<CheckResult>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    EnumString,
    VariantNames,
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
    /// The check is still being worked on, and decides nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub draft: bool,
    /// The check sees only some calls, so it has no part in any call's verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sampled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub entities: Option<Accuracy>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<Box<Judgement>>,
}

impl CheckResult {
    pub fn new(name: Arc<str>, result: Outcome, reason: String) -> Self {
        let (blocking, draft, sampled, event, entities, judge) = Default::default();
        Self { name, result, reason, event, blocking, draft, sampled, entities, judge }
    }

    /// Whether it has a part in the call's verdict.
    pub fn counts(&self) -> bool {
        !self.draft && !self.sampled
    }
}

/// Of the details that reached tools, how many were as the caller gave them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    pub right: u64,
    pub total: u64,
}

/// How the judge came to a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Judgement {
    /// Some vote was unsure.
    pub unsure: bool,
    /// The votes on some question differed.
    pub split: bool,
    /// A rubric's weighted score.
    #[serde(skip_serializing_if = "is_default")]
    pub score: Option<f64>,
    /// The lowest and highest that a score can be.
    #[serde(skip_serializing_if = "is_default")]
    pub scale: Option<(f64, f64)>,
    /// Claims that were to be made and were not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// Claims that were made and were not to be, in the agent's words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extra: Vec<String>,
    pub questions: Vec<Poll>,
}

/// One question, and each answer to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Poll {
    /// `applies`, `requirement`, a claim, or a criterion's name.
    pub about: String,
    /// A criterion's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub score: Option<f64>,
    pub votes: Vec<Vote>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vote {
    /// `yes`, `no`, `unsure` or a score. Null if the judge gave none, and `reasoning` says why.
    pub answer: Option<String>,
    pub reasoning: String,
    /// Each was found in the transcript.
    pub quotes: Vec<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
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
    /// The one that was `written`, or a stand-in if a kill or a full disk kept that from happening.
    pub(super) fn of(call: &Call, written: Option<Self>) -> Self {
        if let Some(grade) = written.filter(|grade| grade.call == call.id) {
            return grade;
        }
        // `monitor` records a call first, and the grade may be on its way.
        if call.started_ms.is_none() {
            return Self { call: call.id.clone(), verdict: Verdict::Ungraded, checks: Vec::new() };
        }
        let reason =
            "the run ended before this call's grade was written; `ringers grade` mends that";
        let unwritten = CheckResult::new("grade".into(), Outcome::Error, reason.into());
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
                .filter(|check| check.result == outcome && check.counts())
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
