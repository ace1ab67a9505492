//! `ringers run`: from a project and options to a run folder and a verdict.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::ZonedDateTime;
use tokio_util::sync::CancellationToken;

use super::preflight::{self, Rigour};
use super::recorder::Recorder;
use super::supervisor::supervise;
use super::{Context, Exit, Stop, note, selection};
use crate::call::Stage;
use crate::caller::Player;
use crate::project::Project;
use crate::record::{FORMAT, Manifest, Prices, RunFolder, RunState, ScenarioPlan};
use crate::report::{self, Commands, Detail, plural, summary_text};
use crate::schedule::{Scenario, Slot, Switchboard};

#[derive(Clone)]
pub struct RunOptions {
    pub scenarios: Vec<String>,
    pub tags: Vec<String>,
    /// Ids of single calls to place.
    pub calls: Vec<String>,
    pub repeat: Option<u64>,
    pub concurrency: usize,
    pub seed: Option<u64>,
    pub out: Option<PathBuf>,
    pub caller: Option<CallerChoice>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CallerChoice {
    /// The model in [caller]
    Llm,
    /// The rule-based caller, which needs no model
    Builtin,
}

pub async fn run(context: &Context, options: RunOptions) -> Result<Exit, Stop> {
    Ok(run_project(context, "run", &context.project()?.0, &options).await?.1)
}

pub async fn run_project(
    context: &Context,
    verb: &str,
    project: &Project,
    options: &RunOptions,
) -> Result<(RunState, Exit), Stop> {
    let (first_round, rounds) = if options.calls.is_empty() {
        let chosen = selection::scenarios(&project.scenarios, &options.scenarios, &options.tags)?;
        (
            chosen.into_iter().map(|scenario| Slot { scenario, trial: 0 }).collect(),
            options.repeat.unwrap_or(1),
        )
    } else {
        (selection::calls(&project.scenarios, &options.calls)?, 1)
    };
    let scenarios: Vec<_> = first_round.iter().map(|slot| &*slot.scenario).collect();
    let (player, played_by) = cast(project, options.caller, &scenarios)?;
    options.out.as_deref().map_or(Ok(()), RunFolder::check_free)?;
    let model = if let Player::Model(model) = &player { Some(&**model) } else { None };
    preflight::try_endpoints(project, scenarios[0], model, Rigour::SettingsOnly).await?;

    let mut plans = BTreeMap::new();
    for Scenario { id, tags, .. } in scenarios {
        let plan =
            || ScenarioPlan { planned: 0, tags: tags.clone(), checks: project.checks[id].names() };
        plans.entry(id.clone()).or_insert_with(plan).planned += rounds;
    }
    let mut command = context.command(verb);
    if options.caller == Some(CallerChoice::Builtin) {
        command.extend(["--caller".into(), "builtin".into()]);
    }
    let now = ZonedDateTime::now();
    let mut manifest = Manifest {
        format: FORMAT,
        version: env!("CARGO_PKG_VERSION").into(),
        // Short enough to read out, and exact in any JSON reader.
        seed: options.seed.unwrap_or_else(|| rand::random_range(0..1_000_000_000)),
        today: project.today.unwrap_or(now.date()),
        started: now.timestamp(),
        state: RunState::Running,
        stopped_by: None,
        caller: played_by,
        command: command.iter().map(|word| project.secrets.mask(word).into()).collect(),
        agent_has_tools: project.expects_tool_calls,
        scenarios: plans,
        gate: project.gate.clone(),
        prices: Prices {
            agent: project.agent.price,
            caller: model.and_then(|caller| caller.model.price),
        },
        project: project.resolved.clone(),
    };
    let (folder, journal) = match &options.out {
        Some(path) => RunFolder::create(path, &manifest)?,
        None => RunFolder::create_under(
            &context.dir.join("runs"),
            &now.strftime("%Y%m%d-%H%M%S").to_string(),
            &manifest,
        )?,
    };
    let planned = first_round.len() as u64 * rounds;
    note(&format!(
        "Placing {}, {} at once, with seed {}, played by {}",
        plural(planned, "call"),
        planned.min(options.concurrency as u64),
        manifest.seed,
        manifest.caller
    ));

    let switchboard = Arc::new(Switchboard {
        stage: Stage {
            agent: project.agent.clone(),
            player,
            toolbox: project.toolbox.clone(),
            hang_up: CancellationToken::new(),
        },
        seed: manifest.seed,
        today: manifest.today,
        concurrency: options.concurrency,
        close: CancellationToken::new(),
        live: 0.into(),
    });
    let slots = (0..rounds).flat_map(move |round| {
        first_round.clone().into_iter().map(move |slot| Slot { trial: slot.trial + round, ..slot })
    });
    let mut recorder = Recorder::new(project, journal);
    let lost = |error| Stop::no_verdict(format!("the run cannot be recorded: {error}"));
    supervise(switchboard, slots, &mut recorder, &mut manifest).await.map_err(lost)?;

    let summary = recorder.tally.summary(&manifest);
    recorder.journal.close().map_err(lost)?;
    folder.write_manifest(&manifest).map_err(lost)?;
    report::write_all(&folder, &manifest, &summary).map_err(lost)?;
    context.print(&summary, || {
        summary_text(&summary, &manifest, &Commands::new(folder.path(), &manifest), Detail::Screen)
    });
    let exit = match (manifest.state, summary.gate.passed, summary.gate.doubts.is_empty()) {
        (RunState::Interrupted, ..) => Exit::Interrupted,
        (_, true, _) => Exit::Success,
        (_, false, true) => Exit::GateFailed,
        (_, false, false) => Exit::NoVerdict,
    };
    Ok((manifest.state, exit))
}

/// Who plays the callers, and how to say so.
fn cast(
    project: &Project,
    choice: Option<CallerChoice>,
    scenarios: &[&Scenario],
) -> Result<(Player, String), Stop> {
    match (choice, &project.caller) {
        (Some(CallerChoice::Llm), None) => Err(Stop::bad_input(
            "--caller llm needs a model\n  help: add a [caller] table with its `url` and `model` to ringers.toml",
        )),
        _ if scenarios.iter().all(|scenario| scenario.part.goal.is_none()) => {
            Ok((Player::Builtin, "their scripts".into()))
        }
        (Some(CallerChoice::Builtin), _) | (None, None) => {
            Ok((Player::Builtin, "the built-in caller".into()))
        }
        (_, Some(caller)) => {
            let name =
                caller.model.name.clone().unwrap_or_else(|| format!("at {}", caller.model.url()));
            Ok((
                Player::Model(caller.clone()),
                project.secrets.mask(&format!("the model {name}")).into(),
            ))
        }
    }
}
