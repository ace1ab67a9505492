//! Ready-made judge checks, switched on by name.

use std::sync::{Arc, LazyLock};

use crate::settings::{Node, Setting, Source, Table, suggest};

/// The keys that say what a check asks.
pub const FORMS: [&str; 3] = ["requirement", "claims", "rubric"];

static CATALOGUE: LazyLock<Node> = LazyLock::new(|| {
    let source =
        Source { name: "the catalogue".into(), text: include_str!("catalogue.toml").into() };
    Node::parse(&Arc::new(source)).ok().expect("our own file")
});

/// The entry that a judge check with no question of its own names, with its keys laid over it.
pub fn complete(check: Setting) -> Option<Node> {
    let json = check.json();
    if json["kind"] != "judge" || FORMS.iter().any(|key| json.get(key).is_some()) {
        return None;
    }
    let mut entry = CATALOGUE.clone().remove(json["name"].as_str()?)?;
    entry.overlay(check.node.clone());
    entry.place = check.place().clone();
    Some(entry)
}

pub fn reject_unknown<T>(check: &mut Table) -> Option<T> {
    let entries = check.whole.loader.read(&CATALOGUE).entries();
    let name = check.get("name")?;
    let help = suggest(name.as_str().unwrap_or_default(), entries.iter().map(|entry| entry.key));
    name.reject(
        "this check has no `requirement`, `claims` or `rubric`, and is not in the catalogue",
        help,
    )
}
