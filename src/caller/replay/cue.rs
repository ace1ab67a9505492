//! How alike two turns of the agent's are.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault};

use fnv::FnvHasher;

use super::stencil::Particulars;
use crate::spoken::Spoken;

/// Two turns that differ only in which of these they ask for need different answers.
const DETAILS: [&[&str]; 7] = [
    &["name"],
    &["phone", "callback"],
    &["zip", "postal", "postcode"],
    &["email"],
    &["address", "street"],
    &["birth", "birthday"],
    &["account"],
];
/// Added to the likeness of two turns that ask for the same details.
const SAME_QUESTION: f32 = 0.35;

/// A turn's words, with the caller's own details made the same for everyone.
pub struct Cue {
    /// Hashes, sorted and distinct.
    words: Vec<u64>,
    /// A bit for each of [`DETAILS`] in its closing question.
    asks: u8,
}

pub fn hash(word: &str) -> u64 {
    BuildHasherDefault::<FnvHasher>::default().hash_one(word)
}

impl Cue {
    pub fn new(heard: &str, caller: &Particulars) -> Self {
        let spoken = Spoken::new(heard);
        let own = caller.find_in(heard, &spoken);
        let question =
            heard.rfind('?').map_or(heard.trim_end_matches(['.', '!', ' ']), |end| &heard[..end]);
        let question = question.rfind(['.', '!', '?']).unwrap_or(0)..question.len();
        let mut this = Self { words: own.iter().map(|(_, slot)| *slot).collect(), asks: 0 };
        for (word, span) in
            spoken.words().filter(|(_, span)| !own.iter().any(|(own, _)| own.contains(&span.start)))
        {
            this.words.push(hash(word));
            if question.contains(&span.start) {
                this.asks |= DETAILS
                    .iter()
                    .position(|names| names.contains(&word))
                    .map_or(0, |bit| 1 << bit);
            }
        }
        this.words.sort_unstable();
        this.words.dedup();
        this
    }

    pub fn has(&self, word: u64) -> bool {
        self.words.binary_search(&word).is_ok()
    }
}

/// How many recorded turns each word is in. The rarer a word, the more it tells.
#[derive(Default)]
pub struct Rarity {
    turns: u32,
    turns_with: HashMap<u64, u32, BuildHasherDefault<FnvHasher>>,
}

impl Rarity {
    pub fn count(&mut self, cue: &Cue) {
        self.turns += 1;
        cue.words.iter().for_each(|word| *self.turns_with.entry(*word).or_default() += 1);
    }

    /// 1 or more for the same words, and 0 for none in common.
    pub fn likeness(&self, a: &Cue, b: &Cue) -> f32 {
        if a.asks != b.asks {
            return 0.0;
        }
        if a.words == b.words {
            return 1.0 + SAME_QUESTION;
        }
        let weight = |word: &u64| {
            let turns_with = self.turns_with.get(word).copied().unwrap_or(0);
            // Capped, so that one booking number does not outweigh the sentence around it.
            (1.0 + self.turns as f32 / (turns_with + 1) as f32).ln().min(2.5)
        };
        let shared: f32 = a.words.iter().filter(|word| b.has(**word)).map(weight).sum();
        let all: f32 = a.words.iter().chain(&b.words).map(weight).sum();
        2.0 * shared / all + if a.asks == 0 { 0.0 } else { SAME_QUESTION }
    }
}
