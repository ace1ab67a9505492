//! Pages that open offline: one file each, with nothing to fetch.

mod chart;
mod compare;
mod run;
mod sample;

use base64::prelude::{BASE64_STANDARD, Engine};
pub use compare::comparison_page;
use minijinja::{Environment, Value, context};
use ring::digest::{SHA256, digest};
pub use run::run_page;

use super::printable;

const SCRIPT: &str = include_str!("viewer.js");
const TEMPLATES: [(&str, &str); 3] = [
    ("layout.html", include_str!("layout.html")),
    ("run.html", include_str!("run.html")),
    ("compare.html", include_str!("compare.html")),
];

/// `data` is JSON for the script, which puts all of it on the page as text.
fn render(template: &str, values: Value, data: &str) -> String {
    let mut environment = Environment::new();
    // Their names turn on HTML escaping.
    TEMPLATES.into_iter().for_each(|(name, source)| {
        environment.add_template(name, source).expect("our own template")
    });
    environment
        .add_filter("percent", |share: Option<f64>| share.map_or("–".into(), super::text::percent));
    environment
        .add_filter("duration", |ms: Option<f64>| ms.map_or("never".into(), super::duration));
    environment.add_filter("grouped", super::text::grouped);
    environment.add_filter("brief", super::text::brief);
    let raw = |text: &str| Value::from_safe_string(text.into());
    // Nothing in a script element is escaped, so the data must not be able to close it.
    let data = ['<', '>', '&'].iter().fold(data.to_owned(), |data, mark| {
        data.replace(*mark, &format!("\\u{:04x}", *mark as u32))
    });
    let values = context! {
        style => raw(include_str!("page.css")),
        script => raw(SCRIPT),
        script_hash => raw(&BASE64_STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes()))),
        data => raw(&data),
        ..values
    };
    printable(
        &environment
            .get_template(template)
            .and_then(|page| page.render(values))
            .expect("our own template"),
    )
}
