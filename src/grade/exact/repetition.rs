//! `kind = "repetition"`: the agent does not give the same reply again and again.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use fnv::FnvBuildHasher;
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

/// A reply's distinct words, hashed and in order.
struct Words {
    all: Vec<u64>,
    /// And weekdays.
    numbers: Vec<u64>,
}

impl Words {
    fn of(reply: &Spoken) -> Self {
        let hashed = |keep: fn(&str) -> bool| {
            let words = reply.words().filter(|(word, _)| keep(word));
            let mut hashes: Vec<_> =
                words.map(|(word, _)| FnvBuildHasher::default().hash_one(word)).collect();
            hashes.sort_unstable();
            hashes.dedup();
            hashes
        };
        Self {
            all: hashed(|_| true),
            numbers: hashed(|word| {
                word.starts_with(|c: char| c.is_ascii_digit())
                    || (word.len() > 5 && word.ends_with("day"))
            }),
        }
    }

    fn are_like(&self, other: &Self) -> bool {
        let shared =
            || self.all.iter().filter(|word| other.all.binary_search(word).is_ok()).count();
        self.numbers == other.numbers
            && 2.0 * shared() as f64 >= ALIKE * (self.all.len() + other.all.len()) as f64
    }
}

impl Rule for Repetition {
    fn rests_on_words(&self) -> bool {
        true
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        static AGAIN: LazyLock<Regex> = LazyLock::new(|| {
            english(
                r"\b(?:(?:you|please) repeat|repeat (?:that|it|please)|huh|sorry,? what|cut out|say (?:that|it) again|come again|pardon|what was that|one more time|didn(?u:['’])?t (?:catch|hear))",
            )
        });
        let was_asked_for = |at: usize| {
            evidence.events[..at]
                .iter()
                .rev()
                .find_map(|event| event.as_caller()?.text.as_deref())
                .is_some_and(|line| AGAIN.is_match(line))
        };
        if evidence.replies().nth(1).is_none() {
            return Ok(Finding::not_applicable("the agent gave under two replies"));
        }
        let mut earlier = Vec::<Words>::new();
        for ((at, text), spoken) in evidence.spoken_replies() {
            let words = Words::of(spoken);
            let times = 1 + earlier
                .iter()
                .rev()
                .take(RECENT_REPLIES)
                .filter(|other| other.are_like(&words))
                .count();
            if times > 1 && was_asked_for(at) {
                continue;
            }
            if times > self.max {
                return Ok(
                    Finding::fail(format!("the agent said {times} times: \"{text}\"")).at(at)
                );
            }
            earlier.push(words);
        }
        Ok(evidence.if_whole(Finding::pass("no reply came too often")))
    }
}
