//! `ringers calibrate`: a run's grades beside people's labels.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::json;

use super::{Context, Exit, Stop, note};
use crate::grade::labels::{Labels, SAVED};
use crate::report::{Commands, calibration_text};
use crate::settings::{read_text, suggest};
use crate::stats::agreement::Agreement;

pub fn calibrate(context: &Context, run: &Path, labels: Option<&Path>) -> Result<Exit, Stop> {
    let folder = context.open(run)?;
    let manifest = folder.manifest()?;
    let saved = folder.path().join(SAVED);
    if labels.is_none() && !saved.exists() {
        return Err(Stop::bad_input(
            "the run has no labels yet\n  help: make some with `ringers review`, or name a file with --labels",
        ));
    }
    let (labels, refuse) = (labels.unwrap_or(&saved), Stop::from);
    let file = read_text(labels).map_err(refuse)?;
    let Labels { mut by_call, blank } = Labels::read(&file).map_err(refuse)?;
    if by_call.is_empty() {
        return Err(Stop::bad_input(format!("{} holds no labels", labels.display())));
    }
    let known: BTreeSet<_> = manifest
        .scenarios
        .values()
        .flat_map(|plan| plan.digests.keys())
        .map(|name| &**name)
        .collect();
    if let Some((name, label)) =
        by_call.values().flatten().find(|(name, _)| !known.contains(name.as_str()))
    {
        let problem = file
            .line(label.line)
            .error(format!("this run was not graded by a check named `{name}`"));
        return Err(refuse(
            problem.help(format!("{}; `ringers grade` applies a new check", suggest(name, known))),
        ));
    }

    let mut checks = BTreeMap::<String, Agreement>::new();
    for grade in folder.grades()? {
        let grade = grade?;
        for (name, label) in by_call.remove(&grade.call).into_iter().flatten() {
            let result = grade.checks.iter().find(|result| *result.name == *name);
            let agreement = checks.entry(name).or_default();
            match result {
                Some(result) => agreement.add(&grade.call, label.outcome, result),
                None => agreement.unchecked += 1,
            }
        }
    }
    if let Some((call, label)) =
        by_call.iter().find_map(|(call, labels)| Some((call, labels.values().next()?)))
    {
        let problem = file
            .line(label.line)
            .error(format!("{} has no call `{call}`", folder.path().display()));
        return Err(refuse(problem.help(format!(
            "{} of the labelled calls are not in it; are these labels for another run?",
            by_call.len()
        ))));
    }
    checks.values_mut().for_each(Agreement::conclude);
    let commands = Commands::new(folder.path(), &manifest);
    // It needs no project, but one that is here can show the grades to be out of date.
    if let Ok(grading) = super::grade::load(context, &manifest) {
        let mut today = manifest.clone();
        grading.sign(&mut today);
        let plans = || manifest.scenarios.values().zip(today.scenarios.values());
        for name in checks.keys().filter(|name| {
            plans().any(|(then, now)| then.digests.get(&***name) != now.digests.get(&***name))
        }) {
            note(&format!(
                "warning: {name} or its judge has changed since these grades; to measure it as it is now: {}",
                commands.grade()
            ));
        }
    }
    context.print(&json!({"checks": checks, "blank": blank}), || {
        calibration_text(&checks, blank, &commands)
    })?;
    Ok(Exit::Success)
}
