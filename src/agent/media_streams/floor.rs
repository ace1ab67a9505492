//! Who has the floor, by sound alone. Every time here is a position in the audio.

use std::collections::VecDeque;
use std::ops::Range;

use crate::agent::socket::AFTER_FILLER;
use crate::agent::{Heard, LineEvent};
use crate::record::{Audio, millis};
use crate::spoken::filler::ends_in_filler;
use crate::voice::{Edge, samples, samples_in_ms, time};

/// A reply with less sound than this may be a filler, and gets a longer wait.
const SHORT_REPLY: u64 = samples_in_ms(2000);
const AFTER_SHORT_REPLY: u64 = samples_in_ms(3000);
/// A tool's result has yet to go through a model and be spoken.
const AFTER_TOOL: u64 = samples_in_ms(5000);
/// Speech that comes this long after a turn was over is not its rest.
const PROMPT_AFTER: u64 = samples_in_ms(800);
/// Speech that began over the caller is the reply if it goes on this long after the caller has ended.
const OUTLASTS: u64 = samples_in_ms(300);
/// Speech that is back this soon after a `clear`, over the caller, was never stopped at its source.
const RESUMES_WITHIN: u64 = samples_in_ms(400);

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The rest of a reply that the caller has cut into.
    CutInto,
    OverCaller,
    Reply,
}

#[derive(Default)]
struct Reply {
    start: u64,
    end: u64,
    length: u64,
    /// The start of what has not gone to be recognised.
    unheard: Option<u64>,
    last_words: String,
}

/// A reply that the caller has cut into.
struct Cut {
    sound: Range<u64>,
    is_cleared: bool,
}

#[derive(Default)]
pub struct Floor {
    pub events: VecDeque<(u64, LineEvent)>,
    pub audio: Audio,
    pub quiet: u64,
    /// When the caller stops waiting for a greeting.
    pub greeting_ends: Option<u64>,
    /// The sound of the caller's latest line, some of which may be yet to come.
    caller: Range<u64>,
    is_owed: bool,
    sounding: Option<(u64, Role)>,
    reply: Option<Reply>,
    cut: Option<Cut>,
    /// The sound of replies that were cut into and have ended, which the tripwire has yet to hear.
    pub cut_off: Option<Range<u64>>,
    /// When a reply that ran on past the caller is taken to have held the answer too.
    ran_on_ends: Option<u64>,
    /// The start of speech over the caller, whose words go with the next reply's.
    overheard: Option<u64>,
    tools_open: usize,
    tool_answered: Option<u64>,
    /// When the turn was the caller's to take, unless it has.
    handed_over: Option<u64>,
    /// When the agent spoke again while its words were being recognised, and whether that is late only after a question.
    impatience: Option<(u64, bool)>,
    is_recognising: bool,
}

impl Floor {
    pub fn new(quiet: u64) -> Self {
        Self { quiet, ..Self::default() }
    }

    fn tell(&mut self, at: u64, heard: Heard) {
        self.events.push_back((at, LineEvent::Heard(heard)));
    }

    pub fn is_reply_owed(&self) -> bool {
        self.is_owed && self.reply.is_none()
    }

    /// When the reply in progress began, if it can be heard now.
    pub fn replying_since(&self) -> Option<u64> {
        self.reply.as_ref().filter(|_| self.sounding.is_some()).map(|reply| reply.start)
    }

    pub fn caller_speaks(&mut self, sound: Range<u64>) {
        self.end_cut();
        self.cut =
            self.reply.take().map(|reply| Cut { sound: reply.start..reply.end, is_cleared: false });
        self.sounding = self.sounding.map(|(start, _)| (start, Role::CutInto));
        self.audio.caller_ms += millis(time(sound.end - sound.start));
        (
            self.greeting_ends,
            self.handed_over,
            self.impatience,
            self.tool_answered,
            self.ran_on_ends,
        ) = Default::default();
        (self.caller, self.is_owed, self.is_recognising) = (sound, true, false);
    }

    /// Its first or last sound has left, at `at`. That is later than planned if we have fallen behind.
    pub fn caller_reaches(&mut self, heard: Heard, at: u64) {
        *if matches!(heard, Heard::CallerBegan) {
            &mut self.caller.start
        } else {
            &mut self.caller.end
        } = at;
        self.tell(at, heard);
    }

    pub fn caller_passes(&mut self, now: u64) {
        if self.reply.is_none() {
            self.events.push_back((now, LineEvent::Listening));
        }
    }

    /// `playing_at` is when, if its audio had not run out. A pause that it was in by chance is no stop.
    pub fn cleared(&mut self, playing_at: Option<u64>) {
        if let Some(cut) = &mut self.cut {
            (cut.sound.end, cut.is_cleared) = (cut.sound.end.max(playing_at.unwrap_or(0)), true);
        }
    }

    pub fn tool(&mut self, is_open: bool, now: u64) {
        self.tools_open =
            if is_open { self.tools_open + 1 } else { self.tools_open.saturating_sub(1) };
        (self.tool_answered, self.ran_on_ends) = (Some(now), None);
    }

    pub fn hear(&mut self, edge: Edge) {
        match edge {
            Edge::Began(start) => self.began(start),
            Edge::Ended(end) => self.ended(end),
        }
    }

    fn began(&mut self, start: u64) {
        let is_over_caller = start < self.caller.end;
        // A pause between sentences is no stop.
        let goes_on = |cut: &Cut| {
            start < self.cut_ends(cut)
                && (is_over_caller || (!cut.is_cleared && cut.sound.end >= self.caller.end))
        };
        if self.cut.as_ref().is_some_and(goes_on) {
            self.cut.iter_mut().for_each(|cut| cut.is_cleared = false);
            self.sounding = Some((start, Role::CutInto));
            return;
        }
        self.end_cut();
        if is_over_caller {
            // One that the caller had yet to hear when it began is the caller's doing.
            self.audio.talk_overs += u64::from(start > self.caller.start);
            self.sounding = Some((start, Role::OverCaller));
        } else {
            self.begin_reply(start);
        }
    }

    fn begin_reply(&mut self, start: u64) {
        let is_late = |over: u64| start >= over + PROMPT_AFTER;
        if self.handed_over.take().is_some_and(is_late) {
            self.tell(start, Heard::Prompted);
        } else if self.is_recognising && self.turn_ends(Some("?")).is_some_and(is_late) {
            self.impatience = Some((start, !self.turn_ends(None).is_some_and(is_late)));
        }
        self.tool_answered.take_if(|answered| *answered <= start);
        let reply = self.reply.get_or_insert_with(|| Reply { start, ..Reply::default() });
        reply.unheard.get_or_insert(self.overheard.take().unwrap_or(start));
        (self.sounding, self.greeting_ends, self.ran_on_ends) =
            (Some((start, Role::Reply)), None, None);
        self.tell(start, Heard::AgentBegan);
    }

    pub fn ended(&mut self, end: u64) {
        let Some((start, role)) = self.sounding.take() else { return };
        self.audio.agent_ms += millis(time(end.saturating_sub(start)));
        self.audio.overlap_ms +=
            millis(time(end.min(self.caller.end).saturating_sub(start.max(self.caller.start))));
        match (role, &mut self.cut, &mut self.reply) {
            (Role::CutInto, Some(cut), _) => cut.sound.end = end.max(cut.sound.end),
            (Role::OverCaller, ..) => _ = self.overheard.get_or_insert(start),
            (Role::Reply, _, Some(reply)) => {
                (reply.end, reply.length) = (end, reply.length + end.saturating_sub(start));
                self.tell(end, Heard::AgentPaused);
            }
            _ => {}
        }
    }

    /// When it has stopped, if nothing more comes.
    fn cut_ends(&self, cut: &Cut) -> u64 {
        cut.sound.end + if cut.is_cleared { RESUMES_WITHIN } else { self.quiet }
    }

    fn end_cut(&mut self) {
        if let Some(Cut { sound: Range { start, end }, is_cleared }) = self.cut.take() {
            self.tell(end, Heard::Stopped(end.checked_sub(self.caller.start).map(time)));
            self.cut_off.get_or_insert(start..end).end = end;
            self.ran_on_ends =
                (!is_cleared && end >= self.caller.end + OUTLASTS && self.tool_answered.is_none())
                    .then_some(end + AFTER_TOOL);
        }
    }

    /// When the reply is over, if nothing more comes. `words` stand in for its last.
    fn turn_ends(&self, words: Option<&str>) -> Option<u64> {
        let reply =
            self.reply.as_ref().filter(|_| self.sounding.is_none() && self.tools_open == 0)?;
        let wait = match words.unwrap_or(&reply.last_words) {
            words if ends_in_filler(words) => samples(AFTER_FILLER),
            words if self.is_owed && reply.length < SHORT_REPLY && !words.ends_with('?') => {
                AFTER_SHORT_REPLY
            }
            _ => 0,
        };
        Some(
            (reply.end + wait.max(self.quiet))
                .max(self.tool_answered.map_or(0, |answered| answered + AFTER_TOOL)),
        )
    }

    /// The part of the reply that is ready to be recognised, which is then taken to be under way.
    pub fn take_unheard(&mut self, now: u64) -> Option<Range<u64>> {
        let is_ready = |reply: &&mut Reply| {
            self.sounding.is_none() && !self.is_recognising && now >= reply.end + self.quiet
        };
        let reply = self.reply.as_mut().filter(is_ready)?;
        let part = reply.unheard.take()?..reply.end;
        self.is_recognising = true;
        Some(part)
    }

    pub fn recognised(&mut self, words: String, until: u64) {
        self.is_recognising = false;
        let was_over = |(_, needs_question): &(u64, bool)| {
            !ends_in_filler(&words) && (!needs_question || words.ends_with('?'))
        };
        if let Some((at, _)) = self.impatience.take().filter(was_over) {
            self.tell(at, Heard::Prompted);
        }
        self.reply.iter_mut().for_each(|reply| reply.last_words = words.clone());
        self.tell(until, Heard::Words(words));
    }

    /// Does what the passing of time calls for. `sounding_until` is how far the agent's present speech goes.
    pub fn tick(&mut self, now: u64, sounding_until: Option<u64>) {
        match self.sounding {
            Some((start, Role::OverCaller))
                if sounding_until.map(|until| until.min(now))
                    >= Some(self.caller.end + OUTLASTS) =>
            {
                self.begin_reply(start)
            }
            None if self.cut.as_ref().is_some_and(|cut| now >= self.cut_ends(cut)) => {
                self.end_cut()
            }
            _ => {}
        }
        let is_quiet = self.reply.as_ref().is_some_and(|reply| now >= reply.end + self.quiet)
            && !self.is_recognising;
        if let Some(over) =
            is_quiet.then(|| self.turn_ends(None)).flatten().filter(|over| now >= *over)
        {
            let end = self.reply.take().map_or(now, |reply| reply.end);
            (self.handed_over, self.is_owed, self.tool_answered) = (Some(over), false, None);
            self.events.push_back((end, LineEvent::TurnEnded));
        }
        let waits = [&mut self.greeting_ends, &mut self.ran_on_ends];
        if waits.into_iter().any(|wait| wait.take_if(|ends| now >= *ends).is_some()) {
            self.is_owed = false;
            self.events.push_back((now, LineEvent::Listening));
        }
    }
}
