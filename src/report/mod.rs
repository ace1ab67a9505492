//! Figures and transcripts, for people and for CI. What an agent or caller said stays text in all.

mod capacity;
mod commands;
mod grading;
mod html;
mod junit;
mod load;
pub mod metrics;
mod progress;
mod terminal;
mod text;
mod transcript;

pub use capacity::{capacity_text, step_text};
pub use commands::Commands;
pub use grading::{calibration_text, flips_text, sitting_text};
pub use load::plan_text;
pub use progress::{JudgeProgress, Progress};
pub use terminal::{Detail, summary_text};
pub use text::{duration, plural, printable};
pub use transcript::transcript_text;

use crate::record::{FolderError, Manifest, RunFolder, replace};
use crate::stats::Summary;

/// Writes `summary.json`, `report.html` and `junit.xml`.
pub fn write_all(
    folder: &RunFolder,
    manifest: &Manifest,
    summary: &Summary,
) -> Result<(), FolderError> {
    let commands = Commands::new(folder.path(), manifest);
    let files = [
        ("summary.json", serde_json::to_string_pretty(summary).expect("keys are text or numbers")),
        ("report.html", html::page(summary, manifest, &commands)),
        ("junit.xml", junit::document(summary, &commands)),
    ];
    files.iter().try_for_each(|(name, contents)| replace(&folder.path().join(name), contents))
}
