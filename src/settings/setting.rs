//! One value in a settings file. Each reader gives the value, or reports why not and gives nothing.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use strum::VariantNames;

use super::tree::Content;
use super::{Loader, Node, Place, Problem, Source, Table, suggest, units};

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub key: &'a str,
    pub loader: &'a Loader,
    pub node: &'a Node,
}

impl<'a> Setting<'a> {
    pub fn place(self) -> &'a Place {
        &self.node.place
    }

    pub fn named(self, key: &'a str) -> Self {
        Self { key, ..self }
    }

    pub fn report<T>(self, problem: Problem) -> Option<T> {
        self.loader.accept(Err(problem))
    }

    pub fn reject<T>(self, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.report(self.place().error(message).help(help))
    }

    pub fn warn(self, message: impl Into<String>, help: impl Into<String>) {
        self.loader.report(self.place().error(message).help(help).into_warning());
    }

    fn expected<T>(self, kind: &str, example: impl Display) -> Option<T> {
        let key = self.key;
        self.reject(format!("`{key}` must be {kind}"), format!("as in {key} = {example}"))
    }

    fn scalar(self) -> &'a Value {
        match &self.node.content {
            Content::Scalar(value) => value,
            _ => &Value::Null,
        }
    }

    pub fn json(self) -> Value {
        self.node.to_json()
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.scalar().as_str()
    }

    /// Text. A bare number counts, since people leave the quotes off a zip code.
    pub fn text(self) -> Option<String> {
        match self.scalar() {
            Value::String(text) => Some(text.clone()),
            // As written, so that `4.10` keeps its zero and `+14155550100` its plus.
            Value::Number(_) => Some(self.place().source.text[self.place().span.clone()].into()),
            _ => self.expected("text", "\"…\""),
        }
    }

    pub fn flag(self) -> Option<bool> {
        self.scalar().as_bool().or_else(|| self.expected("true or false", "true"))
    }

    pub fn count(self, range: RangeInclusive<u32>) -> Option<u32> {
        let (low, high) = (range.start(), range.end());
        let count = self.scalar().as_u64().and_then(|count| count.try_into().ok());
        (count.filter(|count| range.contains(count)))
            .or_else(|| self.expected(&format!("a whole number from {low} to {high}"), low))
    }

    pub fn number(self, range: RangeInclusive<f64>) -> Option<f64> {
        let (low, high) = (range.start(), range.end());
        (self.scalar().as_f64().filter(|number| range.contains(number))).or_else(|| {
            self.expected(&format!("a number from {low} to {high}"), high.min(2.0) / 2.0)
        })
    }

    pub fn parse<T>(self, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let bad = |help| self.place().error(format!("cannot read `{}`", self.key)).help(help);
        self.loader.accept(parse(&self.text()?).map_err(bad))
    }

    pub fn duration(self) -> Option<Duration> {
        self.parse(units::duration)
    }

    /// One of `known`; `what` names the kind of thing in the message.
    pub fn name_among<'n>(
        self,
        what: &str,
        known: impl IntoIterator<Item = &'n str> + Clone,
    ) -> Option<String> {
        let name = self.text()?;
        if known.clone().into_iter().any(|candidate| candidate == name) {
            return Some(name);
        }
        self.reject(format!("unknown {what} `{name}`"), suggest(&name, known))
    }

    pub fn choice<T: FromStr + VariantNames>(self, what: &str) -> Option<T> {
        self.name_among(what, T::VARIANTS.iter().copied())?.parse().ok()
    }

    /// The contents of the file that this names, relative to the project.
    pub fn file(self) -> Option<Arc<Source>> {
        self.open(Loader::source)
    }

    /// As [`Self::file`], for one that is not text.
    pub fn file_bytes(self) -> Option<Vec<u8>> {
        self.open(Loader::bytes)
    }

    fn open<T>(self, read: fn(&Loader, &str) -> Result<T, String>) -> Option<T> {
        let contents = read(self.loader, &self.text()?.replace('\\', "/"));
        self.loader.accept(contents.map_err(|message| self.place().error(message)))
    }

    pub fn is_list(self) -> bool {
        matches!(self.node.content, Content::List(_))
    }

    pub fn is_table(self) -> bool {
        matches!(self.node.content, Content::Table(_))
    }

    /// The items of a list. Anything else is a list of one.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> {
        let nodes = match &self.node.content {
            Content::List(items) => items.as_slice(),
            _ => std::slice::from_ref(self.node),
        };
        nodes.iter().map(move |node| Self { node, ..self })
    }

    /// Reads every item, so that each one's mistakes are reported.
    pub fn each<T>(self, read: impl FnMut(Self) -> Option<T>) -> Option<Vec<T>> {
        self.items().map(read).collect::<Vec<_>>().into_iter().collect()
    }

    /// As [`Self::each`], for a list that is drawn from.
    pub fn at_least_one<T>(self, read: impl FnMut(Self) -> Option<T>) -> Option<Vec<T>> {
        if self.items().len() == 0 {
            return self.reject(format!("`{}` is empty", self.key), "list something, or remove it");
        }
        self.each(read)
    }

    /// A table whose keys are ours: one that is never asked for is a mistake.
    pub fn table(self) -> Option<Table<'a>> {
        match &self.node.content {
            Content::Table(entries) => Some(Table::new(self, entries)),
            _ => self.expected("a table", "{ … }"),
        }
    }

    /// The values of a table whose keys are the user's.
    pub fn entries(self) -> Vec<Self> {
        self.table().map_or_default(Table::into_entries)
    }
}
