//! `ringers merge`: joins the shards of a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Context, Exit, Stop, write_up};
use crate::project::first_difference;
use crate::record::{Halt, HaltCause, Manifest, Note, RunFolder, RunState, Vitals, millis};
use crate::report::duration;
use crate::schedule::count_planned;
use crate::stats::Tally;

/// Shards that start further apart than this did not offer the planned load together.
const TOGETHER_MS: f64 = 1000.0;

pub fn merge(context: &Context, runs: &[PathBuf], out: &Path) -> Result<Exit, Stop> {
    let shards = open_shards(context, runs)?;
    let mut manifest = joined(&shards);
    // It says that it is still running until every call is in.
    let state = std::mem::replace(&mut manifest.state, RunState::Running);
    let (folder, mut journal) = RunFolder::create(out, &manifest)?;
    let (mut tally, mut seconds) = (Tally::new(&manifest), BTreeMap::<u64, Vitals>::new());
    for (shard, _) in shards.values() {
        for graded in shard.graded_calls()? {
            let (call, grade) = graded?;
            tally.add(&call, &grade);
            call.audio
                .as_ref()
                .and_then(|_| shard.read_audio(&call.id))
                .map_or(Ok(()), |wav| folder.write_audio(&call.id, &wav))?;
            journal.append(&call, &grade)?;
        }
        folder.take_ballots_of(shard)?;
        let mut own = BTreeMap::<u64, Vitals>::new();
        for note in shard.notes()? {
            match note? {
                Note::Vitals(vitals) => {
                    own.entry(vitals.second()).or_insert(vitals).absorb(&vitals)
                }
                other => {
                    tally.note(&other);
                    journal.note(&other)?;
                }
            }
        }
        // Calls live add up over the machines; of their lag and CPU, the worst stands.
        for (second, vitals) in own {
            let all = seconds.entry(second).or_insert(Vitals { live: 0, ..vitals });
            all.absorb(&Vitals { live: all.live + vitals.live, ..vitals });
        }
    }
    for note in seconds.into_values().map(Note::Vitals) {
        tally.note(&note);
        journal.note(&note)?;
    }
    journal.sync()?;
    tally.judge_tokens = folder.judge_tokens()?;
    manifest.state = state;
    let summary = write_up(&folder, &manifest, &tally)?;
    context.conclude(&folder, &manifest, &summary)
}

/// By index. There is at least one, and all are of the same run.
fn open_shards(
    context: &Context,
    runs: &[PathBuf],
) -> Result<BTreeMap<u32, (RunFolder, Manifest)>, Stop> {
    let mut shards = BTreeMap::<u32, (RunFolder, Manifest)>::new();
    for run in runs {
        let folder = context.open(run)?;
        let (manifest, path) = (folder.manifest()?, folder.path().display());
        let shard = manifest.shard.ok_or_else(|| {
            Stop::bad_input(format!("{path} is not a shard: it was run without --shard"))
        })?;
        if let Some((other, first)) = shards.values().next()
            && let Some(what) = mismatch(first, &manifest)
        {
            return Err(Stop::bad_input(format!(
                "{path} and {} are not shards of one run: they differ in {what}",
                other.path().display()
            )));
        }
        if let Some((other, _)) = shards.get(&shard.index) {
            return Err(Stop::bad_input(format!(
                "{path} and {} are both shard {shard}",
                other.path().display()
            )));
        }
        shards.insert(shard.index, (folder, manifest));
    }
    Ok(shards)
}

fn mismatch(a: &Manifest, b: &Manifest) -> Option<String> {
    let count = |manifest: &Manifest| manifest.shard.map(|shard| shard.count);
    let differences = [
        ("the number of shards", count(a) != count(b)),
        ("the seed", a.seed != b.seed),
        ("the day, which `today` in ringers.toml can pin", a.today != b.today),
        ("the load", !a.load.has_same_calls(&b.load)),
        ("their scenarios", !a.scenarios.keys().eq(b.scenarios.keys())),
        (
            "the checks that graded them",
            !a.scenarios
                .values()
                .map(|plan| &plan.digests)
                .eq(b.scenarios.values().map(|plan| &plan.digests)),
        ),
        ("the gate", a.gate != b.gate),
        ("who played the callers", a.caller != b.caller),
        ("the version of Ringers", a.version != b.version),
    ];
    let first = differences.into_iter().find_map(|(what, differs)| differs.then(|| what.into()));
    first.or_else(|| {
        first_difference(&a.project, &b.project).map(|place| format!("the project, at {place}"))
    })
}

fn joined(shards: &BTreeMap<u32, (RunFolder, Manifest)>) -> Manifest {
    let mut all: Vec<_> = shards.values().map(|(_, manifest)| manifest).collect();
    all.sort_by_key(|manifest| manifest.started);
    let (first, last) = (all[0], all[all.len() - 1]);
    let mut manifest = Manifest { shard: None, ..first.clone() };
    count_planned(&mut manifest);

    let count = first.shard.map_or(1, |shard| shard.count);
    let missing: Vec<_> = (0..count)
        .filter(|index| !shards.contains_key(index))
        .map(|index| index.to_string())
        .collect();
    let message = format!("of the {count} shards, these are missing: {}", missing.join(", "));
    let missing =
        (!missing.is_empty()).then_some(Halt { cause: HaltCause::MissingShards, message });
    let tripped =
        all.iter().find(|shard| shard.was_tripped()).and_then(|shard| shard.stopped_by.clone());
    manifest.stopped_by =
        tripped.or(missing).or_else(|| all.iter().find_map(|shard| shard.stopped_by.clone()));
    let is_whole =
        manifest.stopped_by.is_none() && all.iter().all(|shard| shard.state == RunState::Finished);
    manifest.state = if is_whole { RunState::Finished } else { RunState::Aborted };

    let apart_ms = millis(last.started.duration_since(first.started).unsigned_abs());
    if apart_ms > TOGETHER_MS && manifest.load.is_stress() {
        manifest.caveats.push(format!(
            "The shards started up to {} apart, so the agent met less load at once than these figures show. Give them all one --start-at.",
            duration(apart_ms)
        ));
    }
    manifest
}
