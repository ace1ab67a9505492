//! Puts `caller.*` templates in place of a person's details, and drops card numbers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use serde_json::{Value, json};

use super::outgoing::{Message, messages};
use super::person::details_in;
use super::toml_text::{literal, templated};
use crate::record::{Call, Identity};
use crate::spoken::{Spoken, cards, dates, json_text, key, phone_key};

const CARD: &str = "card number";
/// A model is shown this much of a message, and this many messages.
const LONGEST_SHOWN: usize = 600;
const MOST_SHOWN: usize = 60;

#[derive(Default)]
pub struct Redactor {
    /// The field of each value, by its key.
    details: BTreeMap<String, &'static str>,
    birthdays: BTreeSet<Date>,
    /// Each field that was replaced or dropped, and how it had been put. A dropped one has no value.
    pub replaced: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Redactor {
    pub fn of<'c>(calls: impl IntoIterator<Item = &'c Call>) -> Self {
        let mut this = Self::default();
        for call in calls {
            let known = Identity::FIELDS.into_iter().filter(|field| *field != "voice");
            let known =
                known.map(|field| (field, call.caller.field(field).unwrap_or_default().to_owned()));
            let is_made_up = call.synthetic && !call.caller.name.is_empty();
            known
                .chain(if is_made_up { Vec::new() } else { details_in(call) })
                .for_each(|(field, value)| this.add(field, &value));
        }
        this
    }

    fn add(&mut self, field: &'static str, value: &str) {
        if field == "birth_date" {
            self.birthdays.extend(dates::placed(value).filter_map(|(_, date)| date.in_the_past()));
        }
        let wanted = if field == "phone" { phone_key(value) } else { key(value) };
        let has_digit = wanted.contains(|c: char| c.is_ascii_digit());
        // Anything shorter, or an "unknown" where a number should be, would be found everywhere.
        let is_telling = match field {
            "phone" | "zip" | "account" | "birth_date" => {
                wanted.len() >= 4 && (has_digit || wanted.len() > 8)
            }
            "email" | "street" => wanted.len() >= 5 && !value.chars().all(char::is_alphabetic),
            _ => wanted.len() >= 2 && !["unknown", "none", "null", "na"].contains(&&*wanted),
        };
        if is_telling {
            self.details.entry(wanted).or_insert(field);
        }
    }

    /// In order, and with none inside another.
    fn find(&self, text: &str) -> Vec<(Range<usize>, &'static str)> {
        let spoken = Spoken::new(text);
        let is_birthday =
            |said: &dates::Mention| self.birthdays.iter().any(|born| said.fits(*born, *born));
        let birthdays = dates::placed(text)
            .filter(|(_, said)| is_birthday(said))
            .map(|(span, _)| (span, "birth_date"));
        let mut candidates: Vec<_> =
            cards::find(text, &spoken).map(|span| (span, CARD)).chain(birthdays).collect();
        for (wanted, field) in &self.details {
            // "will" and "park" are words before they are names, unless they are all that there is.
            let is_word = |span: &Range<usize>| {
                field.ends_with("_name")
                    && wanted.len() < 5
                    && text[span.clone()].starts_with(char::is_lowercase)
                    && span.len() < text.len()
                    && text.contains(char::is_uppercase)
            };
            candidates.extend(
                spoken.find(wanted).filter(|span| !is_word(span)).map(|span| (span, *field)),
            );
        }
        candidates.sort_by_key(|(span, _)| std::cmp::Reverse(span.len()));
        let mut found = BTreeMap::<usize, (Range<usize>, &str)>::new();
        for (mut span, field) in candidates {
            span.start -=
                usize::from(text[..span.start].ends_with('(') && text[span.clone()].contains(')'));
            if field == "phone" {
                span.start = COUNTRY
                    .find(&text[text.floor_char_boundary(span.start.saturating_sub(5))..span.start])
                    .map_or(span.start, |code| span.start - code.len());
            }
            if found
                .range(..span.end)
                .next_back()
                .is_none_or(|(_, (other, _))| other.end <= span.start)
            {
                found.insert(span.start, (span, field));
            }
        }
        found.into_values().collect()
    }

    /// `rest` is applied to the text between the details.
    fn replace(&mut self, text: &str, rest: fn(&str) -> String) -> String {
        let (mut out, mut done) = (String::new(), 0);
        for (span, field) in self.find(text) {
            let is_kept = Identity::FIELDS.contains(&field);
            self.replaced
                .entry(field)
                .or_default()
                .extend(is_kept.then(|| text[span.clone()].into()));
            out += &rest(&text[done..span.start]);
            out +=
                &if is_kept { format!("{{{{ caller.{field} }}}}") } else { format!("[{field}]") };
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

static COUNTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\+\d{0,3}[ .-]?$").expect("valid pattern"));
