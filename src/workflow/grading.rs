//! A pass over a run's record that grades each call, with the judge or a command where a check needs one.

use std::pin::pin;

use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use rayon::prelude::*;

use super::note;
use super::purse::Purse;
use super::signals::Signals;
use crate::grade::{Checks, Grading, Judge, Sitting};
use crate::json::leaves;
use crate::record::{AgentTurn, Call, CallerTurn, Event, FolderError, Grade, Manifest, RunFolder};
use crate::report::{JudgeProgress, sitting_text};
use crate::stats::Tally;

pub struct Pass<'a> {
    pub grading: &'a Grading,
    pub folder: &'a RunFolder,
    pub manifest: &'a Manifest,
    pub judge: Option<&'a Judge>,
    /// What stops the slow checks. Without it, only the exact ones are applied.
    pub signals: Option<&'a mut Signals>,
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
        let Self { grading, folder, manifest, judge, signals, purse } = self;
        let allowance = |more| purse.covers_judge(more);
        let Some(signals) = signals else {
            let grade =
                |call: &Call| checks(&call.scenario).grade_exactly(&grading.as_declared(call));
            return grade_on_every_core(calls, grade, take).map(|()| false);
        };
        let sit = |judge| {
            folder
                .ballots()
                .map(|ballots| Sitting::new(judge, &grading.secrets, ballots, &allowance))
        };
        let sitting = &judge.map(sit).transpose()?;
        let graded = stream::iter(calls).map_ok(async |(call, with)| {
            let declared = grading.as_declared(&call);
            let grade = checks(&call.scenario)
                .grade(&declared, manifest.seed, sitting.as_ref(), &grading.secrets)
                .await;
            Ok((call, with, grade))
        });
        let mut graded =
            pin!(graded.try_buffered(sitting.as_ref().map_or(1, Sitting::calls_at_once)));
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
                    sitting.iter().for_each(|sitting| sitting.abandon("grading was interrupted"));
                    grading.graders().for_each(|grader| grader.interrupted.cancel());
                }
            }
        }
        drop(progress);
        join_all(grading.graders().map(|grader| grader.dismiss())).await;
        if let Some(sitting) = sitting {
            let counts = sitting.counts.get();
            note(&sitting_text(
                counts.requests,
                counts.cached,
                counts.tokens,
                manifest.prices.judge,
            ));
            sitting.stopped().into_iter().for_each(|why| note(&format!("warning: {why}")));
        }
        Ok(was_interrupted)
    }
}

fn grade_on_every_core<T: Send + Sync>(
    mut calls: impl Iterator<Item = Result<(Call, T), FolderError>>,
    grade: impl Fn(&Call) -> Grade + Sync,
    mut take: impl FnMut(Call, T, Grade) -> Result<(), FolderError>,
) -> Result<(), FolderError> {
    loop {
        let batch = next_batch(&mut calls)?;
        if batch.is_empty() {
            return Ok(());
        }
        let grades: Vec<_> = batch.par_iter().map(|(call, _)| grade(call)).collect();
        batch
            .into_iter()
            .zip(grades)
            .try_for_each(|((call, with), grade)| take(call, with, grade))?;
    }
}

/// Enough to keep every core busy, in bounded memory. Empty at the end.
pub fn next_batch<T>(
    calls: &mut impl Iterator<Item = Result<(Call, T), FolderError>>,
) -> Result<Vec<(Call, T)>, FolderError> {
    const MOST_CALLS: usize = 256;
    const MOST_BYTES: usize = 16 << 20;
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while batch.len() < MOST_CALLS
        && bytes < MOST_BYTES
        && let Some(next) = calls.next()
    {
        bytes += weight(&batch.push_mut(next?).0);
    }
    Ok(batch)
}

/// Roughly the bytes that a call takes in memory.
pub fn weight(call: &Call) -> usize {
    let of_json = |json| {
        leaves(json)
            .map(|(key, leaf)| 128 + key.len() + leaf.as_str().map_or(0, str::len))
            .sum::<usize>()
    };
    let events = call.history.iter().chain(&call.events).map(|event| match event {
        Event::Caller(CallerTurn { text, .. }) | Event::Agent(AgentTurn { text, .. }) => {
            text.as_ref().map_or(0, String::len)
        }
        Event::Tool(tool) => of_json(&tool.args) + of_json(&tool.result),
    });
    events.map(|bytes| size_of::<Event>() + bytes).sum::<usize>() + size_of::<Call>()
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
