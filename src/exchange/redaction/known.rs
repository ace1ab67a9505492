//! The details found so far, indexed, since one tool result may hold thousands.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use indexmap::IndexMap;
use jiff::civil::Date;

use super::{CREDENTIAL, IDENTITY_NUMBER, SECURITY_CODE, Slot};
use crate::spoken::dates::{self, Mention};
use crate::spoken::{Spoken, key, phone_key};

#[derive(Default)]
pub struct Known {
    /// By the value's key.
    slots: IndexMap<String, Slot>,
    /// Each field's keys backwards, so that those with one ending are together.
    endings: BTreeMap<&'static str, BTreeMap<Vec<u8>, Slot>>,
    /// By month and day, as one may be said without its year.
    birthdays: BTreeMap<(i8, i8), Vec<(Date, usize)>>,
    birthday_count: usize,
    /// Of the keys in `slots`, in their order.
    finder: OnceLock<AhoCorasick>,
}

impl Known {
    pub fn add(&mut self, field: &'static str, value: &str) {
        let born = (field == "birth_date")
            .then(|| dates::placed(value).find_map(|(_, date)| date.in_the_past()));
        let nth_birthday = born.flatten().map(|date| self.add_birthday(date));
        let wanted = if field == "phone" { phone_key(value) } else { key(value) };
        if !is_telling(field, value, &wanted) || self.slots.contains_key(&wanted) {
            return;
        }
        let endings = self.endings.entry(field).or_default();
        let backwards: Vec<_> = wanted.bytes().rev().collect();
        // A part of a value that is known, such as a surname's last word, stands for the same thing.
        let whole = endings.range(backwards.clone()..).next();
        let whole = whole.filter(|(known, _)| known.starts_with(&backwards)).map(|(_, slot)| slot);
        let part = || (1..backwards.len()).find_map(|length| endings.get(&backwards[..length]));
        let slot =
            whole.or_else(part).copied().unwrap_or((field, nth_birthday.unwrap_or(endings.len())));
        endings.insert(backwards, slot);
        self.slots.insert(wanted, slot);
        self.finder.take();
    }

    /// Gives how many other birthdays came before it.
    fn add_birthday(&mut self, date: Date) -> usize {
        let same_day = self.birthdays.entry((date.month(), date.day())).or_default();
        if let Some((_, nth)) = same_day.iter().find(|(known, _)| *known == date) {
            return *nth;
        }
        same_day.push((date, self.birthday_count));
        self.birthday_count += 1;
        self.birthday_count - 1
    }

    pub fn has_first_name(&self, name: &str) -> bool {
        matches!(self.slots.get(&key(name)), Some(("first_name", _)))
    }

    pub fn birthday(&self, said: Mention) -> Option<Slot> {
        let Mention::Calendar { month, day, .. } = said else { return None };
        let same_day = self.birthdays.get(&(month, day))?;
        let (_, nth) = same_day.iter().find(|(born, _)| said.fits(*born, *born))?;
        Some(("birth_date", *nth))
    }

    /// Every place in `spoken` that spells one. They may overlap.
    pub fn find(&self, spoken: &Spoken) -> impl Iterator<Item = (Range<usize>, Slot)> {
        let finder = self.finder.get_or_init(|| {
            // The other kinds take longer to build than a call takes to search.
            let kind = Some(AhoCorasickKind::NoncontiguousNFA);
            AhoCorasick::builder().kind(kind).build(self.slots.keys()).expect("keys fit in memory")
        });
        let starts = Vec::from_iter(spoken.starts());
        finder.find_overlapping_iter(spoken.letters()).filter_map(move |found| {
            starts.binary_search(&found.start()).ok()?;
            let (wanted, slot) = self.slots.get_index(found.pattern().as_usize())?;
            Some((spoken.match_at(found.start(), wanted)?, *slot))
        })
    }
}

/// Anything shorter, or an "unknown" where a number should be, would be found everywhere.
fn is_telling(field: &str, value: &str, wanted: &str) -> bool {
    match field {
        "phone" | "zip" | "account" | "birth_date" | IDENTITY_NUMBER => {
            wanted.len() >= 4 && (wanted.contains(|c: char| c.is_ascii_digit()) || wanted.len() > 8)
        }
        "email" | "street" => wanted.len() >= 5 && !value.chars().all(char::is_alphabetic),
        SECURITY_CODE | CREDENTIAL => wanted.len() >= 3,
        _ => wanted.len() >= 2 && !["unknown", "none", "null", "na"].contains(&wanted),
    }
}
