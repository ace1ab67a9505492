//! A file in `scenarios/`. It is read in two steps, since shared files may use its facts.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::caller::{CallerPart, Casting, Persona};
use crate::grade::{Check, Checks, Context};
use crate::schedule::Scenario;
use crate::settings::{Setting, Table, units};
use crate::template::Names;
use crate::tools::{Catalog, Mock};

pub struct OpenScenario<'a> {
    id: &'a str,
    table: Table<'a>,
    casting: Casting,
}

/// What the rest of the project offers a scenario.
pub struct Shared<'a> {
    /// A persona whose file could not be parsed has no value.
    pub personas: BTreeMap<&'a str, Option<Arc<Persona>>>,
    pub catalog: &'a Catalog,
    pub checks: &'a [Arc<Check>],
    /// Adds the names that only mocks have.
    pub for_mocks: &'a dyn Fn(Names) -> Names,
}

impl<'a> OpenScenario<'a> {
    pub fn open(id: &'a str, setting: Setting<'a>) -> Option<Self> {
        let mut table = setting.table()?;
        let casting = Casting::read(&mut table);
        Some(Self { id, table, casting })
    }

    pub fn finish(self, shared: &Shared) -> (Scenario, Checks) {
        let Self { id, mut table, casting } = self;
        let Shared { personas, catalog, checks, for_mocks } = shared;
        let names = Names::of_call().with("facts", casting.fact_names());
        let chosen = table.read("personas", |list| {
            list.at_least_one(|name| name.name_among("persona", personas.keys().copied()))
        });
        let is_chosen =
            |id: &str| chosen.as_ref().is_none_or(|chosen| chosen.iter().any(|name| name == id));
        let mock_names = for_mocks(names.clone());
        let own =
            table.list("checks", |check| Check::read(check, &Context { catalog, names: &names }));
        let scenario = Scenario {
            id: id.into(),
            tags: table.list("tags", Setting::text),
            weight: table.read("weight", |weight| weight.number(0.0..=1e6)).unwrap_or(1.0),
            today: table.read("today", |today| today.parse(units::date)),
            personas: personas
                .values()
                .flatten()
                .filter(|persona| is_chosen(&persona.id))
                .cloned()
                .collect(),
            part: CallerPart::read(&mut table, &names).into(),
            mocks: table.list("mocks", |mock| Mock::read(mock, catalog, &mock_names)).into(),
            casting,
        };
        (scenario, Checks::new(own, checks, table.whole.loader))
    }
}

/// The names for a template that any scenario may come to use, and the facts that some lack.
pub fn shared_names(scenarios: &[OpenScenario]) -> (Names, BTreeMap<String, String>) {
    let facts: Vec<_> =
        scenarios.iter().map(|scenario| (scenario.id, scenario.casting.fact_names())).collect();
    let all: std::collections::BTreeSet<_> =
        facts.iter().flat_map(|(_, names)| names).copied().collect();
    let lacking = |name: &str| {
        Some((name.into(), facts.iter().find(|(_, names)| !names.contains(name))?.0.into()))
    };
    let partial = all.iter().copied().filter_map(lacking).collect();
    (Names::of_call().with("facts", all), partial)
}
