//! A comparison of two runs, in words and rows.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::Commands;
use super::document::Document;
use super::text::{brief, duration, grouped, percent, plural};
use crate::record::{Manifest, RunFolder};
use crate::stats::compare::{Change, Comparison, Finding, Kind, Outcome};

#[derive(Serialize)]
pub struct Compared<'a> {
    /// The base, and then the new run.
    #[serde(skip)]
    pub runs: [(&'a RunFolder, &'a Manifest); 2],
    #[serde(flatten)]
    pub comparison: Comparison,
    /// Those that were not the same in both runs.
    pub different_checks: Vec<Arc<str>>,
    pub page: Option<PathBuf>,
}

impl Compared<'_> {
    pub(super) fn commands(&self) -> [Commands<'_>; 2] {
        self.runs.map(|(folder, manifest)| Commands::new(folder.path(), manifest))
    }

    pub(super) fn headline(&self) -> String {
        let [base, new] = self.commands();
        let how = match (self.comparison.paired, self.runs[0].1.seed == self.runs[1].1.seed) {
            (true, _) => "paired call by call",
            (false, true) => "unpaired, as they share no trial",
            (false, false) => "unpaired, as their seeds differ; `run --baseline` pairs them",
        };
        format!("{} against {}, {how}", new.folder(), base.folder())
    }

    pub(super) fn caveats(&self) -> Vec<String> {
        let listed = |names: &[Arc<str>]| brief(&names.join(", "), 300);
        let [base, new] = self.commands();
        let alone = [(&base, &self.comparison.only_in_base), (&new, &self.comparison.only_in_new)]
            .into_iter()
            .filter(|(_, ids)| !ids.is_empty());
        let alone = alone
            .map(|(run, ids)| format!("Only in {}, and left out: {}.", run.folder(), listed(ids)));
        let regrade = (!self.different_checks.is_empty()).then(|| {
            format!("The runs were graded by different checks ({}), which can itself move these figures. To mend that: {}; {}", listed(&self.different_checks), base.grade(), new.grade())
        });
        let unpaired = [&base, &new]
            .into_iter()
            .zip(self.comparison.without_partner)
            .filter(|(_, calls)| *calls > 0);
        let unpaired = unpaired.map(|(run, calls)| {
            format!(
                "Left out for want of a partner: {} of {}. The same --repeat pairs them all.",
                plural(calls, "call"),
                run.folder()
            )
        });
        regrade.into_iter().chain(alone).chain(unpaired).collect()
    }

    pub(super) fn conclusion(&self) -> String {
        let count = |finding| {
            self.comparison
                .changes
                .iter()
                .filter(|change| change.finding == finding && !change.draft)
                .count() as u64
        };
        match self.comparison.outcome {
            Outcome::Regression => {
                format!("A regression in {}.", plural(count(Finding::Worse), "figure"))
            }
            Outcome::NoRegression => "No regression is shown.".into(),
            Outcome::UnsettledFall => {
                "The pass rate fell past the margin, on too few calls to be sure.".into()
            }
            Outcome::NothingInCommon => {
                "The runs have nothing in common to compare: no scenario has verdicts in both."
                    .into()
            }
            Outcome::TooLittleEvidence => {
                "Over 5% of the new run's calls have no verdict, so no regression can be ruled out."
                    .into()
            }
        }
    }

    /// Unless `all` are wanted, scenarios and checks that stayed within the margin are only counted.
    pub fn document(&self, all: bool) -> Document {
        let mut document = Document::default();
        document.prose(self.headline());
        document.prose(self.caveats().join("\n"));
        let is_news = |change: &&Change| {
            all || matches!(change.kind, Kind::Overall | Kind::Latency)
                || change.finding < Finding::TooFewCalls
                || change.change.is_none_or(|size| size.abs() > change.margin + 1e-9)
        };
        let changes = &self.comparison.changes;
        let header = ["", "calls", "base", "new", "change", "95% interval", "finding"]
            .map(String::from)
            .into();
        let rows = changes
            .iter()
            .filter(is_news)
            .map(|change| [label(change)].into_iter().chain(cells(change)).collect());
        document.table([header].into_iter().chain(rows).collect());
        let quiet = changes.iter().filter(|change| !is_news(change)).count() as u64;
        let quiet = (quiet > 0).then(|| {
            format!(
                "{} moved by no more than the margin; compare --all lists them.",
                plural(quiet, "other figure")
            )
        });
        let page = self.page.as_ref().map(|page| format!("The page is {}", page.display()));
        document.prose(
            quiet.into_iter().chain([self.conclusion()]).chain(page).collect::<Vec<_>>().join("\n"),
        );
        document
    }
}

pub(super) fn label(change: &Change) -> String {
    let kind = match change.kind {
        Kind::Scenario => "scenario ",
        Kind::Check => "check ",
        Kind::Criterion => "criterion ",
        Kind::Overall | Kind::Latency => "",
    };
    format!("{kind}{}", brief(&change.name, 60))
}

/// Calls, base, new, change, interval and finding.
pub(super) fn cells(change: &Change) -> [String; 6] {
    let is_time = change.kind == Kind::Latency;
    let value =
        |value: Option<f64>| value.map_or("never".into(), if is_time { duration } else { percent });
    let signed = |size: Option<f64>| match size {
        None => "?".into(),
        Some(size) if size.abs() < if is_time { 0.05 } else { 0.0005 } => "0".into(),
        Some(ms) if is_time => {
            format!("{}{}", if ms < 0.0 { "-" } else { "+" }, duration(ms.abs()))
        }
        Some(share) => format!("{:+.1}", share * 100.0),
    };
    let needed =
        change.calls_needed.map_or_default(|calls| format!(" (needs about {})", grouped(calls)));
    let finding = format!(
        "{}{needed}{}",
        <&str>::from(change.finding).replace('_', " "),
        if change.draft { ", a draft" } else { "" }
    );
    let interval = change
        .low
        .or(change.high)
        .map_or("unknown".into(), |_| format!("{} to {}", signed(change.low), signed(change.high)));
    [
        grouped(change.calls),
        value(change.base),
        value(change.new),
        signed(change.change),
        interval,
        finding,
    ]
}
