//! A table of settings. The keys that its reader asks for are the only list of valid keys.

use serde::de::DeserializeOwned;

use super::problem::{UNKNOWN_KEY, nearest};
use super::tree::Entry;
use super::{Setting, suggest};

/// Reports unknown and missing keys when dropped, so ask for every key before returning early.
pub struct Table<'a> {
    pub whole: Setting<'a>,
    entries: &'a [Entry],
    asked: Vec<&'static str>,
    missing: Vec<(&'static str, &'static str)>,
}

impl<'a> Table<'a> {
    pub(super) fn new(whole: Setting<'a>, entries: &'a [Entry]) -> Self {
        Self { whole, entries, asked: Vec::new(), missing: Vec::new() }
    }

    fn setting(&self, entry: &'a Entry) -> Setting<'a> {
        Setting { key: &entry.key, node: &entry.node, loader: self.whole.loader }
    }

    pub fn get(&mut self, key: &'static str) -> Option<Setting<'a>> {
        if !self.asked.contains(&key) {
            self.asked.push(key);
        }
        self.entries.iter().find(|entry| entry.key == key).map(|entry| self.setting(entry))
    }

    pub fn has(&mut self, key: &'static str) -> bool {
        self.get(key).is_some()
    }

    pub fn read<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(Setting<'a>) -> Option<T>,
    ) -> Option<T> {
        self.get(key).and_then(read)
    }

    /// A key that must be there; `help` says what to write.
    pub fn need(&mut self, key: &'static str, help: &'static str) -> Option<Setting<'a>> {
        let found = self.get(key);
        if found.is_none() {
            self.missing.push((key, help));
        }
        found
    }

    /// The items under `key` that can be read.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        read: impl FnMut(Setting<'a>) -> Option<T>,
    ) -> Vec<T> {
        self.get(key).into_iter().flat_map(Setting::items).filter_map(read).collect()
    }

    /// Reports a table that has both of two keys.
    pub fn exclusive(&mut self, first: &'static str, second: &'static str) {
        if let (Some(_), Some(setting)) = (self.get(first), self.get(second)) {
            setting
                .reject::<()>(format!("`{first}` and `{second}` are both set"), "keep one of them");
        }
    }

    /// Gives up on the other keys, when a mistake leaves it unknown which are valid.
    pub fn skip_rest(&mut self) {
        self.entries = &[];
    }

    /// The keys that nobody has asked for, read by the type's own rules.
    pub fn rest<T: DeserializeOwned>(&mut self) -> Option<T> {
        let rest = std::mem::take(&mut self.entries)
            .iter()
            .filter(|entry| !self.asked.contains(&entry.key.as_str()))
            .map(|entry| (entry.key.clone(), self.setting(entry).json()));
        serde_json::from_value(rest.collect()).map_or_else(
            |error| self.whole.report(self.whole.place().error(error.to_string())),
            Some,
        )
    }

    pub(super) fn into_entries(mut self) -> Vec<Setting<'a>> {
        std::mem::take(&mut self.entries).iter().map(|entry| self.setting(entry)).collect()
    }
}

impl Drop for Table<'_> {
    fn drop(&mut self) {
        let loader = self.whole.loader;
        for Entry { key, key_place, .. } in self.entries {
            if !self.asked.contains(&key.as_str()) {
                let meant = nearest(key, &self.asked);
                self.missing.retain(|(missing, _)| Some(*missing) != meant);
                let help = suggest(key, self.asked.iter().copied());
                loader.report(key_place.error(format!("{UNKNOWN_KEY} `{key}`")).help(help));
            }
        }
        for (key, help) in &self.missing {
            loader.report(self.whole.place().error(format!("`{key}` is missing")).help(*help));
        }
    }
}
