//! Places the calls of a run and writes it up. `run`, `--resume` and `capacity` all come here.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::OptionFuture;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::cast::{CallerChoice, Cast, cast};
use super::emitter::Emitter;
use super::gateway::{AFTERMATH, LINGER, LINGER_ALONE};
use super::grading::{Pass, tally_of};
use super::preflight::{self, Rigour};
use super::purse::Purse;
use super::recorder::Recorder;
use super::signals::Signals;
use super::supervisor::Supervisor;
use super::{Context, Stop, metrics, note, voice};
use crate::call::{Venue, Watch};
use crate::exchange::{Exporter, Writer};
use crate::grade::Judge;
use crate::project::Project;
use crate::record::{
    Access, CallId, FolderError, Invocation, Journal, Limits, Load, Manifest, Pattern, RunFolder,
    RunState, ScenarioPlan, Shard, Verb, millis,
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
        let with_history = scenarios.iter().find(|scenario| !scenario.history.is_empty());
        if let Some(scenario) = with_history.filter(|_| !project.agent.protocol.takes_history()) {
            return Err(Stop::bad_input(format!(
                "{} has a `history`, and this protocol cannot start from one\n  help: put its lines in a `script`, or name the other scenarios",
                scenario.id
            )));
        }
        let cast = cast(context, project, conduct.caller.as_ref(), scenarios, listed)?;
        voice::check_services(project, &cast.player, scenarios)?;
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
            grace: conduct.grace.or(project.load.grace).unwrap_or(GRACE),
            purse: Purse::new(conduct.limits.or(project.load.limits), prices)?,
            metrics: OptionFuture::from(conduct.metrics.map(metrics::serve)).await.transpose()?,
            signals: Signals::catch().map_err(Stop::no_verdict)?,
        };
        let model = this.cast.player.model.as_deref();
        let preflight = preflight::try_endpoints(
            project,
            scenarios[0],
            model,
            this.judge,
            Rigour::SettingsOnly,
        );
        this.gateway = this.signals.before_any_call(preflight).await??;
        this.may_go_alone = if this.gateway.is_some() { MOST_ALONE } else { 0 };
        Ok(this)
    }

    /// Before the run's clock starts.
    pub async fn rehearse(&mut self, manifest: &Manifest) -> Result<(), Stop> {
        self.signals
            .before_any_call(voice::rehearse(self.project, &self.cast.player, manifest))
            .await?
    }

    pub async fn wait_until(&mut self, start: Timestamp) -> Result<(), Stop> {
        let Ok(wait) = start.duration_since(Timestamp::now()).try_into() else {
            note("warning: --start-at has passed, so this run starts now");
            return Ok(());
        };
        note(&format!("Waiting {} for --start-at", report::duration(millis(wait))));
        self.signals.before_any_call(tokio::time::sleep(wait)).await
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
        mut slots: impl Iterator<Item = Slot> + Send + 'static,
    ) -> Result<Summary, Stop> {
        let Run { folder, manifest, recorder, clock, shows_progress } = run;
        let planned = manifest.load.is_fixed().then(|| manifest.planned());
        recorder.metrics = self.metrics.clone();
        let emitting = self.emit.map(|writer| Emitter::start(Exporter::new(writer, manifest)));
        let writing;
        (recorder.emitter, writing) = emitting.unzip();
        let is_typed = self.context.verb == Verb::Talk;
        let progress = |has_plain_lines| {
            let mut progress = Progress::new(planned, has_plain_lines);
            is_typed.then(|| progress.hide());
            progress
        };
        let recorded = async {
            while self.may_go_alone > 0
                && manifest.state == RunState::Running
                && let Some(first) = slots.next()
            {
                let switchboard =
                    Arc::new(self.switchboard((folder, manifest), *clock, &recorder.tally));
                let progress = progress(false);
                Supervisor { switchboard, recorder, manifest, progress, grace: self.grace }
                    .watch(std::iter::once(Slot { due_ms: None, ..first }), &mut self.signals)
                    .await?;
                self.may_go_alone =
                    if recorder.last_was_faultless { 0 } else { self.may_go_alone - 1 };
                // The others' times count from when they may start.
                if manifest.load.is_timed() {
                    clock.start = Instant::now();
                }
            }
            if manifest.state == RunState::Running {
                let switchboard =
                    Arc::new(self.switchboard((folder, manifest), *clock, &recorder.tally));
                let mut progress = progress(*shows_progress);
                progress.awaits_judge = self.has_slow_checks;
                Supervisor { switchboard, recorder, manifest, progress, grace: self.grace }
                    .watch(slots, &mut self.signals)
                    .await?;
            }
            if let Some(Serving { directory, .. }) = &self.gateway {
                if manifest.state == RunState::Running {
                    tokio::time::sleep(AFTERMATH).await;
                }
                recorder.note_strays(directory, *clock)?;
            }
            let mut recognised = HashMap::new();
            if let Some(speech) =
                self.project.speech.as_ref().filter(|speech| {
                    speech.listen.is_some() && manifest.state != RunState::Interrupted
                })
            {
                recorder.journal.flush()?;
                match self.signals.before_any_call(voice::recognise_the_rest(speech, folder)).await
                {
                    Ok(calls) => recognised = calls?,
                    Err(_) => manifest.state = RunState::Interrupted,
                }
            }
            recorder.amend(folder, manifest, recognised)?;
            if manifest.state == RunState::Running {
                manifest.state = RunState::Finished;
            }
            recorder.journal.sync()?;
            folder.write_manifest(manifest)?;
            let was_interrupted = self.judge_calls(folder, manifest, &mut recorder.tally).await?;
            let summary = recorder.tally.summary(manifest);
            report::write_all(folder, manifest, &summary)?;
            // The calls themselves were not interrupted, so the folder does not say that they were.
            manifest.state = if was_interrupted { RunState::Interrupted } else { manifest.state };
            Ok::<_, FolderError>(summary)
        };
        let summary = recorded.await.map_err(|error| {
            let resume = planned.map(|_| {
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
        self.purse = self.purse.less(&recorder.tally);
        recorder.emitter = None;
        if let Some(writing) = writing {
            // The run is on disk, so a reader that has stalled may be given up on.
            tokio::select! {
                _ = writing => {}
                () = self.signals.next() => {}
            }
        }
        Ok(summary)
    }

    /// Only once no call is live, so that it takes nothing from them. Gives whether it was interrupted.
    async fn judge_calls(
        &mut self,
        folder: &RunFolder,
        manifest: &Manifest,
        tally: &mut Tally,
    ) -> Result<bool, FolderError> {
        if !self.has_slow_checks {
            return Ok(false);
        }
        if manifest.state == RunState::Interrupted {
            *tally = tally_of(folder, manifest)?;
            return Ok(true);
        }
        let purse = self.purse.less(tally).share_of(manifest.shard);
        let (grading, judge, signals) =
            (&self.project.grading, self.judge, Some(&mut self.signals));
        let was_interrupted;
        (*tally, was_interrupted) =
            Pass { grading, folder, manifest, judge, signals, purse }.regrade().await?;
        Ok(was_interrupted)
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
        let scenarios = project
            .scenarios
            .iter()
            .filter(|scenario| manifest.scenarios.contains_key(&scenario.id));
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
