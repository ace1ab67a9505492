//! `ringers show`.

use std::path::Path;

use serde_json::json;

use super::{Context, Exit, Stop};
use crate::record::RunFolder;
use crate::report::{Commands, Detail, summary_text, transcript_text};
use crate::settings::suggest;
use crate::stats::Tally;

/// Ids kept for suggesting one, so that memory stays flat on a large run.
const IDS_KEPT: usize = 10_000;

pub fn show(context: &Context, run: &Path, call: Option<&str>, all: bool) -> Result<Exit, Stop> {
    let folder = open(context, run)?;
    let manifest = folder.manifest()?;
    let commands = Commands::new(folder.path(), &manifest);
    let Some(id) = call else {
        // From the record and not from summary.json, which a killed run lacks.
        let mut tally = Tally::default();
        for graded in folder.graded_calls()? {
            if let (call, Some(grade)) = graded? {
                tally.add(&call, &grade);
            }
        }
        let summary = tally.summary(&manifest);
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
                transcript_text(&call, grade.as_ref(), &commands)
            });
            return Ok(Exit::Success);
        }
        others.extend((others.len() < IDS_KEPT).then_some(call.id));
    }
    let help = suggest(id, others.iter().map(String::as_str));
    Err(Stop::bad_input(format!("{} has no call `{id}`\n  help: {help}", folder.path().display())))
}

/// `run` is a folder, or `last`.
pub fn open(context: &Context, run: &Path) -> Result<RunFolder, Stop> {
    if run == Path::new("last") {
        return Ok(RunFolder::last(&context.dir.join("runs"))?);
    }
    Ok(RunFolder::open(run)
        .or_else(|error| RunFolder::open(&context.dir.join(run)).map_err(|_| error))?)
}
