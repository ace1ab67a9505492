//! `[[mocks]]`: a made-up answer to a tool call.

use std::time::Duration;

use super::Catalog;
use crate::settings::Setting;
use crate::template::{JsonTemplate, Names, Template};

pub struct Mock {
    pub(super) tool: String,
    pub(super) when: Option<JsonTemplate>,
    /// One for each time that the mock answers; the last repeats.
    pub(super) results: Vec<JsonTemplate>,
    pub(super) delay: Duration,
    pub(super) error: Option<Template>,
    /// How often `error` strikes.
    pub(super) chance: f64,
    pub(super) state: Option<JsonTemplate>,
}

impl Mock {
    pub fn read(setting: Setting, catalog: &Catalog, names: &Names) -> Option<Self> {
        let mut table = setting.table()?;
        let tool = table
            .need("tool", "name the tool that this mock answers")
            .and_then(|tool| catalog.read_name(tool));
        let name = tool.as_deref().unwrap_or_default();
        let names = &catalog.names_for(name, names);
        let when = table.read("when", |when| catalog.read_arguments(when, name, names));
        table.exclusive("returns", "sequence");
        let returns =
            table.read("returns", |result| Some(vec![JsonTemplate::read(result, names)?]));
        let sequence = table
            .read("sequence", |all| all.at_least_one(|result| JsonTemplate::read(result, names)));
        let delay = table.read("delay", Setting::duration).unwrap_or_default();
        let error = table.read("error", |error| Template::read(error, names));
        let state = table.read("state", |state| JsonTemplate::read_object(state, names));
        let chance = match (table.get("chance"), table.has("error")) {
            (Some(chance), false) => chance.reject(
                "`chance` is how often `error` strikes, and there is no `error`",
                "add error = \"…\"",
            ),
            (chance, _) => chance.and_then(|chance| chance.number(0.0..=1.0)),
        };
        if !["sequence", "error", "state", "delay"].into_iter().any(|key| table.has(key)) {
            table.need("returns", "say what the tool answers, as in returns = { slots = [] }");
        }
        let results = returns.or(sequence).unwrap_or_default();
        Some(Self {
            tool: tool?,
            when,
            results,
            delay,
            error,
            chance: chance.unwrap_or(1.0),
            state,
        })
    }
}
