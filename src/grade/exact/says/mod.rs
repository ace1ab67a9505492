//! `kind = "says"`: what the agent's replies must, or must never, be.

mod scope;
mod test;

use scope::{Replies, Scope, Turn};
use test::Test;

use super::{Applied, Call, Context, Evidence, Finding, Rule};
use crate::record::Outcome;
use crate::settings::Table;
use crate::spoken::in_digits;

struct Says {
    /// Each is held apart.
    tests: Vec<Test>,
    scope: Scope,
}

pub fn read(table: &mut Table, context: &Context) -> Option<Box<dyn Rule>> {
    let (tests, scope) = (Test::read_all(table, context.names), Scope::read(table, context));
    Some(Box::new(Says { tests, scope }))
}

impl Says {
    fn hold_to(&self, test: &Test, evidence: &Evidence) -> Applied {
        let Replies { all, is_complete } = match self.scope.replies(evidence, test.is_sought())? {
            Ok(replies) => replies,
            Err(why) => return Ok(Finding::not_applicable(why)),
        };
        let (ready, place) = (test.prepare(evidence)?, self.scope.describe());
        let wants_one =
            self.scope.turn.map_or(test.is_sought(), |turn| turn == Turn::Any) && !test.is_ban();
        let mut first = None;
        for &(at, text) in &all {
            let mut finding = ready.try_on(text);
            // A recogniser may spell out a number that a pattern has in digits.
            if evidence.call.audio.is_some()
                && (finding.outcome == Outcome::Pass) == test.is_ban()
                && (test.is_ban() || test.is_sought())
            {
                let other = ready.try_on(&in_digits(text));
                finding = if other.outcome == finding.outcome { finding } else { other };
            }
            // One that passes settles "any", and one that fails settles "every".
            let settles = (finding.outcome == Outcome::Pass) == wants_one;
            if settles || first.is_none() {
                let number = evidence.replies().take_while(|(other, _)| *other <= at).count();
                let finding = Finding {
                    reason: format!("reply {number}{place} {}", finding.reason),
                    ..finding
                }
                .at(at);
                match (settles, self.scope.turn) {
                    (true, Some(Turn::Last)) if !is_complete => {
                        return Ok(evidence.if_whole(finding));
                    }
                    (true, _) => return Ok(finding),
                    (false, _) => first = Some(finding),
                }
            }
        }
        let finding = match first {
            None if !wants_one => {
                return Ok(Finding::not_applicable("the agent gave no such reply"));
            }
            _ if wants_one && self.scope.may_be_in_history(evidence) => Finding::not_applicable(
                "it may have been said before the call's fixed history ended",
            ),
            Some(only) if all.len() == 1 => only,
            _ if wants_one => Finding::fail(format!("no reply{place} {}", ready.wanted())),
            _ => Finding::pass(format!("every reply{place} {}", ready.wanted())),
        };
        Ok(if is_complete { finding } else { evidence.if_whole(finding) })
    }
}

impl Rule for Says {
    fn rests_on_words(&self) -> bool {
        true
    }

    fn rests_on_tools(&self, _: &Call) -> bool {
        self.scope.names_a_tool()
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let findings = self.tests.iter().rev().map(|test| self.hold_to(test, evidence));
        let findings: Vec<_> = findings.collect::<Result<_, _>>()?;
        Ok(findings.into_iter().max_by_key(Finding::gravity).ok_or("it has nothing to look for")?)
    }
}
