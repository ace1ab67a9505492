//! A tool's own `route`, which lets the gateway stand in for a REST backend.

use std::collections::BTreeMap;

use matchit::Router;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::settings::Setting;

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

/// Tools by method and path.
#[derive(Default)]
pub struct Routes(BTreeMap<String, Router<String>>);

impl Routes {
    pub fn add(&mut self, tool: &str, setting: Setting) {
        setting.parse(|route| self.insert(tool, route));
    }

    pub fn insert(&mut self, tool: &str, route: &str) -> Result<(), String> {
        let parts =
            route.split_once(' ').map(|(method, path)| (method.to_uppercase(), path.trim()));
        let parts = parts.filter(|(method, path)| {
            METHODS.contains(&&**method) && path.starts_with('/') && !path.contains('?')
        });
        let (method, path) =
            parts.ok_or("write a method and a path, as in \"POST /customers/{id}/jobs\"")?;
        self.0
            .entry(method)
            .or_default()
            .insert(without_last_slash(path), tool.into())
            .map_err(|error| error.to_string())
    }

    /// The tool, and the arguments that are in the path.
    pub(super) fn find(&self, method: &str, path: &str) -> Option<(String, Map<String, Value>)> {
        let found = self.0.get(method)?.at(without_last_slash(path)).ok()?;
        let args = found.params.iter().map(|(name, value)| {
            (name.into(), percent_decode_str(value).decode_utf8_lossy().into())
        });
        Some((found.value.clone(), args.collect()))
    }
}

fn without_last_slash(path: &str) -> &str {
    Some(path.trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/")
}
