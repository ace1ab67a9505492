//! What people made of some calls: a CSV or JSONL file of call, check and label.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::json::plain;
use crate::record::Outcome;
use crate::settings::{Problem, Sheet, Source, bare_title};

/// The titles that each column may have.
const COLUMNS: [&[&str]; 3] = [&["call", "callid"], &["check", "checkname"], &["label"]];
const SHAPE: &str = "give the columns call, check and label, as CSV with a header or as JSON lines";

/// In a run folder, what `review` has saved.
pub const SAVED: &str = "labels.jsonl";

/// By call and then by check.
#[derive(Default)]
pub struct Labels {
    pub by_call: BTreeMap<String, BTreeMap<String, Label>>,
    /// Rows whose label is still to be filled in.
    pub blank: u64,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Label {
    pub outcome: Outcome,
    #[serde(skip)]
    pub line: usize,
}

impl Labels {
    pub fn read(file: &Arc<Source>) -> Result<Self, Problem> {
        let mut labels = Self::default();
        let column =
            |title: &str| COLUMNS.iter().position(|titles| titles.contains(&&*bare_title(title)));
        if file.text.trim_start().starts_with('{') || file.text.trim().is_empty() {
            for (line, text) in
                (1..).zip(file.text.lines()).filter(|(_, text)| !text.trim().is_empty())
            {
                let row: Map<String, Value> = serde_json::from_str(text).map_err(|error| {
                    file.line(line).error(format!("not a JSON object: {error}")).help(SHAPE)
                })?;
                let cells = [0, 1, 2].map(|at| {
                    row.iter().find(|(key, _)| column(key) == Some(at)).map(|(_, cell)| cell)
                });
                let [Some(call), Some(check), Some(label)] = cells else {
                    return Err(file
                        .line(line)
                        .error("this lacks `call`, `check` or `label`")
                        .help(SHAPE));
                };
                let label = if label.is_null() { "".into() } else { plain(label) };
                labels.add([&plain(call), &plain(check), &label], line, file)?;
            }
            return Ok(labels);
        }
        if file.text.trim_start().starts_with('[') {
            return Err(file
                .line(1)
                .error("this is one JSON list")
                .help("put each object on a line of its own, with no brackets or commas between"));
        }
        let sheet = Sheet::find(file, |title| column(title).is_some());
        let sheet =
            sheet.ok_or_else(|| file.line(1).error("there is no header row").help(SHAPE))?;
        let mut places = [0; 3];
        for (at, place) in places.iter_mut().enumerate() {
            let titled: Vec<_> =
                (0..).zip(&sheet.header).filter(|(_, title)| column(title) == Some(at)).collect();
            let [(found, _)] = titled[..] else {
                let message = format!(
                    "there must be one column named `{}`, and there are {}",
                    COLUMNS[at][0],
                    titled.len()
                );
                return Err(sheet.place(&sheet.header).error(message).help(SHAPE));
            };
            *place = found;
        }
        for row in sheet.body()? {
            let line = Sheet::line_of(&row);
            labels.add(places.map(|at| row.get(at).unwrap_or_default()), line, file)?;
        }
        Ok(labels)
    }

    /// Nothing takes a label back.
    pub fn set(&mut self, call: String, check: String, outcome: Option<Outcome>) {
        let checks = self.by_call.entry(call).or_default();
        match outcome {
            Some(outcome) => checks.insert(check, Label { outcome, line: 0 }),
            None => checks.remove(&check),
        };
    }

    /// As JSON lines.
    pub fn text(&self) -> String {
        let each = self.by_call.iter().flat_map(|(call, checks)| {
            checks.iter().map(move |(check, label)| {
                format!("{}\n", json!({"call": call, "check": check, "label": label}))
            })
        });
        each.collect()
    }

    fn add(&mut self, cells: [&str; 3], line: usize, file: &Arc<Source>) -> Result<(), Problem> {
        let [call, check, label] = cells.map(str::trim);
        let outcome = match &*label.to_lowercase() {
            "" => {
                self.blank += 1;
                return Ok(());
            }
            "pass" | "passed" | "yes" | "true" | "1" => Outcome::Pass,
            "fail" | "failed" | "no" | "false" | "0" => Outcome::Fail,
            "n/a" | "na" | "not applicable" => Outcome::NotApplicable,
            _ => {
                return Err(file
                    .line(line)
                    .error(format!("unknown label `{label}`"))
                    .help("write pass, fail or n/a"));
            }
        };
        let checks = self.by_call.entry(call.into()).or_default();
        match checks.entry(check.into()).or_insert(Label { outcome, line }) {
            first if first.outcome == outcome => Ok(()),
            first => Err(file
                .line(line)
                .error(format!("line {} gives this call and check another label", first.line))
                .help("keep one of them")),
        }
    }
}
