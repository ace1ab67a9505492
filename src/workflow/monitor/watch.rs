//! Grades the calls that `monitor` has recorded, raises alerts, and keeps the report fresh.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::future::join_all;
use http::HeaderMap;
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::{BATCH, Record};
use crate::grade::{Grading, Sitting};
use crate::http::post;
use crate::record::{Ballots, Call, FolderError, Grade, Note};
use crate::report::{self, grouped, percent};
use crate::stats::drift::{Drift, Fall};
use crate::stats::{Summary, Tally};
use crate::workflow::note;

const USUAL_MARGIN: f64 = 0.05;
const SOONEST_REPORT: Duration = Duration::from_secs(5);
/// A report reads the whole record, so the wait for the next is this many times as long as it took.
const REST_FACTOR: u32 = 100;

pub struct Watch<'a> {
    grading: &'a Grading,
    record: &'a RefCell<Record>,
    alert_url: Option<Url>,
    tally: Tally,
    drift: Drift,
    ballots: Option<Ballots>,
}

impl<'a> Watch<'a> {
    /// Copies the record less any torn line, and gives the calls at its end that were never graded.
    pub fn resume(
        grading: &'a Grading,
        record: &'a RefCell<Record>,
        margin: Option<f64>,
        alert_url: Option<Url>,
    ) -> Result<(Self, Vec<Call>), FolderError> {
        let open = &mut *record.borrow_mut();
        let Record { folder, journal, ledger } = open;
        let (mut tally, mut drift) =
            (Tally::new(&ledger.manifest), Drift::new(margin.unwrap_or(USUAL_MARGIN)));
        let (mut grades, mut ungraded) = (folder.grades()?, Vec::new());
        for call in folder.calls()? {
            let call = call?;
            ledger.recall(&call);
            journal.append_call(&call)?;
            match grades
                .next()
                .transpose()?
                .filter(|grade| ungraded.is_empty() && grade.call == call.id)
            {
                Some(grade) => {
                    tally.add(&call, &grade);
                    drift.add(&grade);
                    journal.append_grade(&grade);
                }
                None => ungraded.push(call),
            }
        }
        for note in folder.notes()? {
            let note = note?;
            tally.note(&note);
            journal.note(&note)?;
        }
        journal.commit()?;
        tally.judge_tokens = folder.judge_tokens()?;
        let ballots = grading.judge.as_ref().map(|_| folder.ballots()).transpose()?;
        open.save_manifest(grading)?;
        Ok((Self { grading, record, alert_url, tally, drift, ballots }, ungraded))
    }

    pub async fn grade(
        &mut self,
        ungraded: Vec<Call>,
        mut recorded: mpsc::Receiver<Call>,
    ) -> Result<(), FolderError> {
        for batch in ungraded.chunks(BATCH) {
            self.grade_batch(batch).await?;
        }
        let (mut batch, mut is_stale, mut next_report) =
            (Vec::new(), true, Instant::now() + SOONEST_REPORT);
        loop {
            tokio::select! {
                count = recorded.recv_many(&mut batch, BATCH) => {
                    if count == 0 {
                        return Ok(());
                    }
                    self.grade_batch(&std::mem::take(&mut batch)).await?;
                    is_stale = true;
                }
                () = sleep_until(next_report), if is_stale => {
                    let start = Instant::now();
                    self.report()?;
                    (is_stale, next_report) = (false, Instant::now() + SOONEST_REPORT.max(start.elapsed() * REST_FACTOR));
                }
            }
        }
    }

    /// Each batch gives a judge or a command that was down another chance.
    async fn grade_batch(&mut self, calls: &[Call]) -> Result<(), FolderError> {
        let (grading, seed) = (self.grading, self.record.borrow().ledger.manifest.seed);
        join_all(grading.graders().map(|grader| grader.forgive())).await;
        let sitting = grading.judge.as_ref().zip(self.ballots.take());
        let sitting = sitting
            .map(|(judge, ballots)| Sitting::new(judge, &grading.secrets, ballots, &|_| true));
        let grade = async |call: &Call| {
            grading
                .checks(&call.scenario)
                .grade(&grading.as_declared(call), seed, sitting.as_ref(), &grading.secrets)
                .await
        };
        let grades = join_all(calls.iter().map(grade)).await;
        if let Some(sitting) = sitting {
            self.tally.judge_tokens += sitting.counts.get().tokens;
            sitting.stopped().into_iter().for_each(|why| note(&format!("warning: {why}")));
            self.ballots = Some(sitting.into_ballots());
        }
        for (call, grade) in calls.iter().zip(grades) {
            self.count(call, &grade).await?;
        }
        self.record.borrow_mut().journal.flush()
    }

    /// An alert goes before the grade that raised it is kept, so that a kill may repeat one but never lose one.
    async fn count(&mut self, call: &Call, grade: &Grade) -> Result<(), FolderError> {
        for fall in self.drift.add(grade) {
            let alert =
                Note::Alert { at: Timestamp::now(), message: self.alert(&fall, call).await };
            self.tally.note(&alert);
            self.record.borrow_mut().journal.note(&alert)?;
        }
        self.tally.add(call, grade);
        self.record.borrow_mut().journal.append_grade(grade);
        Ok(())
    }

    /// Gives its words.
    async fn alert(&self, fall: &Fall, call: &Call) -> String {
        let Fall { check, before, latest } = fall;
        let text = format!(
            "{check} passed {} of its last {} calls, down from {} of the {} before.",
            percent(latest.rate()),
            latest.calls,
            percent(before.rate()),
            grouped(before.calls)
        );
        note(&format!("alert: {text} The latest to fail is {}", call.id));
        // A chat shows `text`, so that holds nothing from outside.
        let body = json!({"text": format!("Ringers: {text}"), "check": check, "before": before, "latest": latest, "call": call.id});
        if let Some(url) = &self.alert_url
            && let Err(why) = post(url, &HeaderMap::new(), body.to_string().into()).await
        {
            note(&format!("warning: the alert did not reach monitor.alert_url: {why}"));
        }
        text
    }

    fn report(&self) -> Result<Summary, FolderError> {
        let Record { folder, journal, ledger } = &mut *self.record.borrow_mut();
        journal.sync()?;
        folder.write_manifest(&ledger.manifest)?;
        let summary = self.tally.summary(&ledger.manifest);
        report::write_all(folder, &ledger.manifest, &summary).map(|()| summary)
    }

    pub async fn finish(self) -> Result<Summary, FolderError> {
        join_all(self.grading.graders().map(|grader| grader.dismiss())).await;
        self.report()
    }
}
