//! Votes, and how many must pass.

use crate::record::{Outcome, Vote};
use crate::settings::Table;

pub const UNSURE: &str = "unsure";

#[derive(Clone, Copy)]
pub struct Quorum {
    pub votes: usize,
    pub needed: usize,
}

impl Quorum {
    pub const ONE: Self = Self { votes: 1, needed: 1 };

    /// Giving `votes` alone asks for a majority of them.
    pub fn read(table: &mut Table, usual: Self) -> Self {
        let given = table.read("votes", |votes| votes.count(1..=25));
        let usual = given.map_or(usual, |votes| Self::majority_of(votes as usize));
        let needed = table.read("needed", |needed| needed.count(1..=usual.votes as u32));
        Self { needed: needed.map_or(usual.needed, |needed| needed as usize), ..usual }
    }

    fn majority_of(votes: usize) -> Self {
        Self { votes, needed: votes / 2 + 1 }
    }

    /// An unsure vote passes, unless a `blocking` check would rest on it. A vote that was never
    /// given decides nothing either way.
    pub fn decide(self, votes: &[Vote], passes: impl Fn(&str) -> bool, blocking: bool) -> Outcome {
        let answers = || votes.iter().filter_map(|vote| vote.answer.as_deref());
        let unsure = answers().filter(|answer| *answer == UNSURE).count();
        let sure = answers().filter(|answer| *answer != UNSURE && passes(answer)).count();
        let absent = votes.len() - answers().count();
        if sure + if blocking { 0 } else { unsure } >= self.needed {
            Outcome::Pass
        } else if sure + unsure + absent >= self.needed {
            Outcome::Error
        } else {
            Outcome::Fail
        }
    }
}
