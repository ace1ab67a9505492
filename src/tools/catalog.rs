//! The tools that a project knows: those offered to the agent, and those declared in `mocks/`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::declaration::Declaration;
use super::gateway::routes::Routes;
use crate::record::Access;
use crate::settings::{Place, Setting, suggest};
use crate::template::{JsonTemplate, Names};

/// The agent's `tools_file`, in the Chat Completions shape.
#[derive(Default)]
pub struct Definitions(pub Vec<Value>);

impl Definitions {
    /// Takes a list of tools, bare or under `tools`, each with or without its `function` wrapper.
    pub fn read(setting: Setting) -> Option<Self> {
        let file = setting.file()?;
        let json: Value = setting.loader.json(&file)?;
        let shape = r#"write a list such as [{"type": "function", "function": {"name": "findCustomer", "parameters": {…}}}]"#;
        let Some(tools) = json.get("tools").unwrap_or(&json).as_array() else {
            return setting.report(file.line(1).error("this is not a list of tools").help(shape));
        };
        let wrapped = tools.iter().enumerate().map(|(at, tool)| {
            let mut function = tool.get("function").unwrap_or(tool).clone();
            if !function["name"].is_string() {
                return setting.report(
                    file.line(1).error(format!("tool number {} has no name", at + 1)).help(shape),
                );
            }
            function.as_object_mut()?.shift_remove("type");
            Some(json!({"type": "function", "function": function}))
        });
        wrapped.collect::<Option<_>>().map(Self)
    }
}

pub struct Catalog {
    /// Each tool offered to the agent, with the names of its arguments.
    offered: BTreeMap<String, Vec<String>>,
    declared: BTreeMap<String, (Declaration, Place)>,
    /// A file that names tools could not be read, so an unknown name may be no mistake.
    pub is_partial: bool,
    definitions: Vec<Value>,
    pub(super) routes: Routes,
}

impl Catalog {
    pub fn new(definitions: &Definitions) -> Self {
        let offered = definitions.0.iter().filter_map(|tool| {
            let arguments = tool["function"]["parameters"]["properties"].as_object();
            let arguments = arguments.into_iter().flatten().map(|(name, _)| name.clone());
            Some((tool["function"]["name"].as_str()?.to_owned(), arguments.collect()))
        });
        Self {
            offered: offered.collect(),
            declared: BTreeMap::new(),
            is_partial: false,
            definitions: definitions.0.clone(),
            routes: Routes::default(),
        }
    }

    /// Reads one `[tools.NAME]`.
    pub fn declare(&mut self, setting: Setting, names: &Names) {
        let name = setting.key;
        if let Some((_, first)) = self.declared.get(name) {
            setting.reject::<()>(
                format!("the tool `{name}` is declared twice"),
                format!("it is also at {first}"),
            );
            return;
        }
        if !self.offered.is_empty() && !self.offered.contains_key(name) {
            let offered = self.offered.keys().map(String::as_str);
            setting.warn(
                format!("the agent's tools_file has no tool `{name}`"),
                suggest(name, offered),
            );
        }
        let declaration =
            Declaration::read(setting, &self.names_for(name, names), &mut self.routes);
        self.declared.insert(name.into(), (declaration, setting.place().clone()));
    }

    /// Reads a setting that names a tool.
    pub fn read_name(&self, setting: Setting) -> Option<String> {
        let name = setting.text()?;
        if self.is_partial || self.knows(&name) {
            return Some(name);
        }
        let help = match self.names().next() {
            Some(_) => suggest(&name, self.names()),
            None => format!("declare it in a file in mocks/, under [tools.{name}]"),
        };
        setting.reject(format!("unknown tool `{name}`"), help)
    }

    /// Reads arguments that a call to `tool` is to be matched against.
    pub fn read_arguments(
        &self,
        setting: Setting,
        tool: &str,
        names: &Names,
    ) -> Option<JsonTemplate> {
        let template = JsonTemplate::read_object(setting, names)?;
        let listed = self.arguments(tool);
        for given in setting.entries() {
            if !listed.is_empty() && !listed.iter().any(|name| name == given.key) {
                let help = suggest(given.key, listed.iter().map(String::as_str));
                given.warn(format!("the schema of `{tool}` has no argument `{}`", given.key), help);
            }
        }
        Some(template)
    }

    fn arguments(&self, tool: &str) -> &[String] {
        self.offered.get(tool).map_or(&[], Vec::as_slice)
    }

    pub(super) fn names_for(&self, tool: &str, names: &Names) -> Names {
        names.clone().with_args(self.arguments(tool))
    }

    pub(super) fn knows(&self, tool: &str) -> bool {
        self.offered.contains_key(tool) || self.declared.contains_key(tool)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let only_declared = self.declared.keys().filter(|name| !self.offered.contains_key(*name));
        self.offered.keys().chain(only_declared).map(String::as_str)
    }

    /// Every tool, as MCP lists them.
    pub(super) fn listing(&self) -> Value {
        let entry = |name: &str| {
            let function = self
                .definitions
                .iter()
                .map(|tool| &tool["function"])
                .find(|function| function["name"] == name);
            let [description, schema] = ["description", "parameters"]
                .map(|key| function.and_then(|function| function.get(key)));
            json!({"name": name, "description": description.unwrap_or(&json!("")), "inputSchema": schema.unwrap_or(&json!({"type": "object"}))})
        };
        self.names().map(entry).collect()
    }

    /// Names match exactly, and whatever is not declared a read is a write.
    pub fn access(&self, tool: &str) -> Access {
        self.declaration(tool).map_or(Access::Write, Declaration::access)
    }

    pub fn action(&self, tool: &str) -> Option<super::Action> {
        self.declaration(tool)?.action
    }

    pub(super) fn declaration(&self, tool: &str) -> Option<&Declaration> {
        self.declared.get(tool).map(|(declaration, _)| declaration)
    }

    pub(super) fn declared(&self) -> impl Iterator<Item = (&str, &Declaration)> {
        self.declared.iter().map(|(name, (declaration, _))| (name.as_str(), declaration))
    }
}
