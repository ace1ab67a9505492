//! A run's summary, on one screen.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};

use super::Commands;
use super::grading::check_rows;
use super::load::{harness_text, stage_rows, strain_text, time_rows};
use super::text::{brief, duration, grouped, percent, plural, printable, rate};
use crate::record::{End, Manifest, RunState};
use crate::stats::{CheckCounts, Failure, Percentiles, ScenarioSummary, Spending, Summary};

const SCENARIOS_ON_SCREEN: usize = 12;
const FAILURES_ON_SCREEN: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Screen,
    All,
}

pub fn summary_text(
    summary: &Summary,
    manifest: &Manifest,
    commands: &Commands,
    detail: Detail,
) -> String {
    let fit = |on_screen| if detail == Detail::All { usize::MAX } else { on_screen };
    let mut blocks: Vec<_> = warnings(summary, manifest).cloned().collect();
    blocks.push(headline(summary, manifest));
    blocks.push(scenario_table(summary, fit(SCENARIOS_ON_SCREEN), commands));
    // The other checks show in the verdicts above and the failures below.
    let stands_apart = |check: &&CheckCounts| {
        detail == Detail::All || check.draft || check.judge.is_some() || check.sampled
    };
    let checks = check_rows(summary.checks.iter().filter(stands_apart));
    blocks.extend((checks.len() > 1).then(|| table(checks)));
    if summary.checks.iter().any(|check| check.sampled) {
        blocks
            .push("A sampled check saw only some calls, and is in no scenario's pass rate.".into());
    }
    let stages = stage_rows(summary, &manifest.load);
    let windows = match detail {
        Detail::All => &summary.load.timeline[..],
        Detail::Screen if manifest.load.is_stress() && stages.is_none() => &summary.load.overview,
        Detail::Screen => &[],
    };
    blocks.extend(
        stages.into_iter().chain((windows.len() > 1).then(|| time_rows(windows))).map(table),
    );
    blocks.push(strain_text(summary, &manifest.load).join("\n"));
    blocks.push(
        figures(summary, manifest)
            .iter()
            .map(|(label, text)| format!("{label:<9}{text}\n"))
            .collect(),
    );
    if !summary.failures.is_empty() {
        let shown = summary.failures.iter().take(fit(FAILURES_ON_SCREEN));
        let mut text: String = shown.map(|failure| failure_text(failure, commands)).collect();
        let more = summary.failures.len().saturating_sub(fit(FAILURES_ON_SCREEN));
        text.extend((more > 0).then(|| format!("and {more} more: {}\n", commands.show("--all"))));
        blocks.push(text);
    }
    let (outcome, reasons) = gate(summary);
    let reasons: String = reasons.map(|reason| format!("\n  {}", brief(reason, 400))).collect();
    let has_more = summary.calls.finished + summary.calls.dropped < summary.calls.planned
        || summary.ends.contains_key(&End::Interrupted);
    let resume = (has_more && manifest.load.is_fixed())
        .then(|| format!("\nPlace the missing calls: {}", commands.resume()));
    blocks.push(format!(
        "{outcome}{reasons}\nRecorded in {}{}",
        commands.folder(),
        resume.unwrap_or_default()
    ));
    blocks.retain(|block| !block.is_empty());
    printable(&blocks.iter().map(|block| block.trim_end()).collect::<Vec<_>>().join("\n\n"))
}

/// What must be read before any figure.
pub(super) fn warnings<'a>(
    summary: &'a Summary,
    manifest: &'a Manifest,
) -> impl Iterator<Item = &'a String> {
    summary
        .harness
        .bottlenecks
        .iter()
        .map(|bottleneck| &bottleneck.message)
        .chain(&manifest.caveats)
}

pub(super) fn headline(summary: &Summary, manifest: &Manifest) -> String {
    let Summary { calls, seed, duration_ms, .. } = summary;
    let of = if calls.finished == calls.planned {
        String::new()
    } else {
        format!("{} of ", grouped(calls.finished))
    };
    let state = match summary.state {
        RunState::Finished => "",
        RunState::Running => " (still running, or killed)",
        RunState::Interrupted => " (interrupted)",
        RunState::Aborted => " (stopped early)",
    };
    let shard = manifest.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
    format!(
        "{of}{} in {}{state}{shard}, seed {seed}, played by {}",
        plural(calls.planned, "call"),
        duration(*duration_ms),
        manifest.caller
    )
}

pub(super) fn gate(summary: &Summary) -> (&'static str, impl Iterator<Item = &String>) {
    let gate = &summary.gate;
    let outcome = match (gate.passed, gate.doubts.is_empty()) {
        (true, _) => "The gate holds.",
        (false, true) => "The gate fails:",
        (false, false) => "No verdict can be trusted:",
    };
    (outcome, gate.doubts.iter().chain(&gate.breaches))
}

/// The header, then the scenarios worst first, then the whole run.
pub(super) fn scenario_rows(summary: &Summary) -> Vec<Vec<String>> {
    let all = ScenarioSummary {
        planned: summary.calls.planned,
        verdicts: summary.verdicts,
        pass_rate: summary.pass_rate,
        checks: Vec::new(),
    };
    let counts = |scenario: &ScenarioSummary| {
        let v = scenario.verdicts;
        [scenario.planned, v.pass, v.fail, v.invalid, v.error, v.ungraded]
    };
    // The columns for what went wrong elsewhere appear only if something did.
    let in_use: Vec<_> = (0..6).filter(|&column| column < 3 || counts(&all)[column] > 0).collect();
    let row = |name: &str, cells: [String; 6], rate: [String; 2]| {
        [name.to_owned()]
            .into_iter()
            .chain(in_use.iter().map(|&column| cells[column].clone()))
            .chain(rate)
            .collect()
    };
    let mut scenarios: Vec<_> =
        summary.scenarios.iter().map(|(id, scenario)| (&**id, scenario)).collect();
    scenarios.sort_by(|a, b| {
        a.1.pass_rate.value.unwrap_or(-1.0).total_cmp(&b.1.pass_rate.value.unwrap_or(-1.0))
    });
    scenarios.extend((scenarios.len() > 1).then_some(("all", &all)));
    let titles = ["calls", "pass", "fail", "invalid", "error", "ungraded"].map(String::from);
    let header = row("scenario", titles, ["rate", "95% interval"].map(String::from));
    let body = scenarios.iter().map(|(id, scenario)| {
        row(&brief(id, 60), counts(scenario).map(grouped), rate(scenario.pass_rate))
    });
    [header].into_iter().chain(body).collect()
}

fn scenario_table(summary: &Summary, most: usize, commands: &Commands) -> String {
    let mut rows = scenario_rows(summary);
    let hidden = summary.scenarios.len().saturating_sub(most);
    if hidden > 0 {
        rows.drain(1 + most..1 + most + hidden);
    }
    let more = (hidden > 0)
        .then(|| format!("\nand {hidden} more, none worse: {}", commands.show("--all")));
    table(rows) + &more.unwrap_or_default()
}

/// The first column to the left, and the rest to the right.
pub(super) fn table(rows: Vec<Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(rows);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if at == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if at == 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}

/// Labelled lines of figures.
pub(super) fn figures(summary: &Summary, manifest: &Manifest) -> Vec<(&'static str, String)> {
    let tiers: Vec<_> = summary
        .tools
        .iter()
        .map(|(&tier, &count)| format!("{} {}", grouped(count), <&str>::from(tier)))
        .collect();
    let tools = match (tiers.is_empty(), manifest.agent_has_tools && summary.calls.finished > 0) {
        (true, true) => {
            "none reached us. If the agent runs its tools itself, its writes were real".into()
        }
        (true, false) => "none called".into(),
        (false, _) => tiers.join(", "),
    };
    let observed = (summary.writes.observed > 0)
        .then(|| format!(", {} only observed", grouped(summary.writes.observed)));
    let spent = [
        ("agent", &summary.tokens.agent),
        ("caller", &summary.tokens.caller),
        ("judge", &summary.tokens.judge),
    ];
    let spent: Vec<_> =
        spent.into_iter().filter_map(|(who, spending)| spending_text(who, spending)).collect();
    let caller_notes: Vec<_> = [
        (summary.lines_refused, "line", "refused by a guard"),
        (summary.twists_missed, "call", "ended before a twist"),
    ]
    .iter()
    .filter(|(count, ..)| *count > 0)
    .map(|(count, noun, what)| format!("{} {what}", plural(*count, noun)))
    .collect();
    let replay = summary.replay.map(|reuse| {
        let (share, lines) =
            (reuse.share.map_or("none".into(), percent), plural(reuse.lines, "line"));
        format!(
            "{share} of {lines} reused; {} left the recorded path",
            plural(reuse.calls_off_path, "call")
        )
    });
    let mut lines = vec![
        ("Latency", format!("first words  {}", latency_text(&summary.latency.first_ms))),
        ("", format!("whole turn   {}", latency_text(&summary.latency.total_ms))),
        ("Tools", tools),
        (
            "Writes",
            format!("{} blocked{}", grouped(summary.writes.blocked), observed.unwrap_or_default()),
        ),
        (
            "Entities",
            summary
                .entity_accuracy
                .value
                .map(|share| {
                    format!("{} reached the tools as the caller gave them", percent(share))
                })
                .unwrap_or_default(),
        ),
        ("Tokens", spent.join("; ")),
        ("Callers", caller_notes.join(", ")),
        ("Replay", replay.unwrap_or_default()),
        ("Harness", if manifest.load.is_stress() { harness_text(summary) } else { String::new() }),
    ];
    lines.retain(|(_, text)| !text.is_empty());
    lines
}

fn latency_text(turns: &Percentiles) -> String {
    if turns.count == 0 {
        return "no turn was timed".into();
    }
    let [p50, p95, p99, max] =
        [turns.p50, turns.p95, turns.p99, turns.max].map(|ms| ms.map_or("never".into(), duration));
    let unanswered =
        (turns.unanswered > 0).then(|| format!(", {} unanswered", grouped(turns.unanswered)));
    format!(
        "p50 {p50}, p95 {p95}, p99 {p99}, max {max} ({}{})",
        plural(turns.count, "turn"),
        unanswered.unwrap_or_default()
    )
}

pub(super) fn spending_text(who: &str, Spending { tokens, cost }: &Spending) -> Option<String> {
    let about = if tokens.estimated { "about " } else { "" };
    let cost = cost
        .map(|dollars| format!(", ${dollars:.*}", if dollars < 1.0 { 4 } else { 2 }))
        .unwrap_or_default();
    (tokens.total() > 0).then(|| {
        format!("{who} {about}{} in, {} out{cost}", grouped(tokens.input), grouped(tokens.output))
    })
}

fn failure_text(failure: &Failure, commands: &Commands) -> String {
    let Failure { scenario, verdict, cause, count, example } = failure;
    let (verdict, reason) = (<&str>::from(verdict), brief(&example.reason, 160));
    format!(
        "{} {verdict} in {scenario}, {cause}: {reason}\n    {}\n",
        grouped(*count),
        commands.show(&example.call)
    )
}
