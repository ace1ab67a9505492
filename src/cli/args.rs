//! The command line. The doc comments here are the `--help` text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};

use crate::project::Overlays;
use crate::workflow::{CallerChoice, Context, RunOptions};

const EXIT_CODES: &str = "Exit codes: 0 the gate holds, 1 it fails, 2 bad usage or files, 3 no verdict can be trusted, 130 interrupted.";

/// Sends simulated customers to your agent, blocks its writes, and records and grades every call
#[derive(Parser)]
#[command(name = "ringers", version, after_help = format!("Start with: ringers demo\n\n{EXIT_CODES}"))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Common {
    /// The project's folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Lay [profiles.NAME] over ringers.toml
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    /// Change one setting of ringers.toml, as in agent.model=gpt-4o (repeatable)
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the starter suite against the demo receptionist; needs no key, model or file
    #[command(after_help = "Example: ringers demo --set caller.url=http://127.0.0.1:8080/v1")]
    Demo {
        /// Only serve the receptionist
        #[arg(long, conflicts_with = "RunArgs")]
        serve: bool,
        /// The loopback port for --serve; 0 picks a free one
        #[arg(long, default_value_t = 8787, requires = "serve")]
        port: u16,
        #[command(flatten)]
        run: RunArgs,
    },
    /// Write a starter project
    #[command(after_help = "Example: ringers init my-tests")]
    Init {
        /// Where to write it [default: the current folder]
        folder: Option<PathBuf>,
    },
    /// Validate the project, with no network
    #[command(after_help = "Example: ringers check --profile staging --connect")]
    Check {
        /// Also try each endpoint once
        #[arg(long)]
        connect: bool,
    },
    /// Place calls, then record, grade and report them
    #[command(after_help = format!("Example: ringers run gas-smell --repeat 50\n\n{EXIT_CODES}"))]
    Run(RunArgs),
    /// Show a run's summary, or one transcript
    #[command(after_help = "Example: ringers show last gas-smell-3")]
    Show {
        /// A run folder, or `last` for the newest in runs/
        run: PathBuf,
        /// A call's id
        call: Option<String>,
        /// List every scenario and cause of failure
        #[arg(long, conflicts_with = "call")]
        all: bool,
    },
}

#[derive(Args)]
pub struct RunArgs {
    /// The scenarios to run [default: all]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Only scenarios with this tag (repeatable)
    #[arg(long)]
    tag: Vec<String>,
    /// Place just this call, as in gas-smell-3; give the --seed that it had (repeatable)
    #[arg(long, value_name = "ID", conflicts_with_all = ["scenarios", "tag", "repeat"])]
    call: Vec<String>,
    /// Trials of each scenario [default: 1; 5 in the demo]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    repeat: Option<u64>,
    /// Calls at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u32).range(1..=1_000_000))]
    concurrency: u32,
    /// Decides every identity, persona and injected fault [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The run folder to create [default: runs/<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Who plays the customers [default: llm if there is a [caller] table]
    #[arg(long, value_name = "WHO")]
    caller: Option<CallerChoice>,
}

impl From<Common> for Context {
    fn from(Common { dir, profile, set, json }: Common) -> Self {
        Self {
            dir: dir.unwrap_or_default(),
            overlays: Overlays { profile, assignments: set },
            json,
        }
    }
}

impl From<RunArgs> for RunOptions {
    fn from(args: RunArgs) -> Self {
        let RunArgs { scenarios, tag, call, repeat, concurrency, seed, out, caller } = args;
        Self {
            scenarios,
            tags: tag,
            calls: call,
            repeat,
            concurrency: concurrency as usize,
            seed,
            out,
            caller,
        }
    }
}
