//! `kind = "judge"`: the questions that one check asks, and what the answers come to.

use strum::{EnumString, VariantNames};

use super::prompt::{self, Question};
use super::quorum::{Quorum, UNSURE};
use super::rubric::Rubric;
use super::sitting::Case;
use super::{catalogue, lint, read_share};
use crate::grade::Context;
use crate::grade::finding::{Applied, Finding};
use crate::record::{Call, Judgement, Outcome, Poll, Vote};
use crate::seed::Seed;
use crate::settings::{Setting, Table};
use crate::template::Template;

pub struct Inquiry {
    applies_when: Option<Template>,
    /// The files, as the judge is given them.
    pub reference: String,
    quorum: Quorum,
    /// Of the calls, the part that it is asked of.
    pub share: f64,
    form: Form,
}

enum Form {
    Requirement(Template),
    Claims(Vec<Template>, Mode),
    Rubric(Rubric),
}

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Mode {
    Complete,
    Accurate,
    Both,
}

impl Inquiry {
    pub fn read(table: &mut Table, context: &Context) -> Option<Self> {
        if context.judge.is_none() {
            table.whole.reject::<()>(
                "this check needs a judge",
                "add a [judge] table, with its `url` and `model`, to ringers.toml",
            );
        }
        let judge = context.judge.flatten();
        let wording = |setting: Setting| {
            lint::warn_if_vague(setting);
            Template::read(setting, context.names)
        };
        let read_file =
            |name: Setting| name.file().map(|file| prompt::reference(&file.name, &file.text));
        Some(Self {
            applies_when: table
                .read("applies_when", |condition| Template::read(condition, context.names)),
            reference: table.list("reference", read_file).concat(),
            quorum: Quorum::read(table, judge.map_or(Quorum::ONE, |judge| judge.quorum)),
            share: table
                .read("sample", read_share)
                .or(judge.map(|judge| judge.share))
                .unwrap_or(1.0),
            form: match catalogue::FORMS.map(|key| table.get(key)) {
                [Some(requirement), None, None] => Form::Requirement(wording(requirement)?),
                [None, Some(claims), None] => {
                    let mode =
                        table.read("mode", |mode| mode.choice("mode")).unwrap_or(Mode::Complete);
                    Form::Claims(
                        claims.at_least_one(|claim| Template::read(claim, context.names))?,
                        mode,
                    )
                }
                [None, None, Some(rubric)] => Form::Rubric(Rubric::read(rubric, table)?),
                [None, None, None] => return catalogue::reject_unknown(table),
                _ => {
                    table.skip_rest();
                    return table.whole.reject(
                        "a check has one of `requirement`, `claims` and `rubric`",
                        "make a check for each",
                    );
                }
            },
        })
    }

    /// Every check draws the same number for a call, so that a smaller sample lies within a larger.
    pub fn samples(&self, call: &Call, seed: u64) -> bool {
        Seed::new(seed).branch("judge").branch(&call.id).fraction() < self.share
    }

    pub(super) async fn settle(&self, case: &Case<'_>, blocking: bool) -> Applied {
        let filled = |words: &Template| words.render(&case.scope).map(String::from);
        let mut judgement = Judgement::default();
        if let Some(condition) = &self.applies_when {
            let polls = case
                .poll(&[Question::applies(&filled(condition)?)], &self.reference, self.quorum.votes)
                .await;
            let outcome = Quorum { needed: self.quorum.votes.div_ceil(2), ..self.quorum }.decide(
                &polls[0].votes,
                is_yes,
                false,
            );
            judgement.questions = polls;
            match outcome {
                Outcome::Pass => {}
                Outcome::Fail => {
                    return Ok(explain(Finding::not_applicable(""), judgement, 0, case));
                }
                _ => return Ok(explain(Finding::new(outcome, ""), judgement, 0, case)),
            }
        }
        let questions = match &self.form {
            Form::Requirement(requirement) => vec![Question::requirement(&filled(requirement)?)],
            Form::Rubric(rubric) => rubric.questions(),
            Form::Claims(claims, mode) => {
                let claims: Vec<_> = claims.iter().map(filled).collect::<Result<_, _>>()?;
                let each = claims
                    .iter()
                    .filter(|_| *mode != Mode::Accurate)
                    .map(|claim| Question::was_claimed(claim));
                each.chain((*mode != Mode::Complete).then(|| Question::claimed_only(&claims)))
                    .collect()
            }
        };
        let mut polls = case.poll(&questions, &self.reference, self.quorum.votes).await;
        let (finding, telling) = match &self.form {
            Form::Rubric(rubric) => {
                let (finding, score, telling) = rubric.decide(&mut polls, self.quorum, blocking);
                (judgement.score, judgement.scale) = (score, Some(rubric.scale()));
                (finding, telling)
            }
            _ => self.count(&polls, blocking, &mut judgement),
        };
        let telling = judgement.questions.len() + telling;
        judgement.questions.extend(polls);
        Ok(explain(finding, judgement, telling, case))
    }

    /// Every question must pass. Gives the finding, and the poll that explains it.
    fn count(&self, polls: &[Poll], blocking: bool, judgement: &mut Judgement) -> (Finding, usize) {
        let findings: Vec<_> = polls
            .iter()
            .map(|poll| Finding::new(self.quorum.decide(&poll.votes, is_yes, blocking), ""))
            .collect();
        if let Form::Claims(_, mode) = self.form {
            for (at, poll) in
                polls.iter().enumerate().filter(|(at, _)| findings[*at].outcome == Outcome::Fail)
            {
                if mode != Mode::Complete && at + 1 == polls.len() {
                    judgement.extra = telling_vote(poll, Outcome::Fail).quotes.clone();
                } else {
                    judgement.missing.push(poll.about.clone());
                }
            }
        }
        let lists = [("missing", &judgement.missing), ("extra", &judgement.extra)];
        let lists = lists.iter().filter(|(_, claims)| !claims.is_empty());
        let reason = lists
            .map(|(which, claims)| format!("{which}: \"{}\"; ", claims.join("\", \"")))
            .collect();
        let (at, gravest) = findings
            .into_iter()
            .enumerate()
            .rev()
            .max_by_key(|(_, finding)| finding.gravity())
            .expect("a check has a question");
        (Finding { reason, ..gravest }, at)
    }
}

fn is_yes(answer: &str) -> bool {
    answer == "yes"
}

/// The vote that best speaks for `outcome`.
fn telling_vote(poll: &Poll, outcome: Outcome) -> &Vote {
    let distance = |vote: &&Vote| match (outcome, vote.answer.as_deref()) {
        (Outcome::Error, None)
        | (Outcome::Pass, Some("yes"))
        | (Outcome::Fail | Outcome::NotApplicable, Some("no")) => 0,
        (Outcome::Error, Some(UNSURE)) => 1,
        (Outcome::Pass | Outcome::Fail, Some(answer)) if let Ok(score) = answer.parse::<f64>() => {
            (score * 2.0) as u32
        }
        (_, Some(UNSURE)) => 20,
        _ => 30,
    };
    poll.votes.iter().min_by_key(distance).expect("a poll has a vote")
}

/// Completes a finding's reason from the poll numbered `telling`.
fn explain(mut finding: Finding, mut judgement: Judgement, telling: usize, case: &Case) -> Finding {
    let polls = &judgement.questions;
    fn answers(poll: &Poll) -> impl Iterator<Item = &str> {
        poll.votes.iter().filter_map(|vote| vote.answer.as_deref())
    }
    judgement.unsure = polls.iter().flat_map(answers).any(|answer| answer == UNSURE);
    judgement.split = polls.iter().any(|poll| answers(poll).min() != answers(poll).max());
    let (poll, vote) = (&polls[telling], telling_vote(&polls[telling], finding.outcome));
    if vote.answer.as_deref() == Some(UNSURE) {
        finding.reason += "the judge was unsure: ";
    }
    finding.reason += &vote.reasoning;
    if poll.votes.iter().any(|other| other.answer != vote.answer) {
        let all: Vec<_> =
            poll.votes.iter().map(|vote| vote.answer.as_deref().unwrap_or("none")).collect();
        finding.reason += &format!(" (votes: {})", all.join(", "));
    }
    let event = vote.quotes.first().and_then(|quote| case.transcript.locate(quote)).flatten();
    Finding { judge: Some(judgement.into()), ..finding.at(event) }
}
