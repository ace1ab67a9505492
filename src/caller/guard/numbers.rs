//! Finds phone, zip and account numbers that a caller cannot have known.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

const DIGIT_WORDS: [&str; 10] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];

fn pattern(source: &str) -> Regex {
    let source = source.replace("WORD", &format!("(?:oh|{})", DIGIT_WORDS.join("|")));
    RegexBuilder::new(&source).unicode(false).case_insensitive(true).build().expect("valid pattern")
}

/// A phone number, a run of five digits or more, groups as on a card, or digits one by one.
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b|\b\d{3}-\d{4}\b|\b\d{4}(?:[ -]\d{4})+\b|\d{5,}|\b\d(?:[ -]\d){4,}\b|\bWORD(?:[ ,-]+WORD){4,}\b",
    )
});
/// What follows a quantity, as opposed to an identifier.
static UNIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:[.,]\d{1,2}\b| ?(?:dollars|bucks|usd|euros|pounds|yen|miles|mi|km|kilometers|points|btus?|square|sq|gallons|hours|times|watts|kwh)\b|\xE5\x86\x86|\xE2\x82\xAC)",
    )
});
static YEARS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:19|20)\d\d[ -](?:19|20)\d\d$"));
/// Digits with the marks that people put between them.
static RUN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\d|\bWORD\b)(?:[ ().,/-]{0,3}(?:\d|\bWORD\b))*"));
static DIGIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d|WORD"));

pub fn has_invented(line: &str, known: &[u8]) -> bool {
    CANDIDATE.find_iter(line.as_bytes()).any(|found| {
        let (before, after) = (&line[..found.start()], &line.as_bytes()[found.end()..]);
        // A number is usually repeated just as it was given.
        if memchr::memmem::find(known, found.as_bytes()).is_some() {
            return false;
        }
        if before.ends_with(['$', '€', '£', '¥'])
            || UNIT.is_match(after)
            || YEARS.is_match(found.as_bytes())
        {
            return false;
        }
        let spoken = digits(found.as_bytes());
        let national = spoken.strip_prefix('1').filter(|rest| rest.len() == 10).unwrap_or(&spoken);
        !RUN.find_iter(known)
            .any(|run| run.len() >= national.len() && digits(run.as_bytes()).contains(national))
    })
}

fn digits(text: &[u8]) -> String {
    let digit = |found: &[u8]| match found {
        [digit] => char::from(*digit),
        word => {
            let value =
                DIGIT_WORDS.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(word));
            char::from(b'0' + value.unwrap_or(0) as u8)
        }
    };
    DIGIT.find_iter(text).map(|found| digit(found.as_bytes())).collect()
}
