//! Figures and transcripts, for people and for CI. What an agent or caller said stays text in all.

mod commands;
mod html;
mod junit;
mod progress;
mod terminal;
mod text;
mod transcript;

pub use commands::Commands;
pub use progress::Progress;
pub use terminal::{Detail, summary_text};
pub use text::{plural, printable};
pub use transcript::transcript_text;

use crate::record::{FolderError, Manifest, RunFolder};
use crate::stats::Summary;

/// Writes `summary.json`, `report.html` and `junit.xml`.
pub fn write_all(
    folder: &RunFolder,
    manifest: &Manifest,
    summary: &Summary,
) -> Result<(), FolderError> {
    let commands = Commands::new(folder.path(), manifest);
    folder.replace(
        "summary.json",
        &serde_json::to_string_pretty(summary).expect("keys are text or numbers"),
    )?;
    folder.replace("report.html", &html::page(summary, manifest, &commands))?;
    folder.replace("junit.xml", &junit::document(summary, &commands))
}
