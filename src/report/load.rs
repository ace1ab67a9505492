//! How the agent fared as the load changed, and what it cost us to offer it.

use super::document::without_blanks;
use super::text::{duration, grouped, number, percent, plural, rate};
use crate::record::{Load, Manifest, Pattern, Size};
use crate::stats::{SliceFigures, Summary, Worsening};

const TITLES: [&str; 9] =
    ["arrivals", "dropped", "live", "pass", "95% interval", "p50", "p95", "p99", "errors"];

/// The plan, as in "1,500 calls for 30 s, at 50/s".
pub fn plan_text(manifest: &Manifest) -> String {
    let Load { size, pattern } = &manifest.load;
    let planned = manifest.planned();
    let calls = if manifest.load.is_fixed() { plural(planned, "call") } else { "calls".into() };
    let time = if let Size::DurationMs(ms) = size {
        format!(" for {}", duration(*ms))
    } else {
        String::new()
    };
    let pace = match pattern {
        Pattern::Closed { concurrency, .. } => {
            let lines =
                u64::from(manifest.shard.map_or(*concurrency, |shard| shard.share(*concurrency)));
            format!(
                "{} at once",
                grouped(if manifest.load.is_fixed() { lines.min(planned) } else { lines })
            )
        }
        Pattern::Open { stages, .. } => {
            let peak = stages.iter().map(|stage| stage.from.max(stage.to)).fold(0.0, f64::max);
            let is_steady = stages.iter().all(|stage| stage.from == peak && stage.to == peak);
            format!("at {}{}/s", if is_steady { "" } else { "up to " }, number(peak))
        }
    };
    let shard = manifest.shard.map_or_default(|shard| format!(" as shard {shard}"));
    format!("{calls}{time}{shard}, {pace}")
}

fn load_text((from, to): (f64, f64), load: &Load) -> String {
    let unit = if matches!(load.pattern, Pattern::Open { .. }) { "/s" } else { " at once" };
    if from == to {
        format!("{}{unit}", number(to))
    } else {
        format!("{} to {}{unit}", number(from), number(to))
    }
}

/// Nothing, if the run has one steady stage.
pub(super) fn stage_rows(summary: &Summary, load: &Load) -> Option<Vec<Vec<String>>> {
    let stages = &summary.load.stages;
    let is_tail = |at: usize| at + 1 == stages.len() && stages[at].planned == (0.0, 0.0);
    let label = |at: usize| {
        if is_tail(at) { "last calls".into() } else { load_text(stages[at].planned, load) }
    };
    let planned = (0..stages.len()).filter(|&at| !is_tail(at)).count();
    (planned > 1)
        .then(|| rows("stage", (0..stages.len()).map(|at| (label(at), &stages[at].figures))))
}

pub(super) fn time_rows(windows: &[SliceFigures]) -> Vec<Vec<String>> {
    rows(
        "from",
        windows
            .iter()
            .map(|window| (format!("{} s", grouped(window.from_ms as u64 / 1000)), window)),
    )
}

fn rows<'a>(
    title: &str,
    slices: impl Iterator<Item = (String, &'a SliceFigures)>,
) -> Vec<Vec<String>> {
    let row = |(label, slice): (String, &SliceFigures)| {
        let turns = slice.first_ms;
        let unknown = if turns.count == 0 { "-" } else { "never" };
        let errors = slice.errors.iter().map(|(kind, count)| format!("{} {kind}", grouped(*count)));
        let dropped = if slice.dropped == 0 { String::new() } else { grouped(slice.dropped) };
        ([label, grouped(slice.arrivals), dropped, number(slice.live)].into_iter())
            .chain(rate(slice.pass_rate))
            .chain([turns.p50, turns.p95, turns.p99].map(|ms| ms.map_or(unknown.into(), duration)))
            .chain([errors.collect::<Vec<_>>().join(", ")])
            .collect::<Vec<_>>()
    };
    let header = [title].into_iter().chain(TITLES).map(String::from).collect();
    without_blanks([header].into_iter().chain(slices.map(row)).collect())
}

/// Sentences on whether load made the agent worse.
pub(super) fn strain_text(summary: &Summary, load: &Load) -> Vec<String> {
    let sentence = |worse: &Worsening| {
        let (subject, show): (_, fn(f64) -> String) = match worse.figure.strip_prefix("first_") {
            Some(percentile) => (
                format!("Latency worsens with load: the {percentile} to first words goes"),
                duration,
            ),
            None => ("The pass rate worsens with load: it goes".into(), percent),
        };
        let [light, heavy, peak] = [Some(worse.light), worse.heavy, worse.at_peak]
            .map(|value| value.map_or("never".into(), show));
        let further =
            if peak == heavy { String::new() } else { format!(", and {peak} at the peak") };
        format!(
            "{subject} from {light} at {} to {heavy} at {}{further}.",
            load_text(worse.light_load, load),
            load_text(worse.heavy_load, load)
        )
    };
    match summary.load.worsens.as_deref() {
        None => Vec::new(),
        Some([]) => vec![
            "Neither pass rate nor latency is measurably worse at the peak than under light load."
                .into(),
        ],
        Some(all) => all.iter().map(sentence).collect(),
    }
}

pub(super) fn harness_text(summary: &Summary) -> String {
    let Summary { harness, load, .. } = summary;
    let parts = [
        Some(format!("{} live at the peak", grouped(load.peak_live))),
        harness.start_lag_ms.p99.map(|ms| format!("start lag p99 {}", duration(ms))),
        Some(format!("timer lag max {}", duration(harness.runtime_lag_ms))),
        harness.cpu_peak.map(|share| format!("CPU max {:.0}%", share * 100.0)),
        (harness.quota_share > 0.0).then(|| format!("on quota {}", percent(harness.quota_share))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
