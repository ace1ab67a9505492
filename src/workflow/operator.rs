//! Places the calls of a run and writes it up. `run`, `--resume` and `capacity` all come here.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::cast::{CallerChoice, Cast, cast};
use super::preflight::{self, Rigour};
use super::recorder::Recorder;
use super::signals::Signals;
use super::supervisor::Supervisor;
use super::{Context, Stop, note};
use crate::call::{Budget, Venue, Watch};
use crate::http::socket_allowance;
use crate::project::Project;
use crate::record::{
    FORMAT, Invocation, Journal, Limits, Load, Manifest, Pattern, Prices, RunFolder, RunState,
    ScenarioPlan, Shard, Tokens, Usage, millis,
};
use crate::report::metrics::{CONTENT_TYPE, Metrics};
use crate::report::{self, Commands, Progress};
use crate::schedule::{Clock, Gauges, Scenario, Slot, Switchboard};
use crate::stats::Summary;

const GRACE: Duration = Duration::from_secs(30);
/// About what a caller's brief and a first reply come to.
const BRIEF_TOKENS: u64 = 500;

/// The options that every command which places calls takes.
#[derive(Clone, Default)]
pub struct Conduct {
    pub caller: Option<CallerChoice>,
    pub grace: Option<Duration>,
    pub limits: Limits,
    pub metrics: Option<SocketAddr>,
}

pub struct Operator<'a> {
    context: &'a Context,
    project: &'a Project,
    cast: Cast,
    grace: Duration,
    limits: Limits,
    metrics: Option<Arc<Metrics>>,
    signals: Signals,
    /// By the runs so far, since a limit covers a whole search for capacity.
    spent: Usage,
}

/// A run that is ready to start, or to go on.
pub struct Run<'a> {
    pub folder: RunFolder,
    pub manifest: Manifest,
    pub recorder: Recorder<'a>,
    pub clock: Clock,
    pub shows_progress: bool,
}

impl<'a> Operator<'a> {
    /// Checks the options, then tries each endpoint.
    pub async fn new(
        context: &'a Context,
        project: &'a Project,
        conduct: &Conduct,
        scenarios: &[&Scenario],
    ) -> Result<Self, Stop> {
        let mut this = Self {
            context,
            project,
            cast: cast(context, project, conduct.caller.as_ref(), scenarios)?,
            grace: conduct.grace.or(project.load.grace).unwrap_or(GRACE),
            limits: conduct.limits.or(project.load.limits),
            metrics: if let Some(address) = conduct.metrics {
                Some(serve_metrics(address).await?)
            } else {
                None
            },
            signals: Signals::catch().map_err(Stop::no_verdict)?,
            spent: Usage::default(),
        };
        this.check_prices()?;
        let model = this.cast.player.model.as_deref();
        let preflight =
            preflight::try_endpoints(project, scenarios[0], model, Rigour::SettingsOnly);
        this.signals.before_any_call(preflight).await??;
        Ok(this)
    }

    pub async fn wait_until(&mut self, start: Timestamp) -> Result<(), Stop> {
        let Ok(wait) = start.duration_since(Timestamp::now()).try_into() else {
            note("warning: --start-at has passed, so this run starts now");
            return Ok(());
        };
        note(&format!("Waiting {} for --start-at", report::duration(millis(wait))));
        self.signals.before_any_call(tokio::time::sleep(wait)).await
    }

    fn prices(&self) -> Prices {
        Prices {
            agent: self.project.agent.price,
            caller: self.cast.player.model.as_ref().and_then(|caller| caller.model.price),
        }
    }

    fn check_prices(&self) -> Result<(), Stop> {
        const HELP: &str =
            "give dollars per million tokens, as in price = { input = 2.5, output = 10 }";
        match self.prices() {
            _ if self.limits.max_cost.is_none() => {}
            Prices { agent: None, caller: None } => {
                return Err(Stop::bad_input(format!(
                    "--max-cost needs a `price` in [agent] or [caller]\n  help: {HELP}"
                )));
            }
            Prices { agent: None, .. } => {
                note("warning: [agent] has no `price`, so --max-cost takes it to be free")
            }
            Prices { caller: None, .. } if self.cast.player.model.is_some() => {
                note("warning: [caller] has no `price`, so --max-cost takes it to be free");
            }
            _ => {}
        }
        Ok(())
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
        let plans = scenarios.iter().map(|Scenario { id, tags, weight, .. }| {
            (
                id.clone(),
                ScenarioPlan {
                    planned: 0,
                    weight: *weight,
                    tags: tags.clone(),
                    checks: project.checks[id].names(),
                },
            )
        });
        let mut invocation = Invocation { caller: cast.option.clone(), ..context.invocation() };
        invocation.set.iter_mut().for_each(|change| *change = project.secrets.mask(change).into());
        Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            seed,
            today: project.today.unwrap_or_else(|| TimeZone::system().to_datetime(started).date()),
            started,
            state: RunState::Running,
            stopped_by: None,
            caller: cast.description.clone(),
            invocation,
            load,
            shard: None,
            limits: self.limits,
            caveats: Vec::new(),
            agent_has_tools: project.expects_tool_calls,
            scenarios: BTreeMap::from_iter(plans),
            gate: project.gate.clone(),
            prices: self.prices(),
            project: project.resolved.clone(),
        }
    }

    /// Places `slots`, and gives the figures of the whole run.
    pub async fn place(
        &mut self,
        run: &mut Run<'_>,
        slots: impl Iterator<Item = Slot> + Send + 'static,
    ) -> Result<Summary, Stop> {
        let Run { folder, manifest, recorder, clock, shows_progress } = run;
        let planned = manifest.load.is_fixed().then(|| manifest.planned());
        recorder.metrics = self.metrics.clone();
        self.spent += recorder.tally.usage;
        let switchboard = Arc::new(self.switchboard(manifest, *clock));
        let progress = Progress::new(planned, *shows_progress);
        let recorded = async {
            Supervisor { switchboard, recorder, manifest, progress, grace: self.grace }
                .watch(slots, &mut self.signals)
                .await?;
            recorder.journal.sync()?;
            let summary = recorder.tally.summary(manifest);
            folder.write_manifest(manifest)?;
            report::write_all(folder, manifest, &summary).map(|()| summary)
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
        self.spent += recorder.tally.usage;
        Ok(summary)
    }

    fn switchboard(&self, manifest: &Manifest, clock: Clock) -> Switchboard {
        let (project, shard) = (self.project, manifest.shard.unwrap_or(Shard::WHOLE));
        let told = json!([project.resolved["agent"], project.resolved["settings"]["agent"]]);
        let first_request = Tokens {
            input: told[0].to_string().len() as u64 / 4 + BRIEF_TOKENS,
            output: 100,
            estimated: true,
        };
        let own_limits = Limits {
            max_cost: self.limits.max_cost.map(|dollars| dollars / f64::from(shard.count)),
            max_tokens: self.limits.max_tokens.map(|tokens| tokens / u64::from(shard.count)),
        };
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
                budget: Budget::new(own_limits, manifest.prices, first_request, self.spent),
                hang_up,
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
pub fn check_lines(manifest: &Manifest) -> Result<(), Stop> {
    let Pattern::Closed { concurrency, .. } = manifest.load.pattern else { return Ok(()) };
    let lines = u64::from(manifest.shard.unwrap_or(Shard::WHOLE).share(concurrency));
    let lines = if manifest.load.is_fixed() { lines.min(manifest.planned()) } else { lines };
    if lines <= socket_allowance() as u64 {
        return Ok(());
    }
    Err(Stop::bad_input(format!(
        "{lines} calls at once need as many sockets, and the limit on open files leaves room for {}\n  help: raise the hard limit (ulimit -Hn), lower --concurrency, or use --shard",
        socket_allowance()
    )))
}

/// For a folder in `runs/`.
pub fn name_by_time() -> String {
    ZonedDateTime::now().strftime("%Y%m%d-%H%M%S").to_string()
}

async fn serve_metrics(address: SocketAddr) -> Result<Arc<Metrics>, Stop> {
    let cannot = |error| Stop::bad_input(format!("cannot serve metrics at {address}: {error}"));
    let listener = tokio::net::TcpListener::bind(address).await.map_err(cannot)?;
    note(&format!("Metrics are at http://{}/metrics", listener.local_addr().map_err(cannot)?));
    let metrics = Arc::new(Metrics::new());
    let shared = metrics.clone();
    let page = get(async move || ([("content-type", CONTENT_TYPE)], shared.text()));
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/metrics", page)).into_future());
    Ok(metrics)
}
