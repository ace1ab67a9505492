//! Finds a name or number in speech, however it is spaced, punctuated, capitalised or spelled out.

use std::ops::Range;

/// Text reduced to its letters and digits, in lower case, with "four" as 4.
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

const NATIONAL_DIGITS: usize = 10;

impl Spoken {
    pub fn new(text: &str) -> Self {
        let mut this = Self {
            letters: String::with_capacity(text.len()),
            words: Vec::with_capacity(text.len() / 4),
        };
        let mut open: Option<Word> = None;
        for (at, c) in text.char_indices() {
            let is_letter = c.is_alphanumeric();
            // Chinese and Japanese have no spaces, so each character is a word.
            let stands_alone = c >= '\u{2e80}';
            if let Some(word) = open.take_if(|_| !is_letter || stands_alone) {
                this.close(word, at);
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
                    this.close(word, at + c.len_utf8());
                }
            }
        }
        open.into_iter().for_each(|word| this.close(word, text.len()));
        this
    }

    fn close(&mut self, mut word: Word, end: usize) {
        let (before, letters) = self.letters.split_at(word.at);
        if let Some(digit) = digit_named(letters, before) {
            self.letters.truncate(word.at);
            self.letters.push(digit);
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

    pub fn has(&self, key: &str) -> bool {
        self.find(key).next().is_some()
    }
}

fn digit_named(word: &str, before: &str) -> Option<char> {
    Some(match word {
        "oh" if before.ends_with(|c: char| c.is_ascii_digit()) => '0',
        "zero" => '0',
        "one" => '1',
        "two" => '2',
        "three" => '3',
        "four" => '4',
        "five" => '5',
        "six" => '6',
        "seven" => '7',
        "eight" => '8',
        "nine" => '9',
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
            ("415-555-0123", "415-555-01234", None),
            ("José Ruiz", "Hola, JOSÉ R-U-I-Z", Some("JOSÉ R-U-I-Z")),
            ("Ann Lee", "Joann Lee", None),
            ("山田 太郎", "はい、山田太郎です", Some("山田太郎")),
            ("", "anything", None),
        ] {
            assert_eq!(Spoken::new(text).find(&key(value)).next().map(|span| &text[span]), found);
        }
    }
}
