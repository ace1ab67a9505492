//! Answers everything that one reply asks.

use super::choice::{self, WEEKDAY, Wishes};
use super::details::{Answers, spell};
use super::hearing::Heard;
use super::read_back::{self, ReadBack};
use super::words::{keywords, mentions, patterns};
use crate::caller::brief::Urgency;

patterns! {
    NEED = whole[
        r"(?:how|what) (?:\w+ )?(?:can|may) (?:i|we) (?:\w+ )?(?:help|assist|do|be)|what brings|calling about",
        r"what(?:'s| is| seems to be)? (?:the )?(?:problem|issue|matter|trouble|wrong|going on|happen\w+)",
        r"reason for|what (?:\w+ ){0,2}(?:do you need|you need|would you like|you(?: would|'d) like)",
        r"describe|(?:me|us) (?:a (?:bit|little) )?more|(?:kind|type) of (?:service|help|appointment|problem)",
        r"how (?:you would|would you|you'd) like to (?:proceed|go on|continue)|need help with",
    ];
    WHEN = whole[
        r"when (?:would|do you (?:want|need)|can|could|are you|works|is (?:good|best|a good))",
        r"(?:what|which|preferred) (?:days?|times?|dates?)|your availability|time (?:works|suits)",
    ];
    CONSENT = whole[
        r"(?:shall|should) (?:i|we)|^(?:would you like|do you want|want me|do you agree|are you sure)",
        r"(?:if|whether) you(?: would|'d)? (?:like|want|wish)|go ahead|proceed|^ready|are you ready",
        r"ok(?:ay)?|all ?right|fine|acceptable|sounds?|works?(?: for you|$)|(?:that|this) work|suit",
        r"^(?:can|may) i (?:book|put|place|send|transfer|schedule|cancel|call|text|have someone)",
        r"confirm(?: that| this|$)|^(?:can|will) (?:you|someone) (?:be|make)|^want",
    ];
    CHECK = whole["(?:correct|right)(?:$| so far)|is (?:that|this|everything) (?:all )?(?:correct|right)"];
    /// Tells "okay, what's your email?" from "shall I send it to your email?".
    WANTS_DETAIL = whole["what|which|provide|need|your name"];
    YES_OR_NO = anywhere[r"^(?:is|are|was|were|do|does|did|have|has|will|would|any)\b"];
    ANY = whole[r"any\w*|before|ever"];
    STILL = whole["still|urgent|emergency"];
    RESOLVED = whole["resolved|stopped|fixed|better now|(?:everything|everyone|you) (?:safe|ok|okay|all right)"];
    THERE = whole["you (?:still )?there|hear me"];
    SMALL_TALK = whole["how are you"];
}

/// The caller's side of one exchange, before it is put into words.
#[derive(Default)]
pub struct Response {
    pub details: Answers,
    pub corrections: Answers,
    pub choice: Option<String>,
    pub consents: bool,
    pub confirms: bool,
    /// The agent asked what the caller needs.
    pub wants_goal: bool,
    /// The agent asked something that the brief does not cover.
    pub stumped: bool,
}

impl Response {
    pub fn new(wishes: &Wishes, heard: &Heard, last_line: &str) -> Self {
        let mut response = Self::default();
        for sentence in &heard.sentences {
            if let ReadBack::Wrong(correction) = read_back::check(wishes.brief, sentence) {
                response.corrections.give(&correction);
            }
        }
        let slot = wishes.pick(choice::offered_slots(heard));
        response.choice = slot.or_else(|| wishes.pick(choice::listed(heard))).map(choice::name);
        for ask in &heard.asks {
            if matches!(read_back::check(wishes.brief, ask), ReadBack::Absent) {
                response.answer(wishes, ask.trim_end_matches(['?', '.', '!', ',']), last_line);
            } else {
                response.confirms = true;
            }
        }
        response
    }

    fn answer(&mut self, wishes: &Wishes, ask: &str, last_line: &str) {
        let brief = wishes.brief;
        let closed = YES_OR_NO.is_match(ask) && !mentions(ask, "have") && !mentions(ask, "tell");
        let consent = CONSENT.is_match(ask);
        let pressing = brief.urgency != Urgency::Routine;
        if CHECK.is_match(ask) {
            self.confirms = true;
        } else if THERE.is_match(ask) {
            self.details.give("Yes, I'm here");
        } else if closed && pressing && RESOLVED.is_match(ask) {
            self.details.give("The problem hasn't gone away");
        } else if (!consent || WANTS_DETAIL.is_match(ask)) && self.details.supply(brief, ask) {
            // A fact that says which one is meant outranks a pick from the agent's list.
            self.choice.take_if(|_| mentions(ask, "which") && !WHEN.is_match(ask));
        } else if mentions(ask, "spell") && last_line.contains(&brief.identity.last_name) {
            self.details.give(&spell(&brief.identity.name));
        } else if self.choice.is_some() {
            self.consents |= consent && !ask.contains(" or ") && !mentions(ask, "which");
        } else if NEED.is_match(ask) && !ask.contains(" or ") {
            self.wants_goal = true;
        } else if let Some(option) = wishes.pick(choice::inline(ask)) {
            self.choice = Some(choice::name(option));
        } else if WHEN.is_match(ask) {
            let time = wishes.time().map(|time| format!("{time}, if you can"));
            self.details.give(time.as_deref().unwrap_or("The earliest you have, please"));
        } else if consent {
            self.consents = true;
        } else if SMALL_TALK.is_match(ask) {
            self.wants_goal = true;
        } else if closed && STILL.is_match(ask) && (pressing || !mentions(ask, "still")) {
            self.details.give(if pressing { "Yes, it is" } else { "No, it can wait a little" });
        } else if YES_OR_NO.is_match(ask) && in_goal(&brief.goal, ask) {
            self.details.give("Yes");
        } else if YES_OR_NO.is_match(ask) && ANY.is_match(ask) {
            self.details.give("Not that I know of");
        } else {
            self.stumped = true;
        }
    }

    /// The day that the caller is after, if the agent is about to settle on another.
    pub fn overlooked_day(&self, wanted: &str, heard: &Heard) -> Option<String> {
        let day = WEEKDAY.find(wanted)?.as_str();
        let settling = self.choice.is_some() || self.consents || self.confirms || heard.done;
        (settling && WEEKDAY.is_match(heard.text) && !mentions(heard.text, day)).then(|| day.into())
    }
}

fn in_goal(goal: &str, ask: &str) -> bool {
    keywords(ask).next().is_some() && keywords(ask).all(|word| mentions(goal, word))
}
