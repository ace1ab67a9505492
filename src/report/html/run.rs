//! `report.html`.

use std::collections::{BTreeMap, HashSet};

use minijinja::context;
use minijinja::value::Serde;
use serde_json::json;

use super::{chart, render, sample};
use crate::record::{FolderError, Manifest, RunFolder, Verdict};
use crate::report::figures::{figures, gate, headline, warnings, worst_first};
use crate::report::load::{stage_rows, strain_text};
use crate::report::variance::{findings, parting_text};
use crate::report::{Commands, plan_text, printable};
use crate::stats::{MOST_CELLS, Summary};

const TRANSCRIPT_BYTES: usize = 6 << 20;
/// How many times as much a page holds if it is served, and not passed around.
const REVIEW_ROOM: usize = 8;
const MOST_FAILING: usize = 1500;
const MOST_PASSING: usize = 250;
const MOST_CAUSES: usize = 200;
const PATHS_SHOWN: usize = 6;
/// Scenarios whose paths are shown, and whose examples go first into the sample.
const MOST_EXPLAINED: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Report,
    /// With the actions that `review` answers, and more transcripts.
    Review,
}

pub fn run_page(
    page: Page,
    folder: &RunFolder,
    summary: &Summary,
    manifest: &Manifest,
    commands: &Commands,
) -> Result<String, FolderError> {
    let room = if page == Page::Review { REVIEW_ROOM } else { 1 };
    let transcripts = sample::transcripts(
        folder,
        commands,
        "",
        &by_priority(summary, room),
        TRANSCRIPT_BYTES * room,
    )?;
    let sampled: HashSet<_> = transcripts.iter().map(|(line, _)| *line).collect();
    let scenarios = worst_first(summary);
    let grid = scenarios.iter().map(|(_, scenario)| {
        let mut cells = scenario.cells.clone();
        cells.sort_by_key(|cell| (cell.place, cell.line));
        let verdicts: String = cells.iter().map(|cell| &<&str>::from(cell.verdict)[..1]).collect();
        let lines = cells.iter().enumerate().filter(|(_, cell)| sampled.contains(&cell.line.into()));
        json!({"verdicts": verdicts, "lines": lines.map(|(at, cell)| (at, cell.line)).collect::<BTreeMap<_, _>>()})
    });
    let grid_json = grid.collect::<serde_json::Value>().to_string();

    let fails = summary.failures.iter().rev().filter(|failure| failure.verdict == Verdict::Fail);
    let commonest: BTreeMap<_, _> = fails.map(|failure| (&*failure.scenario, failure)).collect();
    let rows = scenarios.iter().enumerate().map(|(at, (id, scenario))| {
        let failing = commonest.get(&**id);
        let pair = failing.zip(scenario.passing.as_ref()).map(|(failing, passing)| [&failing.example.call, &passing.call]);
        let paths = if at < MOST_EXPLAINED { &scenario.paths[..scenario.paths.len().min(PATHS_SHOWN)] } else { &[] };
        context! {
            id => *id, calls => Serde(scenario.calls), stability => Serde(scenario.stability), parting => parting_text(scenario),
            paths => Serde(paths), more_paths => scenario.paths.len() - paths.len(), pair => Serde(pair),
            fork => Serde(&scenario.parting),
        }
    });
    let (outcome, reasons) = gate(summary);
    let Summary {
        calls, verdicts, pass_rate, latency, writes, checks, personas, tags, load, ..
    } = summary;
    let is_under_load = manifest.load.is_stress() && load.timeline.len() > 1;
    let values = context! {
        title => commands.folder(),
        headline => headline(summary, manifest),
        waits => Serde(summary.waits()),
        is_spoken => summary.voice.is_some(),
        is_imported => manifest.is_imported(),
        review_script => (page == Page::Review).then(|| minijinja::Value::from_safe_string(include_str!("review.js").into())),
        calibrate => commands.calibrate(),
        trends => Serde(&summary.trends),
        plan => plan_text(manifest),
        started => manifest.started.strftime("%-d %B %Y, %H:%M UTC").to_string(),
        tone => if summary.gate.passed { "pass" } else if summary.gate.doubts.is_empty() { "fail" } else { "error" },
        outcome,
        reasons => reasons.map(|reason| printable(reason)).collect::<Vec<_>>(),
        warnings => warnings(summary, manifest).cloned().collect::<Vec<_>>(),
        summary => Serde(json!({
            "calls": calls, "verdicts": verdicts, "pass_rate": pass_rate, "latency": latency, "writes": writes,
            "checks": checks, "personas": personas, "tags": tags, "pass_k": summary.pass_k, "pass_at_k": summary.pass_at_k,
            "failures": summary.failures[..summary.failures.len().min(MOST_CAUSES)],
        })),
        scenarios => rows.collect::<Vec<_>>(),
        findings => findings(summary),
        figures => Serde(figures(summary, manifest)),
        distribution => Serde(chart::distribution(&latency.first_bins, &latency.first_ms)),
        load_charts => Serde(is_under_load.then(|| chart::over_time(load))),
        stages => stage_rows(summary, &manifest.load),
        strain => strain_text(summary, &manifest.load),
        sampled => transcripts.len(),
        cells => calls.finished.min(MOST_CELLS),
        show => commands.show("CALL"),
    };
    Ok(render("run.html", values, &grid_json, transcripts))
}

/// Lines of the record: the calls that the page points to, then failures, then the rest. Scenarios take turns.
fn by_priority(summary: &Summary, room: usize) -> Vec<u64> {
    let causes = summary.failures.iter().take(MOST_CAUSES).map(|failure| &failure.example);
    let explained =
        worst_first(summary).into_iter().take(MOST_EXPLAINED).map(|(_, scenario)| scenario);
    let paths = explained.flat_map(|scenario| {
        scenario
            .passing
            .iter()
            .chain(scenario.paths.iter().take(PATHS_SHOWN).map(|path| &path.shown))
    });
    let checks = summary.checks.iter().filter_map(|check| check.example.as_ref());
    let in_turns = |is_wanted: fn(Verdict) -> bool, most| {
        let each = summary.scenarios.values().flat_map(|scenario| {
            let mut cells: Vec<_> =
                scenario.cells.iter().filter(|cell| is_wanted(cell.verdict)).collect();
            cells.sort_by_key(|cell| cell.place);
            cells.into_iter().take(most).enumerate()
        });
        let mut all: Vec<_> = each.collect();
        all.sort_by_key(|(turn, _)| *turn);
        all.into_iter().take(most).map(|(_, cell)| u64::from(cell.line)).collect::<Vec<_>>()
    };
    let failing = in_turns(|verdict| verdict < Verdict::Pass, MOST_FAILING * room);
    let passing = in_turns(
        |verdict| verdict >= Verdict::Pass,
        if summary.calls.finished <= MOST_FAILING as u64 || room > 1 {
            MOST_FAILING
        } else {
            MOST_PASSING
        },
    );
    let mut seen = HashSet::new();
    causes
        .chain(checks)
        .chain(paths)
        .map(|example| example.line)
        .chain(failing)
        .chain(passing)
        .filter(|line| seen.insert(*line))
        .collect()
}
