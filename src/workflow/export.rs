//! `ringers export`.

use std::collections::{BTreeSet, HashSet};
use std::io::{ErrorKind, Write};
use std::path::Path;

use http::HeaderMap;
use rayon::prelude::*;
use url::Url;

use super::grading::next_batch;
use super::{Context, Exit, Stop, note};
use crate::exchange::{Exporter, Writer, otlp};
use crate::http::post;
use crate::record::{Call, Grade, RunFolder, Verdict};
use crate::report::{grouped, plural};
use crate::settings::suggest;

/// Well under the 4 MiB that collectors take by default.
const REQUEST_BYTES: usize = 1 << 20;
const TRACES: &str = "/v1/traces";

/// An empty list lets all through, but for verdicts, where it means the sound ones.
pub struct ExportOptions {
    pub writer: &'static Writer,
    pub scenarios: Vec<String>,
    pub verdicts: Vec<Verdict>,
    pub tags: Vec<String>,
    pub collector: Option<(Url, HeaderMap)>,
}

/// Whether the call shows the agent, and not a fault of someone else's.
pub fn is_sound(verdict: Verdict) -> bool {
    !matches!(verdict, Verdict::Invalid | Verdict::Error)
}

pub async fn export(context: &Context, run: &Path, options: ExportOptions) -> Result<Exit, Stop> {
    let ExportOptions { writer, scenarios, verdicts, tags, collector } = options;
    let folder = context.open(run)?;
    let manifest = folder.manifest()?;
    if let Some(name) = scenarios.iter().find(|name| !manifest.scenarios.contains_key(&***name)) {
        let help = suggest(name, manifest.scenarios.keys().map(|id| &**id));
        return Err(Stop::bad_input(format!("the run has no scenario `{name}`\n  help: {help}")));
    }
    if collector.is_some() && writer.name != otlp::NAME {
        return Err(Stop::bad_input("--endpoint is for --to otlp"));
    }
    let exporter = Exporter::new(writer, &manifest);
    check_tags(&folder, &exporter, &tags)?;
    let mut left_out = 0;
    let mut is_wanted = |call: &Call, grade: &Grade| {
        let is_chosen = (scenarios.is_empty()
            || scenarios.iter().any(|name| **name == *call.scenario))
            && (tags.is_empty()
                || exporter.tags_of(call).any(|tag| tags.iter().any(|wanted| wanted == tag)));
        left_out += u64::from(is_chosen && verdicts.is_empty() && !is_sound(grade.verdict));
        is_chosen
            && if verdicts.is_empty() {
                is_sound(grade.verdict)
            } else {
                verdicts.contains(&grade.verdict)
            }
    };
    let mut calls = folder
        .graded_calls()?
        .filter(|graded| graded.as_ref().map_or(true, |(call, grade)| is_wanted(call, grade)));
    let (mut count, mut wordings, mut unsent) = (0, HashSet::new(), writer.head.to_owned());
    loop {
        let batch = next_batch(&mut calls)?;
        if batch.is_empty() {
            break;
        }
        let written: Vec<_> = batch
            .into_par_iter()
            .map(|(call, grade)| (call.wording(), exporter.write(&call, &grade)))
            .collect();
        for (wording, text) in written {
            if unsent.len() + text.len() > REQUEST_BYTES {
                send(&mut unsent, collector.as_ref()).await?;
            }
            wordings.insert(wording);
            (count, unsent) = (count + 1, unsent + &text);
        }
    }
    drop(calls);
    send(&mut unsent, collector.as_ref()).await?;
    let remarks = [
        (count - wordings.len() as u64, "repeat another word for word"),
        (left_out, "invalid or error were left out; --verdict asks for those"),
    ];
    let remarks: String = remarks
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(" {} {what}.", grouped(*count)))
        .collect();
    note(&format!("Exported {} from {}.{remarks}", plural(count, "call"), folder.path().display()));
    Ok(Exit::Success)
}

/// Before anything is sent, so that a slip can be mended and the command given again.
fn check_tags(folder: &RunFolder, exporter: &Exporter, tags: &[String]) -> Result<(), Stop> {
    let (mut known, mut calls) = (BTreeSet::new(), folder.calls()?);
    while let Some(tag) = tags.iter().find(|tag| !known.contains(*tag)) {
        let Some(call) = calls.next() else {
            let help = suggest(tag, known.iter().map(String::as_str));
            return Err(Stop::bad_input(format!(
                "no call in the run has the tag `{tag}`\n  help: {help}"
            )));
        };
        known.extend(exporter.tags_of(&call?).map(String::from));
    }
    Ok(())
}

async fn send(unsent: &mut String, collector: Option<&(Url, HeaderMap)>) -> Result<(), Stop> {
    match collector {
        _ if unsent.is_empty() => {}
        None => {
            std::io::stdout().write_all(unsent.as_bytes()).map_err(|error| match error.kind() {
                // A reader that has gone, as `head` does, has all that it wanted.
                ErrorKind::BrokenPipe => Stop { exit: Exit::Success, message: String::new() },
                _ => Stop::bad_input(format!("cannot write the export: {error}")),
            })?
        }
        Some((url, headers)) => {
            let mut url = url.clone();
            url.set_path(&format!(
                "{}{TRACES}",
                url.path().trim_end_matches('/').trim_end_matches(TRACES)
            ));
            let sent = post(&url, headers, otlp::joined(unsent).into()).await;
            sent.and_then(|reply| otlp::rejection(&reply).map_or(Ok(()), Err)).map_err(|why| {
                Stop::no_verdict(format!(
                    "the collector at {} did not take every trace: {why}",
                    url.origin().ascii_serialization()
                ))
            })?;
        }
    }
    unsent.clear();
    Ok(())
}
