//! TOML values that remember their file and position, even after one file is laid over another.

use std::sync::Arc;

use serde_json::{Number, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Place, Problem, Source};

#[derive(Clone)]
pub struct Node {
    pub place: Place,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    /// Text, a number or a boolean. Dates are kept as text.
    Scalar(Value),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: String,
    pub key_place: Place,
    pub node: Node,
}

impl Node {
    pub fn parse(source: &Arc<Source>) -> Result<Self, Vec<Problem>> {
        let (table, errors) = DeTable::parse_recoverable(&source.text);
        if errors.is_empty() {
            let content =
                table_content(table.into_inner(), source).map_err(|problem| vec![problem])?;
            return Ok(Self { place: source.line(1), content });
        }
        let mut problems: Vec<_> = (errors.iter())
            .map(|error| (source.at(error.span().unwrap_or_default()), error.message()))
            .collect();
        // Further errors on a line are the parser finding its feet.
        problems.sort_by_key(|(place, _)| place.span.start);
        problems.dedup_by(|(later, _), (first, _)| {
            !source.text[first.span.start..later.span.start].contains('\n')
        });
        Err(problems.into_iter().map(|(place, message)| syntax_error(&place, message)).collect())
    }

    /// A `--set key=value` argument. The value is TOML if it reads as TOML, and otherwise text.
    pub fn from_assignment(assignment: &str) -> Result<Self, Problem> {
        let source = |text: String| Arc::new(Source { name: "--set".into(), text });
        let typed = source(assignment.into());
        let malformed =
            || typed.line(1).error("expected key=value").help("as in agent.model=gpt-4o");
        let (key, value) = assignment.split_once('=').ok_or_else(malformed)?;
        Self::parse(&typed)
            .or_else(|_| Self::parse(&source(format!("{key}={}", Value::from(value)))))
            .map_err(|_| malformed())
    }

    /// Lays `other` over this: tables merge, anything else is replaced.
    pub fn overlay(&mut self, other: Self) {
        match (&mut self.content, other.content) {
            (Content::Table(entries), Content::Table(changes)) => {
                for change in changes {
                    match entries.iter_mut().find(|entry| entry.key == change.key) {
                        Some(entry) => entry.node.overlay(change.node),
                        None => entries.push(change),
                    }
                }
            }
            (_, content) => *self = Self { place: other.place, content },
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Content::Table(entries) = &mut self.content else { return None };
        Some(entries.remove(entries.iter().position(|entry| entry.key == key)?).node)
    }

    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Table(entries) => {
                entries.iter().map(|entry| (entry.key.as_str(), entry.node.to_json())).collect()
            }
        }
    }
}

fn syntax_error(place: &Place, message: &str) -> Problem {
    let line = place.source.text[..place.span.start].rsplit('\n').next().unwrap_or_default();
    let rest = place.source.text[place.span.start..].lines().next().unwrap_or_default();
    let problem = place.error(format!("not valid TOML: {message}"));
    if [line, rest].iter().any(|part| part.contains(['“', '‘'])) {
        problem.help("TOML needs straight quotes (\"), not curly ones")
    } else if [line, rest].iter().any(|part| part.contains('\u{a0}')) {
        problem.help("this line has a no-break space; type an ordinary one in its place")
    } else if message.contains("escape") {
        problem.help("put text that has backslashes in single quotes, as in '\\d+'")
    } else if message.contains("leading zero") {
        problem.help("put it in quotes, as in \"02134\"")
    } else {
        problem
    }
}

fn table_content(table: DeTable, source: &Arc<Source>) -> Result<Content, Problem> {
    let entries = table.into_iter().map(|(key, value)| {
        let key_place = source.at(key.span());
        Ok(Entry { key: key.into_inner().into_owned(), key_place, node: node(value, source)? })
    });
    entries.collect::<Result<_, _>>().map(Content::Table)
}

fn node(value: Spanned<DeValue>, source: &Arc<Source>) -> Result<Node, Problem> {
    let place = source.at(value.span());
    let number = |number: Option<Number>| {
        let number = number.ok_or_else(|| place.error("this number is out of range"));
        number.map(|number| Content::Scalar(number.into()))
    };
    let content = match value.into_inner() {
        DeValue::String(text) => Content::Scalar(text.into_owned().into()),
        DeValue::Boolean(flag) => Content::Scalar(flag.into()),
        DeValue::Datetime(date) => Content::Scalar(date.to_string().into()),
        DeValue::Integer(int) => {
            number(i64::from_str_radix(int.as_str(), int.radix()).ok().map(Number::from))?
        }
        DeValue::Float(float) => number(float.as_str().parse().ok().and_then(Number::from_f64))?,
        DeValue::Array(items) => Content::List(
            items.into_iter().map(|item| node(item, source)).collect::<Result<_, _>>()?,
        ),
        DeValue::Table(table) => table_content(table, source)?,
    };
    Ok(Node { place, content })
}
