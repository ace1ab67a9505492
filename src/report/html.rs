//! `report.html`: the summary as one page that opens offline.

use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::load::{stage_rows, strain_text, time_rows};
use super::terminal::{figures, gate, headline, scenario_rows, warnings};
use super::{Commands, printable};
use crate::record::Manifest;
use crate::stats::Summary;

pub fn page(summary: &Summary, manifest: &Manifest, commands: &Commands) -> String {
    let failures = summary.failures.iter().map(|failure| {
        context! { failure => Serde(failure), reason => printable(&failure.example.reason), command => commands.show(&failure.example.call) }
    });
    let (outcome, reasons) = gate(summary);
    let timeline = manifest.load.is_stress().then(|| time_rows(&summary.load.timeline));
    let values = context! {
        warnings => warnings(summary, manifest).cloned().collect::<Vec<_>>(),
        strain => strain_text(summary, &manifest.load),
        load_tables => stage_rows(summary, &manifest.load).into_iter().chain(timeline).collect::<Vec<_>>(),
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
