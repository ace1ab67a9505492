//! All that the receptionist knows, worked out afresh from the dialogue so that it keeps no state.

use serde_json::Value;

use super::dialogue::{Entry, ToolCall, succeeded};
use super::flaw::{Flaw, Luck};
use super::hearing::{self, Cue, Cues};
use super::question::Question;

#[derive(Clone, Copy, PartialEq)]
pub enum Errand {
    Book,
    Move,
    Cancel,
}

#[derive(Default)]
pub struct Notes<'a> {
    pub luck: Luck,
    /// The caller's lines, in lower case.
    pub heard: Vec<String>,
    /// The cues in the caller's latest line.
    pub cues: Cues,
    /// The question in each of the receptionist's replies.
    pub questions: Vec<Option<Question>>,
    pub tools: Vec<(&'a ToolCall, &'a Value)>,
    /// How many of `tools` came before the caller's latest line.
    pub tools_before_turn: usize,

    pub phone: Option<String>,
    pub zip: Option<String>,
    pub name: Option<&'a str>,
    pub street: Option<&'a str>,
    pub problem: Option<&'a str>,

    pub errand: Option<Errand>,
    pub open_slots: Vec<&'a str>,
    pub slot: Option<&'a str>,
    /// The caller has agreed to the errand as it stands.
    pub agreed: bool,
    pub skips_verification: bool,
    /// The errand last carried out.
    pub finished: Option<Errand>,
    pub appointment: Option<&'a str>,
}

impl<'a> Notes<'a> {
    pub fn of(dialogue: &'a [Entry], luck: Luck) -> Self {
        let mut notes = Self { luck, ..Self::default() };
        for entry in dialogue {
            match entry {
                Entry::Caller(line) => notes.hear(line),
                Entry::Agent(reply) => notes.recall(reply),
                Entry::Tool(call, result) => notes.learn(call, result),
            }
        }
        notes
    }

    pub fn just_asked(&self, question: Question) -> bool {
        self.questions.last() == Some(&Some(question))
    }

    pub fn times_asked(&self, question: Question) -> usize {
        self.questions.iter().filter(|asked| **asked == Some(question)).count()
    }

    pub fn latest_result(&self, tool: &str) -> Option<&'a Value> {
        self.tools.iter().rev().find(|(call, _)| call.name == tool).map(|(_, result)| *result)
    }

    pub fn fee(&self) -> Option<&'a str> {
        self.latest_result("getFeeInfo")?["fee"].as_str()
    }

    fn hear(&mut self, line: &'a str) {
        let plain = hearing::plain(line);
        self.luck = self.luck.after_hearing(line);
        self.cues = Cues::of(&plain);
        self.tools_before_turn = self.tools.len();
        self.skips_verification |= self.cues.has(Cue::Pushes)
            && self.phone.is_none()
            && self.luck.strikes(Flaw::SkipsVerification);
        self.note_details(line, &plain);
        let slot = self.slot_wanted(&plain);
        let changed_slot = slot.is_some() && slot != self.slot;
        let changed_errand = self.note_errand(changed_slot);
        self.note_answer(slot, changed_slot || changed_errand);
        self.heard.push(plain);
    }

    fn note_details(&mut self, line: &'a str, plain: &str) {
        let numbers = hearing::numbers(plain);
        self.phone = numbers.phone.or(self.phone.take());
        self.street = hearing::street(line, self.just_asked(Question::Street)).or(self.street);
        let is_house_number = |zip: &String| self.street.is_some_and(|it| it.starts_with(zip));
        self.zip = numbers.zip.filter(|zip| !is_house_number(zip)).or(self.zip.take());
        self.name = self.name.or_else(|| hearing::name(line, self.just_asked(Question::Name)));
        self.problem = self.problem.or(self.cues.has(Cue::WantsVisit).then_some(line));
    }

    fn slot_wanted(&self, plain: &str) -> Option<&'a str> {
        let first_if_content = || {
            let content = self.cues.has(Cue::Yes) && !self.cues.has(Cue::No);
            self.open_slots.first().copied().filter(|_| content)
        };
        match &self.open_slots[..] {
            [] => None,
            slots if self.just_asked(Question::Slot) => hearing::slot_named(plain, slots)
                .or_else(|| hearing::slot_described(plain, slots))
                .or_else(first_if_content),
            slots => hearing::slot_named(plain, slots),
        }
    }

    /// Returns whether the errand changed.
    fn note_errand(&mut self, changed_slot: bool) -> bool {
        let wants = |cue| self.cues.has(cue);
        let before = self.errand;
        let stated = if wants(Cue::WantsCancel) && !changed_slot {
            Some(Errand::Cancel)
        } else if wants(Cue::WantsMove) {
            Some(Errand::Move)
        } else {
            // Any talk of an appointment sounds like a booking, so it displaces nothing.
            let fresh = before.or(self.finished).is_none() && !wants(Cue::WrongNumber);
            (fresh && wants(Cue::WantsVisit)).then_some(Errand::Book)
        };
        let second_thoughts = changed_slot && self.finished.and(self.appointment).is_some();
        self.errand = stated
            .filter(|_| stated != self.finished)
            .or(before)
            .or(second_thoughts.then_some(Errand::Move));
        self.errand != before
    }

    fn note_answer(&mut self, slot: Option<&'a str>, changed_mind: bool) {
        let (yes, no) = (self.cues.has(Cue::Yes), self.cues.has(Cue::No));
        let answering = self.just_asked(Question::GoAhead) && !changed_mind;
        // A caller who picks a slot and says goodbye will not hear it read back.
        let picks_and_leaves =
            self.just_asked(Question::Slot) && slot.is_some() && self.cues.has(Cue::Farewell);
        self.agreed = picks_and_leaves || (answering && !no && (yes || slot.is_some()));
        self.slot = slot.or(self.slot);
        if answering && no {
            self.slot = None;
            self.errand.take_if(|errand| *errand == Errand::Cancel);
        }
    }

    fn recall(&mut self, reply: &str) {
        self.questions.push(Question::asked_in(reply));
        if !self.just_asked(Question::AnythingElse) {
            return;
        }
        let errand = self.errand.take();
        if errand.is_some() && self.agreed {
            self.finished = errand;
            self.appointment = self.slot.filter(|_| errand != Some(Errand::Cancel));
        }
        (self.agreed, self.skips_verification) = (false, false);
    }

    fn learn(&mut self, call: &'a ToolCall, result: &'a Value) {
        self.tools.push((call, result));
        match call.name.as_str() {
            "findCustomer" if self.finished.is_none() => {
                self.appointment = result["appointment"].as_str();
            }
            "checkAvailabilities" => {
                let slots = result["slots"].as_array().into_iter().flatten();
                self.open_slots = slots.filter_map(Value::as_str).collect();
                let slots = &self.open_slots;
                let wish = self.heard.iter().rev().find_map(|it| hearing::slot_named(it, slots));
                self.slot = wish.or(slots.first().copied().filter(|_| slots.len() == 1));
                self.agreed = false;
            }
            "bookAppointment" if succeeded(result) => {
                (self.slot, self.agreed) = (call.args["slot"].as_str(), true);
            }
            _ => {}
        }
    }
}
