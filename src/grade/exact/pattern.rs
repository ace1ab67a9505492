//! A user's regular expression, which may hold templates.

use std::borrow::Cow;
use std::error::Error;

use regex::Regex;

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
            Err(error) => {
                let cause = error.to_string();
                let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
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
