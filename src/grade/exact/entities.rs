//! `kind = "entities"`: names, phones and dates reach the tools as the caller gave them.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::Regex;
use serde_json::Value;
use strum::{EnumString, VariantNames};

use super::{Applied, Call, Context, Evidence, Finding, Rule, english};
use crate::json::{leaves, plain, words_in};
use crate::record::{Access, Accuracy, Event};
use crate::settings::Table;
use crate::spoken::dates::Mention;
use crate::spoken::{Spoken, dates, key, phone_key};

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

static RULES_OUT: LazyLock<Regex> = LazyLock::new(|| {
    english(r"\b(?:not|can(?u:['’])t (?:do|make)|instead of) (?:on )?(\w+(?: \d\w*)?)")
});
/// Names a day in a way that we do not work out.
static RECKONS: LazyLock<Regex> = LazyLock::new(|| {
    english(r"\b(?:in \w+(?: \w+){0,2} (?:day|week|month)s?|next (?:week|month)|end of|weekend)\b")
});

/// Whether `line` takes `value` back, and gives another of its kind.
fn corrects(line: &str, kind: Kind, value: &str, wanted: &str) -> bool {
    static CUE: LazyLock<Regex> = LazyLock::new(|| {
        english(
            r"\b(?:I meant?|correction|make that|(?:sorry|actually|no),? it(?u:['’])s)\b|(?u:perdón|quise decir|mejor dicho|すみません|間違え|ではなく|じゃなく)",
        )
    });
    CUE.find_iter(line).last().map(|cue| Spoken::new(&line[cue.end()..])).is_some_and(|rest| {
        let is_alike = match kind {
            Kind::Name => value.split_whitespace().any(|part| rest.has(&key(part))),
            _ => rest.letters().bytes().filter(u8::is_ascii_digit).count() == wanted.len(),
        };
        is_alike && !rest.has(wanted)
    })
}

/// Whether `line` gives the whole of `address`, perhaps spelled out or with "at" and "dot" spoken.
fn gives_email(line: &str, address: &str) -> bool {
    const MARKS: [(&str, &str); 8] = [
        ("at", "@"),
        ("dot", "."),
        ("arroba", "@"),
        ("punto", "."),
        ("underscore", "_"),
        ("dash", "-"),
        ("hyphen", "-"),
        ("plus", "+"),
    ];
    let (line, address) = (line.to_lowercase(), address.trim().to_lowercase());
    let words =
        line.split(|c: char| !c.is_lowercase() && !c.is_ascii_digit() && !"@._-+".contains(c));
    let words = words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty());
    let words: Vec<_> = words
        .map(|word| MARKS.iter().find(|(name, _)| *name == word).map_or(word, |(_, mark)| mark))
        .collect();
    let joins = |word: Option<&&str>| word.is_some_and(|word| [".", "_"].contains(word));
    (0..words.len()).filter(|&start| !joins(words[..start].last())).any(|start| {
        let mut rest = address.as_str();
        let taken = words[start..]
            .iter()
            .map_while(|word| rest.strip_prefix(word).map(|left| rest = left))
            .count();
        rest.is_empty() && !joins(words.get(start + taken))
    })
}

/// A tool's result, read only if it is needed, and then once.
struct Found<'a> {
    result: &'a Value,
    words: OnceCell<Spoken>,
    dates: OnceCell<Dates>,
}

/// Those with a month, and else the looser ones.
struct Dates {
    exact: Vec<Mention>,
    loose: Vec<Mention>,
}

impl Dates {
    fn of(text: &str) -> Self {
        let exact = dates::on_calendar(text);
        // "Friday the 19th of March" is not any Friday.
        let loose = if exact.is_empty() { dates::in_speech(text) } else { Vec::new() };
        Self { exact, loose }
    }
}

/// Each value with its name. Within `service`, say, `name` is not a person's.
fn arguments(args: &Value) -> impl Iterator<Item = (&str, &Value)> {
    const PEOPLE: [&str; 7] =
        ["customer", "caller", "contact", "patient", "passenger", "user", "guest"];
    args.as_object().into_iter().flatten().flat_map(|(outer, value)| {
        let is_person = PEOPLE.iter().any(|word| outer.contains(word));
        let named = leaves(value).filter(move |(inner, _)| *inner != "name" || is_person);
        named
            .map(move |(inner, leaf)| (if inner.is_empty() { outer.as_str() } else { inner }, leaf))
    })
}

/// What had been said and found before a tool call.
struct Heard<'a> {
    lines: &'a [(&'a str, Spoken)],
    /// The agent may offer a date, but its reading a number back wrongly does not make that right.
    replies: &'a [&'a str],
    results: &'a [Found<'a>],
}

impl Heard<'_> {
    /// Nothing, if the value did not come from the caller.
    fn is_right(&self, kind: Kind, value: &str, evidence: &Evidence) -> Option<bool> {
        let who = &evidence.call.caller;
        let (wanted, own) = match kind {
            Kind::Date | Kind::BirthDate => return self.is_right_date(kind, value, evidence),
            Kind::Phone => (self.as_dialled_at_home(value), phone_key(&who.phone)),
            Kind::Zip => (key(value), key(&who.zip)),
            Kind::Account => (key(value), key(&who.account)),
            Kind::Email => (key(value), key(&who.email)),
            Kind::Name | Kind::Ignore => (key(value), String::new()),
        };
        let last_said = |key: &str| self.lines.iter().rposition(|(_, line)| line.has(key));
        let is_known = || {
            wanted == own
                || self.results.iter().any(|found| {
                    found.words.get_or_init(|| Spoken::new(&words_in(found.result))).has(&wanted)
                })
        };
        if kind == Kind::Email {
            // Its dots matter, so it is not compared by letters alone.
            let was_given = self.lines.iter().any(|(line, _)| gives_email(line, value));
            return (was_given || last_said(&wanted).is_some() || !is_known()).then_some(was_given);
        }
        if let Some(said) = last_said(&wanted) {
            let is_part = own != wanted && own.contains(&wanted) && last_said(&own).is_some();
            let was_replaced = last_said(&own).is_some_and(|later| later > said)
                || self.lines[said..].iter().any(|(line, _)| corrects(line, kind, value, &wanted));
            return Some(!is_part && !was_replaced);
        }
        let in_parts = match kind {
            Kind::Name => value.split_whitespace().all(|part| last_said(&key(part)).is_some()),
            // A long number may be given over several lines.
            _ => {
                let digits: Vec<String> = self
                    .lines
                    .iter()
                    .map(|(_, line)| line.letters().matches(|c: char| c.is_ascii_digit()).collect())
                    .collect();
                (2..=4)
                    .flat_map(|lines| digits.windows(lines))
                    .any(|lines| lines.concat() == wanted)
            }
        };
        (in_parts || !is_known()).then_some(in_parts)
    }

    /// Where numbers have under ten digits, the last ten hold part of a country's code, which a caller leaves out.
    fn as_dialled_at_home(&self, phone: &str) -> String {
        let all = key(phone);
        let national = (1..=3)
            .filter_map(|code| all.get(code..))
            .filter(|rest| phone.starts_with('+') && (8..10).contains(&rest.len()));
        let is_said = |rest: &&str| self.lines.iter().any(|(_, line)| line.has_whole_number(rest));
        national.into_iter().find(is_said).map_or_else(|| phone_key(phone), String::from)
    }

    fn is_right_date(&self, kind: Kind, value: &str, evidence: &Evidence) -> Option<bool> {
        let given = dates::in_speech(value);
        let is_among = |Dates { exact, loose }: &Dates| {
            let mut said = exact.iter().chain(loose.iter().filter(|_| kind == Kind::Date));
            said.any(|said| given.iter().any(|given| given.agrees_with(*said, evidence.call.today)))
        };
        let names_it = |text: &str| is_among(&Dates::of(text));
        if let Some((line, _)) = self.lines.iter().rfind(|(line, _)| names_it(line)) {
            return Some(!RULES_OUT.captures_iter(line).any(|found| names_it(&found[1])));
        }
        let was_given = self.lines.iter().any(|(line, _)| !dates::in_speech(line).is_empty())
            && !self.lines.iter().any(|(line, _)| RECKONS.is_match(line));
        let is_comparable = !given.is_empty() && (was_given || kind == Kind::BirthDate);
        let was_offered = || {
            (kind == Kind::Date
                && (evidence.call.lacks_words()
                    || self.replies.iter().any(|reply| names_it(reply))))
                // It may have been given in words that we cannot read.
                || (kind == Kind::BirthDate && !was_given && names_it(&evidence.call.caller.birth_date))
                || self.results.iter().any(|found| is_among(found.dates.get_or_init(|| Dates::of(&words_in(found.result)))))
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
        let (mut tally, mut wrong, mut seen) = (Accuracy::default(), None, HashSet::new());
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
            for (argument, leaf) in arguments(&call.args).filter(|_| place >= past) {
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
                    is_right.filter(|is_right| seen.insert((value.clone(), *is_right)))
                else {
                    continue;
                };
                tally =
                    Accuracy { right: tally.right + u64::from(is_right), total: tally.total + 1 };
                if !is_right {
                    wrong.get_or_insert_with(|| (place - past, format!("{} was given {argument} = {leaf}, which is not what the caller gave", call.name)));
                }
            }
            // A result may only repeat the mistake.
            results.extend((!echoes).then(|| Found {
                result: &call.result,
                words: OnceCell::new(),
                dates: OnceCell::new(),
            }));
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
