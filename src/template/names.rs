//! The names that a template may use where it stands.

use std::collections::BTreeMap;

use super::Data;
use super::syntax::has_fallback;
use crate::record::Identity;
use crate::settings::{Loader, Place, Problem, suggest};

#[derive(Clone, Default)]
pub struct Names {
    /// Each root with its fields; `None` takes any field.
    roots: BTreeMap<&'static str, Option<Vec<String>>>,
    /// Facts that only some scenarios have, each with one that lacks it.
    partial_facts: BTreeMap<String, String>,
    data: Data,
}

impl Names {
    /// What every call has: `caller`, `call` and `today`.
    pub fn of_call() -> Self {
        Self::default().with("caller", Identity::FIELDS).with("call", ["id"]).with_any("today")
    }

    pub fn with(
        mut self,
        root: &'static str,
        fields: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.roots.insert(root, Some(fields.into_iter().map(Into::into).collect()));
        self
    }

    pub fn with_any(mut self, root: &'static str) -> Self {
        self.roots.insert(root, None);
        self
    }

    /// Allows `args.*`. An agent may pass more than its schema lists, so others only earn a warning.
    pub fn with_args(self, listed: &[String]) -> Self {
        if listed.is_empty() { self.with_any("args") } else { self.with("args", listed) }
    }

    /// Allows `env.NAME`. Only what is sent to the user's own servers may hold a secret.
    pub fn with_env(self) -> Self {
        self.with_any("env")
    }

    /// Allows `data.*`, as far as the files have it.
    pub fn with_data(self, data: Data) -> Self {
        Self { data, ..self.with_any("data") }
    }

    pub(super) fn has_env(&self) -> bool {
        self.roots.contains_key("env")
    }

    pub fn with_partial_facts(self, partial_facts: BTreeMap<String, String>) -> Self {
        Self { partial_facts, ..self }
    }

    /// Checks one dotted `name` used by the template `text`. For `env.NAME`, gives name and value.
    pub(super) fn check(
        &self,
        name: &str,
        text: &str,
        place: &Place,
        loader: &Loader,
    ) -> Result<Option<(String, String)>, Problem> {
        let mut parts = name.split('.');
        let (root, field) = (parts.next().unwrap_or_default(), parts.next());
        let unknown = || place.error(format!("unknown template name `{name}`"));
        let Some(fields) = self.roots.get(root) else {
            let owner = self
                .roots
                .iter()
                .find(|(_, fields)| fields.iter().flatten().any(|field| field == root));
            return Err(unknown().help(match owner {
                Some((owner, _)) => format!("did you mean `{owner}.{name}`?"),
                None => suggest(root, self.roots.keys().copied()),
            }));
        };
        let Some(field) = field else { return Ok(None) };
        if let Some(fields) =
            fields.as_ref().filter(|fields| !fields.iter().any(|known| known == field))
        {
            let problem = unknown().help(suggest(field, fields.iter().map(String::as_str)));
            if root != "args" {
                return Err(problem);
            }
            loader.report(problem.into_warning());
        }
        match (root, self.partial_facts.get(field)) {
            // Otherwise a misspelt key would make each lookup "not found".
            ("data", _) if let Some((part, keys)) = self.data.lacks(name.split('.').skip(1)) => {
                if text.contains(&format!("{name}(")) {
                    return Err(unknown().help("it has no methods; use a filter, as in `| items`"));
                }
                let problem = unknown().help(suggest(part, keys.iter().map(String::as_str)));
                if part == field || !has_fallback(text) {
                    return Err(problem);
                }
                loader.report(problem.into_warning());
                Ok(None)
            }
            ("facts", Some(scenario)) if !has_fallback(text) => Err(place
                .error(format!("scenario `{scenario}` has no fact `{field}`"))
                .help(format!("give it one, or write {{{{ {name} | default(\"\") }}}}"))),
            ("env", _) => match loader.secret(field) {
                Some(value) => Ok(Some((field.into(), value))),
                None => Err(place
                    .error(format!("`{field}` is not set"))
                    .help("set it in the environment or in .env")),
            },
            _ => Ok(None),
        }
    }
}
