//! The results that changed checks would flip.

use super::Commands;
use super::document::table;
use super::grading::{OUTCOMES, name};
use super::text::{brief, grouped, plural, printable};
use crate::stats::flips::{Flip, Flips};

const FLIPS_ON_SCREEN: usize = 40;

pub fn flips_text(flips: &Flips, commands: &Commands) -> String {
    let header = ["check"]
        .into_iter()
        .chain(OUTCOMES.map(name))
        .chain(["flipped"])
        .map(String::from)
        .collect();
    let rows = flips.results.iter().map(|(check, counts)| {
        let flipped = flips.flipped.iter().filter(|flip| flip.check == *check).count() as u64;
        let counts = OUTCOMES.iter().map(|outcome| counts.get(outcome).copied().unwrap_or(0));
        [brief(check, 60)].into_iter().chain(counts.chain([flipped]).map(grouped)).collect()
    });
    let mut blocks = vec![table([header].into_iter().chain(rows).collect())];
    let shown = flips.flipped.iter().take(FLIPS_ON_SCREEN).map(
        |Flip { call, check, was, now, reason, verdict }| {
            let [before, after] = verdict.map(<&str>::from);
            let whole =
                (before != after).then(|| format!(", so the call goes from {before} to {after}"));
            format!(
                "{call}, {check}: {} to {}{}\n    {}\n    {}",
                was.map_or("new", name),
                name(*now),
                whole.unwrap_or_default(),
                brief(reason, 300),
                commands.show(call)
            )
        },
    );
    let more = flips.flipped.len().saturating_sub(FLIPS_ON_SCREEN);
    blocks.push(
        shown
            .chain((more > 0).then(|| format!("and {more} more, which --json lists")))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    blocks.push(format!(
        "{} flipped in {}. The run's grades are as they were.",
        plural(flips.flipped.len() as u64, "result"),
        plural(flips.calls, "call")
    ));
    blocks.retain(|block| !block.is_empty());
    printable(&blocks.join("\n\n"))
}
