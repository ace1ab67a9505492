//! `rubric`: weighted criteria, each with a description of every score.

use super::prompt::Question;
use super::quorum::{Quorum, UNSURE};
use crate::grade::finding::Finding;
use crate::record::{Outcome, Poll};
use crate::settings::{Setting, Table};

/// Scores, by how many anchors a criterion has.
const SCALES: [&[&str]; 3] = [&["0", "1"], &["0", "0.5", "1"], &["1", "2", "3", "4", "5"]];
/// Keeps a score that is exactly the pass mark from failing on rounding.
const ROUNDING: f64 = 1e-9;

pub struct Rubric {
    criteria: Vec<Criterion>,
    pass_mark: f64,
}

struct Criterion {
    name: String,
    weight: f64,
    /// From worst to best.
    anchors: Vec<String>,
    scores: &'static [&'static str],
    fails_alone: bool,
}

impl Criterion {
    fn read(setting: Setting) -> Option<Self> {
        let mut table = setting.table()?;
        let name = table.need("name", "name the criterion").and_then(Setting::text);
        let weight = table.read("weight", |weight| weight.number(0.0..=1e6)).unwrap_or(1.0);
        let fails_alone = table.read("fails_alone", Setting::flag).unwrap_or(false);
        const HELP: &str = "list descriptions from worst to best: two score 0 and 1, three add 0.5, and five score 1 to 5";
        let list = table.need("anchors", HELP)?;
        let anchors = list.each(Setting::text)?;
        let scores = SCALES.into_iter().find(|scores| scores.len() == anchors.len());
        let scores =
            scores.or_else(|| list.reject("a criterion has two, three or five anchors", HELP))?;
        Some(Self { name: name?, weight, anchors, scores, fails_alone })
    }

    fn range(&self) -> (f64, f64) {
        if self.scores.len() == 5 { (1.0, 5.0) } else { (0.0, 1.0) }
    }

    /// With each unsure vote and each missing one taken as given.
    fn score(&self, poll: &Poll, quorum: Quorum, [unsure, missing]: [f64; 2]) -> f64 {
        let votes = poll.votes.iter().map(|vote| {
            vote.answer.as_ref().map_or(missing, |answer| answer.parse().unwrap_or(unsure))
        });
        let mut votes: Vec<f64> = votes.collect();
        votes.sort_by(|a, b| b.total_cmp(a));
        // Voted on and not averaged: the highest score that enough votes reach.
        if self.fails_alone {
            votes[quorum.needed - 1]
        } else {
            votes.iter().sum::<f64>() / votes.len() as f64
        }
    }
}

impl Rubric {
    pub fn read(setting: Setting, table: &mut Table) -> Option<Self> {
        let pass_mark =
            table.need("pass_mark", "add the lowest score that passes, as in pass_mark = 0.7");
        let criteria = setting.at_least_one(Criterion::read)?;
        let (low, high) = criteria[0].range();
        let is_repeat = |(at, one): (usize, &Criterion)| {
            criteria[..at].iter().any(|other| other.name == one.name)
        };
        if criteria.iter().any(|criterion| criterion.range() != (low, high)) {
            return setting.reject(
                "these criteria are on two scales",
                "give five anchors to all of them, or to none",
            );
        } else if criteria.iter().all(|criterion| criterion.weight == 0.0) {
            return setting.reject("every weight is 0", "give some criterion a weight");
        } else if criteria.iter().enumerate().any(is_repeat) {
            return setting.reject("two criteria have one name", "rename one");
        }
        Some(Self { pass_mark: pass_mark?.number(low..=high)?, criteria })
    }

    pub fn scale(&self) -> (f64, f64) {
        self.criteria[0].range()
    }

    pub fn questions(&self) -> Vec<Question> {
        self.criteria
            .iter()
            .map(|one| Question::score(&one.name, one.scores, &one.anchors))
            .collect()
    }

    fn total(&self, polls: &[Poll], quorum: Quorum, stand_ins: [f64; 2]) -> f64 {
        let weighted = self
            .criteria
            .iter()
            .zip(polls)
            .map(|(one, poll)| one.weight * one.score(poll, quorum, stand_ins));
        weighted.sum::<f64>() / self.criteria.iter().map(|one| one.weight).sum::<f64>()
    }

    /// Fills in each poll's score. Gives the finding, the whole score, and the poll that explains it.
    pub fn decide(
        &self,
        polls: &mut [Poll],
        quorum: Quorum,
        blocking: bool,
    ) -> (Finding, Option<f64>, usize) {
        let ((low, high), mark) = (self.scale(), self.pass_mark);
        for (criterion, poll) in self.criteria.iter().zip(&mut *polls) {
            let is_whole = poll.votes.iter().all(|vote| vote.answer.is_some());
            poll.score = is_whole.then(|| criterion.score(poll, quorum, [mark; 2]));
        }
        let is_whole = polls.iter().all(|poll| poll.score.is_some());
        let score = is_whole.then(|| (self.total(polls, quorum, [mark; 2]) * 1e6).round() / 1e6);
        let in_upper_half =
            |answer: &str| answer.parse().is_ok_and(|score: f64| score >= (low + high) / 2.0);
        let vetoed = |outcome| {
            (0..polls.len()).find(|&at| {
                self.criteria[at].fails_alone
                    && quorum.decide(&polls[at].votes, in_upper_half, blocking) == outcome
            })
        };
        let with = |answer| {
            polls
                .iter()
                .position(|poll| poll.votes.iter().any(|vote| vote.answer.as_deref() == answer))
        };
        let weakest = (0..polls.len())
            .min_by(|&a, &b| {
                polls[a].score.unwrap_or(low).total_cmp(&polls[b].score.unwrap_or(low))
            })
            .unwrap_or(0);
        let is_under = |stand_ins| self.total(polls, quorum, stand_ins) + ROUNDING < mark;
        let scored = score
            .map_or("whatever its missing votes were".into(), |score| format!("scored {score:.2}"));
        let scored = format!("{scored}, against a pass mark of {mark}; lowest on ");
        let in_doubt = with(None)
            .or(with(Some(UNSURE)))
            .filter(|_| is_under([if blocking { low } else { mark }, low]));
        let (outcome, lead, poll) = if let Some(poll) = vetoed(Outcome::Fail) {
            (Outcome::Fail, "fails whatever its score, on ".into(), poll)
        } else if is_under([mark, high]) {
            (Outcome::Fail, scored, weakest)
        } else if let Some(poll) = vetoed(Outcome::Error).or(in_doubt) {
            (Outcome::Error, String::new(), poll)
        } else {
            (Outcome::Pass, scored, weakest)
        };
        (Finding::new(outcome, format!("{lead}{}: ", polls[poll].about)), score, poll)
    }
}
