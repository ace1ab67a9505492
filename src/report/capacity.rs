//! What a search for capacity found.

use std::path::Path;

use super::text::{brief, duration, number, percent, plural, printable};
use crate::stats::capacity::{Capacity, Outcome, Step};

pub fn step_text(step: &Step) -> String {
    let outcome = match step.outcome {
        Outcome::Held => "holds",
        Outcome::Broke => "breaks",
        Outcome::Unknown => "cannot be judged",
    };
    format!(
        "{:>9} {outcome}: {}, {} pass, p95 {}",
        step.rate.map_or("at rest".into(), |rate| format!("{}/s", number(rate))),
        plural(step.calls, "call"),
        step.pass_rate.value.map_or("-".into(), percent),
        step.first_p95.map_or("never".into(), duration)
    )
}

pub fn capacity_text(capacity: &Capacity, folder: &Path) -> String {
    let at_least = if capacity.limit == Some(Outcome::Broke) { "" } else { "at least " };
    let mut lines = vec![match capacity.rate.zip(capacity.calls_live) {
        Some((rate, live)) => format!(
            "Capacity: {at_least}{} calls a second, with about {} live.",
            number(rate),
            number(live)
        ),
        None if capacity.limit == Some(Outcome::Unknown) => "No rate was shown to hold.".into(),
        None => "The gate held at no rate.".into(),
    }];
    let load = capacity.broke_at.map_or("At rest".into(), |rate| format!("At {}/s", number(rate)));
    lines.push(match capacity.limit {
        Some(Outcome::Broke) => format!("{load}, this broke first:"),
        Some(_) => format!("{load}, the agent could not be judged:"),
        None => "Nothing broke up to --max-rate.".into(),
    });
    lines.extend(capacity.broke_first.iter().map(|reason| format!("  {}", brief(reason, 400))));
    lines.push(format!("Each step is a run in {}", folder.display()));
    printable(&lines.join("\n"))
}
