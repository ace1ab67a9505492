//! Turns a recorded call into a verdict. It needs nothing but the record and the checks.

mod check;
mod checks;
mod command;
mod evidence;
mod exact;
mod finding;
mod judge;
pub mod labels;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use check::{Check, Context};
pub use checks::Checks;
use checks::REWARD;
use command::Grader;
pub use exact::{CustomCheck, add_check};
pub use judge::{Drafter, Judge, Sitting};

use crate::record::{Access, Call, Event, Gate, Manifest, ScenarioPlan, Tier, ToolCall};
use crate::settings::Secrets;

/// All of a project that grading needs.
pub struct Grading {
    /// With each scenario's tags.
    pub scenarios: BTreeMap<Arc<str>, (Checks, Vec<String>)>,
    /// For a call whose scenario the project does not have.
    pub shared: Checks,
    pub judge: Option<Judge>,
    pub gate: Gate,
    /// Of each tool that the project knows.
    pub access: BTreeMap<String, Access>,
    pub secrets: Secrets,
}

impl Grading {
    pub fn checks(&self, scenario: &str) -> &Checks {
        self.scenarios.get(scenario).map_or(&self.shared, |(checks, _)| checks)
    }

    /// The judge, if any of these scenarios needs it.
    pub fn judge_for<'s>(&self, scenarios: impl IntoIterator<Item = &'s str>) -> Option<&Judge> {
        let is_needed = scenarios.into_iter().any(|id| self.checks(id).has_judged());
        self.judge.as_ref().filter(|_| is_needed)
    }

    /// Each scenario's, and the shared ones.
    pub fn all_checks(&self) -> impl Iterator<Item = &Checks> {
        self.scenarios.values().map(|(checks, _)| checks).chain([&self.shared])
    }

    /// The processes of its `command` checks.
    pub fn graders(&self) -> impl Iterator<Item = &Grader> {
        self.all_checks().flat_map(Checks::graders)
    }

    /// With the project's word on whether each tool that we only saw reads or writes.
    pub fn as_declared<'c>(&self, call: &'c Call) -> Cow<'c, Call> {
        let amended = |tool: &ToolCall| {
            self.access
                .get(&tool.name)
                .copied()
                .filter(|access| tool.tier == Tier::Observed && *access != tool.access)
        };
        let mut declared = Cow::Borrowed(call);
        for (at, event) in call.events.iter().enumerate() {
            if let Some(access) = event.as_tool().and_then(amended)
                && let Event::Tool(tool) = &mut declared.to_mut().events[at]
            {
                tool.access = access;
            }
        }
        declared
    }

    /// Notes in `manifest` what its calls are graded by.
    pub fn sign(&self, manifest: &mut Manifest) {
        manifest.gate = self.gate.clone();
        manifest.prices.judge = self.judge.as_ref().and_then(Judge::price);
        for (id, plan) in &mut manifest.scenarios {
            let (checks, had_reward) = (self.checks(id), has_reward(plan));
            (plan.checks, plan.blocking, plan.digests) =
                (checks.deciding(), checks.blocking(), checks.digests());
            if had_reward {
                sign_reward(plan);
            }
            if let Some((_, tags)) = self.scenarios.get(id) {
                plan.tags = tags.clone();
            }
        }
    }
}

const RECORDED: &str = "recorded";

pub fn has_reward(plan: &ScenarioPlan) -> bool {
    plan.digests.get(REWARD).is_some_and(|digest| digest == RECORDED)
}

/// Notes that a scenario's calls came with rewards.
pub fn sign_reward(plan: &mut ScenarioPlan) {
    plan.checks.push(REWARD.into());
    plan.digests.insert(REWARD.into(), RECORDED.into());
}
