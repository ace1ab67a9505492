//! `ringers run`: from a project and options to a run folder and a verdict.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::operator::{Conduct, Operator, Run, check_lines, name_by_time};
use super::{Context, Exit, Stop, note, resume, selection};
use crate::project::Project;
use crate::record::{
    Load, Pattern, RunFolder, RunState, ScenarioPlan, Shard, Size, USUAL_CONCURRENCY,
};
use crate::report::{plan_text, plural};
use crate::schedule::{Scenario, Shape, count_planned, plan};

#[derive(Clone)]
pub struct RunOptions {
    pub scenarios: Vec<String>,
    pub tags: Vec<String>,
    /// Ids of single calls to place.
    pub calls: Vec<String>,
    pub shape: Shape,
    pub seed: Option<u64>,
    pub out: Option<PathBuf>,
    pub shard: Option<Shard>,
    pub start_at: Option<Timestamp>,
    pub resume: Option<PathBuf>,
    pub conduct: Conduct,
}

pub async fn run(context: &Context, options: RunOptions) -> Result<Exit, Stop> {
    let context = resume::context_for(context, &options)?;
    Ok(run_project(&context, &context.project()?.0, &options).await?.1)
}

pub async fn run_project(
    context: &Context,
    project: &Project,
    options: &RunOptions,
) -> Result<(RunState, Exit), Stop> {
    if let Some(run) = &options.resume {
        return resume::resume(context, project, context.open(run)?, options).await;
    }
    let (scenarios, load) = choose(project, options)?;
    let scenarios: Vec<_> = scenarios.iter().map(|scenario| &**scenario).collect();
    options.out.as_deref().map_or(Ok(()), RunFolder::check_free)?;
    let mut operator = Operator::new(context, project, &options.conduct, &scenarios).await?;

    let mut manifest = operator.manifest(
        &scenarios,
        load,
        options.seed.unwrap_or_else(random_seed),
        options.start_at.unwrap_or_else(Timestamp::now),
    );
    manifest.shard = options.shard;
    count_planned(&mut manifest);
    check_lines(&manifest)?;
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
    if let Some(start) = options.start_at {
        operator.wait_until(start).await?;
    }
    manifest.started = Timestamp::now();
    let created = match &options.out {
        Some(path) => RunFolder::create(path, &manifest)?,
        None => {
            let shard =
                options.shard.map(|shard| format!("-shard-{}", shard.index)).unwrap_or_default();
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
    Ok((run.manifest.state, context.conclude(&run.folder, &run.manifest, &summary)))
}

/// Short enough to read out, and exact in any JSON reader.
pub fn random_seed() -> u64 {
    rand::random_range(0..1_000_000_000)
}

fn choose(project: &Project, options: &RunOptions) -> Result<(Vec<Arc<Scenario>>, Load), Stop> {
    if !options.calls.is_empty() {
        let calls = selection::calls(&project.scenarios, &options.calls)?;
        let size = Size::Listed(
            calls.iter().map(|(scenario, trial)| (scenario.id.clone(), *trial)).collect(),
        );
        let pattern = Pattern::Closed {
            concurrency: options.shape.concurrency.unwrap_or(USUAL_CONCURRENCY),
            ramp_ms: 0.0,
        };
        return Ok((
            calls.into_iter().map(|(scenario, _)| scenario).collect(),
            Load { size, pattern },
        ));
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
