//! A file in `scenarios/`. It is read in two steps, since shared files may use its facts.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::civil::Date;

use crate::caller::{CallerPart, Casting, Persona};
use crate::grade::{Check, Checks, Context};
use crate::schedule::Scenario;
use crate::schedule::history::Step;
use crate::settings::{Purpose, Setting, Table, units};
use crate::template::Names;
use crate::tools::Mock;
use crate::voice::Speech;

pub struct OpenScenario<'a> {
    id: &'a str,
    table: Table<'a>,
    casting: Casting,
}

/// What the rest of the project offers a scenario.
pub struct Shared<'a> {
    /// A persona whose file could not be parsed has no value.
    pub personas: BTreeMap<&'a str, Option<Arc<Persona>>>,
    pub context: Context<'a>,
    pub checks: &'a [Arc<Check>],
    /// If the calls are spoken.
    pub speech: Option<&'a Speech>,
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
        let Self { id, mut table, mut casting } = self;
        shared.speech.into_iter().for_each(|speech| casting.give_voices(speech));
        let Shared { personas, context, checks, for_mocks, .. } = shared;
        let catalog = context.catalog;
        let names = match casting.has_unread_facts {
            true => Names::of_call().with_any("facts"),
            false => Names::of_call().with("facts", casting.fact_names()),
        };
        let chosen = table.read("personas", |list| {
            list.at_least_one(|name| name.name_among("persona", personas.keys().copied()))
        });
        let is_chosen =
            |id: &str| chosen.as_ref().is_none_or(|chosen| chosen.iter().any(|name| name == id));
        let mock_names = for_mocks(names.clone());
        let context = Context { names: &names, is_shared: false, ..*context };
        let own = table.list("checks", |check| Check::read(check, &context));
        let history = table.list("history", |step| Step::read(step, catalog, &names));
        let is_owed_a_turn = history.last().is_some_and(|step| !matches!(step, Step::Agent(_)));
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
            part: CallerPart::read(&mut table, &names, is_owed_a_turn).into(),
            mocks: table.list("mocks", |mock| Mock::read(mock, catalog, &mock_names)).into(),
            casting,
            history,
        };
        let loader = table.whole.loader;
        let checks = Checks::new(own, checks, loader);
        if loader.purpose == Purpose::Checking
            && loader.is_clean()
            && checks.pass_silence(*scenario.plan(0, (0, None), Date::ZERO).call)
        {
            let problem = table
                .whole
                .place()
                .error("an agent that says and does nothing would pass this scenario");
            loader.lint(problem.help("add a check on something that it must say or do"));
        }
        (scenario, checks)
    }
}

/// The names for a template that any scenario may come to use, and the facts that some lack.
pub fn shared_names(scenarios: &[OpenScenario]) -> (Names, BTreeMap<String, String>) {
    if scenarios.iter().any(|scenario| scenario.casting.has_unread_facts) {
        return (Names::of_call().with_any("facts"), BTreeMap::new());
    }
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
