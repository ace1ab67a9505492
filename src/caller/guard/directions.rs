//! Notices a caller reading out its own manner, goal or twist.

use std::cell::LazyCell;

use crate::spoken::{count_words, key};

/// Anyone might say less.
const FEWEST_LETTERS: usize = 12;
/// Fewer, such as "very frustrated", may well be part of a line of the caller's own.
const FEWEST_WORDS: usize = 5;

/// Some wording that a caller was given, as it would sound if read out.
pub struct Direction {
    letters: String,
    is_short: bool,
}

impl Direction {
    pub fn new(wording: &str) -> Option<Self> {
        let (letters, is_short) = (key(wording), count_words(wording) < FEWEST_WORDS);
        (letters.len() >= FEWEST_LETTERS).then_some(Self { letters, is_short })
    }

    /// Only one that speaks to the caller, and so is not something that it would say.
    pub fn addressed(wording: &str) -> Option<Self> {
        let is_second_person =
            |word: &str| ["you", "your"].iter().any(|own| word.eq_ignore_ascii_case(own));
        wording.split(' ').any(is_second_person).then(|| Self::new(wording))?
    }
}

/// A short direction counts only if it is the whole line.
pub fn recites<'a>(line: &str, directions: impl IntoIterator<Item = &'a Direction>) -> bool {
    let said = LazyCell::new(|| key(line));
    directions.into_iter().any(|Direction { letters, is_short }| {
        letters.len() <= line.len()
            && if *is_short { *said == *letters } else { said.contains(letters) }
    })
}
