//! `ringers run`: from a project and options to a run folder and a verdict.

use std::sync::Arc;

use jiff::Timestamp;

use super::cast::CallerChoice;
use super::operator::{Finished, Operator, Run, check_lines, name_by_time};
use super::options::RunOptions;
use super::{Context, Exit, Stop, compare, note, resume, selection};
use crate::project::Project;
use crate::record::{
    CallId, Load, Pattern, RunFolder, RunState, ScenarioPlan, Size, USUAL_CONCURRENCY,
};
use crate::report::{plan_text, plural};
use crate::schedule::{Scenario, count_planned, plan};

pub async fn run(context: &Context, options: RunOptions) -> Result<Exit, Stop> {
    let context = resume::context_for(context, &options)?;
    Ok(run_project(&context, &context.project()?, &options).await?.1)
}

pub async fn run_project(
    context: &Context,
    project: &Project,
    options: &RunOptions,
) -> Result<(RunState, Exit), Stop> {
    let baseline = options
        .baseline
        .as_ref()
        .map(|(run, margins)| Ok::<_, Stop>((context.open(run)?, *margins)))
        .transpose()?;
    let replayed = match &options.conduct.caller {
        Some(CallerChoice::Replay(run)) if !options.calls.is_empty() => Some(context.open(run)?),
        _ => None,
    };
    let earlier = baseline
        .as_ref()
        .map(|(folder, _)| folder)
        .or(replayed.as_ref())
        .map(RunFolder::manifest)
        .transpose()?;
    let mut options = options.clone();
    let shape = options.shape.clone().over(&project.load.shape);
    if baseline.is_some() && !shape.has_size() && shape.rate.is_none() && options.calls.is_empty() {
        // So that each of its calls has a pair.
        match earlier.as_ref().map(|base| &base.load.size) {
            Some(&Size::Repeat(trials)) => options.shape.repeat = trials.try_into().ok(),
            Some(&Size::Calls(calls)) => options.shape.calls = calls.try_into().ok(),
            _ => {}
        }
    }
    let options = &options;
    let Finished { folder, manifest, summary } = match &options.resume {
        Some(run) => resume::resume(context, project, context.open(run)?, options).await?,
        None => {
            place(context, project, options, options.seed.or(earlier.map(|run| run.seed))).await?
        }
    };
    let exit = match baseline.filter(|_| manifest.state != RunState::Interrupted) {
        Some((base, margins)) => {
            compare::after_run(context, &base, (&folder, &manifest, &summary), margins)?
        }
        None => context.conclude(&folder, &manifest, &summary)?,
    };
    Ok((manifest.state, exit))
}

pub(super) async fn place(
    context: &Context,
    project: &Project,
    options: &RunOptions,
    seed: Option<u64>,
) -> Result<Finished, Stop> {
    let (scenarios, load) = choose(project, options)?;
    let scenarios: Vec<_> = scenarios.iter().map(|scenario| &**scenario).collect();
    options.out.as_deref().map_or(Ok(()), RunFolder::check_free)?;
    let mut operator =
        Operator::new(context, project, &options.conduct, &scenarios, load.listed()).await?;

    let mut manifest = operator.manifest(
        &scenarios,
        load,
        seed.unwrap_or_else(random_seed),
        options.start_at.unwrap_or_else(Timestamp::now),
    );
    manifest.shard = options.shard;
    count_planned(&mut manifest);
    check_lines(&manifest, project)?;
    note(&format!(
        "Placing {}, with seed {}, played by {}",
        plan_text(&manifest),
        manifest.seed,
        manifest.caller
    ));
    let is_missed = |plan: &&ScenarioPlan| plan.planned == 0 && !plan.checks.is_empty();
    let missed = manifest.scenarios.values().filter(is_missed).count();
    if missed > 0 && manifest.load.is_fixed() && manifest.shard.is_none() {
        note(&format!(
            "warning: so few calls leave out {}, and the run will exit 3; place more, or name the scenarios",
            plural(missed as u64, "scenario")
        ));
    }
    operator.rehearse(&manifest).await?;
    if let Some(start) = options.start_at {
        operator.wait_until(start).await?;
    }
    manifest.started = Timestamp::now();
    let created = match &options.out {
        Some(path) => RunFolder::create(path, &manifest)?,
        None => {
            let shard = options.shard.map_or_default(|shard| format!("-shard-{}", shard.index));
            RunFolder::create_under(
                &context.dir.join("runs"),
                &(name_by_time() + &shard),
                &manifest,
            )?
        }
    };
    let slots = plan(&manifest);
    let mut run = Run::new(project, manifest, created);
    let summary = operator.place(&mut run, slots).await?;
    Ok(Finished { folder: run.folder, manifest: run.manifest, summary })
}

/// Short enough to read out, and exact in any JSON reader.
pub fn random_seed() -> u64 {
    rand::random_range(0..1_000_000_000)
}

fn choose(project: &Project, options: &RunOptions) -> Result<(Vec<Arc<Scenario>>, Load), Stop> {
    if !options.calls.is_empty() {
        let repeat = options.shape.repeat;
        let calls = selection::calls(&project.scenarios, &options.calls)?.into_iter();
        let mut calls: Vec<_> = calls
            .map(|id| CallId { repeat: id.repeat.filter(|_| repeat.is_none()), ..id })
            .collect();
        calls.dedup();
        let scenarios = project
            .scenarios
            .iter()
            .filter(|scenario| calls.iter().any(|id| id.scenario == scenario.id));
        let scenarios = scenarios.cloned().collect();
        let pattern = Pattern::Closed {
            concurrency: options.shape.concurrency.unwrap_or(USUAL_CONCURRENCY),
            ramp_ms: 0.0,
        };
        return Ok((scenarios, Load { size: Size::Listed { calls, repeat }, pattern }));
    }
    let chosen = selection::scenarios(&project.scenarios, &options.scenarios, &options.tags)?;
    let load = options
        .shape
        .clone()
        .over(&project.load.shape)
        .to_load(chosen.len())
        .map_err(Stop::bad_input)?;
    if options.shard.is_some() && !load.is_fixed() {
        return Err(Stop::bad_input(format!(
            "--shard needs a fixed plan\n  help: {}",
            resume::NO_FIXED_PLAN
        )));
    }
    let is_by_weight = !matches!(load.size, Size::Repeat(_));
    Ok((if is_by_weight { selection::weighted(chosen)? } else { chosen }, load))
}
