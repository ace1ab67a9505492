//! A run's summary, on one screen.

use std::collections::HashSet;

use super::Commands;
use super::document::{Document, table};
use super::figures::{figures, gate, group_rows, headline, scenario_rows, warnings, worst_first};
use super::grading::check_rows;
use super::load::{stage_rows, strain_text, time_rows};
use super::text::{brief, grouped, percent};
use super::variance::{findings, parting_text, path_rows, path_text};
use crate::record::{End, Manifest};
use crate::stats::trend::Trends;
use crate::stats::{CheckCounts, Failure, Summary};

const SCENARIOS_ON_SCREEN: usize = 12;
const FAILURES_ON_SCREEN: usize = 4;
const WEEKS_ON_SCREEN: usize = 5;
const PATHS_ON_SCREEN: usize = 5;
const FINDINGS_ON_SCREEN: usize = 3;
/// Failing calls that must share a step for it to earn a line beside other scenarios.
const FEWEST_TO_TELL: u64 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Screen,
    All,
}

impl Detail {
    fn fit(self, on_screen: usize) -> usize {
        if self == Self::All { usize::MAX } else { on_screen }
    }
}

pub fn summary_document(
    summary: &Summary,
    manifest: &Manifest,
    commands: &Commands,
    detail: Detail,
) -> Document {
    let mut document = Document::default();
    warnings(summary, manifest).for_each(|warning| document.prose(warning));
    document.prose(headline(summary, manifest));
    add_groups(&mut document, summary, commands, detail);
    add_load(&mut document, summary, manifest, detail);
    summary.trends.iter().for_each(|trends| add_trends(&mut document, trends, detail));
    document.verbatim(
        figures(summary, manifest).iter().map(|(label, text)| format!("{label:<9}{text}")),
    );
    add_variance(&mut document, summary, detail);

    let shown = summary.failures.iter().take(detail.fit(FAILURES_ON_SCREEN));
    let more = summary.failures.len() - shown.len();
    let more = (more > 0).then(|| format!("and {more} more: {}", commands.show("--all")));
    document.verbatim(shown.map(|failure| failure_text(failure, commands)).chain(more));
    document.verbatim(hidden_failures(summary, commands).take(detail.fit(FAILURES_ON_SCREEN)));

    let (outcome, reasons) = gate(summary);
    let has_more = summary.calls.finished + summary.calls.dropped < summary.calls.planned
        || summary.ends.contains_key(&End::Interrupted);
    let resume = (has_more && manifest.load.is_fixed() && !manifest.was_tripped())
        .then(|| format!("Place the missing calls: {}", commands.resume()));
    let reasons = reasons.map(|reason| format!("  {}", brief(reason, 400)));
    document.verbatim(
        [outcome.into()]
            .into_iter()
            .chain(reasons)
            .chain([format!("Recorded in {}", commands.folder())])
            .chain(resume),
    );
    document
}

fn add_groups(document: &mut Document, summary: &Summary, commands: &Commands, detail: Detail) {
    let mut rows = scenario_rows(summary);
    let shown = summary.scenarios.len().min(detail.fit(SCENARIOS_ON_SCREEN));
    let hidden = rows.drain(1 + shown..=summary.scenarios.len()).count();
    document.table(rows);
    if hidden > 0 {
        document.prose(format!("and {hidden} more, none worse: {}", commands.show("--all")));
    }
    for (title, groups) in [("persona", &summary.personas), ("tag", &summary.tags)]
        .into_iter()
        .filter(|_| detail == Detail::All)
    {
        document.table(group_rows(title, groups.iter().map(|(name, group)| (&**name, *group, ""))));
    }
    // The other checks show in the verdicts above and the failures below.
    let stands_apart = |check: &&CheckCounts| {
        detail == Detail::All || check.draft || check.judge.is_some() || check.sampled
    };
    document.table(check_rows(summary.checks.iter().filter(stands_apart)));
    if summary.checks.iter().any(|check| check.sampled) {
        document.prose("A sampled check saw only some calls, and is in no scenario's pass rate.");
    }
}

fn add_load(document: &mut Document, summary: &Summary, manifest: &Manifest, detail: Detail) {
    let stages = stage_rows(summary, &manifest.load);
    let windows = match detail {
        Detail::All => &summary.load.timeline[..],
        Detail::Screen if manifest.load.is_stress() && stages.is_none() => &summary.load.overview,
        Detail::Screen => &[],
    };
    stages
        .into_iter()
        .chain((windows.len() > 1).then(|| time_rows(windows)))
        .for_each(|rows| document.table(rows));
    document.prose(strain_text(summary, &manifest.load).join("\n"));
}

fn add_trends(document: &mut Document, Trends { weeks, rows }: &Trends, detail: Detail) {
    let from = weeks.len().saturating_sub(detail.fit(WEEKS_ON_SCREEN));
    let header =
        ["week of".into()].into_iter().chain(weeks[from..].iter().map(ToString::to_string));
    let rows =
        rows.iter().filter(|_| weeks.len() > 1).take(detail.fit(SCENARIOS_ON_SCREEN)).map(|row| {
            let cells = row.weeks[from..].iter().map(|week| {
                week.pass_rate.value.map_or("-".into(), |rate| {
                    format!("{} of {}", percent(rate), grouped(week.graded))
                })
            });
            [brief(&row.name, 60)].into_iter().chain(cells).collect()
        });
    document.table([header.collect()].into_iter().chain(rows).collect());
}

fn add_variance(document: &mut Document, summary: &Summary, detail: Detail) {
    let scenarios = worst_first(summary);
    let is_in_full = detail == Detail::All || scenarios.len() == 1;
    let mut sentences = findings(summary);
    for (id, scenario) in scenarios {
        let parting = parting_text(scenario).filter(|_| {
            is_in_full
                || scenario
                    .parting
                    .as_ref()
                    .is_some_and(|parting| parting.failing >= FEWEST_TO_TELL)
        });
        if !is_in_full || scenario.paths.len() < 2 {
            sentences.extend(parting.map(|text| format!("{id}: {text}")));
            continue;
        }
        let paths = &scenario.paths[..scenario.paths.len().min(detail.fit(PATHS_ON_SCREEN))];
        let steps = [format!("paths of {id}")].into_iter().chain(paths.iter().map(path_text));
        let rows = table(path_rows(paths));
        document.verbatim(
            rows.lines().zip(steps).map(|(row, steps)| format!("{row}  {steps}")).chain(parting),
        );
    }
    document.verbatim(sentences.into_iter().take(detail.fit(FINDINGS_ON_SCREEN)));
}

fn failure_text(
    Failure { scenario, verdict, cause, count, example }: &Failure,
    commands: &Commands,
) -> String {
    let (verdict, reason) = (<&str>::from(verdict), brief(&example.reason, 160));
    format!(
        "{} {verdict} in {scenario}, {cause}: {reason}\n    {}",
        grouped(*count),
        commands.show(&example.call)
    )
}

/// A call counts under one cause, so a check that always fails would hide one that sometimes does.
fn hidden_failures(summary: &Summary, commands: &Commands) -> impl Iterator<Item = String> {
    let named: HashSet<_> =
        summary.failures.iter().map(|failure| (&*failure.scenario, &*failure.cause)).collect();
    let checks = summary.scenarios.iter().flat_map(|(id, scenario)| {
        let fails = scenario.calls.verdicts.fail;
        let is_partial = move |check: &&CheckCounts| (1..fails).contains(&check.fail);
        scenario.checks.iter().filter(is_partial).map(move |check| (id, check))
    });
    checks.filter_map(move |(id, check)| {
        let is_hidden = !check.draft && !check.sampled && !named.contains(&(id, &check.name));
        let example = check.example.as_ref().filter(|_| is_hidden)?;
        Some(format!(
            "{} in {id} also fail {}: {}\n    {}",
            grouped(check.fail),
            check.name,
            brief(&example.reason, 160),
            commands.show(&example.call)
        ))
    })
}
