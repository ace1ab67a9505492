//! `compare.html`.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{render, sample};
use crate::record::FolderError;
use crate::report::comparison::{Compared, cells, label};
use crate::stats::compare::{Change, Finding, Kind, Outcome};

/// For each run.
const TRANSCRIPT_BYTES: usize = 3 << 20;
/// In each direction.
const MOST_FLIPS: usize = 100;
const SECTIONS: [(Kind, &str); 5] = [
    (Kind::Overall, "Overall"),
    (Kind::Scenario, "Scenarios"),
    (Kind::Check, "Checks"),
    (Kind::Criterion, "Rubric criteria"),
    (Kind::Latency, "Latency"),
];

pub fn comparison_page(compared: &Compared) -> Result<String, FolderError> {
    let (comparison, commands) = (&compared.comparison, compared.commands());
    let mut transcripts = Vec::new();
    for (side, prefix) in ["base:", "new:"].into_iter().enumerate() {
        let flips = comparison.flipped.iter().flat_map(|flips| flips.iter().take(MOST_FLIPS));
        let lines: Vec<_> = flips.map(|lines| lines[side]).collect();
        transcripts.extend(sample::transcripts(
            compared.runs[side].0,
            &commands[side],
            prefix,
            &lines,
            TRANSCRIPT_BYTES,
        )?);
    }
    let sections = SECTIONS.into_iter().filter_map(|(kind, title)| {
        let changes: Vec<_> = comparison.changes.iter().filter(|change| change.kind == kind).collect();
        // Rates share one scale. Times get one that fits their changes.
        let reach = |change: &&Change| change.change.unwrap_or(0.0).abs().max(change.margin) * 2.0;
        let scale = if kind == Kind::Latency { changes.iter().map(reach).fold(1.0, f64::max) } else { 1.0 };
        let across = |value: Option<f64>, otherwise: f64| (50.0 + 50.0 * value.map_or(otherwise, |value| value / scale)).clamp(0.0, 100.0);
        let rows = changes.iter().map(|change| {
            context! {
                name => &change.name, cells => Serde(cells(change)), finding => if change.is_unsettled_fall() { "unsettled".into() } else { Value::from(Serde(change.finding)) },
                unmoved => matches!(kind, Kind::Scenario | Kind::Check) && change.change == Some(0.0),
                low => across(change.low, -1.0), high => across(change.high, 1.0),
                at => across(change.change, if change.new.is_none() { 1.0 } else { -1.0 }),
                margin => across(Some(change.margin), 0.0) - 50.0,
            }
        });
        (!changes.is_empty()).then(|| context! { title, rows => rows.collect::<Vec<_>>() })
    });
    let values = context! {
        title => format!("{} against {}", commands[1].folder(), commands[0].folder()),
        headline => compared.headline(),
        outcome => compared.conclusion(),
        tone => match comparison.outcome { Outcome::NoRegression => "pass", Outcome::Regression => "fail", _ => "error" },
        warnings => compared.caveats(),
        reasons => comparison.changes.iter().filter(|change| change.finding == Finding::Worse).take(5).map(|change| {
            let [_, base, new, ..] = cells(change);
            format!("{} went from {base} to {new}", label(change))
        }).collect::<Vec<_>>(),
        sections => sections.collect::<Vec<_>>(),
        paired => comparison.paired,
        broke => comparison.flipped[0].len(),
        mended => comparison.flipped[1].len(),
        most_flips => MOST_FLIPS,
    };
    Ok(render("compare.html", values, "[]", transcripts))
}
