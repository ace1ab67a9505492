//! Settles which places in a text hold a person's details, once their values have been found.

use std::collections::BTreeMap;
use std::ops::Range;

use regex::{Regex, regex};

use super::key;

/// A longer name is seldom a word as well.
const LONGEST_WORD: usize = 4;
/// Names of people and streets that are ordinary words too.
const WORDS: &str = "an art ash ball bay bell best bill bond book case cash chip cook dawn day do drew due elm fine ford free gene go gold good gray grey guy hall he \
hill hope jack job joy just king lake lane law lee long love low ma man mark max may mill miss moon more new no oak on page park pat pay pine post ray read rich \
rob rose rush said say see so son soon sue sun to top van wall ward way well west will win wise wood you";
/// Bytes before a name in which words may introduce it.
const CUE_REACH: usize = 48;

/// Words that only a name can follow.
pub fn introduction() -> &'static Regex {
    regex!(
        r"(?i)\b(?:(?:my|the|her|his|first|last|full) name(?: on (?:the|my) \w+)?(?: is|'s|’s|:)|me llamo|mi nombre es) "
    )
}

/// Whether what spells a name at `span` is only a word in lower case, as "will" is, or two, as "me, I" is for Mei.
pub fn is_only_a_word(text: &str, span: &Range<usize>) -> bool {
    let said = &text[span.clone()];
    if !said.starts_with(char::is_lowercase) {
        return false;
    }
    let (letters, words) = (key(said), said.split_whitespace().count());
    let before = &text[text.floor_char_boundary(span.start.saturating_sub(CUE_REACH))..span.start];
    letters.len() <= LONGEST_WORD
        && ((2..letters.len()).contains(&words) || WORDS.split(' ').any(|word| word == letters))
        && !introduction().find_iter(before).any(|cue| cue.end() == before.len())
}

/// In the order of the text, less any that overlaps an earlier candidate. Each takes in the bracket that it closes.
pub fn apart<T>(
    text: &str,
    candidates: impl IntoIterator<Item = (Range<usize>, T)>,
) -> Vec<(Range<usize>, T)> {
    let mut found = BTreeMap::<usize, (Range<usize>, T)>::new();
    for (mut span, what) in candidates {
        span.start -=
            usize::from(text[..span.start].ends_with('(') && text[span.clone()].contains(')'));
        if found.range(..span.end).next_back().is_none_or(|(_, (other, _))| other.end <= span.start)
        {
            found.insert(span.start, (span, what));
        }
    }
    found.into_values().collect()
}
