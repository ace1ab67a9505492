//! Raises an alert when a check falls. The exact checks do not wait for the slow ones.

use std::cell::RefCell;

use http::HeaderMap;
use jiff::Timestamp;
use serde_json::json;
use url::Url;

use super::Record;
use crate::grade::Grading;
use crate::http::post;
use crate::record::{Call, FolderError, Grade, Note, Outcome};
use crate::report::{grouped, percent};
use crate::stats::drift::{Drift, Fall};
use crate::workflow::note;

const USUAL_MARGIN: f64 = 0.05;
/// Watched as if it were a check, since in an outage no check applies.
const AGENT_FAULTS: &str = "no-agent-fault";

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Exact,
    Slow,
}

pub struct Alarm<'a> {
    grading: &'a Grading,
    drift: RefCell<Drift>,
    url: Option<Url>,
}

impl<'a> Alarm<'a> {
    pub fn new(grading: &'a Grading, margin: Option<f64>, url: Option<Url>) -> Self {
        Self { grading, drift: Drift::new(margin.unwrap_or(USUAL_MARGIN)).into(), url }
    }

    /// Counts the results of the checks that go at this `pace`.
    pub fn count(&self, call: &Call, grade: &Grade, pace: Pace) -> Vec<Fall> {
        let (checks, mut drift) = (self.grading.checks(&call.scenario), self.drift.borrow_mut());
        let own = grade
            .checks
            .iter()
            .filter(|check| !check.draft && checks.is_slow(&check.name) == (pace == Pace::Slow));
        let decided = own.filter(|check| matches!(check.result, Outcome::Pass | Outcome::Fail));
        let faults =
            (pace == Pace::Exact).then(|| (AGENT_FAULTS.into(), call.agent_fault().is_none()));
        let results =
            decided.map(|check| (check.name.clone(), check.result == Outcome::Pass)).chain(faults);
        results.filter_map(|(name, passed)| drift.add(&name, passed)).collect()
    }

    /// An alert goes before the grade that raised it is kept, so that a kill may repeat one but never lose one.
    pub async fn weigh(
        &self,
        (call, grade): (&Call, &Grade),
        pace: Pace,
        record: &RefCell<Record>,
    ) -> Result<(), FolderError> {
        for Fall { check, before, latest } in self.count(call, grade, pace) {
            let message = format!(
                "{check} passed {} of its last {} calls, down from {} of the {} before.",
                percent(latest.rate()),
                latest.calls,
                percent(before.rate()),
                grouped(before.calls)
            );
            note(&format!("alert: {message} The latest to fail is {}", call.id));
            // A chat shows `text`, so that holds nothing from outside.
            let body = json!({"text": format!("Ringers: {message}"), "check": check, "before": before, "latest": latest, "call": call.id});
            if let Some(url) = &self.url
                && let Err(why) = post(url, &HeaderMap::new(), body.to_string().into()).await
            {
                note(&format!("warning: the alert did not reach monitor.alert_url: {why}"));
            }
            record.borrow_mut().note(&Note::Alert { at: Timestamp::now(), message })?;
        }
        Ok(())
    }
}
