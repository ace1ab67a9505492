//! `ringers compare`, and `run --baseline`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::{Context, Exit, Stop, gate_exit, note};
use crate::record::{FolderError, Manifest, RunFolder, replace};
use crate::report::{Commands, Compared, Detail, comparison_page, summary_document, write_junit};
use crate::stats::Summary;
use crate::stats::compare::{self, Margins, Outcome, Side, Subjects};

const PAGE: &str = "compare.html";

pub fn compare(
    context: &Context,
    runs: [&Path; 2],
    margins: Margins,
    all: bool,
) -> Result<Exit, Stop> {
    let (base, new) = (context.open(runs[0])?, context.open(runs[1])?);
    let manifests = [base.manifest()?, new.manifest()?];
    let compared = weigh([(&base, &manifests[0]), (&new, &manifests[1])], margins)?;
    context.print(&compared, || compared.document(all))?;
    Ok(exit(&compared))
}

/// Prints a run's summary and its comparison as one result, and gives the graver of their exits.
pub fn after_run(
    context: &Context,
    base: &RunFolder,
    (folder, manifest, summary): (&RunFolder, &Manifest, &Summary),
    margins: Margins,
) -> Result<Exit, Stop> {
    let base_manifest = base.manifest()?;
    let compared = weigh([(base, &base_manifest), (folder, manifest)], margins)?;
    write_junit(folder, manifest, summary, &compared)?;
    let mut both = serde_json::json!(summary);
    both["comparison"] = serde_json::json!(compared);
    context.print(&both, || {
        let mut document = summary_document(
            summary,
            manifest,
            &Commands::new(folder.path(), manifest),
            Detail::Screen,
        );
        document.0.extend(compared.document(false).0);
        document
    })?;
    Ok(gate_exit(summary).max(exit(&compared)))
}

fn exit(compared: &Compared) -> Exit {
    match compared.comparison.outcome {
        Outcome::NoRegression => Exit::Success,
        Outcome::Regression => Exit::GateFailed,
        Outcome::UnsettledFall | Outcome::NothingInCommon | Outcome::TooLittleEvidence => {
            Exit::NoVerdict
        }
    }
}

fn weigh<'a>(
    runs: [(&'a RunFolder, &'a Manifest); 2],
    margins: Margins,
) -> Result<Compared<'a>, FolderError> {
    let [base, new] = runs.map(|(_, manifest)| &manifest.scenarios);
    let is_shared = |id: &Arc<str>| base.contains_key(id) && new.contains_key(id);
    let (mut sides, mut subjects, mut placed) =
        ([Side::default(), Side::default()], Subjects::default(), 0);
    for (side, (folder, _)) in sides.iter_mut().zip(runs) {
        placed = 0;
        for (line, graded) in (0..).zip(folder.graded_calls()?) {
            let (call, grade) = graded?;
            side.add(&call, &grade, line, &mut subjects);
            placed += u64::from(is_shared(&call.scenario));
        }
    }
    let planned = new
        .iter()
        .filter(|(id, _)| is_shared(id))
        .map(|(_, plan)| plan.planned)
        .sum::<u64>()
        .max(placed);
    let digests = base.iter().filter_map(|(id, plan)| Some((&plan.digests, &new.get(id)?.digests)));
    let different = digests.flat_map(|(old, now)| {
        old.keys().chain(now.keys()).filter(|name| old.get(*name) != now.get(*name))
    });
    let mut compared = Compared {
        runs,
        comparison: compare::compare(
            &sides,
            &subjects,
            runs[0].1.seed == runs[1].1.seed,
            planned,
            margins,
        ),
        different_checks: different.cloned().collect::<BTreeSet<_>>().into_iter().collect(),
        page: None,
    };
    let page = runs[1].0.path().join(PAGE);
    match replace(&page, &comparison_page(&compared)?) {
        Ok(()) => compared.page = Some(page),
        // The answer stands without it, as it must for a run kept on a read-only disk.
        Err(error) => note(&format!("warning: the page was not written: {error}")),
    }
    Ok(compared)
}
