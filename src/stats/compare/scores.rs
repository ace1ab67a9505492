//! Two runs' scores, gathered by subject one scenario at a time.

use super::shift::{Pairs, Shift};
use super::side::{Subject, Subjects, Trials};
use crate::stats::difference::Moments;

/// One subject's scores within one scenario, or over several.
#[derive(Clone, Default)]
struct Scores {
    pairs: Pairs,
    strata: Vec<[Moments; 2]>,
}

impl Scores {
    fn shift(&self, paired: bool) -> Option<Shift> {
        if paired { self.pairs.shift() } else { Shift::unpaired(&self.strata) }
    }
}

/// A score as it is, and with a check that did not apply taken as not failed.
fn readings(score: Option<f32>) -> [Option<f64>; 2] {
    [score, score.or(Some(1.0))].map(|score| score.map(f64::from))
}

pub struct Gathered {
    paired: bool,
    verdict: Option<usize>,
    /// Each by both readings.
    by_subject: Vec<[Scores; 2]>,
    pub flipped: [Vec<[u64; 2]>; 2],
}

impl Gathered {
    pub fn new(subjects: &Subjects, paired: bool) -> Self {
        Self {
            paired,
            verdict: subjects.all.iter().position(|(subject, _)| *subject == Subject::Verdict),
            by_subject: vec![Default::default(); subjects.all.len()],
            flipped: Default::default(),
        }
    }

    /// Takes in a scenario, and gives the shift in its pass rate.
    pub fn add(&mut self, [before, after]: [&Trials; 2]) -> Option<Shift> {
        let mut own = Scores::default();
        let mut strata = vec![[[Moments::default(); 2]; 2]; self.by_subject.len()];
        for (side, calls) in [before, after].into_iter().enumerate() {
            for &(subject, score) in calls.values().flat_map(|call| &call.scores) {
                for (stratum, score) in strata[subject as usize].iter_mut().zip(readings(score)) {
                    score.into_iter().for_each(|score| stratum[side].add(score));
                }
            }
        }
        let pairs = before.iter().filter_map(|(trial, call)| Some((call, after.get(trial)?)));
        for (old, now) in pairs.filter(|_| self.paired) {
            for &(subject, was) in &old.scores {
                let Some(&(_, is)) = now.scores.iter().find(|(other, _)| *other == subject) else {
                    continue;
                };
                let both = readings(was).into_iter().zip(readings(is));
                for (all, (was, is)) in self.by_subject[subject as usize].iter_mut().zip(both) {
                    was.zip(is).into_iter().for_each(|(was, is)| all.pairs.add(was, is));
                }
                if let (Some(was), Some(is), true) =
                    (was, is, Some(subject as usize) == self.verdict)
                {
                    own.pairs.add(was.into(), is.into());
                    self.flipped[usize::from(is > was)]
                        .extend((was != is).then_some([old.line, now.line]));
                }
            }
        }
        own.strata.extend(self.verdict.map(|verdict| strata[verdict][0]));
        for (all, stratum) in self.by_subject.iter_mut().flatten().zip(strata.into_iter().flatten())
        {
            all.strata.extend((stratum[0].count * stratum[1].count > 0.0).then_some(stratum));
        }
        own.shift(self.paired)
    }

    pub fn where_it_applies(&self, subject: usize) -> Option<Shift> {
        self.by_subject[subject][0].shift(self.paired)
    }

    /// For a check that applies on one side only, and fails there.
    pub fn not_failed(&self, subject: usize) -> Option<Shift> {
        let shift = self.by_subject[subject][1].shift(self.paired);
        shift.filter(|shift| shift.values.iter().any(|share| *share < 1.0))
    }
}
