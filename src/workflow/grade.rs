//! `ringers grade`: today's checks on an earlier run's calls. It needs no agent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::grading::Pass;
use super::purse::Purse;
use super::signals::Signals;
use super::writing::Drafts;
use super::{Context, Exit, Stop, gate_exit, note, starter, write_up};
use crate::grade::{Grading, Judge};
use crate::project::{Outline, Overlays, ROOT_FILE};
use crate::record::{Call, Grade, Limits, Manifest, Outcome, ScenarioPlan, Verb};
use crate::report::{Commands, flips_text};
use crate::settings::{Files, Purpose, suggest};
use crate::stats::flips::Flips;

pub async fn grade(
    context: &Context,
    run: &Path,
    only: &[String],
    limits: Limits,
) -> Result<Exit, Stop> {
    let folder = context.open(run)?;
    let _lock = folder.lock()?;
    let mut manifest = folder.manifest()?;
    let grading = &load(context, &manifest)?;
    let is_lost = |(id, plan): &(&Arc<str>, &ScenarioPlan)| {
        manifest.is_repeatable()
            && !grading.scenarios.contains_key(*id)
            && plan.checks.iter().any(|name| !grading.shared.deciding().contains(name))
    };
    if let Some((id, _)) = manifest.scenarios.iter().find(is_lost).filter(|_| only.is_empty()) {
        if grading.shared.deciding().is_empty() {
            return Err(Stop::bad_input(format!(
                "the project has no scenario `{id}` and no checks/, so its calls would lose their grades"
            )));
        }
        note(&format!(
            "warning: the project has no scenario `{id}`, so its calls get only the checks in checks/"
        ));
    }
    grading.sign(&mut manifest);
    let narrowed: BTreeMap<_, _> =
        manifest.scenarios.keys().map(|id| (&**id, grading.checks(id).only(only))).collect();
    let in_use = |id: &str| if only.is_empty() { grading.checks(id) } else { &narrowed[id] };
    let judge = grading.judge_for(narrowed.keys().copied().filter(|id| in_use(id).has_judged()));
    let is_slow = narrowed.keys().any(|id| in_use(id).has_slow());
    let mut signals = is_slow.then(Signals::catch).transpose()?;
    let pass = Pass {
        grading,
        folder: &folder,
        manifest: &manifest,
        judge,
        signals: signals.as_mut(),
        purse: Purse::new(limits, [None, None, judge.map(Judge::price)])?,
    };

    if only.is_empty() {
        let (tally, was_interrupted) = pass.regrade().await?;
        let summary = write_up(&folder, &manifest, &tally)?;
        context.conclude(&folder, &manifest, &summary)?;
        return Ok(if was_interrupted { Exit::Interrupted } else { gate_exit(&summary) });
    }
    let known: BTreeSet<_> = narrowed.keys().flat_map(|id| grading.checks(id).names()).collect();
    if let Some(name) = only.iter().find(|name| !known.contains(name.as_str())) {
        let help = suggest(name, known);
        return Err(Stop::bad_input(format!(
            "no check named `{name}` applies to this run\n  help: {help}"
        )));
    }
    let (mut flips, shared) = (Flips::default(), grading.shared.only(only));
    let compare = |call: Call, old: Grade, mut new: Grade| {
        let kept =
            old.checks.iter().filter(|result| !only.iter().any(|name| **name == *result.name));
        let all = kept.chain(&new.checks).cloned().collect();
        new.verdict = grading.checks(&call.scenario).conclude(&call, all).verdict;
        flips.add(&old, new);
        Ok(())
    };
    let was_interrupted =
        pass.run(folder.graded_calls()?, |id| narrowed.get(id).unwrap_or(&shared), compare).await?;
    context.print(&flips, || flips_text(&flips, &Commands::new(folder.path(), &manifest)))?;
    let has_errors = flips.results.values().any(|results| results.contains_key(&Outcome::Error));
    Ok(match (was_interrupted, has_errors) {
        (true, _) => Exit::Interrupted,
        (_, true) => Exit::NoVerdict,
        _ => Exit::Success,
    })
}

/// The run's own profile, gate and judge stand, under any that are given now.
pub(super) fn load(context: &Context, manifest: &Manifest) -> Result<Grading, Stop> {
    let run = &manifest.invocation;
    let bears_on_grades = |change: &&String| {
        change
            .split(['.', '='])
            .next()
            .is_some_and(|table| ["gate", "judge"].contains(&table.trim()))
            && !change.contains(crate::settings::MASK)
    };
    let overlays = Overlays {
        assignments: run
            .set
            .iter()
            .filter(bears_on_grades)
            .chain(&context.overlays.assignments)
            .cloned()
            .collect(),
        inherited_profile: run.profile.clone(),
        purpose: Purpose::Grading,
        ..context.overlays.clone()
    };
    let is_demo = run.verb == Verb::Demo && !context.dir.join(ROOT_FILE).exists();
    let files = if is_demo {
        Files::Embedded(starter::files())
    } else {
        context.files_with(Drafts::new())?
    };
    Ok(super::warned(Outline::load(files, &context.dir.join(".env"), &overlays))?.0.grading)
}
