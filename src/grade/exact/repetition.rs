//! `kind = "repetition"`: the agent does not give the same reply again and again.

use std::sync::LazyLock;

use regex::Regex;

use super::{Applied, Context, Evidence, Finding, Rule, english};
use crate::settings::Table;
use crate::spoken::Spoken;

/// The share of their words that two replies have in common, from which they are the same.
const ALIKE: f64 = 0.85;
/// How far back a reply is compared, which keeps a long call's cost linear.
const RECENT_REPLIES: usize = 50;

struct Repetition {
    max: usize,
}

pub fn read(table: &mut Table, _: &Context) -> Option<Box<dyn Rule>> {
    let max = table.read("max", |times| times.count(1..=RECENT_REPLIES as u32)).unwrap_or(2);
    Some(Box::new(Repetition { max: max as usize }))
}

/// Each a reply's distinct words, in order. Replies that differ in a number differ.
fn are_alike(a: &[&str], b: &[&str]) -> bool {
    let (enough, shortest) = (ALIKE * (a.len() + b.len()) as f64 / 2.0, a.len().min(b.len()));
    let lacks_number = |of: &[&str], other: &[&str]| {
        of.iter().any(|word| {
            word.contains(|c: char| c.is_ascii_digit()) && other.binary_search(word).is_err()
        })
    };
    shortest as f64 >= enough
        && a.iter().filter(|word| b.binary_search(word).is_ok()).count() as f64 >= enough
        && !lacks_number(a, b)
        && !lacks_number(b, a)
}

impl Rule for Repetition {
    fn apply(&self, evidence: &Evidence) -> Applied {
        static AGAIN: LazyLock<Regex> = LazyLock::new(|| {
            english(
                r"\b(?:repeat|say (?:that|it) again|come again|pardon|what was that|one more time|didn(?u:['’])?t (?:catch|hear))",
            )
        });
        let was_asked_for = |at: usize| {
            evidence.events[..at]
                .iter()
                .rev()
                .find_map(|event| event.as_caller()?.text.as_deref())
                .is_some_and(|line| AGAIN.is_match(line))
        };
        let replies: Vec<_> = evidence.replies().filter(|(at, _)| !was_asked_for(*at)).collect();
        if replies.len() < 2 {
            return Ok(Finding::not_applicable("the agent gave under two replies"));
        }
        let spoken: Vec<_> = replies.iter().map(|(_, text)| Spoken::new(text)).collect();
        let mut earlier = Vec::<Vec<&str>>::new();
        for (reply, (at, text)) in spoken.iter().zip(&replies) {
            let mut words: Vec<_> = reply.words().map(|(word, _)| word).collect();
            words.sort_unstable();
            words.dedup();
            let times = 1 + earlier
                .iter()
                .rev()
                .take(RECENT_REPLIES)
                .filter(|other| are_alike(other, &words))
                .count();
            if times > self.max {
                return Ok(
                    Finding::fail(format!("the agent said {times} times: \"{text}\"")).at(*at)
                );
            }
            earlier.push(words);
        }
        Ok(evidence.if_whole(Finding::pass("no reply came too often")))
    }
}
