//! What each command does.

mod calibrate;
mod capacity;
mod cast;
mod check;
mod compare;
mod demo;
mod draft;
mod emitter;
mod export;
mod gateway;
mod grade;
mod grading;
mod history;
mod import;
mod init;
mod ledger;
mod merge;
mod metrics;
mod monitor;
mod operator;
mod options;
mod preflight;
mod probe;
mod promote;
mod purse;
mod recorder;
mod resume;
mod review;
mod run;
mod schemas;
mod selection;
mod show;
mod signals;
mod starter;
mod supervisor;
mod talk;
mod tasks;
mod vitals;
mod voice;
mod writing;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use axum::serve::Listener;
pub use calibrate::calibrate;
pub use capacity::{CapacityOptions, capacity};
pub use cast::CallerChoice;
pub use check::check;
pub use compare::compare;
pub use demo::{demo, serve_demo};
pub use draft::draft_mocks;
pub use export::{ExportOptions, export};
pub use gateway::gateway;
pub use grade::grade;
pub use history::{suggest, synthesize, vary};
pub use import::import;
pub use init::init;
pub use merge::merge;
pub use monitor::monitor;
pub use operator::Conduct;
pub use options::RunOptions;
pub use promote::promote;
pub use review::review;
pub use run::run;
pub use schemas::schemas;
pub use show::{report, show};
pub use talk::talk;
pub use tasks::import_tasks;
use tokio::net::TcpStream;

use crate::project::{Loaded, Overlays, Project, ROOT_FILE};
use crate::record::{FolderError, Invocation, Manifest, RunFolder, RunState, Verb};
use crate::report::{Commands, Detail, Document, plural, printable, summary_document, write_all};
use crate::settings::{Files, Problem, Problems};
use crate::stats::{Summary, Tally};

/// The options that every command takes.
#[derive(Clone)]
pub struct Context {
    /// The project's folder; empty for the current one.
    pub dir: PathBuf,
    pub overlays: Overlays,
    pub json: bool,
    pub markdown: bool,
    /// What a run made now is put down to.
    pub verb: Verb,
    /// Calls are going to stdout, so the result goes to stderr.
    pub is_emitting: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success = 0,
    GateFailed = 1,
    BadInput = 2,
    NoVerdict = 3,
    Interrupted = 130,
}

/// Why a command could not do its job.
pub struct Stop {
    pub exit: Exit,
    pub message: String,
}

impl Stop {
    fn bad_input(message: impl std::fmt::Display) -> Self {
        Self { exit: Exit::BadInput, message: format!("error: {message}") }
    }

    fn no_verdict(message: impl std::fmt::Display) -> Self {
        Self { exit: Exit::NoVerdict, ..Self::bad_input(message) }
    }
}

impl From<FolderError> for Stop {
    fn from(error: FolderError) -> Self {
        Self::bad_input(error)
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self { exit: Exit::BadInput, message: problem.to_string().trim_end().into() }
    }
}

impl From<Problems> for Stop {
    fn from(problems: Problems) -> Self {
        let count = plural(problems.errors() as u64, "mistake");
        Self {
            exit: Exit::BadInput,
            message: format!("{problems}{count} in the project; nothing was done"),
        }
    }
}

impl Context {
    fn project(&self) -> Result<Project, Stop> {
        Ok(self.load(self.files()?, &self.overlays)?.0)
    }

    fn files(&self) -> Result<Files, Stop> {
        let root = self.dir.join(ROOT_FILE);
        if !root.exists() {
            let help = "`ringers init` writes a starter project, and -C names another folder";
            return Err(Stop::bad_input(format!("there is no {}\n  help: {help}", root.display())));
        }
        Ok(Files::Folder(self.dir.clone(), Default::default()))
    }

    fn load(&self, files: Files, overlays: &Overlays) -> Result<(Project, usize), Stop> {
        warned(Project::load(files, &self.dir.join(".env"), overlays))
    }

    /// Prints a result, in the form that was asked for.
    fn print<D: Into<Document>>(
        &self,
        json: &impl serde::Serialize,
        document: impl FnOnce() -> D,
    ) -> Result<(), Stop> {
        let output = if self.json {
            serde_json::to_string_pretty(json).expect("keys are text or numbers")
        } else if self.markdown {
            document().into().markdown()
        } else {
            document().into().text()
        };
        let written = match self.is_emitting {
            true => writeln!(io::stderr(), "{output}"),
            false => writeln!(io::stdout(), "{output}"),
        };
        unless_reader_left(written)
            .map_err(|error| Stop::bad_input(format!("cannot write the result: {error}")))
    }

    /// Prints a run's summary, and gives the exit that it earns.
    fn conclude(
        &self,
        folder: &RunFolder,
        manifest: &Manifest,
        summary: &Summary,
    ) -> Result<Exit, Stop> {
        self.print(summary, || {
            summary_document(
                summary,
                manifest,
                &Commands::new(folder.path(), manifest),
                Detail::Screen,
            )
        })?;
        Ok(if manifest.state == RunState::Interrupted {
            Exit::Interrupted
        } else {
            gate_exit(summary)
        })
    }

    /// `run` is a folder, or `last`.
    fn open(&self, run: &Path) -> Result<RunFolder, FolderError> {
        if run == Path::new("last") {
            return RunFolder::last(&self.dir.join("runs"));
        }
        RunFolder::open(run)
            .or_else(|error| RunFolder::open(&self.dir.join(run)).map_err(|_| error))
    }

    /// How a command typed in the same place would run this project.
    fn invocation(&self) -> Invocation {
        Invocation {
            verb: self.verb,
            dir: self.dir.to_string_lossy().into(),
            profile: self.overlays.profile.clone(),
            set: self.overlays.assignments.clone(),
            caller: None,
        }
    }
}

/// A reader that has gone, as `head` does, has all that it wanted.
fn unless_reader_left(written: io::Result<()>) -> io::Result<()> {
    written.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}

/// With the address that it got.
fn listen(
    address: SocketAddr,
) -> Result<(impl Listener<Io = TcpStream, Addr = SocketAddr>, SocketAddr), Stop> {
    let bound = crate::http::listen(address).and_then(|listener| {
        let address = listener.local_addr()?;
        Ok((listener, address))
    });
    bound.map_err(|error| Stop::bad_input(format!("cannot listen on {address}: {error}")))
}

/// Saves `manifest`, and the reports that it and `tally` make.
fn write_up(
    folder: &RunFolder,
    manifest: &Manifest,
    tally: &Tally,
) -> Result<Summary, FolderError> {
    begin_write_up(folder, manifest, tally)?()
}

/// Gives the slow part of [`write_up`], which reads the whole record, for any thread to do.
fn begin_write_up(
    folder: &RunFolder,
    manifest: &Manifest,
    tally: &Tally,
) -> Result<impl FnOnce() -> Result<Summary, FolderError> + Send + use<>, FolderError> {
    folder.write_manifest(manifest)?;
    let (summary, folder, manifest) = (tally.summary(manifest), folder.clone(), manifest.clone());
    Ok(move || write_all(&folder, &manifest, &summary).map(|()| summary))
}

fn gate_exit(summary: &Summary) -> Exit {
    match (summary.gate.passed, summary.gate.doubts.is_empty()) {
        (true, _) => Exit::Success,
        (false, true) => Exit::GateFailed,
        (false, false) => Exit::NoVerdict,
    }
}

/// Shows the warnings, and counts them.
fn warned<T>(loaded: Loaded<T>) -> Result<(T, usize), Stop> {
    let (value, warnings) = loaded?;
    if warnings.warnings() > 0 {
        note(warnings.to_string().trim_end());
    }
    Ok((value, warnings.warnings()))
}

/// A line on stderr.
pub fn note(message: &str) {
    _ = writeln!(io::stderr(), "{}", printable(message));
}
