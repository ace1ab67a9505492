//! `report.html`: the summary as one page that opens offline.

use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::terminal::{figures, gate, headline, scenario_rows};
use super::{Commands, printable};
use crate::record::Manifest;
use crate::stats::Summary;

pub fn page(summary: &Summary, manifest: &Manifest, commands: &Commands) -> String {
    let failures = summary.failures.iter().map(|failure| {
        context! { failure => Serde(failure), reason => printable(&failure.example.reason), command => commands.show(&failure.example.call) }
    });
    let (outcome, reasons) = gate(summary);
    let values = context! {
        headline => headline(summary, manifest),
        passed => summary.gate.passed,
        outcome,
        reasons => reasons.map(|reason| printable(reason)).collect::<Vec<_>>(),
        rows => scenario_rows(summary),
        figures => Serde(figures(summary, manifest)),
        failures => failures.collect::<Vec<_>>(),
    };
    // The name turns on HTML escaping.
    Environment::new()
        .render_named_str("report.html", include_str!("report.html"), values)
        .expect("our own template")
}
