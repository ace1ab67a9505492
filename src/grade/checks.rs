//! The checks on one scenario's calls, and the verdict that their results make.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::check::{Check, Method};
use super::command::Grader;
use super::evidence::{Evidence, UNHEARD};
use super::exact::{CROSSTALK, ENTITIES};
use super::finding::Finding;
use super::judge::Sitting;
use crate::record::{
    AgentTurn, Call, CallerTurn, CheckResult, End, Event, Grade, Outcome, Party, ToolGap, Verdict,
};
use crate::settings::{Loader, Secrets};

/// The check that an imported call's recorded reward becomes.
pub const REWARD: &str = "reward";
const FULL_REWARD: f64 = 1.0 - 1e-6;
const NOT_ASKED: &str = "this check has not seen the call yet; `ringers grade` applies it";

#[derive(Clone, Default)]
pub struct Checks {
    /// The scenario's own come first.
    all: Vec<Arc<Check>>,
    /// Those whose passing makes the call a pass.
    earning: Vec<Arc<Check>>,
    is_narrowed: bool,
}

impl Checks {
    pub fn new(own: Vec<Arc<Check>>, shared: &[Arc<Check>], loader: &Loader) -> Self {
        let earners = if own.iter().any(|check| check.can_earn()) { &own } else { shared };
        let earning = earners.iter().filter(|check| check.can_earn()).cloned().collect();
        let mut all = [&own, shared].concat();
        if !all.iter().any(|check| check.kind == CROSSTALK) {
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
        Self { all, earning, is_narrowed: false }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.all.iter().map(|check| &*check.name)
    }

    /// Those that have a part in a verdict, less crosstalk, which every scenario has.
    pub fn deciding(&self) -> Vec<Arc<str>> {
        self.all.iter().filter(|check| check.can_earn()).map(|check| check.name.clone()).collect()
    }

    pub(super) fn blocking(&self) -> Vec<Arc<str>> {
        self.all
            .iter()
            .filter(|check| check.blocking && !check.draft)
            .map(|check| check.name.clone())
            .collect()
    }

    pub(super) fn digests(&self) -> BTreeMap<Arc<str>, String> {
        self.all
            .iter()
            .map(|check| (check.name.clone(), format!("{:016x}", check.digest)))
            .collect()
    }

    pub fn count_entities(&self) -> bool {
        self.all.iter().any(|check| check.kind == ENTITIES)
    }

    pub fn has_judged(&self) -> bool {
        self.all.iter().any(|check| check.inquiry().is_some())
    }

    pub fn has_slow(&self) -> bool {
        self.all.iter().any(|check| check.is_slow())
    }

    pub fn is_slow(&self, name: &str) -> bool {
        self.all.iter().any(|check| *check.name == *name && check.is_slow())
    }

    pub(super) fn graders(&self) -> impl Iterator<Item = &Grader> {
        self.all.iter().filter_map(|check| check.grader())
    }

    /// Leaves only the checks with these names to be applied.
    pub fn only(&self, names: &[String]) -> Self {
        let named = self.all.iter().filter(|check| names.iter().any(|name| **name == *check.name));
        Self { all: named.cloned().collect(), earning: self.earning.clone(), is_narrowed: true }
    }

    /// By the exact checks, and as if the slow ones will pass the call.
    pub fn grade_exactly(&self, call: &Call) -> Grade {
        let evidence = Evidence::new(call);
        let results = self.all.iter().filter_map(|check| match &check.method {
            _ if let Some(moot) = check.if_unknown_caller(call) => Some(moot),
            Method::Exact(rule) if rule.rests_on_words() && call.lacks_words() => Some(check.result(Ok(Finding::not_applicable(UNHEARD)))),
            Method::Exact(rule) => {
                Some(check.result(match call.tool_gap.filter(|_| rule.rests_on_tools(call)) {
                    Some(ToolGap::Unreported) => Ok(Finding::not_applicable(
                        "the agent runs its own tools, and showed us none",
                    )),
                    Some(ToolGap::Unmatched) => Err("a tool request that matched no call came during this one, and may have been its own".into()),
                    None => rule.apply(&evidence),
                }))
            }
            Method::Judged(_) | Method::Command(_) => None,
        });
        let mut grade = self
            .conclude(call, results.chain(reward(call).filter(|_| !self.is_narrowed)).collect());
        if grade.verdict == Verdict::Ungraded && self.earning.iter().any(|check| check.is_slow()) {
            grade.verdict = Verdict::Pass;
        }
        grade
    }

    /// What stands in the record until the slow checks have seen the call: no pass.
    pub fn awaiting_the_rest(&self, call: &Call, mut grade: Grade, seed: u64) -> Grade {
        grade
            .checks
            .extend(self.slow_for(call, seed).map(|check| check.result(Err(NOT_ASKED.into()))));
        self.conclude(call, grade.checks)
    }

    /// There must be a `sitting` if any of them needs the judge.
    pub async fn grade(
        &self,
        call: &Call,
        seed: u64,
        sitting: Option<&Sitting<'_>>,
        secrets: &Secrets,
    ) -> Grade {
        let mut grade = self.grade_exactly(call);
        let (judged, commands): (Vec<_>, Vec<_>) =
            self.slow_for(call, seed).partition(|check| check.inquiry().is_some());
        if let Some(sitting) = sitting {
            grade.checks.extend(sitting.hear(call, &judged).await);
        }
        for (check, grader) in
            commands.into_iter().filter_map(|check| Some((check, check.grader()?)))
        {
            grade.checks.push(check.result(grader.ask(&check.name, call, secrets).await));
        }
        self.conclude(call, grade.checks)
    }

    fn slow_for(&self, call: &Call, seed: u64) -> impl Iterator<Item = &Check> {
        let is_due = move |check: &&Check| {
            check.is_slow()
                && check.if_unknown_caller(call).is_none()
                && check.inquiry().is_none_or(|inquiry| inquiry.samples(call, seed))
        };
        self.all.iter().map(Arc::as_ref).filter(is_due)
    }

    pub fn conclude(&self, call: &Call, checks: Vec<CheckResult>) -> Grade {
        let with =
            |outcome| checks.iter().filter(move |check| check.result == outcome && check.counts());
        let earns = |result: &CheckResult| {
            (call.reward.is_some() && *result.name == *REWARD)
                || self.earning.iter().any(|check| check.name == result.name)
        };
        let blamed = |party| call.faults.iter().any(|fault| fault.whose == party);
        let verdict = if with(Outcome::Fail).next().is_some() || call.agent_fault().is_some() {
            Verdict::Fail
        } else if blamed(Party::Caller) {
            Verdict::Invalid
        } else if blamed(Party::Harness) || with(Outcome::Error).next().is_some() {
            Verdict::Error
        } else if with(Outcome::Pass).any(earns) {
            Verdict::Pass
        } else {
            Verdict::Ungraded
        };
        Grade { call: call.id.clone(), verdict, checks }
    }

    /// Whether `planned` would pass if the agent said and did nothing.
    pub fn pass_silence(&self, mut planned: Call) -> bool {
        let line = CallerTurn { text: Some("Hello?".into()), ..CallerTurn::default() };
        let silence =
            AgentTurn { text: Some(String::new()), unanswered: true, ..AgentTurn::default() };
        (planned.events, planned.end) =
            (vec![Event::Caller(line), Event::Agent(silence)], End::MaxTurns);
        // The judge is not asked about a call in which the agent did nothing.
        self.conclude(&planned, self.grade_exactly(&planned).checks).verdict == Verdict::Pass
    }
}

fn reward(call: &Call) -> Option<CheckResult> {
    let (reward, is_spoiled) = (call.reward?, call.first_outside_fault().is_some());
    let outcome = match (is_spoiled, reward >= FULL_REWARD) {
        (true, _) => Outcome::NotApplicable,
        (_, true) => Outcome::Pass,
        (_, false) => Outcome::Fail,
    };
    Some(CheckResult::new(REWARD.into(), outcome, format!("the recorded reward is {reward}")))
}
