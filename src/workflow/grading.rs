//! A pass over a run's record that grades each call, with the judge where a check needs it.

use std::pin::pin;

use futures_util::{StreamExt, TryStreamExt, stream};
use rayon::prelude::*;

use super::note;
use super::purse::Purse;
use super::signals::Signals;
use crate::grade::{Checks, Grading, Judge, Sitting};
use crate::record::{Call, FolderError, Grade, Manifest, RunFolder};
use crate::report::{JudgeProgress, sitting_text};
use crate::stats::Tally;

pub struct Pass<'a> {
    pub grading: &'a Grading,
    pub folder: &'a RunFolder,
    pub manifest: &'a Manifest,
    /// The judge, and the signals that stop it.
    pub judge: Option<(&'a Judge, &'a mut Signals)>,
    pub purse: Purse,
}

/// Each way of making it also gives whether it was interrupted.
impl Pass<'_> {
    /// Replaces the folder's grades, and gives the run's new totals. The folder must be locked.
    pub async fn regrade(self) -> Result<(Tally, bool), FolderError> {
        let Self { grading, folder, manifest, .. } = self;
        let (mut grades, mut tally) = (folder.new_grades()?, Tally::new(manifest));
        let calls = folder.calls()?.map(|call| call.map(|call| (call, ())));
        let take = |call: Call, (), grade| {
            tally.add(&call, &grade);
            grades.push(&grade)
        };
        let was_interrupted = self.run(calls, |scenario| grading.checks(scenario), take).await?;
        grades.commit()?;
        Ok((complete(tally, folder)?, was_interrupted))
    }

    /// Gives `take` each call in its order, with what came with it and its new grade.
    pub async fn run<'c, T: Send + Sync>(
        self,
        calls: impl Iterator<Item = Result<(Call, T), FolderError>>,
        checks: impl Fn(&str) -> &'c Checks + Sync,
        mut take: impl FnMut(Call, T, Grade) -> Result<(), FolderError>,
    ) -> Result<bool, FolderError> {
        let Self { grading, folder, manifest, judge, purse } = self;
        let allowance = |more| purse.covers_judge(more);
        let Some((judge, signals)) = judge else {
            return grade_exactly(calls, checks, take).map(|()| false);
        };
        let sitting = Sitting::new(judge, &grading.secrets, folder.ballots()?, &allowance);
        let graded = stream::iter(calls).map_ok(async |(call, with)| {
            let grade = checks(&call.scenario).grade(&call, manifest.seed, &sitting).await;
            Ok((call, with, grade))
        });
        let mut graded = pin!(graded.try_buffered(sitting.calls_at_once()));
        let (mut progress, mut was_interrupted) = (JudgeProgress::new(), false);
        loop {
            tokio::select! {
                next = graded.next() => {
                    let Some((call, with, grade)) = next.transpose()? else { break };
                    take(call, with, grade)?;
                    progress.count_one();
                }
                () = signals.next() => {
                    was_interrupted = true;
                    sitting.abandon("grading was interrupted");
                }
            }
        }
        drop(progress);
        let counts = sitting.counts.get();
        note(&sitting_text(counts.requests, counts.cached, counts.tokens, manifest.prices.judge));
        sitting.stopped().into_iter().for_each(|why| note(&format!("warning: {why}")));
        Ok(was_interrupted)
    }
}

fn grade_exactly<'c, T: Send + Sync>(
    mut calls: impl Iterator<Item = Result<(Call, T), FolderError>>,
    checks: impl Fn(&str) -> &'c Checks + Sync,
    mut take: impl FnMut(Call, T, Grade) -> Result<(), FolderError>,
) -> Result<(), FolderError> {
    const BATCH: usize = 256;
    loop {
        let batch: Vec<_> = calls.by_ref().take(BATCH).collect::<Result<_, _>>()?;
        if batch.is_empty() {
            return Ok(());
        }
        let grades: Vec<_> =
            batch.par_iter().map(|(call, _)| checks(&call.scenario).grade_exactly(call)).collect();
        batch
            .into_iter()
            .zip(grades)
            .try_for_each(|((call, with), grade)| take(call, with, grade))?;
    }
}

/// A run's totals, from its record and not from summary.json, which a killed run lacks.
pub fn tally_of(folder: &RunFolder, manifest: &Manifest) -> Result<Tally, FolderError> {
    let mut tally = Tally::new(manifest);
    for graded in folder.graded_calls()? {
        let (call, grade) = graded?;
        tally.add(&call, &grade);
    }
    complete(tally, folder)
}

/// Adds what the record holds besides calls.
fn complete(mut tally: Tally, folder: &RunFolder) -> Result<Tally, FolderError> {
    for note in folder.notes()? {
        tally.note(&note?);
    }
    tally.judge_tokens = folder.judge_tokens()?;
    Ok(tally)
}
