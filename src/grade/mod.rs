//! Turns a recorded call into a verdict. It needs nothing but the record and the checks.

mod check;
mod checks;
mod evidence;
mod exact;
mod finding;
mod judge;
pub mod labels;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use check::{Check, Context};
pub use checks::Checks;
pub use judge::{Judge, Sitting};

use crate::record::{Gate, Manifest};
use crate::settings::Secrets;

/// All of a project that grading needs.
pub struct Grading {
    /// With each scenario's tags.
    pub scenarios: BTreeMap<Arc<str>, (Checks, Vec<String>)>,
    /// For a call whose scenario the project does not have.
    pub shared: Checks,
    pub judge: Option<Judge>,
    pub gate: Gate,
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

    /// Notes in `manifest` what its calls are graded by.
    pub fn sign(&self, manifest: &mut Manifest) {
        manifest.gate = self.gate.clone();
        manifest.prices.judge = self.judge.as_ref().and_then(Judge::price);
        for (id, plan) in &mut manifest.scenarios {
            let checks = self.checks(id);
            (plan.checks, plan.blocking, plan.digests) =
                (checks.deciding(), checks.blocking(), checks.digests());
            if let Some((_, tags)) = self.scenarios.get(id) {
                plan.tags = tags.clone();
            }
        }
    }
}
