//! Pages that open offline: one file each, with nothing to fetch.

mod chart;
mod compare;
mod run;
mod sample;

use base64::prelude::{BASE64_STANDARD, Engine};
pub use compare::comparison_page;
use minijinja::{Environment, Value, context};
use ring::digest::{SHA256, digest};
pub use run::{Page, run_page};

use super::printable;

const SCRIPT: &str = include_str!("viewer.js");
const TEMPLATES: [(&str, &str); 4] = [
    ("review.html", include_str!("review.html")),
    ("layout.html", include_str!("layout.html")),
    ("run.html", include_str!("run.html")),
    ("compare.html", include_str!("compare.html")),
];

const DATA_OPENS: &str = r#"<script id="data" type="application/json">"#;

/// `grid` and `transcripts` are JSON for the script, which puts all of it on the page as text.
fn render(template: &str, values: Value, grid: &str, transcripts: Vec<(u64, String)>) -> String {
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
    environment.add_filter("hash", move |script: &str| {
        raw(&BASE64_STANDARD.encode(digest(&SHA256, script.as_bytes())))
    });
    let values = context! {
        style => raw(include_str!("page.css")),
        script => raw(SCRIPT),
        ..values
    };
    let frame = environment.get_template(template).and_then(|page| page.render(values));
    let frame = printable(&frame.expect("our own template"));
    let (before, after) = frame.split_once(DATA_OPENS).expect("the layout has it");
    // The transcripts are most of the page, so they are copied once.
    let size: usize = transcripts.iter().map(|(_, json)| json.len() + 1).sum();
    let mut page = String::with_capacity(frame.len() + grid.len() + size + size / 8);
    page.extend([before, DATA_OPENS, r#"{"grid":"#, &in_script(&printable(grid)), r#","calls":["#]);
    for (nth, (_, json)) in transcripts.into_iter().enumerate() {
        page.extend([if nth == 0 { "" } else { "," }, &in_script(&printable(&json))]);
    }
    page + "]}" + after
}

/// Nothing in a script element is escaped, so the data must not be able to close it.
fn in_script(json: &str) -> String {
    json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
}
