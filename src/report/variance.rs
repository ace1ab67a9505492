//! Why a scenario's calls differ, in words and rows.

use super::document::Rows;
use super::text::{brief, grouped, percent, plural};
use crate::stats::influence::Kind;
use crate::stats::{Influence, Path, ScenarioSummary, Stability, Summary};

pub(super) fn path_text(path: &Path) -> String {
    if path.steps.is_empty() {
        "(all rarer paths)".into()
    } else {
        brief(&path.steps.join(" > "), 400)
    }
}

pub(super) fn path_rows(paths: &[Path]) -> Rows {
    let row = |path: &Path| {
        vec![
            path.example.clone(),
            grouped(path.calls),
            percent(path.share),
            path.pass_rate.value.map_or("-".into(), percent),
        ]
    };
    [["example", "calls", "share", "pass"].map(String::from).into()]
        .into_iter()
        .chain(paths.iter().map(row))
        .collect()
}

/// Where a flaky scenario's failing calls part from its passing ones.
pub(super) fn parting_text(scenario: &ScenarioSummary) -> Option<String> {
    let verdicts =
        (scenario.stability == Some(Stability::Flaky)).then_some(scenario.calls.verdicts)?;
    let Some(parting) = &scenario.parting else {
        return Some(
            "No step sets failing calls apart, so look at the words and arguments.".into(),
        );
    };
    let place = parting.after.last().map_or("At the start".into(), |step| format!("After {step}"));
    let instead = parting.instead.as_ref().map(|step| format!("; most that pass go to \"{step}\""));
    Some(brief(
        &format!(
            "{place}, {} of {} failing calls go to \"{}\", and {} of {} passing{}.",
            grouped(parting.failing),
            grouped(verdicts.fail),
            parting.step,
            grouped(parting.passing),
            grouped(verdicts.pass),
            instead.unwrap_or_default()
        ),
        400,
    ))
}

/// What failures follow, and where a cache seems to be answering.
pub(super) fn findings(summary: &Summary) -> Vec<String> {
    let cached: Vec<_> = summary
        .scenarios
        .iter()
        .filter_map(|(id, scenario)| {
            Some((id, scenario.identical?, scenario.calls.verdicts.total()))
        })
        .collect();
    let cache = cached.first().map(|(id, same, all)| {
        let more = (cached.len() > 1).then(|| format!(" and {}", plural(cached.len() as u64 - 1, "other scenario")));
        format!("Trials are word for word identical in {id} ({} of {}){}. If a model is answering, a cache probably is.", grouped(*same), grouped(*all), more.unwrap_or_default())
    });
    summary.influences.iter().map(influence_text).chain(cache).collect()
}

fn influence_text(Influence { kind, name, scenario, with, without }: &Influence) -> String {
    let what = if *kind == Kind::Persona { "the persona" } else { "the injected fault in" };
    let place = scenario.as_ref().map_or_default(|id| format!(" in {id}"));
    let [with, without] = [with, without]
        .map(|(failed, graded)| format!("{} of {}", grouped(*failed), grouped(*graded)));
    format!(
        "Failures{place} follow {what} {}: {with} calls fail with it, and {without} without.",
        brief(name, 60)
    )
}
