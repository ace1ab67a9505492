//! Places the calls of a run and writes it up. `run`, `--resume` and `capacity` all come here.

mod aftermath;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::cast::{CallerChoice, Cast, cast};
use super::emitter::Emitter;
use super::preflight::{self, Rigour};
use super::probe::{LINGER, LINGER_ALONE};
use super::purse::Purse;
use super::recorder::Recorder;
use super::signals::Signals;
use super::supervisor::Supervisor;
use super::{Context, Exit, Stop, metrics, note, voice};
use crate::call::{Venue, Watch};
use crate::exchange::{Exporter, Writer};
use crate::grade::Judge;
use crate::project::Project;
use crate::record::{
    Access, CallId, FolderError, Halt, HaltCause, Invocation, Journal, Limits, Load, Manifest,
    Pattern, RunFolder, RunState, ScenarioPlan, Shard, Verb, millis,
};
use crate::report::metrics::Metrics;
use crate::report::{self, Commands, Progress};
use crate::schedule::{Clock, Gauges, Scenario, Slot, Switchboard};
use crate::stats::{Summary, Tally};
use crate::tools::gateway::Serving;

const MOST_ALONE: u32 = 3;
const GRACE: Duration = Duration::from_secs(30);

/// The options that every command which places calls takes.
#[derive(Clone, Default)]
pub struct Conduct {
    pub caller: Option<CallerChoice>,
    pub grace: Option<Duration>,
    pub limits: Limits,
    pub metrics: Option<SocketAddr>,
    /// The format in which each call goes to stdout as it ends.
    pub emit: Option<&'static Writer>,
}

pub struct Operator<'a> {
    context: &'a Context,
    project: &'a Project,
    cast: Cast,
    grace: Duration,
    /// One limit covers a whole search for capacity.
    purse: Purse,
    metrics: Option<Arc<Metrics>>,
    signals: Signals,
    judge: Option<&'a Judge>,
    has_slow_checks: bool,
    emit: Option<&'static Writer>,
    gateway: Option<Serving>,
    /// One read proves little, so calls on a gateway go alone until one has no fault, up to this many more.
    may_go_alone: u32,
    /// It is for the first calls alone to show whether the agent's tools come to us.
    has_placed: bool,
}

/// A run that is ready to start, or to go on.
pub struct Run<'a> {
    pub folder: RunFolder,
    pub manifest: Manifest,
    pub recorder: Recorder<'a>,
    pub clock: Clock,
    pub shows_progress: bool,
}

pub struct Finished {
    pub folder: RunFolder,
    pub manifest: Manifest,
    pub summary: Summary,
}

impl<'a> Operator<'a> {
    /// Checks the options, then tries each endpoint.
    pub async fn new(
        context: &'a Context,
        project: &'a Project,
        conduct: &Conduct,
        scenarios: &[&Scenario],
        listed: &[CallId],
    ) -> Result<Self, Stop> {
        let cast = cast(context, project, conduct.caller.as_ref(), scenarios, listed)?;
        preflight::check_playable(project, &cast.player, scenarios)?;
        let judge = project.grading.judge_for(scenarios.iter().map(|scenario| &*scenario.id));
        let prices = [
            Some(project.agent.price),
            cast.player.model.as_ref().map(|caller| caller.model.price),
            judge.map(Judge::price),
        ];
        let mut this = Self {
            context,
            project,
            cast,
            judge,
            has_slow_checks: scenarios
                .iter()
                .any(|scenario| project.grading.checks(&scenario.id).has_slow()),
            emit: conduct.emit,
            gateway: None,
            may_go_alone: 0,
            has_placed: context.verb == Verb::Talk,
            grace: conduct.grace.or(project.load.grace).unwrap_or(GRACE),
            purse: Purse::new(conduct.limits.or(project.load.limits), prices)?,
            metrics: conduct.metrics.map(metrics::serve).transpose()?,
            signals: Signals::catch()?,
        };
        let model = this.cast.player.model.as_deref();
        let preflight = preflight::try_endpoints(
            project,
            scenarios[0],
            model,
            this.judge,
            Rigour::SettingsOnly,
        );
        this.gateway = this.signals.unless_stopped(preflight).await??;
        this.may_go_alone = if this.gateway.is_some() { MOST_ALONE } else { 0 };
        Ok(this)
    }

    /// Before the run's clock starts.
    pub async fn rehearse(&mut self, manifest: &Manifest) -> Result<(), Stop> {
        self.signals
            .unless_stopped(voice::rehearse(self.project, &self.cast.player, manifest))
            .await?
    }

    pub async fn wait_until(&mut self, start: Timestamp) -> Result<(), Stop> {
        let Ok(wait) = start.duration_since(Timestamp::now()).try_into() else {
            note("warning: --start-at has passed, so this run starts now");
            return Ok(());
        };
        note(&format!("Waiting {} for --start-at", report::duration(millis(wait))));
        self.signals.unless_stopped(tokio::time::sleep(wait)).await
    }

    /// For a new run. Its scenarios' calls have yet to be counted.
    pub fn manifest(
        &self,
        scenarios: &[&Scenario],
        load: Load,
        seed: u64,
        started: Timestamp,
    ) -> Manifest {
        let Self { context, project, cast, .. } = self;
        let plans = scenarios.iter().map(|Scenario { id, weight, personas, .. }| {
            (
                id.clone(),
                ScenarioPlan {
                    weight: *weight,
                    personas: personas.iter().map(|persona| (persona.id.clone(), 0)).collect(),
                    ..ScenarioPlan::default()
                },
            )
        });
        let mut invocation = Invocation { caller: cast.option.clone(), ..context.invocation() };
        invocation.set.iter_mut().for_each(|change| *change = project.secrets.mask(change).into());
        let catalog = project.toolbox.catalog();
        let writes = catalog
            .names()
            .filter(|tool| self.gateway.is_some() && catalog.access(tool) == Access::Write);
        let mut manifest = Manifest {
            seed,
            today: project.today.unwrap_or_else(|| TimeZone::system().to_datetime(started).date()),
            started,
            load,
            limits: self.purse.limits,
            agent_has_tools: project.expects_tool_calls,
            gateway_writes: writes.map(String::from).collect(),
            scenarios: BTreeMap::from_iter(plans),
            prices: self.purse.prices,
            project: project.resolved.clone(),
            ..Manifest::unplanned(invocation, cast.description.clone())
        };
        project.grading.sign(&mut manifest);
        manifest
    }

    /// Places `slots`, and gives the figures of the whole run.
    pub async fn place(
        &mut self,
        run: &mut Run<'_>,
        slots: impl Iterator<Item = Slot> + Send + 'static,
    ) -> Result<Summary, Stop> {
        run.recorder.metrics = self.metrics.clone();
        run.recorder.emitter =
            self.emit.map(|writer| Emitter::start(Exporter::new(writer, &run.manifest)));
        let placed = self.place_calls(run, slots).await;
        self.has_placed = true;
        let emitter = run.recorder.emitter.take();
        let recorded = async {
            placed?;
            self.conclude(run).await
        };
        let summary = recorded.await.map_err(|error| {
            let Run { folder, manifest, .. } = &run;
            let resume = (manifest.load.is_fixed() && !manifest.was_tripped()).then(|| {
                format!(
                    "; with that mended, go on with: {}",
                    Commands::new(folder.path(), manifest).resume()
                )
            });
            Stop::no_verdict(format!(
                "the run cannot be recorded: {error}\n  help: the calls written so far are kept{}",
                resume.unwrap_or_default()
            ))
        })?;
        self.purse = self.purse.less(&run.recorder.tally);
        let (Some(emitter), folder) = (emitter, run.folder.path().display()) else {
            return Ok(summary);
        };
        if emitter.has_withheld_passes {
            note(&format!(
                "Calls that had yet to be sure of a pass were emitted as `ungraded`. `ringers export` has the final grades of {folder}."
            ));
        }
        // The run is on disk, so a reader that has stalled may be given up on.
        let (exit, why) =
            match self.signals.unless_stopped(emitter.finish(run.folder.clone())).await {
                Ok(Ok(())) => return Ok(summary),
                Ok(Err(error)) => (Exit::BadInput, error.to_string()),
                Err(stop) => (stop.exit, "it was stopped".into()),
            };
        Err(Stop {
            exit,
            message: format!(
                "error: not every call was emitted: {why}\n  help: `ringers export` has all of {folder}"
            ),
        })
    }

    async fn place_calls(
        &mut self,
        run: &mut Run<'_>,
        mut slots: impl Iterator<Item = Slot> + Send + 'static,
    ) -> Result<(), FolderError> {
        while self.may_go_alone > 0
            && run.manifest.state == RunState::Running
            && let Some(first) = slots.next()
        {
            self.supervise(run, std::iter::once(Slot { due_ms: None, ..first }), false).await?;
            self.may_go_alone =
                if run.recorder.last_was_faultless { 0 } else { self.may_go_alone - 1 };
            // The others' times count from when they may start.
            if run.manifest.load.is_timed() {
                run.clock.start = Instant::now();
            }
        }
        if run.manifest.state == RunState::Running {
            self.supervise(run, slots, run.shows_progress).await?;
        }
        Ok(())
    }

    async fn supervise(
        &mut self,
        Run { folder, manifest, recorder, clock, .. }: &mut Run<'_>,
        slots: impl Iterator<Item = Slot> + Send + 'static,
        has_plain_lines: bool,
    ) -> Result<(), FolderError> {
        let switchboard = Arc::new(self.switchboard((folder, manifest), *clock, &recorder.tally));
        let mut progress =
            Progress::new(manifest.load.is_fixed().then(|| manifest.planned()), has_plain_lines);
        progress.awaits_judge = self.has_slow_checks;
        (self.context.verb == Verb::Talk).then(|| progress.hide());
        let supervisor = Supervisor {
            switchboard: switchboard.clone(),
            recorder,
            manifest,
            progress,
            grace: self.grace,
            is_first_run: !self.has_placed,
        };
        let watched = supervisor.watch(slots, &mut self.signals).await;
        if let Some(message) = switchboard.venue.tripped.get() {
            // It outranks any other reason for stopping, and is saved at once so that no kill leaves the run open to resuming.
            let message = self.project.secrets.mask(message).into();
            (manifest.state, manifest.stopped_by) =
                (RunState::Aborted, Some(Halt { cause: HaltCause::Tripwire, message }));
            folder.write_manifest(manifest)?;
        }
        watched
    }

    fn switchboard(
        &self,
        (folder, manifest): (&RunFolder, &Manifest),
        clock: Clock,
        so_far: &Tally,
    ) -> Switchboard {
        let (project, shard) = (self.project, manifest.shard.unwrap_or(Shard::WHOLE));
        let told = json!([project.resolved["agent"], project.resolved["settings"]["agent"]]);
        let hang_up = CancellationToken::new();
        let scenarios = project.scenarios_of(manifest);
        Switchboard {
            scenarios: scenarios.cloned().collect(),
            seed: manifest.seed,
            today: manifest.today,
            load: manifest.load.clone(),
            shard,
            clock,
            close: hang_up.child_token(),
            gauges: Gauges::default(),
            venue: Venue {
                agent: project.agent.clone(),
                player: self.cast.player.clone(),
                toolbox: project.toolbox.clone(),
                pauses: project.load.pauses,
                watch: Watch::new(&told),
                budget: self.purse.less(so_far).share_of(manifest.shard).budget(&told[0]),
                hang_up,
                gateway: self.gateway.as_ref().map(|serving| serving.directory.clone()),
                tripped: OnceLock::new(),
                studio: voice::studio(project, Some((folder, manifest))),
                linger: match (&self.gateway, self.may_go_alone) {
                    (None, _) => Duration::ZERO,
                    (_, 0) => LINGER,
                    _ => LINGER_ALONE,
                },
            },
        }
    }
}

impl<'a> Run<'a> {
    /// Starts the clock.
    pub fn new(
        project: &'a Project,
        manifest: Manifest,
        (folder, journal): (RunFolder, Journal),
    ) -> Self {
        let recorder = Recorder::new(project, &manifest, journal);
        Self {
            folder,
            manifest,
            recorder,
            clock: Clock { start: Instant::now(), start_ms: 0.0 },
            shows_progress: true,
        }
    }
}

/// A run with no rate has no arrivals to drop, so one that could never fill its lines is refused.
pub fn check_lines(manifest: &Manifest, project: &Project) -> Result<(), Stop> {
    let Pattern::Closed { concurrency, .. } = manifest.load.pattern else { return Ok(()) };
    let lines = u64::from(manifest.shard.unwrap_or(Shard::WHOLE).share(concurrency));
    let lines = if manifest.load.is_fixed() { lines.min(manifest.planned()) } else { lines };
    if lines <= project.agent.most_calls() as u64 {
        return Ok(());
    }
    Err(Stop::bad_input(format!(
        "{lines} calls at once need as many sockets, and the limit on open files leaves room for {}\n  help: raise the hard limit (ulimit -Hn), lower --concurrency, or use --shard",
        project.agent.most_calls()
    )))
}

/// For a folder in `runs/`.
pub fn name_by_time() -> String {
    ZonedDateTime::now().strftime("%Y%m%d-%H%M%S").to_string()
}
