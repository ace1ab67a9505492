//! Cuts a file into records, and reads each in whichever format it has.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::{Incoming, READERS, csv, readable_formats};

/// For a line, or for a file that is not JSON lines and so is held whole.
const LARGEST_MIB: u64 = 256;
/// A call takes some twenty times its size in memory as it is read.
const LARGEST_CALL_MIB: usize = 32;
const BATCH_BYTES: usize = 1 << 20;
const BATCH_RECORDS: usize = 128;
/// Where an API's page, or a benchmark's file, keeps its records.
const LISTS: [&str; 7] =
    ["simulations", "conversations", "calls", "chats", "items", "results", "data"];
const NOT_TEXT: &str = "it is not UTF-8 text; save it as UTF-8";

/// The line on which it starts, and the call or why it cannot be read.
pub type Record = (usize, Result<Incoming, String>);

/// As UTF-8, by any byte order mark.
pub fn decoded(input: impl Read) -> impl BufRead {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    BufReader::with_capacity(1 << 16, decoder)
}

/// Adds a line to `bytes`, and gives whether there was one.
pub fn next_line(input: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
    within_limit(input.take((LARGEST_MIB << 20) + 1).read_until(b'\n', bytes)?, "a line")
        .map(|length| length > 0)
}

fn within_limit(length: usize, what: &str) -> io::Result<usize> {
    if length as u64 > LARGEST_MIB << 20 {
        return Err(io::Error::other(format!("{what} may be {LARGEST_MIB} MiB at most")));
    }
    Ok(length)
}

pub(super) fn check_call_size(bytes: usize) -> Result<(), String> {
    match bytes > LARGEST_CALL_MIB << 20 {
        true => Err(format!("a call may be {LARGEST_CALL_MIB} MiB at most")),
        false => Ok(()),
    }
}

fn parse(record: &str) -> Result<Value, String> {
    check_call_size(record.len())?;
    serde_json::from_str(record).map_err(|error| invalid(&error))
}

/// Gives `take` the records in order, a batch at a time. `format` overrides their shape.
pub fn read<E: From<io::Error>>(
    input: impl Read,
    format: Option<&str>,
    mut take: impl FnMut(Vec<Record>) -> Result<(), E>,
) -> Result<(), E> {
    let (mut input, mut bytes, mut filled) = (decoded(input), Vec::new(), Vec::new());
    while filled.len() < 3 {
        let start = bytes.len();
        if !next_line(&mut input, &mut bytes)? {
            break;
        }
        filled.extend((!bytes[start..].trim_ascii().is_empty()).then_some(start..bytes.len()));
    }
    let is_json = match (format, bytes.trim_ascii_start()) {
        (Some(name), _) => name != csv::NAME,
        // A sheet's title, such as "[Draft] calls".
        (None, [b'[', next, ..]) if next.is_ascii_alphabetic() => false,
        (None, start) => matches!(start, [b'{' | b'[', ..]),
    };
    let is_value = |line: &[u8]| line.starts_with(b"{") || line.starts_with(b"[");
    let is_whole =
        |line: &[u8]| is_value(line) && serde_json::from_slice::<&RawValue>(line).is_ok();
    // Either of the first lines may be the broken one. A list may have a whole line too.
    let opens_a_list =
        || matches!(bytes[filled[0].clone()].trim_ascii().last(), Some(b'[' | b'{' | b','));
    let is_lines = match filled.iter().filter(|line| is_whole(&bytes[(*line).clone()])).count() {
        _ if filled.len() < 2 || format == Some(csv::NAME) => false,
        0 => false,
        1 => !opens_a_list(),
        _ => true,
    };
    if !is_lines {
        input.take(LARGEST_MIB << 20).read_to_end(&mut bytes)?;
        within_limit(bytes.len(), "a file that is not JSON lines")?;
        return match str::from_utf8(&bytes) {
            Err(error) => {
                take(vec![(1 + lines_in(&bytes[..error.valid_up_to()]), Err(NOT_TEXT.into()))])
            }
            Ok(text) if is_json => read_json(text, 1, format, &mut take),
            Ok(text) if text.trim().is_empty() => Ok(()),
            Ok(text) => match csv::read(text) {
                Ok(mut calls) => {
                    let batches = std::iter::repeat_with(|| {
                        Vec::from_iter(calls.by_ref().take(BATCH_RECORDS))
                    });
                    batches.take_while(|batch| !batch.is_empty()).try_for_each(take)
                }
                Err((line, why)) => take(vec![(line, Err(why))]),
            },
        };
    }
    let mut first_line = 1;
    loop {
        while bytes.len() < BATCH_BYTES && next_line(&mut input, &mut bytes)? {}
        if bytes.is_empty() {
            return Ok(());
        }
        let ends = memchr::memchr_iter(b'\n', &bytes).chain([bytes.len()]);
        let lines: Vec<_> = ends
            .scan(0, |start, end| Some(&bytes[std::mem::replace(start, end + 1)..end]))
            .collect();
        let read = lines
            .par_iter()
            .enumerate()
            .flat_map_iter(|(at, line)| read_line(line, first_line + at, format));
        take(read.collect())?;
        first_line += lines.len() - 1;
        bytes.clear();
    }
}

pub fn read_line(line: &[u8], number: usize, format: Option<&str>) -> Vec<Record> {
    let Ok(text) = str::from_utf8(line) else { return vec![(number, Err(NOT_TEXT.into()))] };
    // Most lines are one call, which takes one parse.
    if let Ok(record) = parse(text)
        && READERS.iter().any(|reader| (reader.fits)(&record))
    {
        return vec![(number, convert(&record, &Value::Null, format))];
    }
    let mut records = Vec::new();
    let Ok(()) = read_json(text.trim_start_matches('\u{feff}'), number, format, &mut |more| {
        records.extend(more);
        Ok::<_, !>(())
    });
    records
}

fn lines_in(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// Any number of JSON values, each a record or a list of them.
fn read_json<E>(
    text: &str,
    first_line: usize,
    format: Option<&str>,
    take: &mut impl FnMut(Vec<Record>) -> Result<(), E>,
) -> Result<(), E> {
    let (mut line, mut counted) = (first_line, 0);
    for value in Deserializer::from_str(text).into_iter::<&RawValue>() {
        let (records, file) = match value {
            Ok(value) => unpacked(value),
            Err(error) => {
                return take(vec![(
                    first_line + error.line().saturating_sub(1),
                    Err(invalid(&error)),
                )]);
            }
        };
        for (batch, raw) in records.chunks(BATCH_RECORDS).enumerate() {
            let lines = raw.iter().map(|record| {
                let start = text.substr_range(record.get()).expect("borrowed from the text").start;
                line += lines_in(&text.as_bytes()[std::mem::replace(&mut counted, start)..start]);
                line
            });
            let read = raw.par_iter().enumerate().map(|(at, record)| {
                let parsed = parse(record.get());
                let place = |why| {
                    if records.len() == 1 {
                        why
                    } else {
                        format!("record {}: {why}", batch * BATCH_RECORDS + at + 1)
                    }
                };
                parsed.and_then(|record| convert(&record, &file, format)).map_err(place)
            });
            take(lines.zip(read.collect::<Vec<_>>()).collect())?;
        }
    }
    Ok(())
}

fn invalid(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    format!("not valid JSON at column {}: {cause}", error.column())
}

/// The records in `value`, and what it holds besides them.
fn unpacked(value: &RawValue) -> (Vec<&RawValue>, Value) {
    fn list(value: &RawValue) -> Option<Vec<&RawValue>> {
        let is_message = |first: &&RawValue| fields(first).contains_key("role");
        serde_json::from_str::<Vec<&RawValue>>(value.get())
            .ok()
            .filter(|list| !list.first().is_some_and(is_message))
    }
    fn fields(value: &RawValue) -> BTreeMap<String, &RawValue> {
        serde_json::from_str(value.get()).unwrap_or_default()
    }
    let all = fields(value);
    let inner = LISTS
        .iter()
        .filter(|_| !all.contains_key("messages"))
        .filter_map(|key| all.get(*key).copied());
    let Some(records) = inner.chain([value]).find_map(list) else {
        return (vec![value], Value::Null);
    };
    let rest = ["info", "tasks"]
        .into_iter()
        .filter_map(|key| Some((key, serde_json::from_str::<Value>(all.get(key)?.get()).ok()?)));
    (records, rest.collect())
}

fn convert(record: &Value, file: &Value, format: Option<&str>) -> Result<Incoming, String> {
    let reader = READERS
        .iter()
        .find(|reader| format.map_or_else(|| (reader.fits)(record), |name| name == reader.name));
    let reader = reader.ok_or_else(|| match record.get("user_scenario") {
        Some(_) => "it is a task and not a call; `import --scenarios` reads those".into(),
        None => format!(
            "it has the shape of none of these: {}",
            readable_formats().collect::<Vec<_>>().join(", ")
        ),
    })?;
    (reader.read)(record, file)
        .and_then(Incoming::finish)
        .map_err(|why| format!("read as {}, {why}", reader.name))
}
