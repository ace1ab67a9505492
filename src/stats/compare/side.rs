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
    pub scores: Box<[(u32, f32)]>,
}

/// A scenario's calls, by trial and repeat.
type Trials = BTreeMap<(u64, Option<u32>), Scored>;

pub struct Side {
    pub calls: BTreeMap<Arc<str>, Trials>,
    pub first: Latencies,
    pub total: Latencies,
    pub timed_calls: u64,
    /// Calls that have a verdict on the agent, or needed none.
    pub settled: u64,
}

impl Side {
    pub fn new() -> Self {
        Self {
            calls: BTreeMap::new(),
            first: Latencies::new(3),
            total: Latencies::new(3),
            timed_calls: 0,
            settled: 0,
        }
    }

    pub fn add(&mut self, call: &Call, grade: &Grade, line: u64, subjects: &mut Subjects) {
        let mut scores = Vec::new();
        if matches!(grade.verdict, Verdict::Pass | Verdict::Fail) {
            scores.push((
                subjects.number(Subject::Verdict, false),
                f32::from(grade.verdict == Verdict::Pass),
            ));
        }
        for check in &grade.checks {
            if matches!(check.result, Outcome::Pass | Outcome::Fail) {
                scores.push((
                    subjects.number(Subject::Check(check.name.clone()), check.draft),
                    f32::from(check.result == Outcome::Pass),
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
                    ((score - low) / (high - low)) as f32,
                ));
            }
        }
        self.calls
            .entry(call.scenario.clone())
            .or_default()
            .insert((call.trial, call.repeat), Scored { line, scores: scores.into() });
        self.settled += u64::from(!matches!(grade.verdict, Verdict::Invalid | Verdict::Error));

        let before = self.first.count();
        for turn in call.events.iter().filter_map(Event::as_agent) {
            self.first.add(turn.first_ms, turn.unanswered);
            self.total.add(turn.total_ms, turn.unanswered || turn.failed);
        }
        self.timed_calls += u64::from(self.first.count() > before);
    }
}
