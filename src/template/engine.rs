//! How minijinja is set up: strictness, limits, escaping and our filters.

use std::collections::BTreeSet;
use std::io;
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
const LONGEST_OUTPUT_MIB: usize = 64;
/// minijinja compiles a chain of operators by recursion, so a long enough one overflows the stack.
const MOST_OPERATORS: usize = 500;

const STRING: &str = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;

/// How filled-in values are kept from being read as syntax. No filter turns it off.
#[derive(Clone, Copy)]
pub enum Escape {
    Nothing,
    Url,
    Regex,
}

/// A clone shares the filters of the original, which are most of its size.
pub fn environment(escape: Escape) -> Environment<'static> {
    static ALL: LazyLock<[Environment; 3]> =
        LazyLock::new(|| [Escape::Nothing, Escape::Url, Escape::Regex].map(build));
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
    static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"{STRING}|([-+*/%~|.<>=(\[]|(?-u:\b)(?:and|or|not|if|is|in)(?-u:\b))"))
    });
    let operators =
        |code| OPERATOR.captures_iter(code).filter(|found| found.get(1).is_some()).count();
    if text.len() > MOST_OPERATORS && code(text).any(|code| operators(code) > MOST_OPERATORS) {
        let why = format!("a tag may have {MOST_OPERATORS} operators at most");
        return Err(Error::new(ErrorKind::SyntaxError, why));
    }
    if text.matches("elif").count() > MOST_OPERATORS {
        let why = format!("it may have {MOST_OPERATORS} of `elif` at most");
        return Err(Error::new(ErrorKind::SyntaxError, why));
    }
    environment.add_template_owned(NAME, text.to_owned())
}

/// What is between the braces of each tag.
fn code(text: &str) -> impl Iterator<Item = &str> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let not_code = r"\{%[-+\s]*raw[-+\s]*%\}.*?\{%[-+\s]*endraw|\{#.*?#\}";
        pattern(&format!(r"{not_code}|\{{[{{%]((?:{STRING}|.)*?)[}}%]\}}"))
    });
    TAG.captures_iter(text).filter_map(|tag| Some(tag.get(1)?.as_str()))
}

/// Unicode's classes would take longer to compile than a project takes to load.
fn pattern(source: &str) -> Regex {
    let source = source.replace(r"\s", "[[:space:]]").replace(r"\w", "[[:word:]]");
    Regex::new(&format!("(?s){source}")).expect("valid pattern")
}

/// The first filter or test in `text` that does not exist. minijinja looks one up only when it runs.
pub fn unknown_filter<'t>(environment: &Environment, text: &'t str) -> Option<&'t str> {
    static USE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"{STRING}|(?:\||^[-+\s]*filter\s)\s*(\w+)|\sis\s+(?:not\s+)?(\w+)"))
    });
    code(text).flat_map(|code| USE.captures_iter(code)).find_map(|used| {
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
    let mut output = Capped(Vec::new());
    match environment.get_template(NAME)?.render_captured_to(scope.value(), &mut output) {
        Ok(_) => Ok(String::from_utf8(output.0).expect("a template writes text")),
        Err(error) if error.kind() == ErrorKind::WriteFailure => Err(Error::new(
            ErrorKind::WriteFailure,
            format!("it gives over {LONGEST_OUTPUT_MIB} MiB"),
        )),
        Err(error) => Err(error),
    }
}

struct Capped(Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > LONGEST_OUTPUT_MIB << 20 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn describe(error: &Error) -> String {
    if error.kind() == ErrorKind::OutOfFuel {
        return format!(
            "it takes over {} million steps, by a long loop or a very large value",
            FUEL / 1_000_000
        );
    }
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
