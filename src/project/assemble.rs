//! Reads the files in the order in which they refer to each other, going on past every mistake.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::folder::{self, Item};
use super::root::{self, Root};
use super::scenario::{OpenScenario, Shared, shared_names};
use super::{Outline, Overlays, Project, gate};
use crate::agent::Routing;
use crate::caller::Persona;
use crate::grade::{Check, Checks, Context, Grading};
use crate::schedule::Scenario;
use crate::settings::{Loader, Problem, Secrets, Setting, Table};
use crate::template::{Data, Names};
use crate::tools::{Catalog, Definitions, Mock, Toolbox};

/// All that could be read.
pub struct Parts {
    pub grading: Grading,
    root: Root,
    toolbox: Toolbox,
    scenarios: Vec<Arc<Scenario>>,
    personas: usize,
    resolved: Value,
}

impl Parts {
    pub fn into_outline(self) -> Outline {
        Outline { grading: self.grading, monitor: self.root.monitor, resolved: self.resolved }
    }

    pub fn into_project(self) -> Option<Project> {
        let Self { grading, root, toolbox, scenarios, personas, mut resolved } = self;
        grading.secrets.mask_json(&mut resolved);
        Some(Project {
            expects_tool_calls: root.agent.as_ref()?.routing == Routing::Inline
                && toolbox.catalog().names().next().is_some(),
            agent: root.agent?.into(),
            caller: root.caller.map(Arc::new),
            toolbox: toolbox.into(),
            scenarios,
            personas,
            load: root.load,
            gateway: root.gateway,
            speech: root.speech.map(Arc::new),
            today: root.today,
            resolved,
            secrets: grading.secrets.clone(),
            grading,
        })
    }
}

pub fn parts(loader: &Loader, overlays: &Overlays) -> Parts {
    let folders = ["personas", "scenarios", "mocks", "checks"]
        .map(|name| (name, folder::toml_items(loader, name)));
    let mut resolved: Value =
        folders.iter().map(|(name, items)| (*name, folder::to_json(items))).collect();
    let [persona_files, scenario_files, mock_files, check_files] =
        folders.each_ref().map(|(_, items)| items.as_slice());
    if scenario_files.is_empty() && loader.purpose.places_calls() {
        loader.report(
            Problem::new("the project has no scenario")
                .help("add a file such as scenarios/hello.toml, with goal = \"…\""),
        );
    }

    let open: Vec<_> = settings(loader, scenario_files)
        .filter_map(|(id, file)| OpenScenario::open(id, file))
        .collect();
    let (mut any_scenario, partial_facts) = shared_names(&open);
    if open.len() < scenario_files.len() || open.is_empty() {
        any_scenario = any_scenario.with_any("facts");
    }
    // A mock is used only by the scenarios that call its tool; anything else is used by all.
    let every_scenario = any_scenario.clone().with_partial_facts(partial_facts);
    let (root, root_file) = root::read(loader, overlays, &every_scenario).unzip();
    let mut root = root.unwrap_or_default();

    let (data, state_keys) = (Data::of_records(folder::data(loader)), state_keys(&resolved));
    let for_mocks =
        |names: Names| names.with("state", state_keys.iter().cloned()).with_data(data.clone());
    let (catalog, mocks) =
        read_mocks(loader, mock_files, root.definitions.as_ref(), &for_mocks(any_scenario));
    let prompt = root.agent.as_ref().and_then(|agent| agent.prompt.clone());
    let context = Context {
        catalog: &catalog,
        names: &every_scenario,
        prompt: prompt.as_deref(),
        judge: (root.has_judge || root_file.is_none()).then_some(root.judge.as_ref()),
        is_shared: true,
    };
    let checks: Vec<_> = tables(loader, check_files)
        .flat_map(|mut file| file.list("checks", |check| Check::read(check, &context)))
        .collect();
    let personas = persona_files.iter().map(|Item { id, node }| {
        let table = node.as_ref().and_then(|node| loader.read(node).table());
        (id.as_str(), table.map(|mut table| Arc::new(Persona::read(id, &mut table))))
    });
    let shared = Shared {
        personas: personas.collect(),
        context,
        checks: &checks,
        for_mocks: &for_mocks,
        speech: root.speech.as_ref(),
    };
    let finished = open.into_iter().map(|scenario| scenario.finish(&shared));
    let (mut scenarios, by_scenario): (Vec<_>, BTreeMap<_, _>) = finished
        .map(|(scenario, checks)| {
            let entry = (scenario.id.clone(), (checks, scenario.tags.clone()));
            (Arc::new(scenario), entry)
        })
        .unzip();
    scenarios.sort_by(|a, b| a.id.cmp(&b.id));

    let grading = Grading {
        scenarios: by_scenario,
        shared: Checks::new(Vec::new(), &checks, loader),
        judge: root.judge.take(),
        gate: std::mem::take(&mut root.gate),
        access: catalog.names().map(|tool| (tool.into(), catalog.access(tool))).collect(),
        secrets: Secrets::default(),
    };
    if let Some(file) = &root_file {
        gate::check_names(loader.read(file), &grading);
        resolved["settings"] = file.to_json();
    }
    resolved["agent"] =
        json!({"prompt": prompt, "tools": root.definitions.as_ref().map(|all| &all.0)});
    resolved["digests"] = json!(loader.digests());
    let toolbox = Toolbox::new(catalog, mocks, data);
    Parts { grading, root, toolbox, scenarios, personas: persona_files.len(), resolved }
}

fn read_mocks(
    loader: &Loader,
    files: &[Item],
    definitions: Option<&Definitions>,
    names: &Names,
) -> (Catalog, Vec<Mock>) {
    let mut catalog = Catalog::new(definitions.unwrap_or(&Definitions::default()));
    let mut open: Vec<_> = tables(loader, files).collect();
    catalog.is_partial = definitions.is_none() || open.len() < files.len();
    for tool in open.iter_mut().filter_map(|file| file.get("tools")).flat_map(Setting::entries) {
        catalog.declare(tool, names);
    }
    let mocks = open
        .iter_mut()
        .flat_map(|file| file.list("mocks", |mock| Mock::read(mock, &catalog, names)))
        .collect();
    (catalog, mocks)
}

/// Every key that some mock sets.
fn state_keys(resolved: &Value) -> BTreeSet<String> {
    let files = ["mocks", "scenarios"]
        .into_iter()
        .filter_map(|folder| resolved[folder].as_object())
        .flatten();
    let mocks = files.flat_map(|(_, file)| {
        file["mocks"].as_array().map_or(std::slice::from_ref(&file["mocks"]), Vec::as_slice)
    });
    mocks
        .filter_map(|mock| mock["state"].as_object())
        .flat_map(|state| state.keys().cloned())
        .collect()
}

fn settings<'a>(
    loader: &'a Loader,
    files: &'a [Item],
) -> impl Iterator<Item = (&'a str, Setting<'a>)> {
    files.iter().filter_map(|file| Some((file.id.as_str(), loader.read(file.node.as_ref()?))))
}

fn tables<'a>(loader: &'a Loader, files: &'a [Item]) -> impl Iterator<Item = Table<'a>> {
    settings(loader, files).filter_map(|(_, file)| file.table())
}
