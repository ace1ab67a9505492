//! Turns a recorded call into a verdict. It needs nothing but the record and the checks.

mod check;
mod crosstalk;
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
    /// The places in `all` of those whose passing makes the call a pass.
    earning: Vec<usize>,
}

impl Checks {
    pub fn new(mut all: Vec<Arc<Check>>, shared: &[Arc<Check>], loader: &Loader) -> Self {
        let own = all.iter().any(|check| !check.is_crosstalk).then_some(all.len());
        all.extend(shared.iter().cloned());
        if !all.iter().any(|check| check.is_crosstalk) {
            all.push(Check::crosstalk());
        }
        for (at, check) in all.iter().enumerate() {
            let first = all[..at].iter().find(|other| other.name == check.name);
            if let Some(place) = first.and_then(|first| first.place.as_ref()) {
                let other = check
                    .place
                    .as_ref()
                    .map_or("on by default".into(), |place| format!("at {place}"));
                let problem = place.error(format!("two checks are named `{}`", check.name));
                loader.report(problem.help(format!("the other is {other}")));
            }
        }
        let earning = (0..own.unwrap_or(all.len())).filter(|&at| !all[at].is_crosstalk).collect();
        Self { all, earning }
    }

    /// Less crosstalk, which every scenario has and which earns no pass.
    pub fn names(&self) -> Vec<Arc<str>> {
        self.all
            .iter()
            .filter(|check| !check.is_crosstalk)
            .map(|check| check.name.clone())
            .collect()
    }

    pub fn grade(&self, call: &Call) -> Grade {
        let evidence = Evidence::new(call);
        let checks: Vec<_> = self.all.iter().map(|check| check.apply(&evidence)).collect();
        let has_earned = self.earning.iter().any(|&at| checks[at].result == Outcome::Pass);
        Grade { call: call.id.clone(), verdict: verdict(call, &checks, has_earned), checks }
    }
}

fn verdict(call: &Call, checks: &[CheckResult], has_earned: bool) -> Verdict {
    let any = |outcome| checks.iter().any(|check| check.result == outcome);
    let blamed = |party| call.faults.iter().any(|fault| fault.whose == party);
    if any(Outcome::Fail) || call.agent_fault().is_some() {
        Verdict::Fail
    } else if blamed(Party::Caller) {
        Verdict::Invalid
    } else if blamed(Party::Harness) || any(Outcome::Error) {
        Verdict::Error
    } else if has_earned {
        Verdict::Pass
    } else {
        Verdict::Ungraded
    }
}
