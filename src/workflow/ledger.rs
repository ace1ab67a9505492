//! Gives calls from outside their ids and trials in a run, and knows one that has come before.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::recorder::mask;
use crate::exchange::Incoming;
use crate::grade::{has_reward, sign_reward};
use crate::record::{Briefing, Call, CallId, Manifest, Verb};
use crate::settings::Secrets;

const MOST_SCENARIOS: usize = 10_000;

pub struct Ledger {
    pub manifest: Manifest,
    /// The manifest has changed since this was last cleared.
    pub is_amended: bool,
    briefing: Option<Briefing>,
    trials: HashMap<Arc<str>, Trials>,
    /// The hash of each id in use, with how many more calls have come with it.
    ids: HashMap<u64, u32>,
    /// The hash of the id and wording of each call that came with an id.
    known: HashSet<u64>,
    hasher: RandomState,
}

#[derive(Default)]
struct Trials {
    next: u64,
    /// We have made up an id here, with which a later call's own trial could clash.
    has_ours: bool,
}

pub fn mask_incoming(Incoming { call, briefing, .. }: &mut Incoming, secrets: &Secrets) {
    mask(call, secrets);
    briefing.prompt.iter_mut().for_each(|prompt| *prompt = secrets.mask(prompt).into_owned());
    briefing.tools.iter_mut().flatten().for_each(|tool| secrets.mask_json(tool));
}

impl Ledger {
    pub fn new(manifest: Manifest) -> Self {
        let briefing = manifest.project.get("agent").map(|_| manifest.briefing());
        let (trials, ids, known, hasher) = Default::default();
        Self { manifest, is_amended: true, briefing, trials, ids, known, hasher }
    }

    /// Takes note of one that the run already holds.
    pub fn recall(&mut self, call: &Call) {
        let own = call.repeat.and_then(|repeat| call.id.strip_suffix(&format!(".{repeat}")));
        self.known.insert(self.hasher.hash_one((own.unwrap_or(&call.id), call.wording())));
        self.enter(call);
    }

    /// Nothing, for a repeat. To `monitor` that is any call with a known id, as platforms send a call again with more in it.
    pub fn admit(&mut self, incoming: Incoming) -> Result<Option<Call>, String> {
        let Incoming { mut call, trial, briefing, .. } = incoming;
        let is_monitor = self.manifest.invocation.verb == Verb::Monitor;
        if call.scenario.is_empty() {
            call.scenario = if is_monitor { "production" } else { "imported" }.into();
        }
        if self.trials.len() >= MOST_SCENARIOS && !self.trials.contains_key(&call.scenario) {
            return Err(format!("a run may have {MOST_SCENARIOS} scenarios at most"));
        }
        let trials = self.trials.entry(call.scenario.clone()).or_default();
        let trial = trial.filter(|_| !trials.has_ours || !call.id.is_empty());
        let (is_named, has_id) = (trial.is_some() || !call.id.is_empty(), !call.id.is_empty());
        (call.trial, trials.has_ours) =
            (trial.unwrap_or(trials.next), trials.has_ours || !is_named);
        if call.id.is_empty() {
            call.id = CallId { scenario: call.scenario.clone(), trial: call.trial, repeat: None }
                .to_string();
        }
        let own = self.hasher.hash_one(&call.id);
        let is_repeat =
            is_named && !self.known.insert(self.hasher.hash_one((&call.id, call.wording())));
        if is_repeat || (is_monitor && has_id && self.ids.contains_key(&own)) {
            return Ok(None);
        }
        let stem = call.id.len();
        while self.ids.contains_key(&self.hasher.hash_one(&call.id)) {
            let more = self.ids.entry(own).or_default();
            *more += 1;
            call.repeat = Some(*more + 1);
            call.id.replace_range(stem.., &format!(".{}", *more + 1));
        }
        if call.session.is_empty() {
            call.session =
                format!("{:012x}-{}", self.manifest.started.as_millisecond(), call.id).into();
        }
        if call.today == Date::ZERO {
            call.today = call
                .began
                .map_or(self.manifest.today, |began| TimeZone::UTC.to_datetime(began).date());
        }
        match &self.briefing {
            Some(usual) => call.agent = (*usual != briefing).then(|| briefing.into()),
            None => {
                self.manifest.project["agent"] = serde_json::json!(briefing);
                (self.briefing, self.is_amended) = (Some(briefing), true);
            }
        }
        self.enter(&call);
        Ok(Some(call))
    }

    fn enter(&mut self, call: &Call) {
        self.ids.entry(self.hasher.hash_one(&call.id)).or_default();
        let trials = self.trials.entry(call.scenario.clone()).or_default();
        trials.next = trials.next.max(call.trial.saturating_add(1));
        self.is_amended |= !self.manifest.scenarios.contains_key(&call.scenario);
        let plan = self.manifest.scenarios.entry(call.scenario.clone()).or_default();
        if call.reward.is_some() && !has_reward(plan) {
            sign_reward(plan);
            self.is_amended = true;
        }
    }
}
