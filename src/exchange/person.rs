//! Finds the personal details in a call whose caller we did not make up: in labelled data, and in what was said.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::record::{Call, Event};
use crate::settings::bare_title;
use crate::spoken::{Spoken, dates, plain};
use crate::tools::has_part;

/// A field of an identity, and a value of it.
pub type Detail = (&'static str, String);

/// What a record of a person is called, or holds.
const PEOPLE: &str = "customer caller user client contact patient passenger member guest holder owner person profile account lead";
const CONTACT: &str = "phone email address street zip postal birth dob";
/// Keys that hold one of these parts are that field. The first that fits counts.
const KEYS: [(&str, &str); 9] = [
    ("first_name", "firstname givenname forename"),
    ("last_name", "lastname surname familyname"),
    (
        "name",
        "fullname customername callername username clientname contactname patientname passengername guestname holdername",
    ),
    ("email", "email"),
    ("phone", "phone mobile callerid callbacknumber"),
    ("birth_date", "birth"),
    ("zip", "zip postal postcode"),
    ("street", "street address"),
    (
        "account",
        "accountn accountid customerid customern userid clientid patientid memberid membern policyn",
    ),
];
const LONGEST_BARE_ANSWER: usize = 6;
const NOT_NAMES: &str = "a an and at but calling from here i i'm is it it's its just my name no not of oh ok okay on please sorry so speaking \
sure thanks thank that that's the this to uh um well with yeah yes you hi hello hey mr mrs ms dr first last full why what";

pub fn details_in(call: &Call) -> Vec<Detail> {
    let mut found = Vec::new();
    [&*call.facts, &call.variables]
        .into_iter()
        .for_each(|fields| in_data(&fields.clone().into(), ("", true), &mut found));
    let mut asked = String::new();
    for event in call.history.iter().chain(&call.events) {
        match event {
            Event::Tool(tool) => [&tool.args, &tool.result]
                .into_iter()
                .for_each(|json| in_data(json, ("", has_part(&tool.name, PEOPLE)), &mut found)),
            Event::Caller(line) => {
                in_answer(line.text.as_deref().unwrap_or_default(), &asked, &mut found)
            }
            Event::Agent(turn) => {
                let text = turn.text.as_deref().unwrap_or_default();
                in_any_text(text, &mut found);
                asked = text.to_lowercase();
            }
        }
    }
    let parts = found.iter().flat_map(parts_of).collect::<Vec<_>>();
    found.into_iter().chain(parts).collect()
}

/// A name or an address comes again in pieces.
fn parts_of((field, value): &Detail) -> Vec<Detail> {
    let words: Vec<_> = value.split_whitespace().collect();
    match (*field, &words[..], value.split(',').map(str::trim).collect::<Vec<_>>()) {
        ("name", [first, rest @ ..], _) => [("first_name", first)]
            .into_iter()
            .chain(rest.iter().map(|word| ("last_name", word)))
            .map(|(field, word)| (field, (*word).into()))
            .collect(),
        ("street", [.., last], parts) if parts.len() > 1 => {
            let zip =
                Some(("zip", *last)).filter(|_| last.starts_with(|c: char| c.is_ascii_digit()));
            let city = parts[1..]
                .iter()
                .find(|part| part.len() > 2 && !part.contains(|c: char| c.is_ascii_digit()))
                .map(|city| ("city", *city));
            [("street", parts[0])]
                .into_iter()
                .chain(city)
                .chain(zip)
                .map(|(field, part)| (field, part.into()))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// A bare `name`, `id` or `city` counts only in a record that `is_personal`.
fn in_data(json: &Value, (key, is_personal): (&str, bool), found: &mut Vec<Detail>) {
    match json {
        Value::Object(fields) => {
            let is_personal = (key.is_empty() && is_personal)
                || has_part(key, PEOPLE)
                || fields.keys().any(|key| has_part(key, CONTACT));
            let is_name = bare_title(key) == "name";
            for (own, field) in fields {
                in_data(
                    field,
                    (
                        &if is_name && !own.contains("name") {
                            format!("{own}name")
                        } else {
                            own.clone()
                        },
                        is_personal,
                    ),
                    found,
                );
            }
        }
        Value::Array(items) => {
            items.iter().for_each(|item| in_data(item, (key, is_personal), found))
        }
        Value::String(_) | Value::Number(_) => {
            let (key, text) = (bare_title(key), plain(json));
            let field = match &*key {
                "dob" => Some("birth_date"),
                "account" => Some("account"),
                "name" | "customer" | "caller" if is_personal || key != "name" => Some("name"),
                "id" if is_personal => Some("account"),
                "city" | "town" if is_personal => Some("city"),
                // A kind of thing, such as `phone_type`, is not the thing.
                _ if has_part(&key, "type status verified label") => None,
                _ => KEYS.iter().find(|(_, parts)| has_part(&key, parts)).map(|(field, _)| *field),
            };
            let has_digit = text.contains(|c: char| c.is_ascii_digit());
            let field =
                field.map(|field| if field == "name" && has_digit { "account" } else { field });
            found.extend(field.map(|field| (field, text.to_string())));
            in_any_text(&text, found);
        }
        _ => {}
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("valid pattern")
}

/// What has a shape of its own, whoever says it.
fn in_any_text(text: &str, found: &mut Vec<Detail>) {
    static SHAPES: LazyLock<[(&str, Regex); 5]> = LazyLock::new(|| {
        [
            ("email", r"(?i)[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b\w+(?: (?:dot|underscore) \w+)* at \w+(?: dot \w+)+"),
            ("phone", r"(?:\+\d{1,3}[ .-]?)?\(?\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b|\+\d[\d -]{7,15}\d"),
            ("street", r"\b\d{1,6}[A-Za-z]? (?:[A-Z\d][\w.'-]* ){1,3}(?:Street|St|Avenue|Ave|Road|Rd|Drive|Dr|Lane|Ln|Boulevard|Blvd|Court|Ct|Way|Place|Pl|Terrace|Circle|Parkway|Highway)\b(?:\.?, [A-Z][a-z]+(?: [A-Z][a-z]+)?(?:,? (?:[A-Z]{2} )?\d{5}\b|\b))?"),
            ("street", r"\b\d{1,6} (?:[a-z]+ ){1,2}(?:street|avenue|road|lane|boulevard)\b"),
            ("identity number", r"\b\d{3}-\d\d-\d{4}\b"),
        ]
        .map(|(field, shape)| (field, pattern(shape)))
    });
    for (field, shape) in &*SHAPES {
        found.extend(shape.find_iter(text).map(|found| (*field, found.as_str().into())));
    }
}

/// What the caller gives under a label of their own, or in answer to what was `asked`.
fn in_answer(text: &str, asked: &str, found: &mut Vec<Detail>) {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i:\bname(?: is|'s|’s|:)|me llamo|mi nombre es) ([\p{L}'’ -]+)|(?i:\b(?:this is|i am|i'm|i’m|it's|it’s|soy)) (\p{Lu}[\p{L}'’-]+(?: \p{Lu}[\p{L}'’-]+)*)",
        )
    });
    static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]*\d[\w-]*"));
    in_any_text(text, found);
    let is_about = |words: &str| has_part(text, words) || has_part(asked, words);
    let named = NAMED
        .captures_iter(text)
        .filter_map(|found| found.get(1).or(found.get(2)))
        .map(|name| name.as_str());
    // An answer to "What is your name?" may be the name alone.
    let question =
        asked.trim_end_matches(['?', '.', ' ']).rsplit(['?', '.', '\n']).next().unwrap_or_default();
    let is_short = text.split_whitespace().count() <= LONGEST_BARE_ANSWER;
    let is_bare = |part: &&str| {
        let (words, capitals) = (
            part.split_whitespace(),
            part.split_whitespace().filter(|word| word.starts_with(char::is_uppercase)).count(),
        );
        let count = words.count();
        count <= 3
            && ((capitals == count && (is_short || count > 1)) || part.len() + 1 >= text.len())
    };
    let bare = text
        .split([',', '.', '!'])
        .filter(|_| has_part(question, "name speaking nombre"))
        .filter(is_bare);
    for words in named.chain(bare) {
        let is_name = |word: &&str| {
            !NOT_NAMES
                .split_whitespace()
                .any(|other| word.replace('’', "'").eq_ignore_ascii_case(other))
                && !word.contains(|c: char| c.is_ascii_digit())
        };
        let name: Vec<_> = words.split_whitespace().take_while(is_name).take(3).collect();
        found.push((if name.len() == 1 { "first_name" } else { "name" }, name.join(" ")));
    }
    if is_about("birth born dob nacimiento") {
        found.extend(
            dates::placed(text)
                .filter(|(_, date)| date.in_the_past().is_some())
                .map(|(span, _)| ("birth_date", text[span].into())),
        );
    }
    let is_account = is_about("account member policy cuenta")
        || (is_about("user customer") && is_about("id number"));
    let codes = CODE
        .find_iter(text)
        .map(|code| code.as_str())
        .filter(|code| is_account && code.contains(char::is_alphabetic) && code.len() > 4);
    found.extend(codes.map(|code| ("account", code.into())));
    for digits in numbers_in(text) {
        let field = match digits.len() {
            5 if is_about("zip postal address") => "zip",
            5.. if is_account && !is_about("phone") => "account",
            10 | 11 => "phone",
            7 if is_about("phone") => "phone",
            6..=9 if is_account => "account",
            _ => continue,
        };
        found.push((field, digits));
    }
}

/// Each run of digits, written or spoken. A date is none.
fn numbers_in(text: &str) -> Vec<String> {
    let (spoken, dates) =
        (Spoken::new(text), Vec::from_iter(dates::placed(text).map(|(span, _)| span)));
    let words: Vec<_> = spoken.words().collect();
    let is_number = |(word, span): &(&str, std::ops::Range<usize>)| {
        word.bytes().all(|byte| byte.is_ascii_digit())
            && !dates.iter().any(|date| date.contains(&span.start))
    };
    words
        .split(|word| !is_number(word))
        .map(|run| run.iter().map(|(digits, _)| *digits).collect())
        .collect()
}
