//! Finds a name or number in speech, however it is spaced, punctuated, capitalised or spelled out.

pub mod amounts;
pub mod cards;
pub mod claims;
pub mod dates;
pub mod details;
pub mod filler;
pub mod recital;

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

/// Text reduced to its letters and digits, in lower case, with no accents, and with "forty-two" as 42.
#[derive(Default)]
pub struct Spoken {
    letters: String,
    words: Vec<Word>,
}

struct Word {
    /// Where it starts in `letters`.
    at: usize,
    source: Range<usize>,
}

/// What [`Spoken`] makes of a value, to search for it with.
pub fn key(value: &str) -> String {
    Spoken::new(value).letters
}

/// As [`key`], less any country code or trunk prefix.
pub fn phone_key(phone: &str) -> String {
    let all = key(phone);
    all[all.ceil_char_boundary(all.len().saturating_sub(NATIONAL_DIGITS))..].into()
}

/// A character of Chinese or Japanese counts as one.
pub fn count_words(text: &str) -> usize {
    let count = |run: &str| match run
        .chars()
        .filter(|c| *c >= FIRST_UNSPACED && c.is_alphanumeric())
        .count()
    {
        0 => usize::from(run.contains(char::is_alphanumeric)),
        characters => characters,
    };
    text.split_whitespace().map(count).sum()
}

/// With each run of number words as digits, so that "nine one one" is 911.
pub fn in_digits(text: &str) -> String {
    let (spoken, mut out, mut done) = (Spoken::new(text), String::new(), 0);
    let mut follows_number = false;
    for (word, span) in spoken.words() {
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        let gap = &text[done..span.start];
        out +=
            if is_number && follows_number && [" ", "-", ", "].contains(&gap) { "" } else { gap };
        out += if is_number { word } else { &text[span.clone()] };
        (done, follows_number) = (span.end, is_number);
    }
    out + &text[done..]
}

const NATIONAL_DIGITS: usize = 10;
/// Chinese and Japanese have no spaces, so each character from here on is a word.
const FIRST_UNSPACED: char = '\u{2e80}';

impl Spoken {
    pub fn new(text: &str) -> Self {
        let mut this = Self {
            letters: String::with_capacity(text.len()),
            words: Vec::with_capacity(text.len() / 4),
        };
        let mut open: Option<Word> = None;
        for (at, c) in text.char_indices() {
            let Some(c) = undressed(c) else { continue };
            // Japanese puts these between the groups of a number.
            let is_gap = matches!(c, 'ー' | 'の')
                && this.letters.ends_with(|last: char| last.is_ascii_digit());
            let is_letter = c.is_alphanumeric() && !is_gap;
            let stands_alone = c >= FIRST_UNSPACED;
            if let Some(word) = open.take_if(|_| !is_letter || stands_alone) {
                this.close(text, word, at);
            }
            if is_letter {
                open.get_or_insert(Word { at: this.letters.len(), source: at..at });
                if c.is_ascii() {
                    this.letters.push(c.to_ascii_lowercase());
                    continue;
                }
                // Greek's final sigma has no capital of its own.
                this.letters.extend(c.to_lowercase().map(|c| if c == 'ς' { 'σ' } else { c }));
                if let Some(word) = open.take_if(|_| stands_alone) {
                    this.close(text, word, at + c.len_utf8());
                }
            }
        }
        open.into_iter().for_each(|word| this.close(text, word, text.len()));
        this
    }

    fn close(&mut self, text: &str, mut word: Word, end: usize) {
        let (before, letters) = self.letters.split_at(word.at);
        if let Some(digits) = number_named(letters, before) {
            let last = self
                .words
                .last()
                .filter(|last| digits.len() == 1 && last.source.end + 1 == word.source.start);
            let last = last.map(|last| (last.at, &before[last.at..], &text[last.source.clone()]));
            let (keep, repeats) = match last {
                Some((at, "double", _)) => (at, 1),
                Some((at, "triple", _)) => (at, 2),
                Some((_, tens, said))
                    if digits != "0" && tens.ends_with('0') && said.ends_with(['y', 'Y']) =>
                {
                    (word.at - 1, 0)
                }
                _ => (word.at, 0),
            };
            self.letters.truncate(keep);
            self.letters.extend(std::iter::repeat_n(digits, repeats));
            word.at = self.letters.len();
            self.letters += digits;
        }
        word.source.end = end;
        self.words.push(word);
    }

    pub fn letters(&self) -> &str {
        &self.letters
    }

    /// Each word, with its place in the source.
    pub fn words(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let ends = self.words.iter().skip(1).map(|next| next.at).chain([self.letters.len()]);
        self.words
            .iter()
            .zip(ends)
            .map(|(word, end)| (&self.letters[word.at..end], word.source.clone()))
    }

    /// Where in [`Self::letters`] a value may begin: at a word, or after a phone number's prefix.
    pub fn starts(&self) -> impl Iterator<Item = usize> {
        self.words.iter().zip(self.words()).flat_map(|(Word { at, .. }, (word, _))| {
            let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
            let prefix = match word.len().saturating_sub(NATIONAL_DIGITS) {
                country @ 1..=3 => country,
                _ => usize::from(word.starts_with('0') && word.len() > 1),
            };
            [*at].into_iter().chain((is_number && prefix > 0).then_some(at + prefix))
        })
    }

    /// The place in the source of `key`, if it begins at `start` and ends with a word.
    pub fn match_at(&self, start: usize, key: &str) -> Option<Range<usize>> {
        if key.is_empty() || !self.letters[start..].starts_with(key) {
            return None;
        }
        let end = start + key.len();
        let first = self.words.partition_point(|word| word.at <= start) - 1;
        let after = self.words.partition_point(|word| word.at < end);
        let ends_a_word = self.words.get(after).map_or(self.letters.len(), |next| next.at) == end;
        ends_a_word.then(|| self.words[first].source.start..self.words[after - 1].source.end)
    }

    pub fn find<'a>(&'a self, key: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let starts = self.letters.contains(key).then(|| self.starts());
        starts.into_iter().flatten().filter_map(move |start| self.match_at(start, key))
    }

    /// With no more digits on either side.
    pub fn has_whole_number(&self, digits: &str) -> bool {
        self.letters
            .split(|c: char| !c.is_ascii_digit())
            .any(|run| run.trim_start_matches('0') == digits)
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).next().is_some()
    }
}

/// Without an accent or full width. Nothing for an accent that is a character of its own.
fn undressed(c: char) -> Option<char> {
    match c {
        '\u{300}'..='\u{36f}' => None,
        '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' | '\u{ff01}'..='\u{ff5e}' => c.nfkd().next(),
        _ => Some(c),
    }
}

fn number_named(word: &str, before: &str) -> Option<&'static str> {
    let follows_digit = || before.ends_with(|c: char| c.is_ascii_digit());
    Some(match word {
        "oh" if follows_digit() || before.ends_with("double") => "0",
        "hundred" if follows_digit() => "00",
        "zero" | "cero" => "0",
        "one" | "uno" => "1",
        "two" | "dos" => "2",
        "three" | "tres" => "3",
        "four" | "cuatro" => "4",
        "five" | "cinco" => "5",
        "six" | "seis" => "6",
        "seven" | "siete" => "7",
        "eight" | "ocho" => "8",
        "nine" | "nueve" => "9",
        "ten" => "10",
        "eleven" => "11",
        "twelve" => "12",
        "thirteen" => "13",
        "fourteen" => "14",
        "fifteen" => "15",
        "sixteen" => "16",
        "seventeen" => "17",
        "eighteen" => "18",
        "nineteen" => "19",
        "twenty" => "20",
        "thirty" => "30",
        "forty" => "40",
        "fifty" => "50",
        "sixty" => "60",
        "seventy" => "70",
        "eighty" => "80",
        "ninety" => "90",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_in_any_dress_but_never_inside_another() {
        for (value, text, found) in [
            ("415-555-0123", "on (415) 555 0123.", Some("415) 555 0123")),
            ("415-555-0123", "+14155550123", Some("14155550123")),
            (
                "415-555-0123",
                "four one five, 555, oh one two three",
                Some("four one five, 555, oh one two three"),
            ),
            (
                "800-555-0142",
                "eight hundred triple five oh one forty-two",
                Some("eight hundred triple five oh one forty-two"),
            ),
            ("20 5", "twenty, five", Some("twenty, five")),
            ("415-555-0123", "415-555-01234", None),
            ("José Ruiz", "Hola, JOSÉ R-U-I-Z", Some("JOSÉ R-U-I-Z")),
            ("José Núñez", "Jose\u{301} Nunez", Some("Jose\u{301} Nunez")),
            ("090-1234-5678", "０９０－１２３４－５６７８です", Some("０９０－１２３４－５６７８")),
            ("Ann Lee", "Joann Lee", None),
            ("山田 太郎", "はい、山田太郎です", Some("山田太郎")),
            ("", "anything", None),
        ] {
            assert_eq!(Spoken::new(text).find(&key(value)).next().map(|span| &text[span]), found);
        }
    }
}
