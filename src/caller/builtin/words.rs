//! Matching words and cutting text into sentences.

use regex::Regex;

/// Declares regexes that compile on first use, each from a list of alternatives.
macro_rules! patterns {
    ($($(#[$doc:meta])* $vis:vis $name:ident = $compile:ident $parts:tt;)*) => {$(
        $(#[$doc])*
        $vis static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| super::words::$compile(&$parts));
    )*};
}
pub(super) use patterns;

/// Matches any of `parts`, in either case. Word boundaries are made ASCII, because a Unicode one
/// takes any line with an accent or a curly quote off the fast engine.
pub fn anywhere(parts: &[&str]) -> Regex {
    let source = parts.join("|").replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z0-9]");
    let source = source.replace(r"\d", "[0-9]").replace('\'', "['’]");
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

/// Like [`anywhere`], but never part of a longer word.
pub fn whole(parts: &[&str]) -> Regex {
    anywhere(&[&format!(r"\b(?:{})\b", parts.join("|"))])
}

patterns! {
    FILLER = anywhere[
        "^(?:the|and|for|you|your|with|that|this|have|has|had|are|was|were|would|like|want|need|can",
        "could|will|get|not|any|from|about|out|there|they|them|does|did|been|please|rather|still)$",
    ];
    ABBREVIATION = anywhere[r"(?:^\s*\d+|\b(?:dr|mrs?|ms|[ap]\.m|e\.g|i\.e))$"];
}

pub fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The words that say what a text is about.
pub fn keywords(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| (word.len() > 2 || has_digit(word)) && !FILLER.is_match(word))
}

/// Whether `text` has `word`, give or take an ending.
pub fn mentions(text: &str, word: &str) -> bool {
    words(text).any(|other| stem(other).eq_ignore_ascii_case(stem(word)))
}

fn stem(word: &str) -> &str {
    let stems = ["ing", "ed", "es", "e", "s"].iter().filter_map(|end| word.strip_suffix(end));
    stems.into_iter().find(|stem| stem.len() > 2).unwrap_or(word)
}

pub fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// The sentences of one line, each with its closing mark.
pub fn sentences(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let closes = |&(at, mark): &(usize, &str)| {
            let recent = &line[line.ceil_char_boundary(at.saturating_sub(5))..at];
            let abbreviated = mark == "." && ABBREVIATION.is_match(recent);
            let numeral = at > 4 && recent.ends_with(|c: char| c.is_ascii_digit());
            line[at + 1..].starts_with(' ') && (!abbreviated || numeral)
        };
        let end = line.match_indices(['.', '?', '!']).find(closes);
        let (sentence, rest) = line.split_at(end.map_or(line.len(), |(at, _)| at + 1));
        line = rest.trim_start();
        (!sentence.is_empty()).then(|| sentence.trim())
    })
}

/// Adds a sentence to `speech`, with a capital and a closing mark.
pub fn say(speech: &mut String, sentence: &str) {
    let mut letters = sentence.trim().chars();
    let Some(first) = letters.next() else { return };
    if !speech.is_empty() {
        speech.push(' ');
    }
    speech.extend(first.to_uppercase());
    speech.push_str(letters.as_str());
    if !speech.ends_with(['.', '?', '!', '。', '？']) {
        speech.push('.');
    }
}
