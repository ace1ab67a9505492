//! What each command does.

mod capacity;
mod cast;
mod check;
mod demo;
mod init;
mod merge;
mod operator;
mod preflight;
mod recorder;
mod resume;
mod run;
mod selection;
mod show;
mod signals;
mod starter;
mod supervisor;
mod vitals;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use capacity::{CapacityOptions, capacity};
pub use cast::CallerChoice;
pub use check::check;
pub use demo::{demo, serve_demo};
pub use init::init;
pub use merge::merge;
pub use operator::Conduct;
pub use run::{RunOptions, run};
pub use show::show;

use crate::project::{Overlays, Project, ROOT_FILE};
use crate::record::{FolderError, Invocation, Manifest, RunFolder, RunState};
use crate::report::{Commands, Detail, plural, printable, summary_text};
use crate::settings::{Files, Problems};
use crate::stats::Summary;

/// The options that every command takes.
#[derive(Clone)]
pub struct Context {
    /// The project's folder; empty for the current one.
    pub dir: PathBuf,
    pub overlays: Overlays,
    pub json: bool,
    /// The project is the starter suite in the binary.
    pub is_demo: bool,
}

#[derive(Clone, Copy, PartialEq)]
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

impl From<Problems> for Stop {
    fn from(problems: Problems) -> Self {
        let count = plural(problems.errors() as u64, "mistake");
        Self {
            exit: Exit::BadInput,
            message: format!("{problems}{count} in the project; no call was placed"),
        }
    }
}

impl Context {
    /// The project in the folder, and how many warnings it earned.
    fn project(&self) -> Result<(Project, usize), Stop> {
        let root = self.dir.join(ROOT_FILE);
        if !root.exists() {
            let help = "`ringers init` writes a starter project, and -C names another folder";
            return Err(Stop::bad_input(format!("there is no {}\n  help: {help}", root.display())));
        }
        self.load(Files::Folder(self.dir.clone()), &self.overlays)
    }

    fn load(&self, files: Files, overlays: &Overlays) -> Result<(Project, usize), Stop> {
        let (project, warnings) = Project::load(files, &self.dir.join(".env"), overlays)?;
        if warnings.warnings() > 0 {
            note(warnings.to_string().trim_end());
        }
        Ok((project, warnings.warnings()))
    }

    /// Prints a result, in the form that was asked for.
    fn print(&self, json: &impl serde::Serialize, text: impl FnOnce() -> String) {
        let output = if self.json {
            serde_json::to_string_pretty(json).expect("keys are text or numbers")
        } else {
            text()
        };
        // A reader that has gone, as `head` does, has all that it wanted.
        _ = writeln!(std::io::stdout(), "{output}");
    }

    /// Prints a run's summary, and gives the exit that it earns.
    fn conclude(&self, folder: &RunFolder, manifest: &Manifest, summary: &Summary) -> Exit {
        self.print(summary, || {
            summary_text(summary, manifest, &Commands::new(folder.path(), manifest), Detail::Screen)
        });
        match (manifest.state, summary.gate.passed, summary.gate.doubts.is_empty()) {
            (RunState::Interrupted, ..) => Exit::Interrupted,
            (_, true, _) => Exit::Success,
            (_, false, true) => Exit::GateFailed,
            (_, false, false) => Exit::NoVerdict,
        }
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
            verb: if self.is_demo { "demo" } else { "run" }.into(),
            dir: self.dir.to_string_lossy().into(),
            profile: self.overlays.profile.clone(),
            set: self.overlays.assignments.clone(),
            caller: None,
        }
    }
}

/// A line on stderr.
pub fn note(message: &str) {
    _ = writeln!(std::io::stderr(), "{}", printable(message));
}
