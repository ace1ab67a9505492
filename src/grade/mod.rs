//! Turns a recorded call into a verdict. It needs nothing but the record and the checks.

mod check;
mod dead_air;
mod evidence;
mod says;
mod tool;

use std::sync::Arc;

pub use check::{Check, Context};
use evidence::Evidence;

use crate::record::{Call, CheckResult, Grade, Outcome, Party, Verdict};
use crate::settings::Loader;

/// The checks on one scenario's calls.
pub struct Checks {
    /// The scenario's own come first.
    all: Vec<Arc<Check>>,
    own: usize,
}

impl Checks {
    pub fn new(mut all: Vec<Arc<Check>>, shared: &[Arc<Check>], loader: &Loader) -> Self {
        let own = all.len();
        all.extend(shared.iter().cloned());
        for (at, check) in all.iter().enumerate() {
            if let Some(first) = all[..at].iter().find(|other| other.name == check.name) {
                let problem = first.place.error(format!("two checks are named `{}`", check.name));
                loader.report(problem.help(format!("the other is at {}", check.place)));
            }
        }
        Self { all, own }
    }

    pub fn names(&self) -> Vec<Arc<str>> {
        self.all.iter().map(|check| check.name.clone()).collect()
    }

    pub fn grade(&self, call: &Call) -> Grade {
        let evidence = Evidence::new(call);
        let checks: Vec<_> = self.all.iter().map(|check| check.apply(&evidence)).collect();
        let earning = if self.own == 0 { &checks } else { &checks[..self.own] };
        Grade { call: call.id.clone(), verdict: verdict(call, &checks, earning), checks }
    }
}

/// `earning` are the checks whose passing makes the call a pass.
fn verdict(call: &Call, checks: &[CheckResult], earning: &[CheckResult]) -> Verdict {
    let any = |checks: &[CheckResult], outcome| checks.iter().any(|check| check.result == outcome);
    let blamed = |party| call.faults.iter().any(|fault| fault.whose == party);
    if any(checks, Outcome::Fail) || call.agent_fault().is_some() {
        Verdict::Fail
    } else if blamed(Party::Caller) {
        Verdict::Invalid
    } else if blamed(Party::Harness) || any(checks, Outcome::Error) {
        Verdict::Error
    } else if any(earning, Outcome::Pass) {
        Verdict::Pass
    } else {
        Verdict::Ungraded
    }
}
