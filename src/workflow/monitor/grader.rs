//! Gives each call that `monitor` has recorded its whole grade, in order, and keeps the report fresh.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use super::alarm::{Alarm, Pace};
use super::{BATCH, Record, Waiting};
use crate::grade::{Grading, Sitting};
use crate::record::FolderError;
use crate::workflow::note;

const SOONEST_REPORT: Duration = Duration::from_secs(5);
/// A report reads the whole record, so the wait for the next is this many times as long as it took.
const REST_FACTOR: u32 = 100;

pub async fn grade(
    mut recorded: mpsc::Receiver<Waiting>,
    record: &RefCell<Record>,
    grading: &Grading,
    alarm: &Alarm<'_>,
) -> Result<(), FolderError> {
    let mut ballots =
        grading.judge.as_ref().map(|_| record.borrow().folder.ballots()).transpose()?;
    let (mut batch, seed) = (Vec::new(), record.borrow().ledger.manifest.seed);
    while recorded.recv_many(&mut batch, BATCH).await > 0 {
        // Each batch gives a judge or a command that was down another chance.
        join_all(grading.graders().map(|grader| grader.forgive())).await;
        let sitting = grading.judge.as_ref().zip(ballots.take());
        let sitting = sitting
            .map(|(judge, ballots)| Sitting::new(judge, &grading.secrets, ballots, &|_| true));
        let grade = async |(call, _): &Waiting| {
            grading
                .checks(&call.scenario)
                .grade(&grading.as_declared(call), seed, sitting.as_ref(), &grading.secrets)
                .await
        };
        let grades = join_all(batch.iter().map(grade)).await;
        if let Some(sitting) = sitting {
            record.borrow_mut().tally.judge_tokens += sitting.counts.get().tokens;
            sitting.stopped().into_iter().for_each(|why| note(&format!("warning: {why}")));
            ballots = Some(sitting.into_ballots());
        }
        for ((call, _), grade) in batch.drain(..).zip(grades) {
            alarm.weigh((&call, &grade), Pace::Slow, record).await?;
            record.borrow_mut().add_grade(&call, &grade);
        }
        record.borrow_mut().journal.flush()?;
    }
    Ok(())
}

/// Ends only if a report cannot be written. `writers` shows when the last one begun is done.
pub async fn keep_report_fresh(
    record: &RefCell<Record>,
    writers: &TaskTracker,
) -> Result<!, FolderError> {
    let mut rest = SOONEST_REPORT;
    loop {
        sleep(rest).await;
        let start = Instant::now();
        if record.borrow().is_report_stale {
            let write = record.borrow_mut().report()?;
            writers.spawn_blocking(write).await.expect("writing does not panic")?;
        }
        rest = SOONEST_REPORT.max(start.elapsed() * REST_FACTOR);
    }
}
