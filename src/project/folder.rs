//! The files of one of a project's folders.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use crate::settings::{Loader, Node, Problem};
use crate::template::Data;

/// Files that may sit beside the TOML without being mistaken for it.
const COMPANIONS: [&str; 7] = ["wav", "md", "csv", "tsv", "json", "bak", "orig"];

/// A TOML file. Its id is its name.
pub struct Item {
    pub id: String,
    /// Absent if it could not be parsed, which has been reported.
    pub node: Option<Node>,
}

pub fn toml_items(loader: &Loader, folder: &str) -> Vec<Item> {
    let item = |name: String| match split(&name) {
        (id, extension) if extension == "toml" => Some(Item { id, node: loader.toml(&name) }),
        (_, extension) => {
            if !COMPANIONS.contains(&extension.as_str()) {
                let skipped = Problem::new(format!("{name} is not read"));
                loader.report(
                    skipped
                        .help(format!("only .toml files directly in {folder}/ are"))
                        .into_warning(),
                );
            }
            None
        }
    };
    let (mut items, mut ids) =
        (Vec::from_iter(loader.list(folder).into_iter().filter_map(item)), HashSet::new());
    items.retain(|Item { id, .. }| {
        let is_new = ids.insert(id.clone());
        (!is_new).then(|| {
            loader.report(
                Problem::new(format!("two files in {folder}/ are named `{id}`")).help("rename one"),
            )
        });
        is_new
    });
    items
}

/// The JSON files in `data/`, by name.
pub fn data(loader: &Loader) -> IndexMap<String, Data> {
    let file = |name: String| {
        let (id, _) = Some(split(&name)).filter(|(_, extension)| extension == "json")?;
        let source = loader.accept(loader.source(&name).map_err(Problem::new));
        Some((id, source.and_then(|source| loader.json(&source)).unwrap_or_default()))
    };
    loader.list("data").into_iter().filter_map(file).collect()
}

pub fn to_json(items: &[Item]) -> Value {
    items
        .iter()
        .filter_map(|item| Some((item.id.as_str(), item.node.as_ref()?.to_json())))
        .collect()
}

/// The name, and the extension in lower case.
fn split(name: &str) -> (String, String) {
    let [stem, extension] = [Path::file_stem, Path::extension]
        .map(|part| part(name.as_ref()).unwrap_or_default().to_string_lossy());
    (stem.into(), extension.to_lowercase())
}
