//! The values that a call's templates see.

use std::sync::Arc;

use jiff::civil::Date;
use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{Value, context};
use serde::Serialize;
use serde_json::Map;

use crate::record::{Call, Identity};

/// Cheap to make: the call's own values are converted only when a template asks for them.
#[derive(Clone)]
pub struct Scope(Arc<Roots>);

#[derive(Clone, Debug)]
struct Roots {
    caller: Arc<Identity>,
    facts: Arc<Map<String, serde_json::Value>>,
    session: Arc<str>,
    today: Date,
    more: Vec<(&'static str, Value)>,
}

/// JSON converted for templates, which can then be shared between calls at no cost.
#[derive(Clone, Default)]
pub struct Data(Value);

impl Data {
    pub fn new(json: &impl Serialize) -> Self {
        Self(Serde(json).into())
    }

    /// For mocks to look things up in. It is taken apart as it is converted, since it may be large.
    pub fn of_records(json: serde_json::Value) -> Self {
        Self(match json {
            serde_json::Value::Array(items) => {
                items.into_iter().map(|item| Self::of_records(item).0).collect()
            }
            serde_json::Value::Object(fields) => {
                let fields =
                    fields.into_iter().map(|(key, field)| (key, Self::of_records(field).0));
                Value::from_object(Records(Value::from_pairs(fields)))
            }
            scalar => Serde(scalar).into(),
        })
    }
}

impl FromIterator<Self> for Data {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self(items.into_iter().map(|item| item.0).collect())
    }
}

/// Lets the number 17 find the key "17": JSON has only text keys, and models send ids as either.
#[derive(Debug)]
struct Records(Value);

impl Object for Records {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let as_text = key.is_number().then(|| Value::from(key.to_string()));
        self.0.as_object()?.get_value(as_text.as_ref().unwrap_or(key))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.0.as_object().map_or(Enumerator::Empty, |map| map.enumerate())
    }
}

impl Scope {
    pub fn new(
        caller: Arc<Identity>,
        facts: Arc<Map<String, serde_json::Value>>,
        session: Arc<str>,
        today: Date,
    ) -> Self {
        Self(Arc::new(Roots { caller, facts, session, today, more: Vec::new() }))
    }

    pub fn of(call: &Call) -> Self {
        Self::new(call.caller.clone(), call.facts.clone(), call.session.clone(), call.today)
    }

    pub fn with(&self, more: impl IntoIterator<Item = (&'static str, Data)>) -> Self {
        let more = more.into_iter().map(|(root, data)| (root, data.0)).collect();
        Self(Arc::new(Roots { more, ..Roots::clone(&self.0) }))
    }

    pub fn caller(&self) -> &Identity {
        &self.0.caller
    }

    /// The value of `call.id`.
    pub fn session(&self) -> &str {
        &self.0.session
    }

    pub(super) fn value(&self) -> Value {
        Value::from_dyn_object(self.0.clone())
    }

    /// Whether the root and first field of a dotted name have a value.
    pub(super) fn has(&self, name: &str) -> bool {
        let found =
            name.split('.').take(2).try_fold(self.value(), |value, part| value.get_attr(part));
        name.starts_with("env.")
            || found.is_ok_and(|value| !value.is_undefined() && !value.is_none())
    }
}

impl Object for Roots {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "caller" => Value::from_dyn_object(self.caller.clone()),
            "facts" => Serde(&self.facts).into(),
            "call" => context! { id => self.session.clone() },
            "today" => self.today.to_string().into(),
            other => self.more.iter().find(|(root, _)| *root == other)?.1.clone(),
        })
    }
}

impl Object for Identity {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.field(key.as_str()?).map(Value::from)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&Self::FIELDS)
    }
}
