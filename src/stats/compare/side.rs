//! What a comparison keeps of one run.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::record::{Call, Event, Grade, Outcome, Verdict};
use crate::stats::latency::Latencies;

/// Something that a call has a score from 0 to 1 on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Verdict,
    Check(Arc<str>),
    Criterion(Arc<str>, String),
}

/// Subjects by number, so that a call's scores take little room. Each has whether it is a draft's.
#[derive(Default)]
pub struct Subjects {
    numbers: HashMap<Subject, u32>,
    pub all: Vec<(Subject, bool)>,
}

impl Subjects {
    fn number(&mut self, subject: Subject, is_draft: bool) -> u32 {
        let number = *self.numbers.entry(subject).or_insert_with_key(|subject| {
            self.all.push((subject.clone(), false));
            self.all.len() as u32 - 1
        });
        self.all[number as usize].1 |= is_draft;
        number
    }
}

pub struct Scored {
    /// In the record, from 0.
    pub line: u64,
    /// A check that did not apply has no score.
    pub scores: Box<[(u32, Option<f32>)]>,
    /// To first words, and of the whole turn.
    turns: Box<[[Wait; 2]]>,
}

/// Milliseconds, and whether it went unanswered.
type Wait = (Option<f32>, bool);

/// A scenario's calls, by trial and repeat.
pub type Trials = BTreeMap<(u64, Option<u32>), Scored>;

/// The calls that have a verdict on the agent, or needed none.
#[derive(Default)]
pub struct Side {
    pub calls: BTreeMap<Arc<str>, Trials>,
}

/// The turns of some calls.
pub struct Timings {
    /// To first words, and of the whole turn.
    pub turns: [Latencies; 2],
    pub calls: u64,
}

impl Timings {
    pub fn new() -> Self {
        Self { turns: [Latencies::new(3), Latencies::new(3)], calls: 0 }
    }

    /// Adds `count` of the calls, evenly spaced.
    pub fn add(&mut self, trials: &Trials, count: usize) {
        let is_taken = |nth: usize| nth * count % trials.len() < count;
        for (_, call) in trials.values().enumerate().filter(|(nth, _)| is_taken(*nth)) {
            let before = self.turns[0].count();
            for waits in &call.turns {
                for (all, (ms, unanswered)) in self.turns.iter_mut().zip(waits) {
                    all.add(ms.map(f64::from), *unanswered);
                }
            }
            self.calls += u64::from(self.turns[0].count() > before);
        }
    }
}

impl Side {
    pub fn add(&mut self, call: &Call, grade: &Grade, line: u64, subjects: &mut Subjects) {
        if matches!(grade.verdict, Verdict::Invalid | Verdict::Error) {
            return;
        }
        let mut scores = Vec::new();
        if matches!(grade.verdict, Verdict::Pass | Verdict::Fail) {
            scores.push((
                subjects.number(Subject::Verdict, false),
                Some(f32::from(grade.verdict == Verdict::Pass)),
            ));
        }
        for check in &grade.checks {
            if check.result != Outcome::Error {
                let applies = matches!(check.result, Outcome::Pass | Outcome::Fail);
                scores.push((
                    subjects.number(Subject::Check(check.name.clone()), check.draft),
                    applies.then_some(f32::from(check.result == Outcome::Pass)),
                ));
            }
            let Some((judgement, (low, high))) =
                check.judge.as_ref().and_then(|judgement| Some((judgement, judgement.scale?)))
            else {
                continue;
            };
            for (poll, score) in
                judgement.questions.iter().filter_map(|poll| Some((poll, poll.score?)))
            {
                let subject = Subject::Criterion(check.name.clone(), poll.about.clone());
                scores.push((
                    subjects.number(subject, check.draft),
                    Some(((score - low) / (high - low)) as f32),
                ));
            }
        }
        let turns = call.events.iter().filter_map(Event::as_agent).map(|turn| {
            [(turn.wait_ms(), turn.unanswered), (turn.total_ms, turn.never_ended())]
                .map(|(ms, unanswered)| (ms.map(|ms| ms as f32), unanswered))
        });
        let scored = Scored { line, scores: scores.into(), turns: turns.collect() };
        self.calls
            .entry(call.scenario.clone())
            .or_default()
            .insert((call.trial, call.repeat), scored);
    }
}
