//! Builds a call from an outside record, in the order in which things were said.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::items;
use super::values::{is_true, label, moment};
use crate::caller::is_key;
use crate::json::unwrapped;
use crate::record::{
    Access, AgentTurn, Briefing, Call, CallerTurn, End, Event, Fault, FaultKind, Party, Tier,
    ToolCall,
};
use crate::tools::sounds_like_a_read;

pub const NO_TURNS: &str = "it has no turns";
pub const UNFINISHED: &str = "the call has not ended";
/// The platforms' own tools, which change nothing but the call.
const CALL_CONTROLS: [&str; 4] = ["end_call", "endCall", "skip_turn", "language_detection"];
/// What a simulated customer says to end a benchmark's call.
const STOP_WORDS: [(&str, End); 3] = [
    ("###STOP###", End::CallerHungUp),
    ("###OUT-OF-SCOPE###", End::CallerHungUp),
    ("###TRANSFER###", End::Transferred),
];

/// An id or a scenario that the record does not give is left empty.
#[derive(Default)]
pub struct Incoming {
    pub call: Call,
    pub trial: Option<u64>,
    pub briefing: Briefing,
    turn: Option<AgentTurn>,
    /// Tool calls with no result yet: the id, and the place among the events.
    waiting: Vec<(Value, usize)>,
    caller_ended_ms: Option<f64>,
    last_sound_ms: Option<f64>,
}

/// When some words began and ended, in milliseconds from the start of the call.
#[derive(Clone, Copy, Default)]
pub struct Span(pub Option<f64>, pub Option<f64>);

/// By its name. The `harmless` change nothing, though their names do not say so.
pub fn guess_access(tool: &str, harmless: &[&str]) -> Access {
    if sounds_like_a_read(tool) || harmless.contains(&tool) { Access::Read } else { Access::Write }
}

impl Incoming {
    /// By the first of these that is set.
    pub fn name<const N: usize>(&mut self, ids: [&Value; N]) {
        self.call.id = ids.into_iter().find_map(label).unwrap_or_default();
    }

    pub fn instruct(&mut self, text: &str) {
        let prompt = self.briefing.prompt.get_or_insert_default();
        prompt.extend([if prompt.is_empty() { "" } else { "\n\n" }, text]);
    }

    pub fn caller(&mut self, text: &str, Span(at_ms, ended_ms): Span) {
        self.end_turn();
        let stop = STOP_WORDS.iter().find(|(word, _)| text.contains(word));
        let text = stop.map_or(text.into(), |(word, _)| text.replace(word, "").trim().to_owned());
        self.call.end = stop.map_or(self.call.end, |(_, end)| *end);
        (self.caller_ended_ms, self.last_sound_ms) = (ended_ms, ended_ms);
        if stop.is_none() || !text.is_empty() {
            let line = CallerTurn {
                at_ms,
                text: Some(text),
                last: stop.is_some(),
                ..CallerTurn::default()
            };
            self.call.events.push(Event::Caller(line));
        }
    }

    /// Keys that are pressed one after another are one line.
    pub fn key(&mut self, digit: &str) {
        match self.call.events.last_mut() {
            Some(Event::Caller(CallerTurn { text: Some(text), .. }))
                if self.turn.is_none() && text.chars().all(is_key) =>
            {
                *text += digit
            }
            _ => self.caller(digit, Span::default()),
        }
    }

    /// Gives the turn that the words are part of.
    pub fn agent(&mut self, words: &str, Span(at_ms, ended_ms): Span) -> &mut AgentTurn {
        let turn = self.turn.get_or_insert_default();
        let text = turn.text.get_or_insert_default();
        // An agent that began before the caller had finished has no latency.
        let since = |from: Option<f64>, to: Option<f64>| {
            Some(((to? - from?) * 1e3).round() / 1e3).filter(|ms| *ms >= 0.0)
        };
        if !words.trim().is_empty() {
            if text.is_empty() {
                (turn.at_ms, turn.first_ms) = (at_ms, since(self.caller_ended_ms, at_ms));
            }
            text.extend([if text.is_empty() { "" } else { " " }, words.trim()]);
            turn.total_ms = since(self.caller_ended_ms, ended_ms);
            let silence = since(std::mem::replace(&mut self.last_sound_ms, ended_ms), at_ms);
            turn.silence_ms = turn.silence_ms.into_iter().chain(silence).reduce(f64::max);
        }
        turn
    }

    pub fn end_turn(&mut self) {
        if let Some(turn) = self.turn.take() {
            self.caller_ended_ms = None;
            self.call.events.push(Event::Agent(turn));
        }
    }

    /// Nothing is run, so a guess at whether it reads does no harm. A project's word stands over it.
    pub fn tool(
        &mut self,
        id: &Value,
        name: &Value,
        args: &Value,
        at_ms: Option<f64>,
    ) -> Result<(), String> {
        let name = label(name).ok_or("has a tool call with no name")?;
        let access = guess_access(&name, &CALL_CONTROLS);
        let after_chars =
            self.agent("", Span::default()).text.as_ref().map_or(0, |text| text.chars().count());
        let args = if args.is_null() || args == "" { Map::new().into() } else { unwrapped(args) };
        self.waiting.push((id.clone(), self.call.events.len()));
        self.call.events.push(Event::Tool(ToolCall {
            at_ms,
            after_chars,
            ..ToolCall::new(name, args, access, Tier::Observed)
        }));
        Ok(())
    }

    /// Ids get used again, so it goes to the first call of this turn that waits with this id, or else this name.
    pub fn result(
        &mut self,
        [id, name]: [&Value; 2],
        result: &Value,
        ok: Option<bool>,
    ) -> Result<(), String> {
        let events = &mut self.call.events;
        let is_it = |(own, at): &(Value, usize)| match (
            own.is_null() || id.is_null(),
            events[*at].as_tool(),
        ) {
            (true, Some(tool)) => name.is_null() || *name == *tool.name,
            _ => own == id,
        };
        let turn_began = events.iter().rposition(|event| event.as_caller().is_some()).unwrap_or(0);
        let found = self.waiting.iter().position(|call| call.1 >= turn_began && is_it(call));
        let found = found.or_else(|| self.waiting.iter().rposition(is_it));
        let (_, at) = self.waiting.remove(found.ok_or("is the result of no tool call before it")?);
        if let Event::Tool(tool) = &mut events[at] {
            let first_word =
                result.as_str().and_then(|text| text.split(|c: char| !c.is_alphabetic()).next());
            let says_error = first_word.is_some_and(|word| word.eq_ignore_ascii_case("error"));
            (tool.result, tool.ok) = (unwrapped(result), Some(ok.unwrap_or(!says_error)));
        }
        Ok(())
    }

    /// Tags it with the first of the agent's names that is set.
    pub fn served_by(&mut self, names: [&Value; 2]) {
        names
            .into_iter()
            .find_map(label)
            .into_iter()
            .for_each(|name| self.add_tag(format!("agent:{name}")));
    }

    fn add_tag(&mut self, tag: String) {
        if !self.call.tags.contains(&tag) {
            self.call.tags.push(tag);
        }
    }

    /// Takes what it knows from labels on the call: ours, a benchmark's or the user's own.
    pub fn describe(&mut self, about: &Value) {
        if !about.is_object() {
            return;
        }
        let listed =
            about["tags"].as_str().into_iter().flat_map(|tags| tags.split(',')).map(Value::from);
        let tags: Vec<_> = listed.chain(items(&about["tags"]).iter().cloned()).collect();
        tags.iter().filter_map(label).for_each(|tag| self.add_tag(tag));
        let call = &mut self.call;
        let first = |keys: &[&str]| keys.iter().find_map(|key| label(&about[key]));
        call.scenario = first(&["scenario", "task_id"]).map_or(call.scenario.clone(), Arc::from);
        call.persona = first(&["persona"]).map(Arc::from).or(call.persona.take());
        call.goal = first(&["goal"]).or(call.goal.take());
        self.trial = first(&["trial"]).and_then(|trial| trial.parse().ok()).or(self.trial);
        let reward = first(&["reward"]).and_then(|reward| reward.parse::<f64>().ok());
        call.reward = reward.filter(|reward| reward.is_finite()).or(call.reward);
        call.began = call.began.or_else(|| {
            ["began", "timestamp", "created_at"].iter().find_map(|key| moment(&about[key]))
        });
        call.synthetic |= is_true(&about["synthetic"])
            || is_true(&about["ringers_synthetic"])
            || first(&["ringers_call"]).is_some();
        call.session = first(&["ringers_call"]).map_or(call.session.clone(), Arc::from);
    }

    /// What a platform was told of the caller beforehand.
    pub fn brief(&mut self, phone: &Value, variables: &Value) {
        Arc::make_mut(&mut self.call.caller).phone = label(phone).unwrap_or_default();
        self.call.facts = variables.as_object().cloned().unwrap_or_default().into();
        self.describe(variables);
    }

    /// `reason` is the record's own word for it, which explains a fault.
    pub fn ends(&mut self, end: End, reason: &str) {
        self.end_turn();
        self.call.end = if end == End::Unknown { self.call.end } else { end };
        let (whose, kind) = match end {
            End::AgentError => (Party::Agent, FaultKind::Refused),
            End::AgentTimeout => (Party::Agent, FaultKind::Timeout),
            End::CallerError => (Party::Caller, FaultKind::Refused),
            End::HarnessError => (Party::Harness, FaultKind::Refused),
            End::Interrupted => (Party::Harness, FaultKind::Interrupted),
            _ => return,
        };
        let fault = Fault::new(whose, kind, format!("the call ended with {reason}"));
        self.call.faults.push(Fault { after_events: self.call.events.len(), ..fault });
    }

    pub(super) fn finish(mut self) -> Result<Self, String> {
        self.end_turn();
        let call = &self.call;
        if call.events.is_empty() && call.reward.is_none() && call.faults.is_empty() {
            Err(NO_TURNS.into())
        } else {
            Ok(self)
        }
    }
}
