//! Checks, the judge's work, flipped results and calibration, as text.

use std::collections::BTreeMap;

use super::Commands;
use super::document::table;
use super::figures::spending_text;
use super::text::{brief, grouped, percent, plural, printable, rate};
use crate::record::{Outcome, Price, Tokens};
use crate::stats::agreement::{Agreement, READY};
use crate::stats::flips::{Flip, Flips};
use crate::stats::{CheckCounts, Spending};

const FLIPS_ON_SCREEN: usize = 40;
const OUTCOMES: [Outcome; 4] =
    [Outcome::Pass, Outcome::Fail, Outcome::NotApplicable, Outcome::Error];

fn name(outcome: Outcome) -> &'static str {
    outcome.into()
}

/// The header, then a row for each check.
pub(super) fn check_rows<'a>(
    checks: impl IntoIterator<Item = &'a CheckCounts>,
) -> Vec<Vec<String>> {
    let header = ["check", "pass", "fail", "n/a", "error", "rate", "95% interval", ""]
        .map(String::from)
        .into();
    let row = |check: &CheckCounts| {
        let judge = check.judge.clone().unwrap_or_default();
        let count = |count: u64, what| (count > 0).then(|| format!("{} {what}", grouped(count)));
        let notes = [
            check.draft.then(|| "draft".into()),
            check.sampled.then(|| "sampled".into()),
            Option::from(judge.score).map(|score: f64| format!("mean score {score:.2}")),
            count(judge.unsure, "unsure"),
            count(judge.split, "split"),
        ];
        let counts = [check.pass, check.fail, check.not_applicable, check.error].map(grouped);
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        [brief(&check.name, 60)]
            .into_iter()
            .chain(counts)
            .chain(rate(check.pass_rate))
            .chain([notes])
            .collect()
    };
    [header].into_iter().chain(checks.into_iter().map(row)).collect()
}

pub fn sitting_text(requests: u64, cached: u64, tokens: Tokens, price: Option<Price>) -> String {
    let spent =
        spending_text(" for", &Spending { tokens, cost: price.map(|price| price.of(tokens)) });
    format!(
        "The judge took {}{}; {} came from the cache",
        plural(requests, "request"),
        spent.unwrap_or_default(),
        plural(cached, "answer")
    )
}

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

pub fn calibration_text(
    checks: &BTreeMap<String, Agreement>,
    blank: u64,
    commands: &Commands,
) -> String {
    let blocks = checks
        .iter()
        .map(|(check, agreement)| agreement_text(&brief(check, 60), agreement, commands));
    let blank = (blank > 0).then(|| format!("{} had no label.", plural(blank, "row")));
    printable(&blocks.chain(blank).collect::<Vec<_>>().join("\n\n"))
}

fn agreement_text(check: &str, found: &Agreement, commands: &Commands) -> String {
    let [share, interval] = rate(found.agreement);
    let standing = if found.ready {
        "is ready".into()
    } else {
        format!("is not ready, which takes {}", percent(READY))
    };
    let kappa = found.kappa.map_or("undefined".into(), |kappa| format!("{kappa:.2}"));
    let mut lines = vec![
        format!("{check} {standing}"),
        format!(
            "Agreement {share} ({interval}) on {}, kappa {kappa}",
            plural(found.labelled, "label")
        ),
    ];
    lines.extend(
        found
            .stability
            .map(|share| format!("The votes all agreed on {} of the calls", percent(share))),
    );
    lines
        .extend((found.unchecked > 0).then(|| {
            format!("It was not applied to {}", plural(found.unchecked, "labelled call"))
        }));
    if found.ready && found.kappa.is_none_or(|kappa| kappa < 0.4) {
        lines.push("Always giving the commonest label would do about as well; label more calls of the other kind".into());
    }
    if found.ready && found.agreement.low < Some(READY) {
        lines.push(format!("More labels could still show it to be under {}", percent(READY)));
    }
    let header =
        ["label \\ result"].into_iter().chain(OUTCOMES.map(name)).map(String::from).collect();
    let rows = found.confusion.iter().map(|(label, results)| {
        let counts =
            OUTCOMES.iter().map(|outcome| grouped(results.get(outcome).copied().unwrap_or(0)));
        [name(*label).into()].into_iter().chain(counts).collect()
    });
    lines.push(table([header].into_iter().chain(rows).collect()));
    lines.extend(found.disagreements.iter().map(|one| {
        format!(
            "{}: labelled {}, graded {}\n    {}\n    {}",
            one.call,
            name(one.label),
            name(one.result),
            brief(&one.reason, 600),
            commands.show(&one.call)
        )
    }));
    lines.join("\n")
}
