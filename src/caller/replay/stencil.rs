//! A recorded line with its speaker's details cut out, to be filled with another's.

use std::ops::Range;

use jiff::civil::Date;
use serde_json::{Map, Value};

use super::cue::{Cue, hash};
use crate::record::{Call, Identity};
use crate::spoken::dates::WEEKDAYS;
use crate::spoken::details::{apart, is_only_a_word};
use crate::spoken::{Spoken, key};

const DATE_FORMS: [&str; 10] = [
    "%F",
    "%B %-d, %Y",
    "%b %-d, %Y",
    "%-d %B %Y",
    "%m/%d/%Y",
    "%-m/%-d/%Y",
    "%B %-d#, %Y",
    "%-d# of %B, %Y",
    "%B %-d#",
    "%B %-d",
];
/// Choices that a caller takes from the agent's offer, besides weekdays and anything with a digit in it.
const TIMES: [&str; 5] = ["today", "tomorrow", "morning", "afternoon", "evening"];

/// Every form in which a caller's details may be spoken, wholes before their parts.
pub struct Particulars(Vec<Form>);

struct Form {
    /// The same for the same form of every caller.
    slot: u64,
    text: String,
    key: String,
}

impl Particulars {
    pub fn new(who: &Identity, facts: &Map<String, Value>) -> Self {
        let tail = |text: &str, count: usize| {
            text[text.ceil_char_boundary(text.len().saturating_sub(count))..].to_owned()
        };
        let born = who.birth_date.parse::<Date>().ok();
        let dates = DATE_FORMS.map(|form| {
            born.map(|date| date.strftime(form).to_string().replace('#', ordinal(date.day())))
        });
        let street = who.street.rsplit_once(' ').map_or("", |(less_its_kind, _)| less_its_kind);
        let facts =
            facts.iter().filter_map(|(name, fact)| Some((hash(name), fact.as_str()?.to_owned())));
        let wholes =
            [&who.email, &who.street, street, &who.name, &who.phone, &who.account, &who.zip];
        let words = [
            street.split_once(' ').map_or("", |(_, name)| name),
            &who.city,
            &who.first_name,
            &who.last_name,
        ];
        let forms = (wholes.into_iter().map(String::from))
            .chain(dates.map(Option::unwrap_or_default))
            .chain([
                tail(&who.phone, 8),
                tail(&who.phone, 4),
                tail(&who.account, 4),
                born.map_or_default(|date| date.year().to_string()),
            ])
            .chain(words.map(String::from));
        Self(
            facts
                .chain((0..).zip(forms))
                .map(|(slot, text)| Form { slot, key: key(&text), text })
                .collect(),
        )
    }

    /// The places in `text` that hold one, in order, each with which it is.
    pub fn find_in(&self, text: &str, spoken: &Spoken) -> Vec<(Range<usize>, u64)> {
        let places = self.0.iter().filter(|form| form.key.len() > 2).flat_map(|form| {
            let is_name = form.text.starts_with(char::is_uppercase);
            let spans = spoken.find(&form.key);
            spans
                .filter(move |span| !is_name || !is_only_a_word(text, span))
                .map(|span| (span, form.slot))
        });
        apart(text, places)
    }
}

fn ordinal(day: i8) -> &'static str {
    match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    }
}

pub struct Stencil {
    /// Each some words, and the detail that follows them.
    parts: Vec<(String, Option<u64>)>,
    /// Facts that it tells in its own words, so that only a caller with the same ones can say it.
    facts: Vec<(String, Value)>,
    /// Days, times and numbers that it took from the agent's turn.
    echoes: Vec<u64>,
}

impl Stencil {
    /// Nothing, if part of a number of the caller's would be left in it.
    pub fn cut(line: &str, cue: &Cue, call: &Call, particulars: &Particulars) -> Option<Self> {
        let (mut parts, mut done) = (Vec::new(), 0);
        for (span, slot) in particulars.find_in(line, &Spoken::new(line)) {
            parts.push((line[done..span.start].to_owned(), Some(slot)));
            done = span.end;
        }
        parts.push((line[done..].to_owned(), None));

        let rest =
            Spoken::new(&parts.iter().map(|(words, _)| &**words).collect::<Vec<_>>().join(" x "));
        let has_digit = |word: &str| word.bytes().any(|byte| byte.is_ascii_digit());
        let is_told = |fact: &Value| {
            let fact = Spoken::new(&fact.to_string());
            fact.words().any(|(word, _)| (word.len() > 3 || has_digit(word)) && rest.has(word))
        };
        let facts: Vec<_> = call
            .facts
            .iter()
            .filter(|(_, fact)| is_told(fact))
            .map(|(name, fact)| (name.clone(), fact.clone()))
            .collect();
        let words = rest.words().map(|(word, _)| word);
        let echoes =
            words.filter(|word| has_digit(word) || WEEKDAYS.contains(word) || TIMES.contains(word));
        let echoes: Vec<_> = echoes.map(hash).filter(|word| cue.has(*word)).collect();

        // A mistyped phone number would otherwise put one person's details in another's mouth.
        let own_numbers =
            [key(&call.caller.phone), key(&call.caller.account), key(&call.caller.zip)];
        let mut runs =
            rest.letters().as_bytes().windows(4).filter(|run| run.iter().all(u8::is_ascii_digit));
        let is_personal = runs.any(|run| {
            own_numbers.iter().any(|own| memchr::memmem::find(own.as_bytes(), run).is_some())
        });
        (!is_personal).then_some(Self { parts, facts, echoes })
    }

    pub fn suits(&self, facts: &Map<String, Value>) -> bool {
        self.facts.iter().all(|(name, told)| facts.get(name) == Some(told))
    }

    /// Whether the agent has again offered what this line takes up.
    pub fn follows(&self, cue: &Cue) -> bool {
        self.echoes.iter().all(|word| cue.has(*word))
    }

    pub fn fill(&self, particulars: &Particulars) -> String {
        let detail =
            |slot| Some(particulars.0.iter().find(|form| Some(form.slot) == slot)?.text.as_str());
        self.parts
            .iter()
            .flat_map(|(words, slot)| [words.as_str(), detail(*slot).unwrap_or_default()])
            .collect()
    }
}
