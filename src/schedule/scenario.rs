//! A scenario, and the call that a seed and a trial number make of it.

use std::sync::Arc;

use jiff::civil::Date;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::history::Step;
use crate::call::PlannedCall;
use crate::caller::{CallerPart, Casting, Persona};
use crate::record::{Call, CallId, End};
use crate::seed::Seed;
use crate::template::{RenderError, Scope};
use crate::tools::Mock;

/// A session id goes into headers and URLs as it stands.
const UNSAFE_IN_SESSION: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct Scenario {
    pub id: Arc<str>,
    pub tags: Vec<String>,
    /// Its share of a run that is sized by calls or by time.
    pub weight: f64,
    pub today: Option<Date>,
    pub personas: Vec<Arc<Persona>>,
    pub casting: Casting,
    pub part: Arc<CallerPart>,
    pub mocks: Arc<[Mock]>,
    pub history: Vec<Step>,
}

/// Deals a scenario's personas, in order of id, to its trials.
pub fn persona_deck(seed: u64, scenario: &str) -> Seed {
    Seed::new(seed).branch(scenario).branch("persona")
}

impl Scenario {
    /// Depends on nothing but its arguments and this scenario, apart from the session's nonce.
    pub fn plan(&self, seed: u64, (trial, repeat): (u64, Option<u32>), today: Date) -> PlannedCall {
        let (deck, seed) = (persona_deck(seed, &self.id), Seed::new(seed).branch(&self.id));
        let persona =
            (!self.personas.is_empty()).then(|| deck.deal_from(trial, &self.personas).clone());
        let id = CallId { scenario: self.id.clone(), trial, repeat }.to_string();
        let mut identity = self.casting.identity(seed, self.casting.pooled(trial));
        persona
            .iter()
            .filter_map(|persona| persona.conditions.voice.clone())
            .for_each(|voice| identity.voice = voice);
        let nonce = rand::random::<u64>() >> 16;
        let mut call = Box::new(Call {
            session: format!("{nonce:012x}-{}", utf8_percent_encode(&id, UNSAFE_IN_SESSION)).into(),
            id,
            scenario: self.id.clone(),
            trial,
            repeat,
            persona: persona.as_ref().map(|persona| persona.id.clone()),
            synthetic: true,
            today: self.today.unwrap_or(today),
            caller: identity.into(),
            end: End::HarnessError,
            ..Call::default()
        });
        if let Err(error) = self.fill_in(&mut call, seed) {
            call.faults.push(error.into());
        }
        PlannedCall {
            call,
            part: self.part.clone(),
            persona,
            mocks: self.mocks.clone(),
            seed: seed.branch("call").nth(trial),
        }
    }

    fn fill_in(&self, call: &mut Call, seed: Seed) -> Result<(), RenderError> {
        call.facts = self
            .casting
            .facts(seed, self.casting.pooled(call.trial), &call.caller, &call.session, call.today)?
            .into();
        let scope = Scope::of(call);
        if let Some(goal) = &self.part.goal {
            call.goal = Some(goal.render(&scope)?.into());
        }
        call.history =
            self.history.iter().map(|step| step.render(&scope)).collect::<Result<_, _>>()?;
        Ok(())
    }
}
