//! `[gate]`.

use std::collections::BTreeSet;

use crate::grade::{Checks, Grading};
use crate::record::{Gate, LatencyLimit, Measure, millis};
use crate::settings::{Setting, suggest};

const LATENCY_KEYS: [(&str, Measure, u8); 6] = [
    ("first_p50", Measure::First, 50),
    ("first_p95", Measure::First, 95),
    ("first_p99", Measure::First, 99),
    ("total_p50", Measure::Total, 50),
    ("total_p95", Measure::Total, 95),
    ("total_p99", Measure::Total, 99),
];

pub fn read(setting: Setting) -> Option<Gate> {
    let mut table = setting.table()?;
    let pass_rate = table.read("pass_rate", |rate| rate.number(0.0..=1.0));
    let abort = table.read("abort", Setting::flag).unwrap_or(false);
    let latency = LATENCY_KEYS.into_iter().filter_map(|(key, measure, percentile)| {
        Some(LatencyLimit {
            measure,
            percentile,
            max_ms: millis(table.read(key, Setting::duration)?),
        })
    });
    let latency = latency.collect();
    let entity_accuracy = table.read("entity_accuracy", |rate| rate.number(0.0..=1.0));
    let [checks, tags, scenarios] = ["checks", "tags", "scenarios"].map(|key| {
        let floors = table.get(key).into_iter().flat_map(Setting::entries);
        floors.filter_map(|floor| Some((floor.key.into(), floor.number(0.0..=1.0)?))).collect()
    });
    Some(Gate { pass_rate, latency, entity_accuracy, checks, tags, scenarios, abort })
}

/// Sees that each floor names something, as one that did not would hold nothing.
pub fn check_names(root: Setting, grading: &Grading) {
    let scenarios = || grading.scenarios.values();
    let checks = grading.all_checks().flat_map(|checks| checks.names());
    let known: [(_, _, BTreeSet<_>); 3] = [
        ("checks", "check", checks.collect()),
        ("tags", "tag", scenarios().flat_map(|(_, tags)| tags).map(String::as_str).collect()),
        ("scenarios", "scenario", grading.scenarios.keys().map(|id| &**id).collect()),
    ];
    let counts_entities = grading.all_checks().any(Checks::count_entities);
    let gate = under(root, "gate").into_iter().flat_map(Setting::entries);
    for floor in gate.filter(|entry| entry.key == "entity_accuracy" && !counts_entities) {
        floor.reject::<()>("nothing measures this", "add a check of kind = \"entities\"");
    }
    // A project that only grades others' records has no scenarios or tags of its own.
    for (key, what, names) in known.iter().take(if grading.scenarios.is_empty() { 1 } else { 3 }) {
        let floors = under(root, "gate").and_then(|gate| under(gate, key)).map(Setting::entries);
        for floor in floors.iter().flatten().filter(|floor| !names.contains(floor.key)) {
            floor.reject::<()>(
                format!("unknown {what} `{}`", floor.key),
                suggest(floor.key, names.iter().copied()),
            );
        }
    }
}

fn under<'a>(table: Setting<'a>, key: &str) -> Option<Setting<'a>> {
    table.entries().into_iter().find(|entry| entry.key == key && entry.is_table())
}
