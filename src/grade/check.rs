//! One of `[[checks]]`.

use std::hash::Hasher;
use std::sync::Arc;

use fnv::FnvHasher;

use super::command::Grader;
use super::exact::{self, CROSSTALK, Rule};
use super::finding::{Applied, Finding};
use super::judge::{self, Inquiry, Judge};
use crate::record::{Call, CheckResult, Identity, Outcome};
use crate::settings::{Place, Setting};
use crate::spoken::cards;
use crate::template::Names;
use crate::tools::Catalog;

const JUDGE: &str = "judge";
const COMMAND: &str = "command";

/// What a check may refer to.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub catalog: &'a Catalog,
    pub names: &'a Names,
    pub prompt: Option<&'a str>,
    /// The inner value is absent if `[judge]` is there and has mistakes.
    pub judge: Option<Option<&'a Judge>>,
    /// It is in `checks/`, and not a scenario's own.
    pub is_shared: bool,
}

pub struct Check {
    pub name: Arc<str>,
    /// Absent for the check that is on by default.
    pub(super) place: Option<Place>,
    pub(super) kind: String,
    pub(super) blocking: bool,
    pub(super) draft: bool,
    /// Changes when its wording does.
    pub(super) digest: u64,
    pub(super) method: Method,
    /// The fields of the caller that its templates use.
    details: Vec<&'static str>,
}

pub(super) enum Method {
    Exact(Box<dyn Rule>),
    Judged(Box<Inquiry>),
    Command(Box<Grader>),
}

impl Check {
    pub fn read(setting: Setting, context: &Context) -> Option<Arc<Self>> {
        let from_catalogue = judge::catalogue::complete(setting);
        let whole = from_catalogue.as_ref().map_or(setting, |node| setting.loader.read(node));
        let mut table = whole.table()?;
        let name = table.need("name", "name the check, as in name = \"books-once\"");
        let [blocking, draft] =
            ["blocking", "draft"].map(|key| table.read(key, Setting::flag).unwrap_or(false));
        let exact_kinds = exact::kinds();
        let kinds = exact_kinds.iter().map(|(kind, _)| *kind).chain([JUDGE, COMMAND]);
        let kind = table.need("kind", "add a kind, such as \"tool\", \"says\" or \"judge\"");
        let Some(kind) = kind.and_then(|kind| kind.name_among("kind of check", kinds)) else {
            table.skip_rest();
            return None;
        };
        let mut digest = FnvHasher::default();
        let wording = whole.json().to_string();
        digest.write(wording.as_bytes());
        let method = match exact_kinds.iter().find(|(known, _)| *known == kind) {
            Some((_, read)) => Method::Exact(read(&mut table, context)?),
            None if kind == COMMAND => Method::Command(Grader::read(&mut table)?.into()),
            None => {
                let inquiry = Inquiry::read(&mut table, context)?;
                digest.write(inquiry.reference.as_bytes());
                digest.write(&context.judge??.identity());
                Method::Judged(inquiry.into())
            }
        };
        Some(Arc::new(Self {
            name: name?.text()?.into(),
            place: Some(name?.place().clone()),
            kind,
            blocking,
            draft,
            digest: digest.finish(),
            details: Identity::FIELDS
                .into_iter()
                .filter(|field| wording.contains(&format!("caller.{field}")))
                .collect(),
            method,
        }))
    }

    pub(super) fn crosstalk() -> Arc<Self> {
        Arc::new(Self {
            name: CROSSTALK.into(),
            place: None,
            kind: CROSSTALK.into(),
            blocking: false,
            draft: false,
            digest: 0,
            details: Vec::new(),
            method: Method::Exact(exact::default_crosstalk()),
        })
    }

    pub(super) fn inquiry(&self) -> Option<&Inquiry> {
        if let Method::Judged(inquiry) = &self.method { Some(inquiry) } else { None }
    }

    pub(super) fn grader(&self) -> Option<&Grader> {
        if let Method::Command(grader) = &self.method { Some(grader) } else { None }
    }

    /// Its result, if it is about a detail of the caller that an imported call does not have.
    pub(super) fn if_unknown_caller(&self, call: &Call) -> Option<CheckResult> {
        let field = self
            .details
            .iter()
            .find(|field| call.started_ms.is_none() && call.caller.field(field) == Some(""))?;
        Some(self.result(Ok(Finding::not_applicable(format!(
            "the record does not have caller.{field}"
        )))))
    }

    /// Whether it waits until no call is live.
    pub(super) fn is_slow(&self) -> bool {
        !matches!(self.method, Method::Exact(_))
    }

    fn is_sampled(&self) -> bool {
        self.inquiry().is_some_and(|inquiry| inquiry.share < 1.0)
    }

    /// Whether its passing can make a call a pass.
    pub(super) fn can_earn(&self) -> bool {
        self.kind != CROSSTALK && !self.draft && !self.is_sampled()
    }

    pub(super) fn result(&self, applied: Applied) -> CheckResult {
        let Finding { outcome, reason, event, entities, judge } =
            applied.unwrap_or_else(|error| Finding::new(Outcome::Error, error.to_string()));
        CheckResult {
            event,
            blocking: self.blocking && !self.draft,
            draft: self.draft,
            sampled: self.is_sampled(),
            entities,
            judge,
            ..CheckResult::new(self.name.clone(), outcome, cards::hide(reason))
        }
    }
}
