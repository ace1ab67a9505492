//! Answers from the caller's identity and facts.

use std::sync::LazyLock;

use regex::RegexSet;
use serde_json::Value;

use super::words::{anywhere, mentions, patterns, say, words};
use crate::caller::brief::Brief;

/// A field of the identity, its spoken name, and how agents ask for it. The first match wins.
const FIELDS: [(&str, &str, &str); 10] = [
    ("email", "email", r"\be-?mail\b"),
    (
        "phone",
        "phone number",
        r"\b(?:(?:tele)?phone|mobile|cell)(?: number|\W*$)|\b(?:your|best|good|contact|callback) number|\bnumber (?:to|can|we|i|you|for you)\b|\breach you",
    ),
    ("zip", "zip code", r"\b(?:zip|post(?:al)? ?code)"),
    ("birth_date", "date of birth", r"\b(?:birth|dob\b|born\b)"),
    (
        "street",
        "address",
        r"(?:^|\b(?:the|an|\w{4,}) )address\b|\b(?:street|located|location)\b|\bwhere (?:are you|do you live|should we (?:send|come)|is the (?:house|home|property))",
    ),
    ("city", "city", r"\b(?:what|which|your|the) (?:city|town)\b|^(?:city|town)\b"),
    ("last_name", "last name", r"\b(?:last |family |sur)name"),
    ("first_name", "first name", r"\b(?:first|given) name"),
    (
        "name",
        "name",
        r"\b(?:your|full|a|what|patient's|customer) name\b|^name\b|\bname (?:on|for|is)\b|\bwho(?:m|'s| is| am i| do i)? (?:calling|speaking|this\b|talking|have)",
    ),
    (
        "account",
        "account number",
        r"\b(?:account|customer|member(?:ship)?|user|patient|client) (?:number|id)\b",
    ),
];

static FIELD_CUES: LazyLock<RegexSet> = LazyLock::new(|| {
    let cues = FIELDS.map(|(_, _, cue)| anywhere(&[cue]).as_str().to_owned());
    RegexSet::new(cues).expect("each pattern compiled alone")
});

/// A word in a fact's name matches any other word of its group.
const SYNONYMS: [&[&str]; 11] = [
    &["payment", "pay"],
    &["method", "how"],
    &["id", "number", "code", "reference"],
    &["age", "old"],
    &["date", "when", "day"],
    &["amount", "much", "total"],
    &["count", "many", "quantity"],
    &["duration", "long"],
    &["type", "kind", "sort"],
    &["brand", "make", "manufacturer"],
    &["problem", "issue", "wrong", "symptom", "reason", "why"],
];

/// Words too common to find a fact without the rest of its name.
const WEAK: [&str; 9] = ["id", "number", "code", "name", "date", "day", "time", "type", "method"];

patterns! {
    PARTS = anywhere[r"[,;] (?:and |or )?| (?:and|or|as well as|along with|plus) "];
    /// Where a request turns to why the agent wants it.
    PURPOSE = whole["so (?:that|i|we)|in order to|to (?:look|pull|find|check|locate|proceed)"];
    REFERENCE = whole[r"\w+ (?:numbers?|ids?|code)|pin|password"];
    DETERMINER = anywhere["^(?:the|your|this|that|an?|any|what|which) "];
    BOTH_NAMES = whole["first(?: name)?(?:,| and) (?:your )?last"];
}

/// What the caller has said so far in one turn, so that nothing is given twice.
#[derive(Default)]
pub struct Answers {
    pub given: String,
    pub lacking: Vec<String>,
}

impl Answers {
    /// Answers each part of `ask`, and says whether any part named a detail.
    pub fn supply(&mut self, brief: &Brief, ask: &str) -> bool {
        let ask = PURPOSE.find(ask).map_or(ask, |purpose| &ask[..purpose.start()]);
        let (spelled, both_names) = (mentions(ask, "spell"), BOTH_NAMES.is_match(ask));
        let mut named = false;
        for part in PARTS.split(ask) {
            let field = FIELD_CUES.matches(part).iter().next().map(|index| FIELDS[index].0);
            let field = field.map(|f| if both_names && f.ends_with("_name") { "name" } else { f });
            let answer = fact(brief, part, Fit::Whole)
                .or_else(|| identity(brief, field?, spelled))
                .or_else(|| fact(brief, part, Fit::Part));
            if let Some(answer) = answer {
                named = true;
                self.give(&answer);
            } else if let Some(reference) = REFERENCE.find(part).map(|found| found.as_str()) {
                named = true;
                let reference = DETERMINER.replace(reference, "");
                if self.lacking.len() < 2 && !self.lacking.iter().any(|seen| *seen == reference) {
                    self.lacking.push(reference.into_owned());
                }
            }
        }
        named
    }

    pub fn give(&mut self, sentence: &str) {
        if !self.given.contains(sentence.get(1..).unwrap_or(sentence)) {
            say(&mut self.given, sentence);
        }
    }
}

/// A field of the identity as a sentence, unless this caller has none.
pub fn identity(brief: &Brief, field: &str, spelled: bool) -> Option<String> {
    let who = &brief.identity;
    let value = who.field(field).filter(|value| !value.is_empty())?;
    let (_, label, _) = FIELDS.iter().find(|(name, ..)| *name == field)?;
    Some(match (field, value.parse::<jiff::civil::Date>()) {
        ("street", _) => format!("My address is {value}, {} {}", who.city, who.zip),
        ("birth_date", Ok(date)) => format!("My {label} is {}", date.strftime("%B %-d, %Y")),
        _ if spelled && field.ends_with("name") => {
            format!("My {label} is {value}, {}", spell(value))
        }
        _ => format!("My {label} is {value}"),
    })
}

pub fn spell(value: &str) -> String {
    let letters = |word: &str| word.to_uppercase().chars().map(String::from).collect::<Vec<_>>();
    words(value).map(|word| letters(word).join("-")).collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Copy)]
enum Fit {
    /// Every word of the fact's name is in the question.
    Whole,
    /// Its telling word is: "how old is it?" for `heater_age`, "which order?" for `order_id`.
    Part,
}

fn fact(brief: &Brief, question: &str, fit: Fit) -> Option<String> {
    let asked = |word: &str| match SYNONYMS.iter().find(|group| group.contains(&word)) {
        Some(group) => group.iter().any(|synonym| mentions(question, synonym)),
        None => ["has", "is", "of"].contains(&word) || mentions(question, word),
    };
    let fits = |name: &str| match (fit, name.rsplit_once('_')) {
        (Fit::Whole, _) => words(name).all(asked),
        (Fit::Part, Some((subject, last))) if WEAK.contains(&last) => {
            let which = |word| ["which", "what"].iter().any(|w| w.eq_ignore_ascii_case(word));
            let mut pairs = words(question).zip(words(question).skip(1));
            pairs.any(|(first, second)| which(first) && mentions(subject, second))
        }
        (Fit::Part, Some((_, last))) => asked(last),
        (Fit::Part, None) => false,
    };
    let fitting = brief.facts.iter().filter(|(name, value)| !value.is_null() && fits(name));
    fitting.max_by_key(|(name, _)| words(name).count()).map(|(name, value)| state(name, value))
}

/// A fact as a sentence.
pub fn state(name: &str, value: &Value) -> String {
    let text = spoken(value);
    if value.is_boolean() || text.ends_with('.') || text.starts_with("I ") {
        return text;
    }
    // "The heater is nine years" reads well, but a bare number needs its unit named.
    let name = name.strip_suffix("_age").filter(|_| value.is_string()).unwrap_or(name);
    let label: Vec<_> = words(name).map(|word| if word == "id" { "ID" } else { word }).collect();
    let plural = name.ends_with('s') && !name.ends_with("ss") && !name.ends_with("us");
    format!("The {} {} {text}", label.join(" "), if plural { "are" } else { "is" })
}

pub fn spoken(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        Value::Array(items) => items.iter().map(spoken).collect::<Vec<_>>().join(" and "),
        Value::Object(fields) => fields.values().map(spoken).collect::<Vec<_>>().join(", "),
        Value::Number(_) | Value::Null => value.to_string(),
    }
}
