//! A mistake in a user's file: where it is, what it is, and how to mend it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use indexmap::IndexMap;

use super::secrets::star_out_credentials;

/// Enough to work through, and few enough that a wrong file does not bury the terminal.
const MOST_SHOWN: usize = 100;
/// A problem that is in more places than this is quoted once.
const MOST_REPEATED: usize = 3;
const MOST_WARNING_PLACES: usize = 10;
pub(super) const UNKNOWN_KEY: &str = "unknown key";

pub struct Source {
    pub name: String,
    pub text: String,
}

#[derive(Clone)]
pub struct Place {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Source {
    pub fn at(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { source: self.clone(), span }
    }

    /// The whole of a line, numbered from 1.
    pub fn line(self: &Arc<Self>, number: usize) -> Place {
        let mut lines = self.text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(number.saturating_sub(1)).map(str::len).sum();
        self.at(start..start + lines.next().map_or(0, |line| line.trim_end().len()))
    }
}

impl Place {
    /// Narrows to `text` if the file spells it that way.
    pub fn narrowed_to(&self, text: &str) -> Self {
        let within = self.source.text.get(self.span.clone()).and_then(|all| all.find(text));
        let start = within.map(|offset| self.span.start + offset);
        start.map_or_else(|| self.clone(), |start| self.source.at(start..start + text.len()))
    }

    pub fn error(&self, message: impl Into<String>) -> Problem {
        Problem { place: Some(self.clone()), ..Problem::new(message) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let before = self.source.text.get(..self.span.start).unwrap_or_default();
        write!(f, "{}:{}", self.source.name, before.matches('\n').count() + 1)
    }
}

pub struct Problem {
    place: Option<Place>,
    message: String,
    help: Option<String>,
    pub(super) is_warning: bool,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { place: None, message: message.into(), help: None, is_warning: false }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Shown, but no reason to stop.
    pub fn into_warning(self) -> Self {
        Self { is_warning: true, ..self }
    }

    pub(super) fn is_unknown_key(&self) -> bool {
        self.message.starts_with(UNKNOWN_KEY)
    }

    fn position(&self) -> Option<(&str, usize)> {
        self.place.as_ref().map(|place| (place.source.name.as_str(), place.span.start))
    }
}

impl Problem {
    /// `others` are the same problem in other places.
    fn render(&self, others: &[&Self]) -> String {
        let level = if self.is_warning { Level::WARNING } else { Level::ERROR };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(Place { source, span }) = &self.place {
            let snippet = Snippet::source(star_out_credentials(&source.text)).path(&source.name);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span.clone())));
        }
        if !others.is_empty() {
            let listed = if self.is_warning { MOST_WARNING_PLACES } else { MOST_SHOWN };
            let places = others.iter().take(listed).filter_map(|other| other.place.as_ref());
            let more = others.len().checked_sub(listed).filter(|more| *more > 0);
            let places: Vec<_> = places
                .map(Place::to_string)
                .chain(more.map(|more| format!("and {more} more")))
                .collect();
            group = group.element(Level::NOTE.message(format!("also at {}", places.join(", "))));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group]) + "\n\n"
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(&[]))
    }
}

/// Everything found wrong with a project, in file order.
#[derive(Default)]
pub struct Problems(Vec<Problem>);

impl Problems {
    pub fn new(mut all: Vec<Problem>) -> Self {
        all.sort_by(|a, b| (a.position(), &a.message).cmp(&(b.position(), &b.message)));
        all.dedup_by(|a, b| a.position() == b.position() && a.message == b.message);
        Self(all)
    }

    pub fn errors(&self) -> usize {
        self.0.iter().filter(|problem| !problem.is_warning).count()
    }

    pub fn warnings(&self) -> usize {
        self.0.len() - self.errors()
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut alike = IndexMap::<_, Vec<_>>::new();
        for problem in &self.0 {
            alike.entry((&problem.message, &problem.help)).or_default().push(problem);
        }
        // Errors first, or a hundred warnings could hide the one mistake.
        alike.sort_by_key(|_, same| same[0].is_warning);
        let groups = alike
            .values()
            .flat_map(|same| same.chunks(if same.len() > MOST_REPEATED { same.len() } else { 1 }));
        for same in groups.clone().take(MOST_SHOWN) {
            f.write_str(&same[0].render(&same[1..]))?;
        }
        match groups.count().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "and {more} more"),
        }
    }
}

/// The one of `known` that `given` is most likely a slip for.
pub(super) fn nearest<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    let given = given.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let is_part = given.len() > 3 && name.contains(&given);
        strsim::normalized_damerau_levenshtein(&given, &name).max(if is_part { 0.6 } else { 0.0 })
    };
    let scored = known.iter().rev().map(|&name| (likeness(name), name));
    scored
        .filter(|(score, _)| *score >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Help for a name that is not one of `known`: the near miss, or else the choices.
pub fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 24;
    let known: Vec<_> = known.into_iter().collect();
    match nearest(given, &known) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "none is defined here".into(),
        None if known.len() > MOST_LISTED => {
            format!("the choices include {}", known[..MOST_LISTED].join(", "))
        }
        None => format!("the choices are {}", known.join(", ")),
    }
}
