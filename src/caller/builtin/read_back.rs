//! Checks the details that an agent repeats against the ones the caller has.

use super::details::{identity, state};
use super::words::{has_digit, mentions, patterns, words};
use crate::caller::brief::Brief;
use crate::record::Identity;
use crate::spoken::dates;

patterns! {
    NAME = anywhere[
        r"(?:\b(?:your name (?:down )?(?:is|as)|is your name|am i speaking (?:with|to))|^\W*name:\W*) *((?-i:[A-Z])[^,.?]*)",
    ];
    PHONE = anywhere[r"\b(?:phone|your number|reach you|call you)\D{0,20}(\d[\d ().-]{5,}\d)"];
    EMAIL = anywhere[r"([^\s*(]+@\S+\w)"];
    ZIP = anywhere[r"\b(?:zip|postal)\D{0,20}(\d(?:[ -]?\d){4})\b"];
    STREET = anywhere[r"\b(?:address|you at|you're at)\D{0,15}(\d+ [a-z]{3,})"];
    ACCOUNT = anywhere[r"\baccount (?:number|id)(?: is| as|\W)* ([a-z-]*\d[a-z\d-]*)"];
    BIRTH = anywhere[r"\b(?:birth(?: ?date|day)?|born|dob)\b(.{0,30}\d{4}[\d-]*)"];
    CODE = anywhere[r"[a-z-]*\d[a-z\d-]*"];
    STREET_KIND = anywhere[
        r"^\d+(?: \w+){1,3} (?:st(?:reet)?|ave(?:nue)?|r(?:oa)?d|lane|drive|court|boulevard|blvd|way|place)\b",
    ];
    /// What comes before an address that is offered as the caller's.
    OUR_EMAIL = anywhere[
        r"\b(?:your e-?mail|e-?mail(?: address)?(?: on file)?(?: is| as|\W*:)|i have|is (?:it|that) )",
        r"\b(?:i|we)(?:'ll| will|'ve| have| can)? (?:sen[dt]|e-?mail(?:ed)?)|\b(?:sent|go|goes|going) to",
    ];
    /// The agent's own details, or an example, are not a read-back.
    NOT_OURS = whole[r"our|us|we serve|for example|e\.g"];
}

/// Whether a sentence repeats one of the caller's details, and what to say if it has one wrong.
pub enum ReadBack {
    Absent,
    Right,
    Wrong(String),
}

pub fn check(brief: &Brief, sentence: &str) -> ReadBack {
    if NOT_OURS.is_match(sentence) {
        return ReadBack::Absent;
    }
    let who = &brief.identity;
    let numeric = has_digit(sentence);
    let mut outcome = ReadBack::Absent;
    let labelled = [
        ("name", &NAME),
        ("email", &EMAIL),
        ("phone", &PHONE),
        ("zip", &ZIP),
        ("street", &STREET),
        ("account", &ACCOUNT),
        ("birth_date", &BIRTH),
    ];
    for (field, pattern) in &labelled[..if numeric { labelled.len() } else { 2 }] {
        let Some(said) = pattern.captures(sentence) else { continue };
        let (ours, theirs) = (bare(who.field(field).unwrap_or_default()), bare(&said[1]));
        let right = match *field {
            "birth_date" => same_date(&who.birth_date, &said[1]),
            "name" => mentions(&said[1], &who.last_name) || ours.contains(&theirs),
            _ => ours.contains(&theirs) || theirs.contains(&ours),
        };
        if !right && !is_meant_as_ours(who, field, sentence, &said) {
            continue;
        }
        match identity(brief, field, false) {
            Some(correction) if !right => return ReadBack::Wrong(correction),
            _ => outcome = ReadBack::Right,
        }
    }
    // A number with no label is ours if it is at most a slip away from it.
    for code in CODE.find_iter(sentence).filter(|code| code.len() >= 5) {
        let theirs = bare(code.as_str());
        let slips = |ours: &str| {
            let ours = bare(ours);
            strsim::hamming(&ours, &theirs).ok().filter(|&slips| slips <= 2 && has_digit(&ours))
        };
        let fields = ["phone", "zip", "account"]
            .into_iter()
            .filter_map(|field| Some((slips(who.field(field)?)?, identity(brief, field, false)?)));
        let facts = brief.facts.iter().filter(|(name, _)| !name.ends_with("date"));
        let facts =
            facts.filter_map(|(name, value)| Some((slips(value.as_str()?)?, state(name, value))));
        match fields.chain(facts).min() {
            Some((0, _)) => outcome = ReadBack::Right,
            Some((_, correction)) if sentence.ends_with('?') => return ReadBack::Wrong(correction),
            _ => {}
        }
    }
    outcome
}

/// A time may stand where a street would, a date where a phone would, and anyone has an email.
fn is_meant_as_ours(who: &Identity, field: &str, sentence: &str, said: &regex::Captures) -> bool {
    let (value, at) = said.get(1).map_or(("", 0), |value| (value.as_str(), value.start()));
    match field {
        "street" => {
            mentions(&said[0], "address")
                || STREET_KIND.is_match(&sentence[at..])
                || words(value).skip(1).any(|name| mentions(&who.street, name))
        }
        "phone" => bare(value).len() >= 7 && dates::placed(value).next().is_none(),
        "email" => {
            let mailbox = |email: &str| bare(email.split('@').next().unwrap_or_default());
            strsim::levenshtein(&mailbox(value), &mailbox(&who.email)) <= 2
                || OUR_EMAIL.is_match(&sentence[..at]) && !sentence[..at].ends_with("from ")
        }
        _ => true,
    }
}

/// Letters and digits only, so that layout never counts as a mistake.
fn bare(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn same_date(ours: &str, said: &str) -> bool {
    let Ok(date) = ours.parse::<jiff::civil::Date>() else { return true };
    let has = |number: i16| {
        words(said).any(|word| word.trim_end_matches(char::is_alphabetic).parse() == Ok(number))
    };
    let month = has(date.month().into()) || said.contains(&date.strftime("%b").to_string());
    month && has(date.year()) && has(date.day().into())
}
