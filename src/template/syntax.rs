//! Finds the code in a template's text, for what minijinja does not check before it runs.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const STRING: &str = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;

/// An expression's code is group 1, and a statement's group 2.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let not_code = r"\{%[-+\s]*raw[-+\s]*%\}.*?\{%[-+\s]*endraw|\{#.*?#\}";
    let code = format!("((?:{STRING}|.)*?)");
    pattern(&format!(r"{not_code}|\{{\{{{code}\}}\}}|\{{%{code}%\}}"))
});

/// Unicode's classes would take longer to compile than a project takes to load.
fn pattern(source: &str) -> Regex {
    let source = source.replace(r"\s", "[[:space:]]").replace(r"\w", "[[:word:]]");
    Regex::new(&format!("(?s){source}")).expect("valid pattern")
}

/// What is between the braces of each tag.
fn code(text: &str) -> impl Iterator<Item = &str> {
    TAG.captures_iter(text).filter_map(|tag| Some(tag.get(1).or(tag.get(2))?.as_str()))
}

/// How many each tag has.
pub fn operators(text: &str) -> impl Iterator<Item = usize> {
    static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"{STRING}|([-+*/%~|.<>=(\[]|(?-u:\b)(?:and|or|not|if|is|in)(?-u:\b))"))
    });
    code(text).map(|code| OPERATOR.captures_iter(code).filter_map(|found| found.get(1)).count())
}

/// Whether its code allows for a name that is not set.
pub fn has_fallback(text: &str) -> bool {
    static GUARD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"{STRING}|(?-u:\b)(d|default|if|elif|or|defined|undefined)(?-u:\b)"))
    });
    code(text).flat_map(|code| GUARD.captures_iter(code)).any(|found| found.get(1).is_some())
}

/// Whether it opens, after any statements, as a JSON object or list does.
pub fn spells_json(text: &str) -> bool {
    static OPENING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:\s|\{%.*?%\})*(?:\[\s*)*[\[{]\s*""#));
    text.contains("{{") && text.contains('"') && OPENING.is_match(text)
}

pub enum Use<'t> {
    Filter(&'t str),
    Test(&'t str),
}

pub fn filters_and_tests(text: &str) -> impl Iterator<Item = Use<'_>> {
    static USE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"{STRING}|(?:\||^[-+\s]*filter\s)\s*(\w+)|\sis\s+(?:not\s+)?(\w+)"))
    });
    code(text).flat_map(|code| USE.captures_iter(code)).filter_map(|used| {
        let name = |group| Some(used.get(group)?.as_str());
        name(1).map(Use::Filter).or(name(2).map(Use::Test))
    })
}

/// `text`, with the value of each `{% set … = … %}` put through `filter`, which is told whether it goes into a field.
pub fn filtering_sets<'t>(text: &'t str, filter: &str) -> Cow<'t, str> {
    static SET: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(\{%[-+\s]*set\s[^=|]*=)(\s*[^%\s].*?)([-+]?%\})$"));
    if !text.contains("{%") {
        return text.into();
    }
    let filtered = |set: &Captures| {
        let (_, [target, value, end]) = set.extract();
        format!("{target}({value})|{filter}({}) {end}", target.contains('.'))
    };
    TAG.replace_all(text, |tag: &Captures| SET.replace(&tag[0], filtered).into_owned())
}
