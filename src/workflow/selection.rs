//! Which scenarios and calls the command line asks for.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::Stop;
use crate::record::CallId;
use crate::schedule::Scenario;
use crate::settings::suggest;

/// Those that are named, if any are, and that have one of the tags, if any are given.
pub fn scenarios(
    all: &[Arc<Scenario>],
    names: &[String],
    tags: &[String],
) -> Result<Vec<Arc<Scenario>>, Stop> {
    let known_tags: BTreeSet<_> =
        all.iter().flat_map(|scenario| &scenario.tags).map(String::as_str).collect();
    if let Some(tag) = tags.iter().find(|tag| !known_tags.contains(tag.as_str())) {
        return Err(Stop::bad_input(format!(
            "no scenario has the tag `{tag}`\n  help: {}",
            suggest(tag, known_tags)
        )));
    }
    let named: Vec<_> =
        names.iter().map(|name| find(all, id_in(name))).collect::<Result<_, _>>()?;
    let is_named = |scenario: &Arc<Scenario>| {
        named.is_empty() || named.iter().any(|other| other.id == scenario.id)
    };
    let is_tagged = |scenario: &Arc<Scenario>| {
        tags.is_empty() || tags.iter().any(|tag| scenario.tags.contains(tag))
    };
    let chosen: Vec<_> =
        all.iter().filter(|scenario| is_named(scenario) && is_tagged(scenario)).cloned().collect();
    if chosen.is_empty() {
        return Err(Stop::bad_input("none of the named scenarios has one of those tags"));
    }
    Ok(chosen)
}

/// Those that have a share in a mix.
pub fn weighted(mut scenarios: Vec<Arc<Scenario>>) -> Result<Vec<Arc<Scenario>>, Stop> {
    scenarios.retain(|scenario| scenario.weight > 0.0);
    if scenarios.is_empty() {
        return Err(Stop::bad_input(
            "every chosen scenario has weight = 0\n  help: --repeat ignores weights",
        ));
    }
    Ok(scenarios)
}

/// The calls with these ids, each once.
pub fn calls(all: &[Arc<Scenario>], ids: &[String]) -> Result<BTreeSet<CallId>, Stop> {
    let parse = |id: &String| {
        let help = format!("write the scenario and the trial, as in {}-0", all[0].id);
        let id = CallId::parse(id)
            .ok_or_else(|| Stop::bad_input(format!("`{id}` is not a call's id\n  help: {help}")))?;
        find(all, &id.scenario).map(|_| id)
    };
    ids.iter().map(parse).collect()
}

/// Shells complete file names, so `scenarios/a.toml` means `a`.
pub fn id_in(name: &str) -> &str {
    let path = Path::new(name);
    path.file_stem()
        .and_then(|stem| stem.to_str())
        .filter(|_| name.ends_with(".toml"))
        .unwrap_or(name)
}

fn find(all: &[Arc<Scenario>], id: &str) -> Result<Arc<Scenario>, Stop> {
    all.iter().find(|scenario| *scenario.id == *id).cloned().ok_or_else(|| {
        Stop::bad_input(format!(
            "there is no scenario `{id}`\n  help: {}",
            suggest(id, all.iter().map(|scenario| &*scenario.id))
        ))
    })
}
