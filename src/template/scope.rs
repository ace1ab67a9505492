//! The values that a call's templates see.

use std::sync::Arc;

use jiff::civil::Date;
use minijinja::value::{DynObject, Enumerator, Object, ObjectRepr, Serde, ValueKind};
use minijinja::{Value, context};
use serde::{Deserialize, Serialize};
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
#[derive(Clone, Default, Deserialize)]
pub struct Data(Value);

impl Data {
    pub fn new(json: &impl Serialize) -> Self {
        Self(Serde(json).into())
    }

    /// For mocks to look things up in, by name.
    pub fn of_records(files: impl IntoIterator<Item = (String, Self)>) -> Self {
        Self(Records::wrap(Value::from_pairs(files.into_iter().map(|(name, file)| (name, file.0)))))
    }

    /// The first part of `path` that a record lacks, with the keys that it has.
    pub(super) fn lacks<'p>(
        &self,
        path: impl Iterator<Item = &'p str>,
    ) -> Option<(&'p str, Vec<String>)> {
        let mut value = self.0.clone();
        for part in path {
            let record = value.as_object().filter(|_| value.kind() == ValueKind::Map)?;
            value = match record.get_value(&part.into()) {
                Some(found) => found,
                None => {
                    return Some((part, record.try_iter()?.map(|key| key.to_string()).collect()));
                }
            };
        }
        None
    }
}

impl FromIterator<Self> for Data {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self(items.into_iter().map(|item| item.0).collect())
    }
}

/// Lets the number 17 find the key "17": JSON has only text keys, and models send ids as either.
#[derive(Debug)]
pub(super) struct Records(DynObject);

impl Records {
    /// Each part is wrapped as it is looked up, so that a large file takes no more memory for it.
    fn wrap(value: Value) -> Value {
        value.as_object().map(|object| Value::from_object(Self(object.clone()))).unwrap_or(value)
    }
}

impl Object for Records {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        self.0.repr()
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let is_text_key = key.is_number() && self.0.repr() == ObjectRepr::Map;
        let as_text = is_text_key.then(|| Value::from(key.to_string()));
        self.0.get_value(as_text.as_ref().unwrap_or(key)).map(Self::wrap)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        self.0.get_value_by_str(key).map(Self::wrap)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.0.enumerate() {
            Enumerator::Seq(length) => Enumerator::Seq(length),
            // Keys alone, so that each value comes by way of `get_value`.
            _ => self.0.try_iter().map_or(Enumerator::Empty, Enumerator::Iter),
        }
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        self.0.enumerator_len()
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
