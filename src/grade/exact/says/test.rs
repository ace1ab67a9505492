//! What a `says` check asks of one reply.

use std::borrow::Cow;
use std::error::Error;
use std::ops::{Range, RangeInclusive};

use jsonschema::Validator;

use crate::grade::exact::pattern::{Pattern, Regex};
use crate::grade::exact::{Evidence, Finding};
use crate::settings::{Setting, Table};
use crate::spoken::{Spoken, amounts, count_words, key};
use crate::template::{Names, Template};

const KEYS: [&str; 6] = ["never", "mentions", "min_words", "max_words", "schema", "schema_file"];

pub enum Test {
    Matches(Pattern),
    Never(Pattern),
    Mentions(Template),
    Words(RangeInclusive<usize>),
    Schema(Box<Validator>),
}

/// A test with one call's values filled in.
pub enum Ready<'a> {
    Matches(Cow<'a, Regex>),
    Never(Cow<'a, Regex>),
    Mentions(Cow<'a, str>),
    Words(&'a RangeInclusive<usize>),
    Schema(&'a Validator),
}

impl Test {
    pub fn read_all(table: &mut Table, names: &Names) -> Vec<Self> {
        if !KEYS.map(|key| table.has(key)).contains(&true) {
            table.need(
                "matches",
                "add `matches`, `never`, `mentions`, `min_words`, `max_words` or `schema`",
            );
        }
        table.exclusive("schema", "schema_file");
        let least = table.read("min_words", |words| words.count(1..=100_000));
        let most = table.read("max_words", |words| words.count(least.unwrap_or(1)..=100_000));
        let words = least.unwrap_or(0) as usize..=most.map_or(usize::MAX, |most| most as usize);
        let tests = [
            table.read("matches", |pattern| Pattern::read(pattern, names)).map(Self::Matches),
            table.read("never", |pattern| Pattern::read(pattern, names)).map(Self::Never),
            table.read("mentions", |words| Template::read(words, names)).map(Self::Mentions),
            least.or(most).map(|_| Self::Words(words)),
            table.read("schema", |schema| compile(schema, &schema.json())),
            table.read("schema_file", |file| compile(file, &file.loader.json(&file.file()?)?)),
        ];
        tests.into_iter().flatten().collect()
    }

    /// Whether one reply that passes is enough, unless the check says otherwise.
    pub fn is_sought(&self) -> bool {
        matches!(self, Self::Matches(_) | Self::Mentions(_))
    }

    pub fn is_ban(&self) -> bool {
        matches!(self, Self::Never(_))
    }

    pub fn prepare(&self, evidence: &Evidence) -> Result<Ready<'_>, Box<dyn Error>> {
        Ok(match self {
            Self::Matches(pattern) => Ready::Matches(pattern.regex(evidence)?),
            Self::Never(pattern) => Ready::Never(pattern.regex(evidence)?),
            Self::Mentions(words) => Ready::Mentions(words.render(evidence.scope())?),
            Self::Words(bounds) => Ready::Words(bounds),
            Self::Schema(schema) => Ready::Schema(schema),
        })
    }
}

fn compile(setting: Setting, schema: &serde_json::Value) -> Option<Test> {
    match jsonschema::validator_for(schema) {
        Ok(validator) => Some(Test::Schema(validator.into())),
        Err(error) => setting.reject(
            format!("not a JSON Schema: {error}"),
            "a `$ref` can point only within the schema",
        ),
    }
}

impl Ready<'_> {
    /// What a reply that passes does.
    pub fn wanted(&self) -> String {
        match self {
            Self::Matches(regex) => format!("matches {regex}"),
            Self::Never(_) => "avoids it".into(),
            Self::Mentions(words) => format!("mentions \"{words}\""),
            Self::Words(_) => "has an allowed number of words".into(),
            Self::Schema(_) => "is JSON that fits the schema".into(),
        }
    }

    /// Its reason follows the word "reply".
    pub fn try_on(&self, text: &str) -> Finding {
        let says = |words: &str| format!("says \"{words}\"");
        match self {
            Self::Matches(regex) => match regex.find(text) {
                Some(found) => Finding::pass(says(found)),
                None => Finding::fail(format!("does not match {regex}")),
            },
            Self::Never(regex) => match regex.find(text) {
                Some(found) => Finding::fail(says(found)),
                None => Finding::pass(self.wanted()),
            },
            Self::Mentions(words) => match mention(text, words) {
                Some(span) => Finding::pass(says(&text[span])),
                None => Finding::fail(format!("does not mention \"{words}\"")),
            },
            Self::Words(bounds) => match count_words(text) {
                count if bounds.contains(&count) => Finding::pass(format!("has {count} words")),
                count if count < *bounds.start() => {
                    Finding::fail(format!("has {count} words, under {}", bounds.start()))
                }
                count => Finding::fail(format!("has {count} words, over {}", bounds.end())),
            },
            Self::Schema(schema) => match serde_json::from_str(text) {
                Err(error) => Finding::fail(format!("is not JSON: {error}")),
                Ok(json) => match schema.validate(&json) {
                    Ok(()) => Finding::pass(self.wanted()),
                    Err(error) => Finding::fail(format!("breaks the schema: {error}")),
                },
            },
        }
    }
}

/// An amount is known by its value, as $1,500 is no mention of $500.
fn mention(text: &str, words: &str) -> Option<Range<usize>> {
    match amounts::parse(words) {
        Some(wanted) => {
            amounts::find(text).find(|(_, value)| *value == wanted).map(|(span, _)| span)
        }
        None => Spoken::new(text).find(&key(words)).next(),
    }
}
