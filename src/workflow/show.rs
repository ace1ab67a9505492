//! `ringers show`.

use std::path::Path;

use serde_json::json;

use super::grading::tally_of;
use super::{Context, Exit, Stop};
use crate::report::{Commands, Detail, summary_text, transcript_text};
use crate::settings::suggest;

/// Ids kept for suggesting one, so that memory stays flat on a large run.
const IDS_KEPT: usize = 10_000;

pub fn show(context: &Context, run: &Path, call: Option<&str>, all: bool) -> Result<Exit, Stop> {
    let folder = context.open(run)?;
    let manifest = folder.manifest()?;
    let commands = Commands::new(folder.path(), &manifest);
    let Some(id) = call else {
        let summary = tally_of(&folder, &manifest)?.summary(&manifest);
        context.print(&summary, || {
            summary_text(
                &summary,
                &manifest,
                &commands,
                if all { Detail::All } else { Detail::Screen },
            )
        });
        return Ok(Exit::Success);
    };
    let mut others = Vec::new();
    for graded in folder.graded_calls()? {
        let (call, grade) = graded?;
        if call.id == id {
            context.print(&json!({"call": call, "grade": grade}), || {
                transcript_text(&call, &grade, &commands)
            });
            return Ok(Exit::Success);
        }
        others.extend((others.len() < IDS_KEPT).then_some(call.id));
    }
    let help = suggest(id, others.iter().map(String::as_str));
    Err(Stop::bad_input(format!("{} has no call `{id}`\n  help: {help}", folder.path().display())))
}
