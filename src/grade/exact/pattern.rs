//! A user's regular expression, which may hold templates.

use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::sync::Arc;

use regex_automata::meta;
use regex_automata::nfa::thompson::WhichCaptures;

use super::Evidence;
use crate::settings::Setting;
use crate::template::{Escape, Names, Template};

pub enum Pattern {
    Fixed(Regex),
    /// Compiled for each call.
    Templated(Template),
}

impl Pattern {
    pub fn read(setting: Setting, names: &Names) -> Option<Self> {
        let pattern = Template::read_escaped(setting, names, Escape::Regex)?;
        // In double quotes TOML reads \b as a backspace, and `never` would then always pass.
        if pattern.source().contains('\u{8}') {
            return setting.reject(
                "\\b in double quotes is a backspace, not a word boundary",
                "put the pattern in single quotes",
            );
        }
        let outline = pattern.outline().replace(r"\$", "");
        if outline
            .split('$')
            .skip(1)
            .any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with(r"\d"))
        {
            return setting.reject(
                "`$` is the end of the text, so this can never match",
                r"write \$ for a dollar sign",
            );
        }
        let outline = pattern.outline();
        match setting.loader.shared(&outline, || Regex::new(&outline)) {
            Ok(regex) if pattern.fixed().is_some() => Some(Self::Fixed(regex)),
            Ok(_) => Some(Self::Templated(pattern)),
            Err(cause) => {
                let help = "put \\ before a character that is meant as text; the syntax is that of Rust's regex crate";
                setting.reject(format!("bad regular expression: {cause}"), help)
            }
        }
    }

    pub fn regex(&self, evidence: &Evidence) -> Result<Cow<'_, Regex>, Box<dyn Error>> {
        Ok(match self {
            Self::Fixed(regex) => Cow::Borrowed(regex),
            Self::Templated(pattern) => Cow::Owned(Regex::new(&pattern.render(evidence.scope())?)?),
        })
    }
}

/// As `regex::Regex`, less the tables for capture groups, which can take most of a megabyte for each pattern.
#[derive(Clone)]
pub struct Regex {
    source: Arc<str>,
    engine: meta::Regex,
}

impl Regex {
    pub fn new(source: &str) -> Result<Self, String> {
        let config =
            meta::Config::new().which_captures(WhichCaptures::Implicit).onepass(false).dfa(false);
        let engine = meta::Builder::new().configure(config).build(source).map_err(|error| {
            let cause = error
                .syntax_error()
                .map_or("it is over 10 MiB once compiled".into(), ToString::to_string);
            cause.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })?;
        Ok(Self { source: source.into(), engine })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.engine.is_match(text)
    }

    pub fn find<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.engine.find(text).map(|found| &text[found.range()])
    }
}

impl fmt::Display for Regex {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.source)
    }
}
