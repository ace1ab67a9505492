//! A run's figures in words and rows, the same for the terminal, Markdown and the page.

use super::document::{Rows, without_blanks};
use super::load::harness_text;
use super::text::{brief, duration, grouped, percent, plural, rate};
use crate::record::{Manifest, RunState};
use crate::stats::voice::VoiceFigures;
use crate::stats::{Group, Percentiles, ScenarioSummary, Spending, Summary};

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
        .chain(&summary.alerts)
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
    if manifest.is_imported() {
        return format!("{}{state} from {}", plural(calls.finished, "call"), manifest.caller);
    }
    let shard = manifest.shard.map_or_default(|shard| format!(", shard {shard}"));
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
        (false, true) => "The gate fails.",
        (false, false) => "No verdict can be trusted.",
    };
    (outcome, gate.doubts.iter().chain(&gate.breaches))
}

pub(super) fn worst_first(summary: &Summary) -> Vec<(&str, &ScenarioSummary)> {
    let mut scenarios: Vec<_> =
        summary.scenarios.iter().map(|(id, scenario)| (&**id, scenario)).collect();
    let rate = |scenario: &ScenarioSummary| scenario.calls.pass_rate.value.unwrap_or(-1.0);
    scenarios.sort_by(|a, b| rate(a.1).total_cmp(&rate(b.1)));
    scenarios
}

/// The scenarios worst first, and then the whole run.
pub(super) fn scenario_rows(summary: &Summary) -> Rows {
    let each = worst_first(summary).into_iter().map(|(id, scenario)| {
        // One trial shows nothing of how steady it is.
        (
            id,
            scenario.calls,
            scenario.stability.filter(|_| scenario.calls.graded > 1).map_or("", Into::into),
        )
    });
    let all = (summary.scenarios.len() > 1)
        .then(|| ("all", Group::new(summary.calls.planned, summary.verdicts), ""));
    group_rows("scenario", each.chain(all))
}

/// Each a name, its calls and a note. A count that is 0 throughout gets no column.
pub(super) fn group_rows<'a>(
    title: &str,
    groups: impl Iterator<Item = (&'a str, Group, &'a str)>,
) -> Rows {
    let header = [
        title,
        "calls",
        "pass",
        "fail",
        "invalid",
        "error",
        "ungraded",
        "unplaced",
        "rate",
        "95% interval",
        "",
    ];
    let row = |(name, Group { planned, verdicts, pass_rate, .. }, note): (&str, Group, &str)| {
        let others =
            [verdicts.invalid, verdicts.error, verdicts.ungraded, planned - verdicts.total()];
        let others = others.map(|count| if count == 0 { String::new() } else { grouped(count) });
        let counts = [planned, verdicts.pass, verdicts.fail].map(grouped).into_iter().chain(others);
        [brief(name, 60)]
            .into_iter()
            .chain(counts)
            .chain(rate(pass_rate))
            .chain([note.into()])
            .collect()
    };
    without_blanks([header.map(String::from).into()].into_iter().chain(groups.map(row)).collect())
}

fn trials_text(summary: &Summary) -> String {
    let largest = summary.pass_k.last_key_value().filter(|(k, _)| **k > 1);
    let by_k = largest.map(|(k, all)| {
        format!("pass^{k} {}, pass@{k} {}", percent(*all), percent(summary.pass_at_k[k]))
    });
    let error = summary
        .clustered_error
        .map(|error| format!("standard error by scenario {:.1} points", error * 100.0));
    by_k.into_iter().chain(error).collect::<Vec<_>>().join("; ")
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
    let writes = (!manifest.is_imported()).then(|| {
        format!("{} blocked{}", grouped(summary.writes.blocked), observed.unwrap_or_default())
    });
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
    let never_reached = (!summary.writes_never_reached.is_empty()).then(|| {
        format!("never reached us, so unproven: {}", summary.writes_never_reached.join(", "))
    });
    let unmatched: Vec<_> = summary
        .unmatched_requests
        .iter()
        .map(|(tool, count)| format!("{} {}", grouped(*count), brief(tool, 40)))
        .collect();
    let unmatched = (!unmatched.is_empty()).then(|| {
        format!("{}: refused, as unmatched to any live call; see load.jsonl", unmatched.join(", "))
    });
    let mut lines = vec![
        ("Trials", trials_text(summary)),
        ("Latency", format!("first words  {}", latency_text(&summary.latency.first_ms))),
        ("", format!("whole turn   {}", latency_text(&summary.latency.total_ms))),
    ];
    lines.extend(summary.voice.iter().flat_map(voice_lines));
    lines.extend([
        ("Tools", tools),
        ("Writes", writes.unwrap_or_default()),
        ("", never_reached.unwrap_or_default()),
        ("Gateway", unmatched.unwrap_or_default()),
        (
            "Entities",
            summary.entity_accuracy.value.map_or_default(|share| {
                format!("{} reached the tools as the caller gave them", percent(share))
            }),
        ),
        ("Tokens", spent.join("; ")),
        ("Callers", caller_notes.join(", ")),
        ("Replay", replay.unwrap_or_default()),
        ("Harness", if manifest.load.is_stress() { harness_text(summary) } else { String::new() }),
    ]);
    lines.retain(|(_, text)| !text.is_empty());
    lines
}

fn voice_lines(voice: &VoiceFigures) -> [(&'static str, String); 6] {
    let (all, per_call) = (&voice.totals, |ms: f64| duration(ms / voice.calls as f64));
    let stops =
        (voice.stop_ms.count > 0).then(|| format!("barge-in     {}", latency_text(&voice.stop_ms)));
    let murmurs = (all.murmurs > 0).then(|| {
        format!("; it stopped for {} of {}", all.murmurs_heeded, plural(all.murmurs, "murmur"))
    });
    let false_stops = (all.false_stops > 0).then(|| {
        format!(
            "; it cut itself off {} while the caller was silent",
            plural(all.false_stops, "time")
        )
    });
    let raw = latency_text(&voice.raw_ms);
    [
        (
            "Voice",
            if voice.raw_ms.count > 0 {
                format!("mouth to ear {raw}, tool time included")
            } else {
                raw
            },
        ),
        ("", stops.unwrap_or_default()),
        (
            "",
            format!(
                "longest dead air {}; the agent did {} of the talking",
                duration(voice.longest_dead_air_ms),
                voice.talk_ratio.map_or("none".into(), percent)
            ),
        ),
        (
            "",
            format!(
                "it began over the caller {}{}{}",
                plural(all.talk_overs, "time"),
                murmurs.unwrap_or_default(),
                false_stops.unwrap_or_default()
            ),
        ),
        (
            "Audio",
            format!(
                "{} kept, {} recognised; {} of frames left on time",
                plural(voice.calls_kept, "call"),
                grouped(voice.calls_recognised),
                percent(1.0 - all.late_frames as f64 / all.frames.max(1) as f64)
            ),
        ),
        (
            "",
            format!(
                "in each call we took {} to speak and {} to recognise",
                per_call(all.speak_ms),
                per_call(all.listen_ms)
            ),
        ),
    ]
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
        .map_or_default(|dollars| format!(", ${dollars:.*}", if dollars < 1.0 { 4 } else { 2 }));
    (tokens.total() > 0).then(|| {
        format!("{who} {about}{} in, {} out{cost}", grouped(tokens.input), grouped(tokens.output))
    })
}
