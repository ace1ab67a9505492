//! Figures and transcripts, for people and for CI. What an agent or caller said stays text in all.

mod calibration;
mod capacity;
mod commands;
mod comparison;
mod document;
mod figures;
mod flips;
mod grading;
mod html;
mod junit;
mod load;
pub mod metrics;
mod progress;
mod summary;
mod text;
mod transcript;
mod variance;

pub use calibration::calibration_text;
pub use capacity::{capacity_text, step_text};
pub use commands::Commands;
pub use comparison::Compared;
pub use document::Document;
pub use flips::flips_text;
pub use grading::sitting_text;
pub use html::{Page, comparison_page, run_page};
pub use load::plan_text;
pub use progress::{JudgeProgress, Progress};
pub use summary::{Detail, summary_document};
pub use text::{duration, grouped, percent, plural, printable};
pub use transcript::transcript_text;

use crate::record::{FolderError, Manifest, RunFolder, replace};
use crate::stats::Summary;

const JUNIT: &str = "junit.xml";

/// Writes `summary.json`, `report.html` and `junit.xml`.
pub fn write_all(
    folder: &RunFolder,
    manifest: &Manifest,
    summary: &Summary,
) -> Result<(), FolderError> {
    let commands = Commands::new(folder.path(), manifest);
    let files = [
        ("summary.json", serde_json::to_string_pretty(summary).expect("keys are text or numbers")),
        ("report.html", run_page(Page::Report, folder, summary, manifest, &commands)?),
        (JUNIT, junit::document(summary, &commands, None)),
    ];
    files.iter().try_for_each(|(name, contents)| replace(&folder.path().join(name), contents))
}

/// Writes `junit.xml` again, with a case for the comparison.
pub fn write_junit(
    folder: &RunFolder,
    manifest: &Manifest,
    summary: &Summary,
    baseline: &Compared,
) -> Result<(), FolderError> {
    let commands = Commands::new(folder.path(), manifest);
    replace(&folder.path().join(JUNIT), &junit::document(summary, &commands, Some(baseline)))
}
