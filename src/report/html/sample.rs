//! The transcripts that go into a page, within a limit on its size.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use crate::record::{Call, Event, FolderError, Grade, RunFolder};
use crate::report::{Commands, printable};

const LONGEST_TEXT: usize = 4000;
const LONGEST_LIST: usize = 400;
const LARGE_CALL: usize = 256 << 10;
/// Transcripts are read this many at a time, so that little is held beyond what is kept.
const BATCH: usize = 500;

/// The calls on `lines` of the record, in that order for as long as they fit in `bytes`. Each is
/// its line and its JSON, under a key that starts with `prefix`.
pub fn transcripts(
    folder: &RunFolder,
    commands: &Commands,
    prefix: &str,
    lines: &[u64],
    mut bytes: usize,
) -> Result<Vec<(u64, String)>, FolderError> {
    let mut kept = Vec::new();
    for batch in lines.chunks(BATCH) {
        let mut read = HashMap::new();
        folder.graded_calls_at(
            &BTreeSet::from_iter(batch.iter().copied()),
            |line, call, grade| {
                _ = read.insert(line, entry(commands, prefix, line, call, &grade).to_string())
            },
        )?;
        for (line, entry) in batch.iter().filter_map(|line| Some((*line, read.remove(line)?))) {
            // As the page has it, with these marks escaped.
            let size = entry.len() + 5 * entry.matches(['<', '>', '&']).count();
            match bytes.checked_sub(size) {
                Some(left) => {
                    bytes = left;
                    kept.push((line, entry));
                }
                // One very large call must not keep the rest out.
                None if size > LARGE_CALL && bytes > LARGE_CALL => {}
                None => return Ok(kept),
            }
        }
    }
    Ok(kept)
}

fn entry(commands: &Commands, prefix: &str, line: u64, mut call: Call, grade: &Grade) -> Value {
    // The page marks as failed what the checks take to have failed.
    for event in &mut call.events {
        if let Event::Tool(tool) = event
            && !tool.succeeded()
        {
            tool.ok = Some(false);
        }
    }
    let has_audio = prefix.is_empty() && call.audio.as_ref().is_some_and(|audio| audio.is_kept);
    let mut entry = json!({
        "key": format!("{prefix}{}", call.id),
        "line": line,
        "cause": grade.cause(&call).map(|(cause, _)| cause),
        "again": commands.place_again(&call),
        "has_audio": has_audio,
        "promote": commands.promote(&call.id),
        "call": call,
        "grade": grade,
    });
    // A long call keeps its end, where it may have failed.
    let mut events = entry["call"]["events"].take();
    trim(&mut entry);
    events.as_array_mut().into_iter().flatten().for_each(trim);
    entry["call"]["events"] = events;
    entry
}

fn trim(json: &mut Value) {
    match json {
        Value::String(text) if text.len() > LONGEST_TEXT => {
            *text =
                printable(&text[..text.floor_char_boundary(LONGEST_TEXT)]) + "… (cut short here)";
        }
        Value::String(text) => *text = printable(text),
        Value::Array(items) => {
            items.truncate(LONGEST_LIST);
            items.iter_mut().for_each(trim);
        }
        Value::Object(fields) => {
            let clean = |(key, mut field): (String, Value)| {
                trim(&mut field);
                (printable(&key), field)
            };
            *fields = std::mem::take(fields).into_iter().take(LONGEST_LIST).map(clean).collect();
        }
        _ => {}
    }
}
