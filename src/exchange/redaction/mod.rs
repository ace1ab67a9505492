//! Puts `caller.*` templates in place of a person's details, and drops card numbers and the like.

mod escapes;
mod in_data;
mod in_speech;
mod known;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use escapes::Unescaped;
use in_data::{in_data, in_fields};
use in_speech::{MAYBE_NAME, in_reply, in_statement};
use known::Known;
use regex::{Regex, regex};
use serde_json::Value;

use super::outgoing::{all_events, words};
use super::toml_text::{literal, templated};
use crate::record::{Call, Event, Identity, Source, Tier};
use crate::spoken::details::{apart, is_only_a_word};
use crate::spoken::{Spoken, cards, dates};

/// These have no template, and are dropped.
const CARD: &str = "card number";
const SECURITY_CODE: &str = "card detail";
const IDENTITY_NUMBER: &str = "identity number";
const CREDENTIAL: &str = "credential";
const OTHER_NAMES: [[&str; 2]; 4] =
    [["Avery", "Sample"], ["Blair", "Example"], ["Casey", "Tester"], ["Devon", "Standin"]];

/// A field, and a value of it.
type Detail = (&'static str, String);
/// A field, and how many other values of it came first.
type Slot = (&'static str, usize);

#[derive(Default)]
pub struct Redactor {
    known: Known,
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

/// Our mocks know only the made-up caller, but a real service may tell of anyone.
fn details_from_services(call: &Call) -> Vec<Detail> {
    let mut found = Vec::new();
    all_events(call)
        .filter_map(Event::as_tool)
        .filter(|tool| matches!(tool.tier, Tier::Live | Tier::Observed))
        .for_each(|tool| in_data(&tool.result, &tool.name, &mut found));
    found
}

/// Whether `at` is within one of `dates`, which are in order.
fn is_in_a_date(dates: &[(Range<usize>, dates::Mention)], at: usize) -> bool {
    let next = dates.partition_point(|(span, _)| span.end <= at);
    dates.get(next).is_some_and(|(span, _)| span.contains(&at))
}

impl Redactor {
    pub fn of<'c>(calls: impl IntoIterator<Item = &'c Call>) -> Self {
        let mut this = Self::default();
        for call in calls {
            let fields = Identity::FIELDS.into_iter().filter(|field| *field != "voice");
            fields.for_each(|field| {
                this.known.add(field, call.caller.field(field).unwrap_or_default())
            });
            let was_typed = call.lines().any(|line| line.by == Some(Source::Person));
            let is_made_up = call.synthetic && !was_typed && !call.caller.name.is_empty();
            this.add_all(if is_made_up { details_from_services(call) } else { details_in(call) });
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
        sure.into_iter().for_each(|detail| self.add(detail));
        for (_, name) in doubtful {
            if name.split_once(' ').is_some_and(|(first, _)| self.known.has_first_name(first)) {
                self.add(("name", name));
            }
        }
    }

    fn add(&mut self, detail: Detail) {
        parts_of(detail).into_iter().for_each(|(field, value)| self.known.add(field, &value));
    }

    /// In order, and with none inside another.
    fn find(&self, text: &str) -> Vec<(Range<usize>, Slot)> {
        let (spoken, dates) = (Spoken::new(text), Vec::from_iter(dates::placed(text)));
        let birthdays = dates
            .iter()
            .filter_map(|(span, said)| Some((span.clone(), self.known.birthday(*said)?)));
        // "will" and "May 5th" are words before they are names, where capitals can tell.
        let has_capitals = text.contains(char::is_uppercase);
        let values = self.known.find(&spoken).filter(|(span, (field, _))| {
            match *field {
                "first_name" | "last_name" => {
                    !(is_in_a_date(&dates, span.start)
                        || has_capitals && is_only_a_word(text, span))
                }
                // A PIN may spell a year.
                SECURITY_CODE | CREDENTIAL => span.len() > 4 || !is_in_a_date(&dates, span.start),
                _ => true,
            }
        });
        let cards = cards::find(text, &spoken).map(|span| (span, (CARD, 0)));
        let mut candidates: Vec<_> = cards.chain(birthdays).chain(values).collect();
        candidates.sort_by_key(|(span, _)| std::cmp::Reverse(span.len()));
        for (span, _) in candidates.iter_mut().filter(|(_, (field, _))| *field == "phone") {
            let before = &text[text.floor_char_boundary(span.start.saturating_sub(6))..span.start];
            span.start -= regex!(r"\+\d{0,3}[ .-]?\(?$").find(before).map_or(0, |code| code.len());
        }
        apart(text, candidates)
    }

    /// `rest` is applied to the text between the details.
    fn replace(&mut self, text: &str, rest: fn(&str) -> String) -> String {
        let (mut out, mut done) = (String::new(), 0);
        let unescaped = Unescaped::new(text);
        for (span, slot) in self.find(&unescaped.text) {
            let span = unescaped.in_source(span);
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
}
