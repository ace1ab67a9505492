//! The command line. The doc comments here are the `--help` text.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use http::{HeaderName, HeaderValue};

use super::exchange::{ExportArgs, HeaderParser, ImportArgs, SynthesizeArgs};
use super::placing::{CapacityArgs, LimitArgs, MarginArgs, RunArgs};
use crate::project::Overlays;
use crate::record::Verb;
use crate::workflow::Context;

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
    /// Print the result as Markdown, as for a pull request
    #[arg(long, global = true, conflicts_with = "json")]
    markdown: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the starter suite against the demo receptionist; needs no key, model or file
    #[command(after_help = "Example: ringers demo --set caller.url=http://127.0.0.1:8080/v1")]
    Demo {
        /// Only serve the receptionist
        #[arg(long, conflicts_with_all = ["SelectionArgs", "LoadArgs", "caller", "grace", "metrics", "LimitArgs", "call", "seed", "out", "resume", "baseline", "emit"])]
        serve: bool,
        /// The loopback port for --serve; 0 picks a free one
        #[arg(long, default_value_t = 8787, requires = "serve")]
        port: u16,
        /// Where the receptionist sends its tool calls when it is reached by a socket
        #[arg(
            long,
            value_name = "URL",
            default_value = "http://127.0.0.1:8788",
            requires = "serve"
        )]
        gateway: url::Url,
        #[command(flatten)]
        run: RunArgs,
    },
    /// Write a starter project
    #[command(after_help = "Example: ringers init my-tests")]
    Init {
        /// Where to write it [default: the current folder]
        folder: Option<PathBuf>,
        /// Draft mocks from OpenAI tool JSON, an OpenAPI document or an MCP server
        #[arg(long, value_name = "FILE_OR_URL")]
        tools: Option<String>,
        /// Send this with the request for --tools, as in 'Authorization: Bearer KEY' (repeatable)
        #[arg(long, value_name = "NAME: VALUE", requires = "tools", value_parser = HeaderParser)]
        header: Vec<(HeaderName, HeaderValue)>,
    },
    /// Serve the mocks alone, to wire an agent up by hand
    #[command(after_help = "Example: ringers gateway --set gateway.listen=127.0.0.1:9000")]
    Gateway,
    /// Validate the project, with no network
    #[command(after_help = "Example: ringers check --profile mended --connect")]
    Check {
        /// Also try each endpoint once
        #[arg(long)]
        connect: bool,
    },
    /// Place calls, then record, grade and report them
    #[command(after_help = format!("Examples:\n  ringers run gas-smell --repeat 50\n  ringers run --stage 20/s:1m --stage 100/s:5m --caller replay:runs/first\n\n{EXIT_CODES}"))]
    Run(RunArgs),
    /// Search for the highest arrival rate at which the gate holds
    #[command(after_help = "Example: ringers capacity --set gate.first_p95=1.5s --max-rate 200/s")]
    Capacity(CapacityArgs),
    /// Join the shards of a run, and exit by its gate
    #[command(after_help = "Example: ringers merge shards/* --out runs/whole")]
    Merge {
        /// The shards' run folders
        #[arg(required = true, value_name = "RUN")]
        runs: Vec<PathBuf>,
        /// The run folder to create
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Grade a run again with today's checks, and exit by the gate; needs no agent
    #[command(
        after_help = "Examples:\n  ringers grade last\n  ringers grade last --only books-once"
    )]
    Grade {
        /// A run folder, or `last` for the newest in runs/
        run: PathBuf,
        /// Try only this check and show which results flip, leaving the grades as they are (repeatable)
        #[arg(long, value_name = "CHECK")]
        only: Vec<String>,
        #[command(flatten)]
        limits: LimitArgs,
    },
    /// Measure a run's grades against people's labels
    #[command(after_help = "Example: ringers calibrate last --labels labels.csv")]
    Calibrate {
        /// A run folder, or `last` for the newest in runs/
        run: PathBuf,
        /// CSV or JSON lines, with call, check and label (pass, fail or n/a) [default: those that `review` saved]
        #[arg(long, value_name = "FILE")]
        labels: Option<PathBuf>,
    },
    /// Say what changed between two runs, and exit 1 on a regression
    #[command(after_help = "Example: ringers compare runs/main last --markdown")]
    Compare {
        /// The run to compare against
        base: PathBuf,
        /// A run folder, or `last`. It gets the page, compare.html
        new: PathBuf,
        /// List the scenarios and checks that stayed within the margin too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        margins: MarginArgs,
    },
    /// Rebuild summary.json, report.html and junit.xml from the record
    #[command(after_help = "Example: ringers report last")]
    Report {
        /// A run folder, or `last` for the newest in runs/
        run: PathBuf,
    },
    /// Write a scenario that places one call again, as a regression test
    #[command(after_help = "Example: ringers promote last happy-path-3")]
    Promote {
        /// A run folder, or `last` for the newest in runs/
        run: PathBuf,
        /// The call's id
        #[arg(allow_hyphen_values = true)]
        call: String,
        /// Have the judge's model draft a goal, in place of the caller's exact lines
        #[arg(long)]
        goal: bool,
    },
    /// Write a run's calls to stdout, in another grader's format
    #[command(
        after_help = "Examples:\n  ringers export last --to deepeval > calls.jsonl\n  ringers export last --to otlp --endpoint http://127.0.0.1:4318"
    )]
    Export(ExportArgs),
    /// Make a run of conversations from elsewhere; needs no project
    #[command(
        after_help = "Examples:\n  ringers import retell-calls.json --out runs/production\n  ringers import --scenarios tasks.json"
    )]
    Import(ImportArgs),
    /// Type one call yourself. It is recorded and graded like any other
    #[command(after_help = "Example: ringers talk gas-smell")]
    Talk {
        /// Lends its identity, mocks and checks [default: only mocks/ and checks/]
        scenario: Option<String>,
        /// The run folder to create [default: runs/<time>]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Serve a run's report on loopback, to label verdicts and promote calls
    #[command(after_help = "Example: ringers review last")]
    Review {
        /// A run folder, or `last` for the newest in runs/
        run: PathBuf,
        /// The loopback port; 0 picks a free one
        #[arg(long, default_value_t = 0)]
        port: u16,
    },
    /// Draft personas and weighted scenarios from a run's calls, with the judge's model
    #[command(
        after_help = "Examples:\n  ringers synthesize runs/production\n  ringers synthesize --vary happy-path"
    )]
    Synthesize(SynthesizeArgs),
    /// Draft new checks from a run's calls, with the judge's model, and try each on the run
    #[command(after_help = "Example: ringers suggest runs/production")]
    Suggest {
        /// A run folder, or `last` for the newest in runs/
        run: PathBuf,
        /// About how many calls a check that needs the judge is tried on
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
        sample: u16,
    },
    /// Record and grade production calls as they end, and alert when a check falls
    #[command(
        after_help = "Examples:\n  tail -F calls.jsonl | ringers monitor\n  ringers monitor --listen 127.0.0.1:8789 --set monitor.retell_key_env=RETELL_API_KEY"
    )]
    Monitor {
        /// The run folder to create or add to [default: runs/monitor]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Take signed webhooks here, and not JSON lines on standard input
        #[arg(long, value_name = "ADDR")]
        listen: Option<SocketAddr>,
    },
    /// Show a run's summary, or one transcript
    #[command(after_help = "Example: ringers show last gas-smell-3")]
    Show {
        /// A run folder, or `last` for the newest in runs/
        run: PathBuf,
        /// A call's id
        call: Option<String>,
        /// List every scenario, persona, tag, check, path, cause of failure and stretch of time
        #[arg(long, conflicts_with = "call")]
        all: bool,
    },
    /// Write JSON Schemas to .schemas/, so that editors complete and check the TOML files
    #[command(after_help = "Example: ringers schemas")]
    Schemas,
    /// Print a shell's completion script
    #[command(after_help = "Example: source <(ringers completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl From<Common> for Context {
    fn from(Common { dir, profile, set, json, markdown }: Common) -> Self {
        Self {
            dir: dir.unwrap_or_default(),
            overlays: Overlays { profile, assignments: set, ..Overlays::default() },
            json,
            markdown,
            verb: Verb::Run,
            is_emitting: false,
        }
    }
}
