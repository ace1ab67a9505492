//! How well each check agrees with its labels.

use std::collections::BTreeMap;

use super::Commands;
use super::document::table;
use super::grading::{OUTCOMES, name};
use super::text::{brief, grouped, percent, plural, printable, rate};
use crate::stats::agreement::{Agreement, READY};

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
