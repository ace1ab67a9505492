//! `kind = "entities"`: names, phones and dates reach the tools as the caller gave them.

use heck::ToSnakeCase;
use serde_json::Value;
use strum::{EnumString, VariantNames};

use super::{Applied, Call, Context, Evidence, Finding, Rule};
use crate::record::{Access, Accuracy, Event};
use crate::settings::Table;
use crate::spoken::{Spoken, dates, key, leaves, phone_key, plain, words_in};

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Name,
    Phone,
    Date,
    BirthDate,
    Email,
    Zip,
    Account,
    Ignore,
}

struct Entities {
    /// Arguments whose names do not say what they hold.
    arguments: Vec<(String, Kind)>,
}

pub fn read(table: &mut Table, _: &Context) -> Option<Box<dyn Rule>> {
    let entries = table.get("arguments").into_iter().flat_map(|all| all.entries());
    let arguments =
        entries.filter_map(|entry| Some((entry.key.to_owned(), entry.choice("kind of entity")?)));
    Some(Box::new(Entities { arguments: arguments.collect() }))
}

fn kind_by_name(argument: &str) -> Kind {
    let snake = argument.to_snake_case();
    let words: Vec<_> = snake
        .split('_')
        .filter(|word| {
            !["customer", "caller", "contact", "patient", "number", "address"].contains(word)
        })
        .collect();
    match words[..] {
        ["name"]
        | ["full" | "first" | "last" | "given" | "family", "name"]
        | ["firstname" | "lastname" | "surname"] => Kind::Name,
        [.., "phone" | "telephone" | "mobile" | "callback"] => Kind::Phone,
        ["dob" | "birthday" | "birthdate"] | ["birth", "date"] | ["date", "of", "birth"] => {
            Kind::BirthDate
        }
        [.., "date"] => Kind::Date,
        ["email"] => Kind::Email,
        ["zip" | "zipcode" | "postcode"] | ["zip" | "postal", "code"] => Kind::Zip,
        ["account"] => Kind::Account,
        _ => Kind::Ignore,
    }
}

/// What had been said and found before a tool call.
struct Heard<'a> {
    lines: &'a [(&'a str, Spoken)],
    /// The agent may offer a date, but its reading a number back wrongly does not make that right.
    replies: &'a [&'a str],
    results: &'a [&'a Value],
}

impl Heard<'_> {
    /// Nothing, if the value did not come from the caller.
    fn is_right(&self, kind: Kind, value: &str, evidence: &Evidence) -> Option<bool> {
        let who = &evidence.call.caller;
        let (wanted, own) = match kind {
            Kind::Date | Kind::BirthDate => return self.is_right_date(kind, value, evidence),
            Kind::Phone => (phone_key(value), phone_key(&who.phone)),
            Kind::Zip => (key(value), key(&who.zip)),
            Kind::Account => (key(value), key(&who.account)),
            Kind::Email => (key(value), key(&who.email)),
            Kind::Name | Kind::Ignore => (key(value), String::new()),
        };
        let last_said = |key: &str| self.lines.iter().rposition(|(_, line)| line.has(key));
        // Part of a number is not the number.
        let is_part =
            !own.is_empty() && own != wanted && own.contains(&wanted) && last_said(&own).is_some();
        if let Some(said) = last_said(&wanted) {
            // A number that the caller went on to correct is no longer the one that it gave.
            return Some(!is_part && last_said(&own).is_none_or(|corrected| corrected <= said));
        }
        let in_parts = match kind {
            Kind::Name => value.split_whitespace().all(|part| last_said(&key(part)).is_some()),
            Kind::Email => {
                last_said(&key(&value.replacen('@', " at ", 1).replace('.', " dot "))).is_some()
            }
            // A long number may be given over several lines.
            _ => self
                .lines
                .iter()
                .flat_map(|(_, line)| line.letters().matches(|c: char| c.is_ascii_digit()))
                .collect::<String>()
                .contains(&wanted),
        };
        let is_known = || {
            wanted == own
                || self.results.iter().any(|result| Spoken::new(&words_in(result)).has(&wanted))
        };
        (in_parts || !is_known()).then_some(in_parts)
    }

    fn is_right_date(&self, kind: Kind, value: &str, evidence: &Evidence) -> Option<bool> {
        let given = dates::in_speech(value);
        let names_it = |text: &str| {
            let said =
                if kind == Kind::Date { dates::in_speech(text) } else { dates::on_calendar(text) };
            said.iter()
                .any(|said| given.iter().any(|given| given.agrees_with(*said, evidence.call.today)))
        };
        if self.lines.iter().any(|(line, _)| names_it(line)) {
            return Some(true);
        }
        let was_given = self.lines.iter().any(|(line, _)| !dates::in_speech(line).is_empty());
        let is_comparable = !given.is_empty() && (was_given || kind == Kind::BirthDate);
        let was_offered = || {
            (kind == Kind::Date && self.replies.iter().any(|reply| names_it(reply)))
                || self.results.iter().any(|result| names_it(&words_in(result)))
        };
        (is_comparable && !was_offered()).then_some(false)
    }
}

impl Rule for Entities {
    fn rests_on_tools(&self, _: &Call) -> bool {
        true
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let (mut lines, mut replies, mut results) = (Vec::new(), Vec::new(), Vec::new());
        let (mut tally, mut wrong, mut seen) = (Accuracy::default(), None, Vec::new());
        let last = evidence.tool_calls().last().map_or(0, |(at, _)| at + 1);
        let past = evidence.call.history.len();
        for (place, event) in evidence.before(last).enumerate() {
            let call = match event {
                Event::Caller(line) => {
                    lines.extend(line.text.as_deref().map(|text| (text, Spoken::new(text))));
                    continue;
                }
                Event::Agent(turn) => {
                    replies.extend(turn.text.as_deref());
                    continue;
                }
                Event::Tool(call) => call,
            };
            let mut echoes = false;
            for (argument, leaf) in leaves(&call.args).filter(|_| place >= past) {
                let named = self.arguments.iter().find(|(name, _)| name == argument);
                let (kind, value) =
                    (named.map_or_else(|| kind_by_name(argument), |(_, kind)| *kind), plain(leaf));
                if kind == Kind::Ignore || key(&value).is_empty() {
                    continue;
                }
                let is_right = Heard { lines: &lines, replies: &replies, results: &results }
                    .is_right(kind, &value, evidence);
                // Looking at other days than the one asked for is part of the job.
                let is_right = is_right.filter(|is_right| {
                    *is_right || kind != Kind::Date || call.access == Access::Write
                });
                echoes |= is_right == Some(false);
                // One mishearing is one mistake, however many tools it reaches.
                let Some(is_right) =
                    is_right.filter(|is_right| !seen.contains(&(value.clone(), *is_right)))
                else {
                    continue;
                };
                tally =
                    Accuracy { right: tally.right + u64::from(is_right), total: tally.total + 1 };
                if !is_right {
                    wrong.get_or_insert_with(|| (place - past, format!("{} was given {argument} = {leaf}, which is not what the caller gave", call.name)));
                }
                seen.push((value, is_right));
            }
            // A result may only repeat the mistake.
            results.extend((!echoes).then_some(&call.result));
        }
        let finding = match wrong {
            _ if tally.total == 0 => {
                return Ok(Finding::not_applicable("none of the caller's details reached a tool"));
            }
            Some((at, reason)) => Finding::fail(reason).at(at),
            None => evidence.if_whole(Finding::pass(format!(
                "{0} of {0} details are as the caller gave them",
                tally.total
            ))),
        };
        Ok(Finding { entities: Some(tally), ..finding })
    }
}
