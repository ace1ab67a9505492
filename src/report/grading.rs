//! Checks and the judge's work, as text.

use super::figures::spending_text;
use super::text::{brief, grouped, plural, rate};
use crate::record::{Outcome, Price, Tokens};
use crate::stats::{CheckCounts, Spending};

pub(super) const OUTCOMES: [Outcome; 4] =
    [Outcome::Pass, Outcome::Fail, Outcome::NotApplicable, Outcome::Error];

pub(super) fn name(outcome: Outcome) -> &'static str {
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
