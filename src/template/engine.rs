//! How minijinja is set up: strictness, escaping and our filters.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use jiff::ToSpan;
use jiff::civil::Date;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value};
use percent_encoding::utf8_percent_encode;

use super::Scope;
use super::limits::{self, Capped, FUEL};
use super::syntax::{self, Use};
use crate::settings::RESERVED_IN_URLS;

/// Each environment holds one template, under this name.
const NAME: &str = "template";
const BOUNDED: &str = "_bounded";

/// How filled-in values are kept from being read as syntax. No filter turns it off in a URL or a pattern.
#[derive(Clone, Copy)]
pub enum Escape {
    Nothing,
    Url,
    Regex,
    /// For text that spells JSON, whose values are mostly between quotes. `tojson` makes its own.
    Json,
}

/// A clone shares the filters of the original, which are most of its size.
pub fn environment(escape: Escape) -> Environment<'static> {
    static ALL: LazyLock<[Environment; 4]> =
        LazyLock::new(|| [Escape::Nothing, Escape::Url, Escape::Regex, Escape::Json].map(build));
    ALL[escape as usize].clone()
}

fn build(escape: Escape) -> Environment<'static> {
    let mut environment = Environment::new();
    // Semi-strict lets `{% if state.booking %}` ask about a key that no mock has set yet.
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_fuel(Some(FUEL));
    environment.set_syntax(
        SyntaxConfig::builder().keep_trailing_newline(true).build().expect("default delimiters"),
    );
    environment.add_filter("add_days", add_days);
    environment.add_filter("date", format_date);
    environment.add_filter(BOUNDED, limits::bounded);
    match escape {
        Escape::Nothing => environment.set_formatter(print),
        Escape::Url => environment.set_formatter(|out, _, value| {
            if value.is_none() {
                return Err(Error::new(ErrorKind::UndefinedError, "a value in the URL is null"));
            }
            Ok(write!(out, "{}", utf8_percent_encode(&spelt(value)?, RESERVED_IN_URLS))?)
        }),
        Escape::Regex => environment
            .set_formatter(|out, _, value| Ok(out.write_str(&regex::escape(&spelt(value)?))?)),
        Escape::Json => environment.set_formatter(|out, state, value| match value.as_str() {
            Some(text) if !value.is_safe() => {
                let quoted = serde_json::Value::from(text).to_string();
                Ok(out.write_str(&quoted[1..quoted.len() - 1])?)
            }
            _ => print(out, state, value),
        }),
    }
    environment
}

fn print(out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    match is_spelt_as_json(value) {
        true => Ok(out.write_str(&spelt(value)?)?),
        false => minijinja::escape_formatter(out, state, value),
    }
}

/// minijinja would spell a record, `true` or `null` as Python does.
fn is_spelt_as_json(value: &Value) -> bool {
    use ValueKind::{Bool, Iterable, Map, None, Seq};
    matches!(value.kind(), Bool | None | Seq | Map | Iterable)
}

fn spelt(value: &Value) -> Result<String, Error> {
    if !is_spelt_as_json(value) {
        return Ok(value.to_string());
    }
    let mut json = Capped::<Vec<u8>>::default();
    serde_json::to_writer(&mut json, value).map_err(|error| match error.is_io() {
        true => limits::too_long(),
        false => Error::new(ErrorKind::BadSerialization, error.to_string()),
    })?;
    Ok(String::from_utf8_lossy_owned(json.output))
}

pub fn compile(text: &str, escape: Escape) -> Result<Arc<Environment<'static>>, Error> {
    limits::check_text(text)?;
    let mut environment = environment(escape);
    let bounded = syntax::filtering_sets(text, BOUNDED);
    if bounded != text {
        // Mistakes are found in what the user wrote.
        environment.template_from_str(text)?;
    }
    environment.add_template_owned(NAME, bounded.into_owned())?;
    Ok(environment.into())
}

/// The first filter or test in `text` that does not exist. minijinja looks one up only when it runs.
pub fn unknown_filter<'t>(environment: &Environment, text: &'t str) -> Option<&'t str> {
    syntax::filters_and_tests(text).find_map(|used| {
        let (name, error) = match used {
            Use::Filter(name) => (name, environment.empty_state().apply_filter(name, &[]).err()?),
            Use::Test(name) => (name, environment.empty_state().perform_test(name, &[]).err()?),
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
    let mut capped = Capped::<Vec<u8>>::default();
    match environment.get_template(NAME)?.render_captured_to(scope.value(), &mut capped) {
        Ok(_) => Ok(String::from_utf8(capped.output).expect("a template writes text")),
        Err(error) if error.kind() == ErrorKind::WriteFailure => Err(limits::too_long()),
        Err(error) => Err(error),
    }
}

pub fn describe(error: &Error) -> String {
    if error.kind() == ErrorKind::OutOfFuel {
        return format!(
            "it takes over {} million steps, by a long loop or a very large value",
            FUEL / 1_000_000
        );
    }
    let cause = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    match error.kind() {
        ErrorKind::UnknownMethod => format!("{cause}; use a filter, as in `| items`"),
        _ => cause,
    }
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
