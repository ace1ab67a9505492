//! `[[checks]]`, and the list of their kinds.

use std::sync::Arc;

use super::evidence::Evidence;
use super::{crosstalk, dead_air, says, tool};
use crate::record::{CheckResult, Outcome};
use crate::settings::{Place, Setting, Table};
use crate::template::Names;
use crate::tools::Catalog;

type Reader = fn(&mut Table, &Context) -> Option<Box<dyn Rule>>;

/// The kind that every call gets unless the project has its own.
const CROSSTALK: &str = "crosstalk";
const KINDS: [(&str, Reader); 4] = [
    ("tool", tool::read),
    ("says", says::read),
    ("dead_air", dead_air::read),
    (CROSSTALK, crosstalk::read),
];

/// What a check may refer to.
pub struct Context<'a> {
    pub catalog: &'a Catalog,
    pub names: &'a Names,
}

pub trait Rule: Send + Sync {
    /// An error means that the rule could not be applied.
    fn apply(&self, evidence: &Evidence) -> Result<Finding, Box<dyn std::error::Error>>;
}

pub struct Finding {
    outcome: Outcome,
    reason: String,
    event: Option<usize>,
}

impl Finding {
    pub fn pass(reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Pass, reason: reason.into(), event: None }
    }

    pub fn fail(reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Fail, ..Self::pass(reason) }
    }

    pub fn not_applicable(reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::NotApplicable, ..Self::pass(reason) }
    }

    /// Points to the event that shows it.
    pub fn at(self, event: usize) -> Self {
        Self { event: Some(event), ..self }
    }
}

pub struct Check {
    pub(super) name: Arc<str>,
    /// Absent for the check that is on by default.
    pub(super) place: Option<Place>,
    pub(super) is_crosstalk: bool,
    blocking: bool,
    rule: Box<dyn Rule>,
}

impl Check {
    pub fn read(setting: Setting, context: &Context) -> Option<Arc<Self>> {
        let mut table = setting.table()?;
        let name = table.need("name", "name the check, as in name = \"books-once\"");
        let blocking = table.read("blocking", Setting::flag).unwrap_or(false);
        let kind = table.need("kind", "add kind = \"tool\", \"says\" or \"dead_air\"");
        let kind =
            kind.and_then(|kind| kind.name_among("kind of check", KINDS.map(|(kind, _)| kind)));
        let Some((_, read)) = KINDS.iter().find(|(known, _)| Some(*known) == kind.as_deref())
        else {
            table.skip_rest();
            return None;
        };
        let rule = read(&mut table, context);
        Some(Arc::new(Self {
            name: name?.text()?.into(),
            place: Some(name?.place().clone()),
            is_crosstalk: kind? == CROSSTALK,
            blocking,
            rule: rule?,
        }))
    }

    pub(super) fn crosstalk() -> Arc<Self> {
        let rule = Box::<crosstalk::Crosstalk>::default();
        Arc::new(Self {
            name: CROSSTALK.into(),
            place: None,
            is_crosstalk: true,
            blocking: false,
            rule,
        })
    }

    pub(super) fn apply(&self, evidence: &Evidence) -> CheckResult {
        let Finding { outcome, reason, event } =
            self.rule.apply(evidence).unwrap_or_else(|error| Finding {
                outcome: Outcome::Error,
                ..Finding::pass(error.to_string())
            });
        CheckResult {
            name: self.name.clone(),
            result: outcome,
            reason,
            event,
            blocking: self.blocking,
        }
    }
}
