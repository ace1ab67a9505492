//! `ringers run --resume`: places the calls that a run's record lacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::cast::CallerChoice;
use super::operator::{Conduct, Finished, Operator, Run, check_lines};
use super::options::RunOptions;
use super::{Context, Stop, note};
use crate::project::{Project, first_difference};
use crate::record::{FolderError, Manifest, Note, Pattern, RunFolder, RunState, Verdict};
use crate::report::{Commands, plural};
use crate::schedule::{Clock, Slot, plan};
use crate::settings::MASK;

pub const NO_FIXED_PLAN: &str = "with --duration and no rate, the calls depend on the agent's speed; use --calls, --repeat, --rate or --stage";

/// The context in which to load the project. A resumed run's own profile and `--set` stand
/// unless others are given.
pub fn context_for(context: &Context, options: &RunOptions) -> Result<Context, Stop> {
    let mut context = context.clone();
    context.is_emitting = options.conduct.emit.is_some();
    context.overlays.machines = options.shard.map(|shard| shard.count);
    if let Some(run) = &options.resume {
        let Manifest { invocation, shard, .. } = context.open(run)?.manifest()?;
        let overlays = &mut context.overlays;
        overlays.machines = shard.map(|shard| shard.count);
        if overlays.profile.is_none() && overlays.assignments.is_empty() {
            overlays.profile = invocation.profile;
            overlays.assignments =
                invocation.set.into_iter().filter(|change| !change.contains(MASK)).collect();
        }
    }
    Ok(context)
}

pub async fn resume(
    context: &Context,
    project: &Project,
    folder: RunFolder,
    options: &RunOptions,
) -> Result<Finished, Stop> {
    let mut manifest = folder.manifest()?;
    let refuse = |why: &str, help: &str| {
        Stop::bad_input(format!(
            "{} cannot be resumed: {why}\n  help: {help}",
            folder.path().display()
        ))
    };
    if !manifest.is_repeatable() {
        return Err(refuse("`run` did not make it", "start a new run"));
    }
    if !manifest.load.is_fixed() {
        return Err(refuse("it has no fixed plan", NO_FIXED_PLAN));
    }
    if manifest.was_tripped() {
        return Err(refuse(
            "the tripwire stopped it, and its writes may be real",
            "mend the agent's routing, and start a new run",
        ));
    }
    if let Some(changed) = first_difference(&manifest.project, &project.resolved) {
        let help =
            format!("undo the change, then: {}", Commands::new(folder.path(), &manifest).resume());
        return Err(refuse(&format!("the project has changed, at {changed}"), &help));
    }
    let caller = manifest
        .invocation
        .caller
        .as_deref()
        .map(CallerChoice::parse)
        .transpose()
        .map_err(Stop::bad_input)?;
    let conduct = Conduct {
        caller,
        limits: options.conduct.limits.or(manifest.limits),
        ..options.conduct.clone()
    };
    match (&mut manifest.load.pattern, options.shape.concurrency) {
        (_, None) => {}
        (Pattern::Closed { concurrency, .. }, Some(lines)) => *concurrency = lines,
        (Pattern::Open { concurrency, .. }, lines) => *concurrency = lines,
    }
    (manifest.state, manifest.stopped_by, manifest.limits) =
        (RunState::Running, None, conduct.limits);
    check_lines(&manifest, project)?;
    project.grading.sign(&mut manifest);
    let journal = folder.rewrite()?;
    let scenarios: Vec<_> = project.scenarios_of(&manifest).map(|scenario| &**scenario).collect();
    let run_calls = manifest.load.listed();
    let mut operator = Operator::new(context, project, &conduct, &scenarios, run_calls).await?;

    operator.rehearse(&manifest).await?;
    let mut run = Run::new(project, manifest, (folder, journal));
    let done = carry_over(&mut run, project)?;
    let Run { manifest, recorder, folder, .. } = &mut run;
    recorder.journal.commit()?;
    folder.write_manifest(manifest)?;
    let placed = recorder.tally.verdicts.total() + recorder.tally.dropped();
    let missing = plural(manifest.planned().saturating_sub(placed), "missing call");
    note(&format!(
        "Placing {missing} of {}, with seed {}, played by {}",
        manifest.planned(),
        manifest.seed,
        manifest.caller
    ));

    let mut slots = plan(manifest).filter(move |slot| !done.has(slot)).peekable();
    // Arrivals keep their times, so the clock goes back to the first that is missing.
    let start_ms = slots.peek().and_then(|slot| slot.due_ms).unwrap_or(recorder.tally.duration_ms);
    run.clock = Clock { start: Instant::now(), start_ms };
    let summary = operator.place(&mut run, slots).await?;
    Ok(Finished { folder: run.folder, manifest: run.manifest, summary })
}

/// Copies the record, less any torn line, and sets aside the calls that were cut short.
fn carry_over(run: &mut Run, project: &Project) -> Result<Done, FolderError> {
    let mut done = Done::new(&run.manifest);
    for graded in run.folder.graded_calls()? {
        let (mut call, _) = graded?;
        let checks = project.grading.checks(&call.scenario);
        // A call that had already failed stays, so that stopping a run hides no failure.
        if call.was_cut() && checks.grade_exactly(&call).verdict != Verdict::Fail {
            run.recorder.journal.set_aside(&call)?;
        } else {
            done.add(&call.scenario, call.trial, call.repeat);
            run.recorder.record(&mut call)?;
        }
    }
    run.recorder.tally.judge_tokens = run.folder.judge_tokens()?;
    for note in run.folder.notes()? {
        let note = note?;
        if let Note::Dropped(dropped) = &note {
            done.add(&dropped.scenario, dropped.trial, None);
        }
        run.recorder.note(&note)?;
    }
    Ok(done)
}

/// The calls that the record has, at a bit each.
struct Done {
    ids: Vec<Arc<str>>,
    /// By scenario, repeat and block of 64 trials.
    blocks: BTreeMap<(usize, Option<u32>, u64), u64>,
}

impl Done {
    fn new(manifest: &Manifest) -> Self {
        Self { ids: manifest.scenarios.keys().cloned().collect(), blocks: BTreeMap::new() }
    }

    fn add(&mut self, scenario: &Arc<str>, trial: u64, repeat: Option<u32>) {
        if let Ok(scenario) = self.ids.binary_search(scenario) {
            *self.blocks.entry((scenario, repeat, trial / 64)).or_default() |= 1 << (trial % 64);
        }
    }

    fn has(&self, &Slot { scenario, trial, repeat, .. }: &Slot) -> bool {
        self.blocks
            .get(&(scenario, repeat, trial / 64))
            .is_some_and(|block| block >> (trial % 64) & 1 == 1)
    }
}
