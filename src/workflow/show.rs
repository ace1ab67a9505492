//! `ringers show` and `ringers report`, which read a run and need no project.

use std::path::Path;

use serde_json::json;

use super::grading::tally_of;
use super::{Context, Exit, Stop};
use crate::record::{Call, Grade, RunFolder};
use crate::report::{Commands, Detail, summary_document, transcript_text, write_all};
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
            summary_document(
                &summary,
                &manifest,
                &commands,
                if all { Detail::All } else { Detail::Screen },
            )
        })?;
        return Ok(Exit::Success);
    };
    let (call, grade) = find_call(&folder, id)?;
    context.print(&json!({"call": call, "grade": grade}), || {
        transcript_text(&call, &grade, &commands)
    })?;
    Ok(Exit::Success)
}

pub fn report(context: &Context, run: &Path) -> Result<Exit, Stop> {
    let folder = context.open(run)?;
    let (_lock, manifest) = (folder.lock()?, folder.manifest()?);
    let summary = tally_of(&folder, &manifest)?.summary(&manifest);
    write_all(&folder, &manifest, &summary)?;
    context.print(&summary, || {
        format!("Wrote summary.json, junit.xml and {}", folder.path().join("report.html").display())
    })?;
    Ok(Exit::Success)
}

pub(super) fn find_call(folder: &RunFolder, id: &str) -> Result<(Call, Grade), Stop> {
    let mut others = Vec::new();
    for graded in folder.graded_calls()? {
        let (call, grade) = graded?;
        if call.id == id {
            return Ok((call, grade));
        }
        others.extend((others.len() < IDS_KEPT).then_some(call.id));
    }
    let help = suggest(id, others.iter().map(String::as_str));
    Err(Stop::bad_input(format!("{} has no call `{id}`\n  help: {help}", folder.path().display())))
}
