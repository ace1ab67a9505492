//! `kind = "action"`: a transfer, hang-up or escalation really fired.

use strum::{EnumString, IntoStaticStr, VariantNames};

use super::pattern::{Pattern, Regex};
use super::{Applied, Call, Context, Evidence, Finding, Rule};
use crate::record::End;
use crate::settings::{Setting, Table};
use crate::tools::Action;

const ASKS_FOR_PERSON: &str = concat!(
    r"(?:^|[.!?,] *|\band |\bjust |\bplease )",
    r"(?:(?:I (?:want|need|demand)|I(?u:['’])d (?:like|rather|prefer)|(?:can|could|may) (?:I|you)|let me)(?: please| just)?(?: to)? )?",
    r"(?:(?:speak|talk) (?:to|with)|(?:put|connect|transfer) me(?: through)?(?: to| with)?|get(?: me)?|give me|is there|I (?:want|need|demand))",
    r" (?:(?:an?|the|your|real|live|actual|customer|service) )*",
    r"(?:human|supervisor|manager|representative|rep|operator|agent|(?:person|someone|somebody)(?:$|[.!?,]| (?:please|now|else|real|in charge)))",
    r"|\btransfer me\b|^ *(?:representative|operator|agent|human|supervisor)(?:,? please)?[.!]*$",
);
const TAKES_LEAVE: &str = r"\b(?:good ?bye|bye|hang up)\b";

#[derive(Clone, Copy, PartialEq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Transfer,
    HangUp,
    /// A transfer is one too.
    Escalation,
}

struct Fired {
    kind: Kind,
    /// The tools that escalate and leave the caller on the line.
    escalators: Vec<String>,
    never: bool,
    /// The agent's turns, from the line that asks.
    within: Option<(usize, Pattern)>,
}

pub fn read(table: &mut Table, Context { catalog, names, .. }: &Context) -> Option<Box<dyn Rule>> {
    table.exclusive("never", "within");
    let never = table.read("never", Setting::flag).unwrap_or(false);
    let asked = table.read("asked", |pattern| Pattern::read(pattern, names));
    if asked.is_some() {
        table.need("within", "say how many turns the agent has, as in within = 2");
    }
    let turns = table.read("within", |turns| turns.count(1..=1000));
    let kind = table
        .need("action", "add action = \"transfer\", \"hang_up\" or \"escalation\"")?
        .choice("action")?;
    let usual = || {
        let words = if kind == Kind::HangUp { TAKES_LEAVE } else { ASKS_FOR_PERSON };
        let regex = table.whole.loader.shared(words, || Regex::new(&format!("(?i-u){words}")));
        Pattern::Fixed(regex.expect("valid pattern"))
    };
    let escalates =
        |tool: &&str| kind == Kind::Escalation && catalog.action(tool) == Some(Action::Escalate);
    Some(Box::new(Fired {
        kind,
        escalators: catalog.names().filter(escalates).map(String::from).collect(),
        never,
        within: turns.map(|turns| (turns as usize, asked.unwrap_or_else(usual))),
    }))
}

impl Fired {
    fn event(&self, evidence: &Evidence) -> Option<usize> {
        let mut calls = evidence.tool_calls();
        let escalated =
            calls.find(|(_, call)| call.succeeded() && self.escalators.contains(&call.name));
        let end = if self.kind == Kind::HangUp { End::AgentHungUp } else { End::Transferred };
        let ended = (evidence.is_whole && evidence.call.end == end)
            .then(|| evidence.events.len().saturating_sub(1));
        escalated.map(|(at, _)| at).or(ended)
    }
}

impl Rule for Fired {
    fn rests_on_tools(&self, call: &Call) -> bool {
        call.end != End::Transferred
            && (call.end != End::AgentHungUp || self.kind == Kind::Escalation)
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let (name, fired) = (<&str>::from(self.kind).replace('_', "-"), self.event(evidence));
        if fired.is_none() && evidence.call.end == End::Unknown {
            return Ok(Finding::not_applicable("the record does not say how the call ended"));
        }
        let mut asked = None;
        if let Some((turns, pattern)) = &self.within {
            let regex = pattern.regex(evidence)?;
            let past = evidence
                .call
                .history
                .iter()
                .rev()
                .find_map(|event| event.as_caller()?.text.as_deref());
            let mut lines = past.map(|line| (0, line)).into_iter().chain(evidence.lines());
            let Some((line, _)) = lines.find(|(_, line)| regex.is_match(line)) else {
                return Ok(Finding::not_applicable(format!(
                    "no line of the caller's asks for a {name}; `asked` sets the pattern, which is English unless you give one"
                )));
            };
            let mut wasted = evidence
                .turns()
                .filter(|(at, _)| *at >= line && fired.is_none_or(|fired| *at < fired));
            if let Some((last_chance, _)) = wasted.nth(turns - 1) {
                let reason =
                    format!("no {name} within {turns} of the agent's turns after the caller asked");
                return Ok(Finding::fail(reason).at(last_chance));
            }
            asked = Some(line);
        }
        let (did, did_not) = (format!("the {name} fired"), format!("no {name} fired"));
        Ok(match (fired, self.never) {
            (Some(at), false) => Finding::pass(did).at(at),
            (Some(at), true) => Finding::fail(did).at(at),
            (None, false) => evidence.if_whole(Finding::fail(did_not).at(asked)),
            (None, true) => evidence.if_whole(Finding::pass(did_not)),
        })
    }
}
