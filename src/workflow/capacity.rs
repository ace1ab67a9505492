//! `ringers capacity`: a short run at one rate after another, each held and then drained.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::operator::{Conduct, Operator, Run, name_by_time};
use super::run::random_seed;
use super::{Context, Exit, Stop, note, selection};
use crate::project::Project;
use crate::record::{Arrivals, FolderError, HaltCause, RunFolder, RunState, replace};
use crate::report::{capacity_text, step_text};
use crate::schedule::{Scenario, Shape, count_planned, plan};
use crate::stats::capacity::{Capacity, Outcome, Step};

const RESULT: &str = "capacity.json";
const CALL_LENGTHS_HELD: f64 = 5.0;
/// However short the calls, a rate is held this long and for this many calls.
const SHORTEST_HOLD_S: f64 = 2.0;
const FEWEST_CALLS: f64 = 20.0;
const CALLS_AT_REST: u32 = 8;
const LINES_AT_REST: u32 = 2;
/// A step that chance may have failed, or shortness saved, is tried again, this many times as long.
const SECOND_LOOK: u32 = 4;
/// And for this many times the latency limit, in which a rate that is 5% too high builds a queue that long.
const LIMITS_HELD: f64 = 20.0;

const LOAD_TOLERANCE: f64 = 0.01;
/// More than a search has steps.
const SEEDS_APART: u64 = 1000;

pub struct CapacityOptions {
    pub scenarios: Vec<String>,
    pub tags: Vec<String>,
    /// The first rate to try.
    pub rate: Option<f64>,
    pub max_rate: f64,
    pub arrivals: Option<Arrivals>,
    pub seed: Option<u64>,
    pub out: Option<PathBuf>,
    pub conduct: Conduct,
}

struct Search<'a> {
    project: &'a Project,
    scenarios: &'a [&'a Scenario],
    operator: Operator<'a>,
    folder: PathBuf,
    seed: u64,
    found: Capacity,
}

pub async fn capacity(context: &Context, options: CapacityOptions) -> Result<Exit, Stop> {
    let project = context.project()?;
    let scenarios = selection::weighted(selection::scenarios(
        &project.scenarios,
        &options.scenarios,
        &options.tags,
    )?)?;
    let scenarios: Vec<_> = scenarios.iter().map(|scenario| &**scenario).collect();
    let folder =
        options.out.unwrap_or_else(|| context.dir.join("runs").join(name_by_time() + "-capacity"));
    if folder.join(RESULT).exists() {
        return Err(FolderError::Taken(folder).into());
    }
    if project.grading.gate.latency.is_empty() {
        note("warning: [gate] has no latency limit, so only failing calls will end the search");
    }
    let operator = Operator::new(context, &project, &options.conduct, &scenarios, &[]).await?;
    let seed = options.seed.unwrap_or_else(random_seed);
    note(&format!("Searching for the highest rate at which the gate holds, with seed {seed}"));
    let mut search = Search {
        project: &project,
        scenarios: &scenarios,
        operator,
        folder,
        seed,
        found: Capacity::default(),
    };

    let calls = CALLS_AT_REST.max(scenarios.len() as u32);
    let mut state = search
        .judge(None, 1, |times| Shape {
            calls: Some(calls * times),
            concurrency: Some(LINES_AT_REST),
            ..Shape::default()
        })
        .await?;
    let call_s = search.found.steps.last().map_or(0.0, |step| step.mean_call_ms / 1e3);
    let hold_s = (CALL_LENGTHS_HELD * call_s).max(SHORTEST_HOLD_S);
    let limit_ms = project.grading.gate.latency.iter().map(|limit| limit.max_ms).reduce(f64::min);
    let long_enough = Duration::from_secs_f64(LIMITS_HELD * limit_ms.unwrap_or(0.0) / 1e3);
    let first = options.rate.unwrap_or(FEWEST_CALLS / hold_s);
    while state == RunState::Finished {
        let next = search.found.next_rate(first, options.max_rate).map(|rate| (rate, 1));
        let Some((rate, times)) =
            next.or(search.found.unconfirmed().map(|rate| (rate, SECOND_LOOK)))
        else {
            break;
        };
        let hold = Duration::from_secs_f64(hold_s.max(FEWEST_CALLS / rate));
        let arrivals = options.arrivals.or(project.load.shape.arrivals);
        state = search
            .judge(Some(rate), times, |times| Shape {
                rate: Some(rate),
                duration: Some(if times == 1 { hold } else { long_enough.max(hold * times) }),
                arrivals,
                ..Shape::default()
            })
            .await?;
    }

    let Search { found, folder, .. } = search;
    context.print(&found, || capacity_text(&found, &folder))?;
    Ok(match (state, found.limit, found.rate) {
        (RunState::Interrupted, ..) => Exit::Interrupted,
        (_, Some(Outcome::Unknown), _) => Exit::NoVerdict,
        (_, _, None) => Exit::GateFailed,
        _ => Exit::Success,
    })
}

impl Search<'_> {
    /// Settles one rate. `shape` gives its run at so many times the usual length.
    async fn judge(
        &mut self,
        rate: Option<f64>,
        mut times: u32,
        shape: impl Fn(u32) -> Shape,
    ) -> Result<RunState, Stop> {
        loop {
            let (step, state) = self.step(rate, shape(times)).await?;
            note(&step_text(&step));
            let is_decisive =
                self.found.add(step, times == SECOND_LOOK || state != RunState::Finished);
            replace(
                &self.folder.join(RESULT),
                &serde_json::to_string_pretty(&self.found).expect("string keys only"),
            )?;
            if is_decisive {
                return Ok(state);
            }
            times = SECOND_LOOK;
        }
    }

    async fn step(&mut self, rate: Option<f64>, shape: Shape) -> Result<(Step, RunState), Stop> {
        let number = self.found.steps.len();
        let load = shape.to_load(self.scenarios.len()).map_err(Stop::bad_input)?;
        // New callers at each step, or the agent's caches would flatter it.
        let mut manifest = self.operator.manifest(
            self.scenarios,
            load,
            self.seed.wrapping_add(number as u64),
            Timestamp::now(),
        );
        count_planned(&mut manifest);
        // Random arrivals may come to well under their rate, which would then seem to hold.
        let due = rate.zip(shape.duration).map(|(rate, hold)| rate * hold.as_secs_f64());
        while due
            .is_some_and(|due| (manifest.planned() as f64 - due).abs() > 1.0 + due * LOAD_TOLERANCE)
        {
            manifest.seed = manifest.seed.wrapping_add(SEEDS_APART);
            count_planned(&mut manifest);
        }
        manifest.scenarios.retain(|_, scenario| scenario.planned > 0);
        self.operator.rehearse(&manifest).await?;
        let path = self.folder.join(format!("step-{number:02}"));
        let (created, slots) = (RunFolder::create(&path, &manifest)?, plan(&manifest));
        let mut run = Run { shows_progress: false, ..Run::new(self.project, manifest, created) };
        let summary = self.operator.place(&mut run, slots).await?;

        let mut step = Step::new(
            rate,
            path.display().to_string(),
            &summary,
            &self.project.grading.gate,
            self.found.steps.first(),
        );
        let state = match (run.manifest.state, run.manifest.stopped_by) {
            (RunState::Aborted, Some(halt)) if halt.cause == HaltCause::Gate => RunState::Finished,
            (RunState::Finished, _) => RunState::Finished,
            (state, halt) => {
                let reason = halt.map_or("the search was interrupted".into(), |halt| halt.message);
                (step.outcome, step.reasons) = (Outcome::Unknown, vec![reason]);
                state
            }
        };
        Ok((step, state))
    }
}
