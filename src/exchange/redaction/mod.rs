//! Puts `caller.*` templates in place of a person's details, and drops card numbers and the like.

mod in_data;
mod in_speech;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use in_data::{in_data, in_fields};
use in_speech::{MAYBE_NAME, in_reply, in_statement};
use jiff::civil::Date;
use regex::Regex;
use serde_json::{Value, json};

use super::outgoing::{Message, all_events, messages, words};
use super::toml_text::{literal, templated};
use crate::json::json_text;
use crate::record::{Call, Event, Identity, Source};
use crate::spoken::{Spoken, cards, dates, key, phone_key};

/// These have no template, and are dropped.
const CARD: &str = "card number";
const SECURITY_CODE: &str = "card detail";
const IDENTITY_NUMBER: &str = "identity number";
const CREDENTIAL: &str = "credential";
/// A model is shown this much of a message, and this many messages.
const LONGEST_SHOWN: usize = 600;
const MOST_SHOWN: usize = 60;
const OTHER_NAMES: [[&str; 2]; 4] =
    [["Avery", "Sample"], ["Blair", "Example"], ["Casey", "Tester"], ["Devon", "Standin"]];

/// A field, and a value of it.
type Detail = (&'static str, String);
/// A field, and how many other values of it came first.
type Slot = (&'static str, usize);

#[derive(Default)]
pub struct Redactor {
    /// By the value's key.
    details: BTreeMap<String, Slot>,
    birthdays: Vec<Date>,
    /// Each field that was replaced or dropped, and how it had been put. A dropped one has no value.
    pub replaced: BTreeMap<&'static str, BTreeSet<String>>,
}

/// The first value of a field is the caller's. A later one, such as a new address or a spouse, gets a made-up value of its own.
fn stand_in((field, nth): Slot) -> String {
    let [first, last] = OTHER_NAMES[nth.saturating_sub(1) % OTHER_NAMES.len()];
    match (field, nth) {
        _ if !Identity::FIELDS.contains(&field) => format!("[{field}]"),
        (_, 0) => format!("{{{{ caller.{field} }}}}"),
        ("name", _) => format!("{first} {last}"),
        ("first_name", _) => first.into(),
        ("last_name", _) => last.into(),
        ("phone", _) => format!("202-555-01{:02}", nth % 100),
        ("email", _) => format!("other{nth}@example.com"),
        ("street", _) => format!("{nth}00 Sample Road"),
        ("city", _) => format!("{last}ville"),
        ("birth_date", _) => format!("{}-01-15", 1970 + nth % 50),
        ("zip", _) => format!("{}", 10_000 + nth),
        _ => format!("{}", 90_000_000 + nth),
    }
}

/// A name or an address comes again in pieces.
fn parts_of((field, value): Detail) -> Vec<Detail> {
    let has_digit = |part: &&str| part.contains(|c: char| c.is_ascii_digit());
    let parts: Vec<(&str, &str)> =
        match (field, value.split_once([' ', ',']), value.split_once(',')) {
            ("name", Some((first, rest)), _) => {
                [(field, &*value), ("first_name", first), ("last_name", rest)]
                    .into_iter()
                    .chain(rest.rsplit(' ').take(1).map(|last| ("last_name", last)))
                    .collect()
            }
            ("street", _, Some((street, rest))) => {
                let city = rest.split(',').map(|part| {
                    part.split_whitespace().take_while(|word| {
                        !has_digit(word) && word.starts_with(char::is_uppercase) && word.len() > 2
                    })
                });
                let city = city
                    .map(|words| words.collect::<Vec<_>>().join(" "))
                    .find(|city| !city.is_empty());
                let zip = rest
                    .split([' ', ','])
                    .next_back()
                    .filter(|zip| zip.len() >= 5 && has_digit(zip));
                return [
                    ("street", Some(street.into())),
                    ("city", city),
                    ("zip", zip.map(String::from)),
                ]
                .into_iter()
                .filter_map(|(field, part)| Some((field, part?)))
                .collect();
            }
            _ => vec![(field, &value)],
        };
    parts.into_iter().map(|(field, part)| (field, part.into())).collect()
}

fn details_in(call: &Call) -> Vec<Detail> {
    let (mut found, mut asked) = (Vec::new(), String::new());
    [&*call.facts, &call.variables]
        .into_iter()
        .for_each(|fields| in_fields(fields, "caller", &mut found));
    for event in all_events(call) {
        match event {
            Event::Tool(tool) => [&tool.args, &tool.result]
                .into_iter()
                .for_each(|json| in_data(json, &tool.name, &mut found)),
            Event::Caller(line) => {
                in_statement(line.text.as_deref().unwrap_or_default(), &asked, &mut found)
            }
            Event::Agent(turn) => {
                in_reply(words(turn), &mut found);
                asked = words(turn).to_lowercase();
            }
        }
    }
    call.agent
        .iter()
        .flat_map(|agent| &agent.prompt)
        .for_each(|prompt| in_statement(prompt, "", &mut found));
    found
}

impl Redactor {
    pub fn of<'c>(calls: impl IntoIterator<Item = &'c Call>) -> Self {
        let mut this = Self::default();
        for call in calls {
            let fields = Identity::FIELDS.into_iter().filter(|field| *field != "voice");
            fields.for_each(|field| this.add(field, call.caller.field(field).unwrap_or_default()));
            let was_typed = call.lines().any(|line| line.by == Some(Source::Person));
            if was_typed || !call.synthetic || call.caller.name.is_empty() {
                this.add_all(details_in(call));
            }
        }
        this
    }

    /// Takes note of the details in some other text, such as a prompt that was written for one customer.
    pub fn study(&mut self, text: &str) {
        let mut found = Vec::new();
        in_statement(text, "", &mut found);
        self.add_all(found);
    }

    fn add_all(&mut self, found: Vec<Detail>) {
        let (doubtful, sure): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|(field, _)| *field == MAYBE_NAME);
        sure.into_iter().flat_map(parts_of).for_each(|(field, value)| self.add(field, &value));
        for (_, name) in doubtful {
            if name.split_once(' ').is_some_and(|(first, _)| {
                matches!(self.details.get(&key(first)), Some(("first_name", _)))
            }) {
                parts_of(("name", name))
                    .into_iter()
                    .for_each(|(field, value)| self.add(field, &value));
            }
        }
    }

    fn add(&mut self, field: &'static str, value: &str) {
        let mut nth = self.details.values().filter(|(other, _)| *other == field).count();
        let readings = dates::placed(value).filter(|_| field == "birth_date");
        if let Some(date) = readings.filter_map(|(_, date)| date.in_the_past()).next() {
            nth = self
                .birthdays
                .iter()
                .position(|known| *known == date)
                .unwrap_or(self.birthdays.len());
            self.birthdays.extend((nth == self.birthdays.len()).then_some(date));
        }
        let wanted = if field == "phone" { phone_key(value) } else { key(value) };
        let has_digit = wanted.contains(|c: char| c.is_ascii_digit());
        // Anything shorter, or an "unknown" where a number should be, would be found everywhere.
        let is_telling = match field {
            "phone" | "zip" | "account" | "birth_date" | IDENTITY_NUMBER => {
                wanted.len() >= 4 && (has_digit || wanted.len() > 8)
            }
            "email" | "street" => wanted.len() >= 5 && !value.chars().all(char::is_alphabetic),
            SECURITY_CODE | CREDENTIAL => wanted.len() >= 3,
            _ => wanted.len() >= 2 && !["unknown", "none", "null", "na"].contains(&&*wanted),
        };
        // A part of a value that is known, such as a surname's last word, stands for the same thing.
        let whole = self.details.iter().find(|(known, (other, _))| {
            *other == field && (known.ends_with(&wanted) || wanted.ends_with(&**known))
        });
        let slot = whole.map_or((field, nth), |(_, slot)| *slot);
        if is_telling {
            self.details.entry(wanted).or_insert(slot);
        }
    }

    /// In order, and with none inside another.
    fn find(&self, text: &str) -> Vec<(Range<usize>, Slot)> {
        static COUNTRY: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\+\d{0,3}[ .-]?$").expect("valid pattern"));
        let (spoken, dates) = (Spoken::new(text), Vec::from_iter(dates::placed(text)));
        let birthdays = dates.iter().filter_map(|(span, said)| {
            Some((
                span.clone(),
                ("birth_date", self.birthdays.iter().position(|born| said.fits(*born, *born))?),
            ))
        });
        let mut candidates: Vec<_> =
            cards::find(text, &spoken).map(|span| (span, (CARD, 0))).chain(birthdays).collect();
        for (wanted, slot) in &self.details {
            // "will" and "May 5th" are words before they are names, where capitals can tell.
            let is_word = |span: &Range<usize>| {
                let is_common = wanted.len() < 5
                    && text[span.clone()].starts_with(char::is_lowercase)
                    && text.contains(char::is_uppercase);
                slot.0.ends_with("_name")
                    && (is_common || dates.iter().any(|(date, _)| date.contains(&span.start)))
            };
            candidates.extend(
                spoken.find(wanted).filter(|span| !is_word(span)).map(|span| (span, *slot)),
            );
        }
        candidates.sort_by_key(|(span, _)| std::cmp::Reverse(span.len()));
        let mut found = BTreeMap::<usize, (Range<usize>, Slot)>::new();
        for (mut span, slot) in candidates {
            span.start -=
                usize::from(text[..span.start].ends_with('(') && text[span.clone()].contains(')'));
            let before = &text[text.floor_char_boundary(span.start.saturating_sub(5))..span.start];
            span.start -=
                COUNTRY.find(before).filter(|_| slot.0 == "phone").map_or(0, |code| code.len());
            if found
                .range(..span.end)
                .next_back()
                .is_none_or(|(_, (other, _))| other.end <= span.start)
            {
                found.insert(span.start, (span, slot));
            }
        }
        found.into_values().collect()
    }

    /// `rest` is applied to the text between the details.
    fn replace(&mut self, text: &str, rest: fn(&str) -> String) -> String {
        let (mut out, mut done) = (String::new(), 0);
        for (span, slot) in self.find(text) {
            self.replaced
                .entry(slot.0)
                .or_default()
                .extend(Identity::FIELDS.contains(&slot.0).then(|| text[span.clone()].into()));
            out.extend([rest(&text[done..span.start]), stand_in(slot)]);
            done = span.end;
        }
        out + &rest(&text[done..])
    }

    /// A template that gives `text` back, with another person's details.
    pub fn template(&mut self, text: &str) -> String {
        self.replace(text, literal)
    }

    pub fn json(&mut self, json: &Value) -> Value {
        templated(json, &mut |text| self.template(text))
    }

    /// For text that is a template already, or will never be one.
    pub fn scrub(&mut self, text: &str) -> String {
        self.replace(text, str::to_owned)
    }

    /// As [`Self::template`], for a model's words, in which a tag for a detail stays one.
    pub fn drafted(&mut self, text: &str) -> String {
        static TAG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"\{{\{{\s*caller\.({})\s*\}}\}}", Identity::FIELDS.join("|")))
                .expect("valid pattern")
        });
        let text = text.trim();
        let tags = TAG.find_iter(text).map(|tag| tag.as_str()).chain([""]);
        TAG.split(text).zip(tags).map(|(words, tag)| self.template(words) + tag).collect()
    }

    /// What a model is shown of a call.
    pub fn dialogue(&mut self, call: &Call, shows_tools: bool) -> Value {
        let mut brief = |text: &str| {
            let text = self.scrub(text);
            text[..text.floor_char_boundary(LONGEST_SHOWN)].to_owned()
        };
        let lines = messages(call).filter_map(|(_, message)| match message {
            Message::Caller(text) => Some(json!({"caller": brief(text)})),
            Message::Agent(text) => Some(json!({"agent": brief(text)})),
            Message::EndOfTurn => None,
            Message::Tool { tool, .. } => shows_tools.then(|| json!({"tool": tool.name, "arguments": brief(&json_text(&tool.args)), "result": brief(&json_text(&tool.result))})),
        });
        lines.take(MOST_SHOWN).collect()
    }
}
