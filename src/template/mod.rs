//! Templates: checked and compiled when the project loads, filled in once per use.

mod engine;
mod headers;
mod json;
mod limits;
mod names;
mod scope;
mod syntax;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use engine::Escape;
pub use headers::Headers;
pub use json::JsonTemplate;
use minijinja::{Environment, ErrorKind};
pub use names::Names;
use regex::regex;
pub use scope::{Data, Scope};

use crate::record::{Fault, FaultKind, Party};
use crate::settings::{Loader, Place, Setting, Source, Table};

/// Text with `{{ … }}` in it. What is filled in is never read as a template again.
#[derive(Clone)]
pub struct Template {
    source: Arc<str>,
    /// Absent for plain text, which costs nothing to render.
    compiled: Option<Arc<Compiled>>,
}

struct Compiled {
    environment: Arc<Environment<'static>>,
    /// Dotted names such as `args.zip`.
    names: BTreeSet<String>,
    place: Place,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct RenderError {
    message: String,
    /// The template looked in `args` or `data` for something that is not there.
    pub is_failed_lookup: bool,
}

impl From<RenderError> for Fault {
    fn from(error: RenderError) -> Self {
        Self::new(Party::Harness, FaultKind::Template, error.message)
    }
}

impl Template {
    pub fn plain(text: &str) -> Self {
        Self { source: text.into(), compiled: None }
    }

    /// One that a run's record holds, and that was checked when the run began.
    pub fn recorded(text: &str) -> Self {
        let place = Arc::new(Source { name: "run.json".into(), text: String::new() }).at(0..0);
        let compiled =
            has_tags(text).then(|| engine::compile(text, Escape::Nothing).ok()).flatten();
        let compiled = compiled
            .map(|environment| Compiled { environment, names: BTreeSet::new(), place }.into());
        Self { source: text.into(), compiled }
    }

    pub fn read(setting: Setting, names: &Names) -> Option<Self> {
        Self::read_escaped(setting, names, Escape::Nothing)
    }

    pub fn read_escaped(setting: Setting, names: &Names, escape: Escape) -> Option<Self> {
        let text = setting.text()?;
        if names.has_env() {
            note_typed_keys(setting, &text, escape);
        }
        Self::compile(&text, setting.place(), setting.loader, names, escape)
    }

    /// Text under the first key, or in the file that the second names.
    pub fn read_inline_or_file(
        table: &mut Table,
        [inline, file]: [&'static str; 2],
        names: &Names,
    ) -> Option<Self> {
        table.exclusive(inline, file);
        let inline = table.read(inline, |text| Self::read(text, names));
        inline.or(table.read(file, |file| Self::read_file(file, names)))
    }

    fn read_file(setting: Setting, names: &Names) -> Option<Self> {
        let file = setting.file()?;
        let whole = file.at(0..file.text.len());
        Self::compile(file.text.trim_end(), &whole, setting.loader, names, Escape::Nothing)
    }

    fn compile(
        text: &str,
        place: &Place,
        loader: &Loader,
        known: &Names,
        escape: Escape,
    ) -> Option<Self> {
        if !has_tags(text) {
            return Some(Self::plain(text));
        }
        // Each takes some 10 KiB, and a project says the same things many times over.
        let key = format!("{} {text}", escape as u8);
        let compiled = loader.shared(&key, || engine::compile(text, escape).map_err(Arc::new));
        let mut environment = loader.accept(compiled.map_err(|error| {
            let line = error.line().and_then(|line| text.lines().nth(line.saturating_sub(1)));
            (place.narrowed_to(line.unwrap_or(text)))
                .error(format!("bad template: {}", engine::describe(&error)))
                .help(match text.contains('\u{a0}') {
                    true => "it has a no-break space; type an ordinary one in its place",
                    false => "for braces that are meant as text, write {% raw %}…{% endraw %}",
                })
        }))?;
        if let Some(name) = engine::unknown_filter(&environment, text) {
            let problem = place.narrowed_to(name).error(format!("unknown filter or test `{name}`"));
            loader
                .report(problem.help("there are minijinja's built-in ones, `add_days` and `date`"));
            return None;
        }
        let names = engine::names(&environment);
        let mut secrets = BTreeMap::new();
        let mut all_known = true;
        for name in &names {
            let checked = known.check(name, text, &place.narrowed_to(name), loader);
            match loader.accept(checked) {
                Some(secret) => secrets.extend(secret),
                None => all_known = false,
            }
        }
        if !secrets.is_empty() {
            Arc::make_mut(&mut environment).add_global("env", secrets);
        }
        let compiled = Compiled { environment, names, place: place.clone() };
        all_known.then(|| Self { source: text.into(), compiled: Some(compiled.into()) })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The text with a stand-in for each value, for checking the syntax around them.
    pub fn outline(&self) -> Cow<'_, str> {
        let tag = regex!(r"(?s)\{\{.*?\}\}|\{%.*?%\}");
        self.fixed().map_or_else(|| tag.replace_all(&self.source, "1"), Cow::Borrowed)
    }

    /// The text, if it is the same for every call.
    pub fn fixed(&self) -> Option<&str> {
        self.compiled.is_none().then_some(&self.source)
    }

    pub fn render(&self, scope: &Scope) -> Result<Cow<'_, str>, RenderError> {
        let Some(compiled) = &self.compiled else { return Ok(Cow::Borrowed(&self.source)) };
        engine::render(&compiled.environment, scope)
            .map(Cow::Owned)
            .map_err(|error| compiled.explain(&error, scope))
    }
}

fn has_tags(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// Wherever a key may come from `env`, one may also have been typed in.
fn note_typed_keys(setting: Setting, text: &str, escape: Escape) {
    let mut secrets = setting.loader.secrets();
    secrets.add_if_credential(setting.key, text);
    if let (Escape::Url, Some((_, query))) = (escape, text.split_once('?')) {
        secrets.add_from_query(query);
    }
}

impl Compiled {
    fn explain(&self, error: &minijinja::Error, scope: &Scope) -> RenderError {
        let is_undefined = error.kind() == ErrorKind::UndefinedError;
        let unset = |name: &&String| is_undefined && !scope.has(name);
        let (cause, is_failed_lookup) = match self.names.iter().find(unset) {
            Some(name) => (format!("`{name}` is not set"), name.starts_with("args.")),
            None => {
                let reads_data = self.names.iter().any(|name| name.starts_with("data."));
                (engine::describe(error), is_undefined && reads_data)
            }
        };
        RenderError {
            message: format!("the template at {} failed: {cause}", self.place),
            is_failed_lookup,
        }
    }
}
