//! Sees that each floor in `[gate]` names something, as one that did not would hold nothing.

use std::collections::BTreeSet;

use crate::grade::{Checks, Grading};
use crate::settings::{Setting, suggest};

pub fn check_names(root: Setting, grading: &Grading) {
    let scenarios = || grading.scenarios.values();
    let checks = scenarios()
        .map(|(checks, _)| checks)
        .chain([&grading.shared])
        .flat_map(|checks| checks.names());
    let known: [(_, _, BTreeSet<_>); 3] = [
        ("checks", "check", checks.collect()),
        ("tags", "tag", scenarios().flat_map(|(_, tags)| tags).map(String::as_str).collect()),
        ("scenarios", "scenario", grading.scenarios.keys().map(|id| &**id).collect()),
    ];
    let counts_entities =
        scenarios().map(|(checks, _)| checks).chain([&grading.shared]).any(Checks::count_entities);
    let gate = root
        .entries()
        .into_iter()
        .filter(|entry| entry.key == "gate" && entry.is_table())
        .flat_map(Setting::entries);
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
