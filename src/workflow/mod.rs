//! What each command does.

mod check;
mod demo;
mod init;
mod preflight;
mod recorder;
mod run;
mod selection;
mod show;
mod starter;
mod supervisor;

use std::io::Write;
use std::path::PathBuf;

pub use check::check;
pub use demo::{demo, serve_demo};
pub use init::init;
pub use run::{CallerChoice, RunOptions, run};
pub use show::show;

use crate::project::{Overlays, Project, ROOT_FILE};
use crate::record::FolderError;
use crate::report::{plural, printable};
use crate::settings::{Files, Problems};

/// The options that every command takes.
#[derive(Clone)]
pub struct Context {
    /// The project's folder; empty for the current one.
    pub dir: PathBuf,
    pub overlays: Overlays,
    pub json: bool,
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

    /// How a command typed in the same place would name `verb` on this project.
    fn command(&self, verb: &str) -> Vec<String> {
        let dir = (!self.dir.as_os_str().is_empty())
            .then(|| ("-C", self.dir.to_string_lossy().into_owned()));
        let profile = self.overlays.profile.clone().map(|name| ("--profile", name));
        let assignments = self.overlays.assignments.iter().map(|text| ("--set", text.clone()));
        let options = dir
            .into_iter()
            .chain(profile)
            .chain(assignments)
            .flat_map(|(flag, value)| [flag.into(), value]);
        ["ringers".into(), verb.into()].into_iter().chain(options).collect()
    }
}

/// A line on stderr.
pub fn note(message: &str) {
    _ = writeln!(std::io::stderr(), "{}", printable(message));
}
