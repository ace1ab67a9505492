//! Arguments in, exit code out.

mod args;
mod exchange;
mod placing;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use exchange::{ImportArgs, SynthesizeArgs};
use tokio::runtime::Builder;

use crate::workflow::{self, Exit, Stop};

/// Runs a command line, whose first word is the program's name. Bad usage ends the process.
pub fn run(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let cli = Cli::parse_from(words);
    let has_one_core = std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    let mut builder =
        if has_one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let ended = match builder.enable_all().build() {
        Ok(runtime) => {
            let ended = runtime.block_on(dispatch(cli));
            // A name lookup that hangs must not hold up the exit.
            runtime.shutdown_background();
            ended
        }
        Err(error) => {
            Err(Stop { exit: Exit::NoVerdict, message: format!("error: cannot start: {error}") })
        }
    };
    let exit = ended.unwrap_or_else(|stop| {
        (!stop.message.is_empty()).then(|| workflow::note(&stop.message));
        stop.exit
    });
    ExitCode::from(exit as u8)
}

async fn dispatch(cli: Cli) -> Result<Exit, Stop> {
    let context: workflow::Context = cli.common.into();
    match cli.command {
        Command::Demo { serve: true, port, gateway, .. } => {
            workflow::serve_demo(&context, port, gateway).await
        }
        Command::Demo { run, .. } => workflow::demo(&context, run.into()).await,
        Command::Init { folder, tools, header } => {
            let context =
                workflow::Context { dir: context.dir.join(folder.unwrap_or_default()), ..context };
            match tools {
                Some(source) => {
                    workflow::draft_mocks(&context, &source, header.into_iter().collect()).await
                }
                None => workflow::init(&context),
            }
        }
        Command::Schemas => workflow::schemas(&context),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ringers", &mut script);
            _ = std::io::stdout().write_all(&script);
            Ok(Exit::Success)
        }
        Command::Gateway => workflow::gateway(&context).await,
        Command::Check { connect } => workflow::check(&context, connect).await,
        Command::Run(run) => workflow::run(&context, run.into()).await,
        Command::Capacity(search) => workflow::capacity(&context, search.into()).await,
        Command::Merge { runs, out } => workflow::merge(&context, &runs, &out),
        Command::Grade { run, only, limits } => {
            workflow::grade(&context, &run, &only, limits.into()).await
        }
        Command::Calibrate { run, labels } => {
            workflow::calibrate(&context, &run, labels.as_deref())
        }
        Command::Compare { base, new, all, margins } => {
            workflow::compare(&context, [&base, &new], margins.into(), all)
        }
        Command::Report { run } => workflow::report(&context, &run),
        Command::Promote { run, call, goal } => {
            workflow::promote(&context, &run, &call, goal).await
        }
        Command::Export(export) => {
            workflow::export(&context, &export.run.clone(), export.into()).await
        }
        Command::Import(ImportArgs { scenarios: true, files, out, .. }) => workflow::import_tasks(
            &workflow::Context { dir: out.unwrap_or(context.dir), ..context },
            &files,
        ),
        Command::Import(ImportArgs { files, out, from, .. }) => {
            workflow::import(&context, &files, out.as_deref(), from.as_deref())
        }
        Command::Talk { scenario, out } => workflow::talk(&context, scenario, out).await,
        Command::Review { run, port } => workflow::review(&context, &run, port).await,
        Command::Synthesize(SynthesizeArgs { vary: Some(scenario), count, .. }) => {
            workflow::vary(&context, &scenario, count.into()).await
        }
        Command::Synthesize(SynthesizeArgs { run, sample, .. }) => {
            workflow::synthesize(&context, &run.unwrap_or_default(), sample.into()).await
        }
        Command::Suggest { run, sample } => workflow::suggest(&context, &run, sample.into()).await,
        Command::Monitor { out, listen } => workflow::monitor(&context, out, listen).await,
        Command::Show { run, call, all } => workflow::show(&context, &run, call.as_deref(), all),
    }
}
