//! JSON whose strings are templates. Values are put into the structure, never into its text.

use std::io::Sink;
use std::sync::{Arc, LazyLock};

use minijinja::{Environment, Expression};
use serde_json::Value;

use super::limits::Capped;
use super::{Escape, Names, RenderError, Scope, Template, engine, syntax};
use crate::settings::{Loader, Setting};

static EXPRESSIONS: LazyLock<Environment> = LazyLock::new(|| engine::environment(Escape::Nothing));

#[derive(Clone)]
pub enum JsonTemplate {
    Fixed(Value),
    Text(Template),
    /// A string that is one whole `{{ … }}`, and so keeps the type of its value.
    Whole(Template, Arc<Expression<'static, 'static>>),
    List(Vec<Self>),
    Object(Vec<(String, Self)>),
}

impl JsonTemplate {
    pub fn read(setting: Setting, names: &Names) -> Option<Self> {
        let template = if setting.is_list() {
            Self::List(setting.each(|item| Self::read(item, names))?)
        } else if setting.is_table() {
            let read = |field: Setting| Some((field.key.to_owned(), Self::read(field, names)?));
            let fields: Vec<_> = setting.entries().into_iter().map(read).collect();
            Self::Object(fields.into_iter().collect::<Option<_>>()?)
        } else if let Some(text) = setting.as_str() {
            let escape = if syntax::spells_json(text) { Escape::Json } else { Escape::Nothing };
            Self::of_text(Template::read_escaped(setting, names, escape)?, setting.loader)
        } else {
            if names.has_env() && setting.json().is_number() {
                setting
                    .loader
                    .secrets()
                    .add_if_credential(setting.key, &setting.json().to_string());
            }
            Self::Fixed(setting.json())
        };
        Some(if template.varies() { template } else { Self::Fixed(setting.json()) })
    }

    /// As [`Self::read`], for a setting that must be a table.
    pub fn read_object(setting: Setting, names: &Names) -> Option<Self> {
        if setting.is_table() { Self::read(setting, names) } else { setting.table().and(None) }
    }

    fn of_text(template: Template, loader: &Loader) -> Self {
        let inner = template.source().strip_circumfix("{{", "}}");
        let alone = inner.filter(|inner| !inner.contains("{{") && !inner.contains("env."));
        let compile = |inner: &str| EXPRESSIONS.compile_expression_owned(inner.to_owned()).ok();
        match alone.and_then(|inner| loader.shared(inner, || compile(inner).map(Arc::new))) {
            Some(expression) => Self::Whole(template, expression),
            None => Self::Text(template),
        }
    }

    fn varies(&self) -> bool {
        match self {
            Self::Fixed(_) => false,
            Self::Text(template) | Self::Whole(template, _) => template.fixed().is_none(),
            Self::List(items) => items.iter().any(Self::varies),
            Self::Object(fields) => fields.iter().any(|(_, field)| field.varies()),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        match self {
            Self::Object(fields) => fields.iter().any(|(name, _)| name == key),
            other => other.fixed().is_some_and(|json| json.get(key).is_some()),
        }
    }

    pub fn fixed(&self) -> Option<&Value> {
        if let Self::Fixed(value) = self { Some(value) } else { None }
    }

    /// A whole expression that finds nothing, such as a `state` key not yet set, gives null.
    pub fn render(&self, scope: &Scope) -> Result<Value, RenderError> {
        Ok(match self {
            Self::Fixed(value) => value.clone(),
            Self::Text(template) => template.render(scope)?.into(),
            Self::Whole(template, expression) => {
                let value = expression.eval(scope.value()).ok();
                let is_fact = template.source().contains("facts.");
                let value = value.filter(|value| !(is_fact && value.is_undefined()));
                // A repeated list takes no memory until it is written out.
                let fits =
                    |value: &_| serde_json::to_writer(Capped::<Sink>::default(), value).is_ok();
                match value.filter(fits).and_then(|value| serde_json::to_value(value).ok()) {
                    Some(json) => json,
                    // Rendering it as text names the cause.
                    None => template.render(scope)?.into(),
                }
            }
            Self::List(items) => {
                items.iter().map(|item| item.render(scope)).collect::<Result<_, _>>()?
            }
            Self::Object(fields) => (fields.iter())
                .map(|(key, field)| Ok((key.clone(), field.render(scope)?)))
                .collect::<Result<_, RenderError>>()?,
        })
    }
}
