//! A caller that reuses what callers said in an earlier run.
//!
//! It follows one recorded call for as long as the agent does. When the agent says something else,
//! it takes the line that answered the most similar turn, and follows that call instead.

mod cue;
mod stencil;

use std::collections::BTreeMap;
use std::sync::Arc;

use cue::{Cue, Rarity};
use stencil::{Particulars, Stencil};

use super::brief::{Brief, Utterance};
use crate::record::{Call, End, Event, Source};

/// More would add little variety, and slow the search.
const MOST_CALLS_A_SCENARIO: usize = 200;
/// The least likeness at which a recorded line is taken to answer what was heard.
const CLOSE: f32 = 0.55;
/// The likeness at which the recorded call is followed without looking further.
const SAME: f32 = 0.9;
/// How much likelier another call's line must be than the next one of the call being followed.
const LOYALTY: f32 = 0.1;

/// The recorded lines, by scenario.
#[derive(Default)]
pub struct Recordings(BTreeMap<Arc<str>, Arc<Bank>>);

#[derive(Default)]
struct Bank {
    takes: Vec<Take>,
    rarity: Rarity,
}

/// One recorded call.
struct Take {
    trial: u64,
    persona: Option<Arc<str>>,
    lines: Vec<Recorded>,
}

struct Recorded {
    cue: Cue,
    stencil: Stencil,
    moment: Moment,
    last: bool,
}

/// Where a line stands among the twists. One from before a change of mind is no use after it.
#[derive(Clone, Copy, PartialEq)]
pub struct Moment {
    pub twists_landed: usize,
    pub is_twist: bool,
    pub is_opening: bool,
}

impl Recordings {
    /// Keeps what the caller made up in `call`, unless the call went wrong on our side.
    /// One that `is_wanted` is kept however many there are.
    pub fn add(&mut self, call: &Call, is_wanted: bool) {
        let bank = self.0.entry(call.scenario.clone()).or_default();
        let bank = Arc::get_mut(bank).expect("no caller has it yet");
        if (bank.takes.len() >= MOST_CALLS_A_SCENARIO && !is_wanted)
            || call.first_outside_fault().is_some()
        {
            return;
        }
        let particulars = Particulars::new(&call.caller, &call.facts);
        let mut moment = Moment { twists_landed: 0, is_twist: false, is_opening: true };
        let (mut lines, mut heard, mut said_last) = (Vec::new(), String::new(), false);
        let mut keep = |heard: &str, text: &str, moment, last| {
            let cue = Cue::new(heard, &particulars);
            bank.rarity.count(&cue);
            let stencil = Stencil::cut(text, &cue, call, &particulars);
            lines.extend(stencil.map(|stencil| Recorded { cue, stencil, moment, last }));
        };
        for event in &call.events {
            match event {
                Event::Agent(turn) => heard.extend(turn.text.as_deref()),
                Event::Tool(_) => {}
                Event::Caller(line) => {
                    moment.is_twist = line.twist.is_some();
                    if let Some(text) =
                        line.text.as_ref().filter(|_| line.by != Some(Source::Script))
                    {
                        keep(&heard, text, moment, line.last);
                    }
                    moment = Moment {
                        twists_landed: line.twist.unwrap_or(moment.twists_landed),
                        is_twist: false,
                        is_opening: false,
                    };
                    (heard, said_last) = (String::new(), line.last);
                }
            }
        }
        if call.end == End::CallerHungUp && !said_last && !moment.is_opening {
            keep(&heard, "", moment, true);
        }
        bank.takes.extend((!lines.is_empty()).then(|| Take {
            trial: call.trial,
            persona: call.persona.clone(),
            lines,
        }));
    }

    pub fn covers(&self, scenario: &str) -> bool {
        self.0.get(scenario).is_some_and(|bank| !bank.takes.is_empty())
    }
}

pub struct Replay {
    bank: Arc<Bank>,
    particulars: Particulars,
    /// The take being followed, and its next line.
    next: (usize, usize),
    /// Each line is said once, so that a caller and an agent cannot go round in circles.
    said: Vec<(usize, usize)>,
    pub has_left_path: bool,
}

impl Replay {
    /// Starts on the same trial if it was recorded, or else on one with the same persona.
    pub fn new(recordings: &Recordings, call: &Call, brief: &Brief) -> Self {
        let bank = recordings.0.get(&call.scenario).cloned().unwrap_or_default();
        let fit = |take: &Take| {
            let knows_the_same = take.lines.iter().all(|line| line.stencil.suits(&brief.facts));
            (knows_the_same, take.persona == call.persona, take.trial == call.trial)
        };
        let best = bank.takes.iter().map(fit).max();
        let fitting: Vec<_> =
            (0..bank.takes.len()).filter(|&at| Some(fit(&bank.takes[at])) == best).collect();
        let take = if fitting.is_empty() { 0 } else { *brief.seed.branch("take").pick(&fitting) };
        let particulars = Particulars::new(&brief.identity, &brief.facts);
        Self { bank, particulars, next: (take, 0), said: Vec::new(), has_left_path: false }
    }

    /// Whatever the agent has said. When the lines run out, the caller hangs up.
    pub fn next_in_order(&mut self) -> Utterance {
        let recorded =
            self.bank.takes.get(self.next.0).and_then(|take| take.lines.get(self.next.1));
        self.next.1 += 1;
        let text = recorded.map_or_default(|line| line.stencil.fill(&self.particulars));
        Utterance { text, last: recorded.is_none_or(|line| line.last) }
    }

    /// The recorded answer to `heard`, if there is one.
    pub fn answer(&mut self, heard: &str, moment: Moment, brief: &Brief) -> Option<Utterance> {
        let (Bank { takes, rarity }, cue) = (&*self.bank, Cue::new(heard, &self.particulars));
        let likeness = |(take, line): (usize, usize)| {
            let recorded = takes.get(take)?.lines.get(line)?;
            let fits = recorded.moment == moment
                && recorded.stencil.suits(&brief.facts)
                && recorded.stencil.follows(&cue)
                && !self.said.contains(&(take, line));
            fits.then(|| rarity.likeness(&recorded.cue, &cue)).filter(|likeness| *likeness >= CLOSE)
        };
        let on_path = likeness(self.next);
        let chosen = if on_path >= Some(SAME) {
            Some(self.next)
        } else {
            // Starting from the take being followed spreads ties over all of them.
            let order = (0..takes.len()).rev().map(|nth| (self.next.0 + nth) % takes.len());
            let all =
                order.flat_map(|take| (0..takes[take].lines.len()).map(move |line| (take, line)));
            let scored = all.filter_map(|at| Some((at, likeness(at)?)));
            let candidates = scored.chain(on_path.map(|likeness| (self.next, likeness + LOYALTY)));
            candidates.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
        };
        self.has_left_path |= chosen != Some(self.next);
        let (take, line) = chosen?;
        self.said.push((take, line));
        self.next = (take, line + 1);
        let Recorded { stencil, last, .. } = &takes[take].lines[line];
        Some(Utterance { text: stencil.fill(&self.particulars), last: *last })
    }
}
