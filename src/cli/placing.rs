//! The options of the commands that place calls. The doc comments here are the `--help` text.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use jiff::Timestamp;
use strum::VariantNames;

use super::exchange::writer;
use crate::exchange::Writer;
use crate::record::{Arrivals, Limits, Shard, millis};
use crate::schedule::{MOST_CALLS, MOST_LINES, Shape, Target, parse_shard, parse_start};
use crate::settings::units;
use crate::stats::compare::Margins;
use crate::workflow::{CallerChoice, CapacityOptions, Conduct, RunOptions};

/// The options that say which calls a run has, and when.
const PLAN: [&str; 8] =
    ["scenarios", "tag", "calls", "duration", "stage", "rate", "ramp", "arrivals"];

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Place just this call, as in gas-smell-3; give the --seed that it had. --repeat places it many times (repeatable)
    #[arg(long, value_name = "ID", allow_hyphen_values = true, conflicts_with_all = PLAN)]
    call: Vec<String>,
    /// Decides every identity, persona, arrival time and injected fault [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The run folder to create [default: runs/<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Place the calls that this run lacks
    #[arg(long, value_name = "RUN", conflicts_with_all = PLAN, conflicts_with_all = ["repeat", "call", "seed", "out", "caller", "shard", "start_at"])]
    resume: Option<PathBuf>,
    /// Take this run's seed, and compare with it at the end
    #[arg(long, value_name = "RUN", conflicts_with_all = ["seed", "shard"])]
    baseline: Option<PathBuf>,
    /// Write each call to stdout as it ends, as `export` would. The summary goes to stderr
    #[arg(long, value_name = "FORMAT", value_parser = writer())]
    emit: Option<&'static Writer>,
    #[command(flatten)]
    conduct: ConductArgs,
    #[command(flatten)]
    margins: MarginArgs,
    #[command(flatten)]
    load: LoadArgs,
}

#[derive(Args)]
struct SelectionArgs {
    /// The scenarios to run [default: all]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Only scenarios with this tag (repeatable)
    #[arg(long)]
    tag: Vec<String>,
}

#[derive(Args)]
struct ConductArgs {
    /// Who plays the customers: llm, builtin or replay:RUN [default: llm if there is a [caller] table]
    #[arg(long, value_name = "WHO", value_parser = CallerChoice::parse)]
    caller: Option<CallerChoice>,
    #[command(flatten)]
    limits: LimitArgs,
    /// How long live calls may go on after Ctrl-C or SIGTERM [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    grace: Option<Duration>,
    /// Serve Prometheus metrics at /metrics here, as in 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
}

#[derive(Args)]
pub struct LimitArgs {
    /// Stop before agent, caller and judge together cost more than this
    #[arg(long, value_name = "DOLLARS", value_parser = units::dollars)]
    max_cost: Option<f64>,
    /// Stop before agent, caller and judge together use more tokens than this
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
}

#[derive(Args)]
#[command(next_help_heading = "What counts as a regression")]
pub struct MarginArgs {
    /// A rate must fall by more than this many points
    #[arg(long, value_name = "POINTS", default_value_t = 5, value_parser = value_parser!(u8).range(0..=100))]
    margin: u8,
    /// Latency must rise by more than this percentage
    #[arg(long, value_name = "PERCENT", default_value_t = 10)]
    latency_margin: u16,
    /// And by more than this time
    #[arg(long, value_name = "TIME", default_value = "50ms", value_parser = units::duration)]
    latency_floor: Duration,
}

#[derive(Args)]
#[command(next_help_heading = "Load")]
struct LoadArgs {
    /// Trials of each scenario [default: 1; 5 in the demo]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_CALLS.into()))]
    repeat: Option<u32>,
    /// Calls in all, shared out by the scenarios' weights
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_CALLS.into()))]
    calls: Option<u32>,
    /// Keep starting calls for this long, as in 5m
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    duration: Option<Duration>,
    /// Calls at once [default: 8]. With a rate there is no default, and arrivals over it are dropped
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_LINES.into()))]
    concurrency: Option<u32>,
    /// Start calls at this rate, however slow the agent is, as in 50/s or 600/m
    #[arg(long, value_parser = units::rate)]
    rate: Option<f64>,
    /// Rise from nothing to the full concurrency or rate over this time
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    ramp: Option<Duration>,
    /// Move linearly from the last rate to this one, as in 10/s:30s; the first starts from --rate or 0 (repeatable)
    #[arg(long, value_name = "RATE:TIME", value_parser = Target::parse)]
    stage: Vec<Target>,
    /// How arrivals are spaced [default: poisson]
    #[arg(long, value_name = "HOW", value_parser = arrivals())]
    arrivals: Option<Arrivals>,
    /// Place only this machine's part, counting from 0. `auto` reads a Slurm array, and `auto/N` a Kubernetes Indexed Job
    #[arg(long, value_name = "I/N", requires = "seed", value_parser = parse_shard)]
    shard: Option<Shard>,
    /// Wait until this time, as in 2027-03-15T14:00:00Z, or seconds since 1970
    #[arg(long, value_name = "TIME", value_parser = parse_start)]
    start_at: Option<Timestamp>,
}

#[derive(Args)]
pub struct CapacityArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// The first rate to try [default: one that keeps about four calls live]
    #[arg(long, value_parser = units::rate)]
    rate: Option<f64>,
    /// The highest rate to try
    #[arg(long, value_name = "RATE", default_value = "10000/s", value_parser = units::rate)]
    max_rate: f64,
    /// How arrivals are spaced [default: poisson]
    #[arg(long, value_name = "HOW", value_parser = arrivals())]
    arrivals: Option<Arrivals>,
    /// The first step's seed; each later one adds 1 [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The folder for the result and each step's run [default: runs/<time>-capacity]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    conduct: ConductArgs,
}

fn arrivals() -> impl TypedValueParser<Value = Arrivals> {
    PossibleValuesParser::new(Arrivals::VARIANTS).try_map(|name| name.parse::<Arrivals>())
}

impl From<MarginArgs> for Margins {
    fn from(MarginArgs { margin, latency_margin, latency_floor }: MarginArgs) -> Self {
        Self {
            rate: f64::from(margin) / 100.0,
            latency_share: f64::from(latency_margin) / 100.0,
            latency_ms: millis(latency_floor),
        }
    }
}

impl From<LimitArgs> for Limits {
    fn from(LimitArgs { max_cost, max_tokens }: LimitArgs) -> Self {
        Self { max_cost, max_tokens }
    }
}

impl From<ConductArgs> for Conduct {
    fn from(ConductArgs { caller, limits, grace, metrics }: ConductArgs) -> Self {
        Self { caller, grace, limits: limits.into(), metrics, emit: None }
    }
}

impl From<RunArgs> for RunOptions {
    fn from(
        RunArgs { selection, call, seed, out, resume, baseline, emit, conduct, margins, load }: RunArgs,
    ) -> Self {
        let LoadArgs {
            repeat,
            calls,
            duration,
            concurrency,
            rate,
            ramp,
            stage,
            arrivals,
            shard,
            start_at,
        } = load;
        let shape =
            Shape { repeat, calls, duration, stages: stage, rate, ramp, concurrency, arrivals };
        let SelectionArgs { scenarios, tag } = selection;
        Self {
            scenarios,
            tags: tag,
            calls: call,
            shape,
            seed,
            out,
            shard,
            start_at,
            resume,
            baseline: baseline.map(|run| (run, margins.into())),
            conduct: Conduct { emit, ..conduct.into() },
        }
    }
}

impl From<CapacityArgs> for CapacityOptions {
    fn from(
        CapacityArgs { selection, rate, max_rate, arrivals, seed, out, conduct }: CapacityArgs,
    ) -> Self {
        let SelectionArgs { scenarios, tag } = selection;
        Self { scenarios, tags: tag, rate, max_rate, arrivals, seed, out, conduct: conduct.into() }
    }
}
