//! Finds phone, zip and account numbers that a caller cannot have known.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::spoken::{key, phone_key};

fn pattern(source: &str) -> Regex {
    let source = source.replace("WORD", "(?:oh|zero|one|two|three|four|five|six|seven|eight|nine)");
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
        r"^(?:[.,]\d{1,2}\b| ?(?:dollars|bucks|usd|euros|pounds|yen|pesos|d(?:o|\xC3\xB3)lares|miles|mi|km|kilometers|points|btus?|square|sq|gallons|hours|times|watts|kwh)\b|\xE5\x86\x86|\xE2\x82\xAC)",
    )
});
static YEARS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:19|20)\d\d[ -](?:19|20)\d\d$"));
/// Digits with the marks that people put between them.
static RUN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\d|\bWORD\b)(?:[ ().,/-]{0,3}(?:\d|\bWORD\b))*"));

pub fn has_invented(line: &str, known: &[u8]) -> bool {
    if !line.is_ascii() && line.contains(|c| ('０'..='９').contains(&c)) {
        let narrow = |text: &str| text.nfkc().collect::<String>();
        return has_invented(&narrow(line), narrow(&String::from_utf8_lossy(known)).as_bytes());
    }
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
        let spoken = key(&line[found.range()]);
        let national = if spoken.len() == 11 { phone_key(&spoken) } else { spoken };
        let holds_it = |run: &[u8]| key(&String::from_utf8_lossy(run)).contains(&national);
        !RUN.find_iter(known).any(|run| run.len() >= national.len() && holds_it(run.as_bytes()))
    })
}
