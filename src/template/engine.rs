//! How minijinja is set up: strictness, limits, escaping and our filters.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::Date;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use percent_encoding::utf8_percent_encode;
use regex::Regex;

use super::Scope;
use crate::settings::RESERVED_IN_URLS;

/// Each environment holds one template, under this name.
const NAME: &str = "template";
/// Instructions that one rendering may take: room to scan a large data file, but not to spin.
const FUEL: u64 = 5_000_000;

/// How filled-in values are kept from being read as syntax. No filter turns it off.
#[derive(Clone, Copy)]
pub enum Escape {
    Nothing,
    Url,
    Regex,
}

pub fn environment(escape: Escape) -> Environment<'static> {
    let mut environment = Environment::new();
    // Semi-strict lets `{% if state.booking %}` ask about a key that no mock has set yet.
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_fuel(Some(FUEL));
    environment.set_syntax(
        SyntaxConfig::builder().keep_trailing_newline(true).build().expect("default delimiters"),
    );
    environment.add_filter("add_days", add_days);
    environment.add_filter("date", format_date);
    match escape {
        Escape::Nothing => {}
        Escape::Url => environment.set_formatter(|out, _, value| {
            if value.is_none() {
                return Err(Error::new(ErrorKind::UndefinedError, "a value in the URL is null"));
            }
            Ok(write!(out, "{}", utf8_percent_encode(&value.to_string(), RESERVED_IN_URLS))?)
        }),
        Escape::Regex => environment
            .set_formatter(|out, _, value| Ok(out.write_str(&regex::escape(&value.to_string()))?)),
    }
    environment
}

pub fn add(environment: &mut Environment<'static>, text: &str) -> Result<(), Error> {
    environment.add_template_owned(NAME, text.to_owned())
}

/// The first filter or test in `text` that does not exist. minijinja looks one up only when it runs.
pub fn unknown_filter<'t>(environment: &Environment, text: &'t str) -> Option<&'t str> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let string = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
        let not_code = r"\{%[-+\s]*raw[-+\s]*%\}.*?\{%[-+\s]*endraw|\{#.*?#\}";
        [
            format!(r"(?s){not_code}|\{{[{{%]((?:{string}|.)*?)[}}%]\}}"),
            format!(r"(?s){string}|(?:\||^[-+\s]*filter\s)\s*(\w+)|\sis\s+(?:not\s+)?(\w+)"),
        ]
        .map(|pattern| Regex::new(&pattern).expect("valid pattern"))
    });
    let [tags, uses] = &*PATTERNS;
    let code = tags.captures_iter(text).filter_map(|tag| tag.get(1));
    code.flat_map(|code| uses.captures_iter(code.as_str())).find_map(|used| {
        let name = used.get(1).or(used.get(2))?.as_str();
        let error = match used.get(1) {
            Some(_) => environment.empty_state().apply_filter(name, &[]).err()?,
            None => environment.empty_state().perform_test(name, &[]).err()?,
        };
        matches!(error.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest).then_some(name)
    })
}

pub fn names(environment: &Environment) -> BTreeSet<String> {
    let used =
        environment.templates().flat_map(|(_, template)| template.undeclared_variables(true));
    used.filter(|name| environment.globals().all(|(global, _)| global != name)).collect()
}

pub fn render(environment: &Environment, scope: &Scope) -> Result<String, Error> {
    environment.get_template(NAME)?.render(scope.value())
}

pub fn describe(error: &Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
}

fn date_error(error: jiff::Error) -> Error {
    Error::new(ErrorKind::InvalidOperation, error.to_string())
}

fn add_days(date: &str, days: i16) -> Result<String, Error> {
    let moved = date.parse().and_then(|date: Date| date.checked_add(days.days()));
    Ok(moved.map_err(date_error)?.to_string())
}

fn format_date(date: &str, format: &str) -> Result<String, Error> {
    date.parse().and_then(|date: Date| jiff::fmt::strtime::format(format, date)).map_err(date_error)
}
