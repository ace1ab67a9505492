//! Who calls in each trial of a scenario, and the facts that they bring.

mod accounts;
mod people;
mod places;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use accounts::{Account, Accounts};
use jiff::civil::Date;
use serde_json::{Map, Value};

use crate::record::Identity;
use crate::seed::Seed;
use crate::settings::{Setting, Table, units};
use crate::template::{JsonTemplate, Names, RenderError, Scope};
use crate::voice::Speech;

/// A scenario's `[identity]` and `[facts]`.
#[derive(Default)]
pub struct Casting {
    /// The values that each pinned or narrowed field may take.
    choices: BTreeMap<&'static str, Vec<String>>,
    accounts: Accounts,
    facts: Vec<(String, Vec<JsonTemplate>)>,
    /// How many different people there are, if trials go round them.
    pool: Option<u64>,
    /// The accounts could not be read, so any fact may be among their columns.
    pub has_unread_facts: bool,
}

impl Casting {
    pub fn read(scenario: &mut Table) -> Self {
        let mut casting = scenario.read("identity", Self::read_identity).unwrap_or_default();
        let names = Names::of_call();
        for fact in scenario.get("facts").into_iter().flat_map(Setting::entries) {
            let read = |value| JsonTemplate::read(value, &names);
            let values = one_of(fact)
                .map_or_else(|| Some(vec![read(fact)?]), |list| list.at_least_one(read));
            casting.facts.push((fact.key.into(), values.unwrap_or_default()));
        }
        casting
    }

    fn read_identity(setting: Setting) -> Option<Self> {
        let mut table = setting.table()?;
        let mut choices = BTreeMap::new();
        for field in Identity::FIELDS {
            let read = |value: Setting| match field {
                "birth_date" => Some(value.parse(units::date)?.to_string()),
                _ if value.text()?.contains("{{") => {
                    value.reject("an identity cannot hold a template", "write the value itself")
                }
                _ => value.text(),
            };
            choices.extend(table.read(field, |given| {
                Some((field, one_of(given).unwrap_or(given).at_least_one(read)?))
            }));
        }
        let accounts = table.read("csv", |csv| {
            let mut accounts = accounts::read(csv)?;
            if !choices.is_empty() {
                accounts = accounts.iter().filter(|row| row.fits(&choices)).cloned().collect();
            }
            if accounts.is_empty() {
                return csv.reject(
                    "no row of this file fits the rest of [identity]",
                    "add rows, or pin less",
                );
            }
            Some(accounts)
        });
        let has_unread_facts = table.has("csv") && accounts.is_none();
        let casting = Self {
            choices,
            accounts: accounts.unwrap_or_default(),
            has_unread_facts,
            ..Self::default()
        };
        casting.check_place(&mut table);
        Some(casting)
    }

    fn check_place(&self, table: &mut Table) {
        let given = |field| {
            let in_rows = self.accounts.iter().filter_map(move |account| account.field(field));
            in_rows.chain(self.choices.get(field).into_iter().flatten().map(String::as_str))
        };
        let at = ["zip", "city", "csv"]
            .into_iter()
            .find_map(|key| table.get(key))
            .unwrap_or(table.whole);
        if let (Some(zips), Some(cities)) = (self.choices.get("zip"), self.choices.get("city")) {
            if zips.len() != cities.len() && cities.len() > 1 && zips.len() > 1 {
                at.reject::<()>(
                    "the lists `zip` and `city` differ in length",
                    "they are drawn in pairs, so that they agree",
                );
            }
        } else if let (Some(zip), None) =
            (given("zip").find(|zip| places::city_of(zip).is_none()), given("city").next())
        {
            at.warn(
                format!(
                    "the city of zip {zip} is not known, so callers will say {}",
                    places::NO_CITY
                ),
                "give `city` too",
            );
        } else if let (Some(city), None) =
            (given("city").find(|city| places::zip_of(city).is_none()), given("zip").next())
        {
            at.warn(
                format!("no zip is known for {city}, so callers will say {}", places::NO_ZIP),
                "give `zip` too",
            );
        }
    }

    /// Spoken calls draw on few enough people that their lines can be synthesised beforehand.
    pub fn give_voices(&mut self, speech: &Speech) {
        self.pool = Some(speech.pool);
        if !speech.voices.is_empty() {
            self.choices.entry("voice").or_insert_with(|| speech.voices.clone());
        }
    }

    /// The trial whose identity and facts this one has.
    pub fn pooled(&self, trial: u64) -> u64 {
        self.pool.map_or(trial, |pool| trial % pool)
    }

    pub fn fact_names(&self) -> BTreeSet<&str> {
        let columns = self
            .accounts
            .first()
            .into_iter()
            .flat_map(|account| account.facts())
            .map(|(name, _)| name);
        columns.chain(self.facts.iter().map(|(name, _)| name)).map(String::as_str).collect()
    }

    fn account(&self, seed: Seed, trial: u64) -> Option<&Account> {
        (!self.accounts.is_empty()).then(|| &**seed.branch("csv").deal_from(trial, &self.accounts))
    }

    /// `seed` is the scenario's, so that its trials are dealt different people.
    pub fn identity(&self, seed: Seed, trial: u64) -> Identity {
        let account = self.account(seed, trial);
        people::person(seed, trial, |field| {
            // One deck for both keeps the nth city with the nth zip.
            let deck = || seed.branch(if field == "city" { "zip" } else { field });
            let chosen = || Some(deck().deal_from(trial, self.choices.get(field)?).as_str());
            account.and_then(|account| account.field(field)).or_else(chosen)
        })
    }

    pub fn facts(
        &self,
        seed: Seed,
        trial: u64,
        identity: &Arc<Identity>,
        session: &Arc<str>,
        today: Date,
    ) -> Result<Map<String, Value>, RenderError> {
        let cells = self.account(seed, trial).into_iter().flat_map(Account::facts);
        let mut facts = Map::from_iter(cells.map(|(name, cell)| (name.clone(), cell.into())));
        if !self.facts.is_empty() {
            let scope = Scope::new(identity.clone(), Arc::default(), session.clone(), today);
            for (name, values) in &self.facts {
                let value = seed.branch("facts").branch(name).deal_from(trial, values);
                facts.insert(name.clone(), value.render(&scope)?);
            }
        }
        Ok(facts)
    }
}

/// The list in `{ one_of = […] }`. A lone key that is nearly `one_of` is reported as a slip.
fn one_of(setting: Setting) -> Option<Setting> {
    let entries = if setting.is_table() { setting.entries() } else { Vec::new() };
    let is_meant =
        |entry: &Setting| strsim::damerau_levenshtein(&entry.key.to_lowercase(), "one_of") <= 1;
    entries.iter().any(is_meant).then(|| setting.table()?.get("one_of"))?
}
