//! A sheet with one row for each turn or tool call.

use std::collections::HashMap;
use std::sync::Arc;

use ::csv::StringRecord;
use serde_json::{Value, json};

use super::incoming::Span;
use super::outgoing::{Message, messages};
use super::source::{Record, check_call_size};
use super::values::{field, label, moment};
use super::{Incoming, Outgoing, items};
use crate::json::{json_text, plain, unwrapped};
use crate::record::{End, Event, ToolGap};
use crate::settings::{Sheet, Source, bare_title};

pub const NAME: &str = "csv";
/// With a byte order mark, without which Excel misreads accents.
pub const HEAD: &str = "\u{feff}call,scenario,trial,persona,synthetic,verdict,reward,end,tags,began,goal,role,text,tool,arguments,result,at_ms,first_ms,total_ms,identity,facts\n";
/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
/// The year 2000, as a spreadsheet counts days.
const FIRST_SHEET_DAY: f64 = 36_526.0;
const SHAPE: &str = "it is neither JSON, nor CSV with the columns call, role and text";

/// Each column's name and other titles, the likeliest first.
const COLUMNS: [(&str, &str); 21] = [
    (
        "call",
        "callid conversationid conversation sessionid session chatid dialogueid dialogid ticketid ticket threadid thread id",
    ),
    ("role", "speaker from author sender participant"),
    ("text", "content message utterance transcript body"),
    ("turn", "turnindex turnnumber turnid"),
    ("tool", "toolname function"),
    ("arguments", "args"),
    ("result", "output"),
    ("at_ms", ""),
    ("first_ms", "latencyms"),
    ("total_ms", ""),
    ("scenario", "taskid intent"),
    ("trial", ""),
    ("persona", ""),
    ("goal", ""),
    ("synthetic", ""),
    ("tags", "tag"),
    ("began", "timestamp date createdat startedat"),
    ("reward", ""),
    ("end", ""),
    ("identity", ""),
    ("facts", ""),
];

pub fn write(out: &Outgoing) -> String {
    let call = out.call;
    let shared = json!([
        call.id,
        call.scenario,
        call.trial,
        call.persona,
        call.synthetic,
        out.grade.verdict,
        call.reward,
        call.end,
        out.tags.join(","),
        call.began,
        call.goal
    ]);
    let mut sheet = ::csv::Writer::from_writer(Vec::new());
    // Only the first row has these.
    let mut brief = json!([json_text(&json!(call.caller)), json_text(&json!(call.facts))]);
    let mut row = |own: Value| {
        let brief = std::mem::replace(&mut brief, json!([null, null]));
        let cells =
            items(&shared).iter().chain(items(&own)).chain(items(&brief)).map(|cell| match cell {
                Value::Null => String::new(),
                Value::String(text) if is_like_a_formula(text) => format!("'{text}"),
                other => plain(other).into(),
            });
        sheet.write_record(cells).expect("writing to memory");
    };
    let turns: Vec<_> = messages(call).collect();
    // A call in which nothing was said still needs a row.
    if out.prompt.is_some() || !out.tools.is_empty() || turns.is_empty() {
        let tools = (!out.tools.is_empty()).then(|| json_text(&out.tools.into()));
        row(json!(["system", out.prompt, null, tools, null, null, null, null]));
    }
    let mut turn_is_timed = false;
    for (at, (event, message)) in turns.iter().enumerate() {
        let mut speech = |text: &str| {
            let turn =
                turns[at..].iter().map(|(event, _)| event).find(|event| event.as_tool().is_none());
            let turn = turn
                .and_then(|event| event.as_agent())
                .filter(|_| !std::mem::replace(&mut turn_is_timed, true));
            let [at_ms, first_ms, total_ms] =
                turn.map_or([None; 3], |turn| [turn.at_ms, turn.first_ms, turn.total_ms]);
            json!(["agent", text, null, null, null, at_ms, first_ms, total_ms])
        };
        match message {
            Message::Caller(text) => {
                row(json!(["caller", text, null, null, null, event.at_ms(), null, null]))
            }
            Message::Agent(text) => row(speech(text)),
            Message::EndOfTurn => {}
            Message::Tool { said, tool, .. } => {
                (!said.is_empty()).then(|| row(speech(said)));
                row(json!([
                    "tool",
                    null,
                    tool.name,
                    plain(&tool.args),
                    plain(&tool.result),
                    tool.at_ms,
                    null,
                    null
                ]));
            }
        }
        turn_is_timed &= matches!(event, Event::Tool(_));
    }
    let bytes = sheet.into_inner().expect("writing to memory");
    String::from_utf8_lossy(bytes.trim_suffix(b"\n")).into()
}

/// Or like one that has been guarded, which must then be guarded again to come back the same.
fn is_like_a_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA) || text.trim_start().starts_with(FORMULA)
}

/// A call's rows need not be together, so the sheet is read whole.
pub fn read(text: &str) -> Result<impl Iterator<Item = Record>, (usize, String)> {
    let titles = |(name, others): &(&'static str, &'static str)| {
        [*name].into_iter().chain(others.split_whitespace()).map(bare_title)
    };
    let file = Arc::new(Source {
        name: String::new(),
        text: text.replace("\r\n", "\n").replace('\r', "\n"),
    });
    let sheet = Sheet::find(&file, |title| {
        COLUMNS.iter().flat_map(titles).any(|known| known == bare_title(title))
    });
    let sheet = sheet.ok_or((1, SHAPE.into()))?;
    let find = |column| {
        titles(column)
            .find_map(|known| sheet.header.iter().position(|title| bare_title(title) == known))
    };
    let places: Vec<_> =
        COLUMNS.iter().filter_map(|column| Some((column.0, find(column)?))).collect();
    if let Some((missing, _)) =
        COLUMNS[..3].iter().find(|(name, _)| places.iter().all(|(found, _)| found != name))
    {
        return Err((Sheet::line_of(&sheet.header), format!("{SHAPE}: no column is `{missing}`")));
    }
    if let Some(row) = sheet.open_quote() {
        return Err((Sheet::line_of(&row), Sheet::OPEN_QUOTE.into()));
    }
    let (mut calls, mut order, mut id) = (Vec::<Rows>::new(), HashMap::new(), String::new());
    for row in sheet.rows() {
        // A blank is the call above, as merged cells are saved.
        id = row.get(places[0].1).filter(|id| !id.is_empty()).map_or(id, String::from);
        if Sheet::is_rounded(&id) {
            return Err((
                Sheet::line_of(&row),
                format!(
                    "a spreadsheet has rounded the call's id to {id}, so calls cannot be told apart; export that column as text"
                ),
            ));
        }
        let at = *order.entry(id.clone()).or_insert(calls.len());
        calls.resize_with(calls.len().max(at + 1), Rows::default);
        let spills = row.iter().skip(sheet.width()).any(|cell| !cell.is_empty());
        calls[at].lines.push((Sheet::line_of(&row), spills));
        calls[at].cells.extend(places.iter().map(|(_, at)| row.get(*at).unwrap_or_default()));
    }
    let title = &sheet.header[places[0].1];
    if calls.len() > 2
        && calls.iter().all(|rows| rows.lines.len() == 1)
        && bare_title(title) != "call"
    {
        return Err((
            Sheet::line_of(&sheet.header),
            format!(
                "no two rows have the same `{title}`; name the column that tells the calls apart `call`"
            ),
        ));
    }
    let has_tools = places.iter().any(|(name, _)| *name == "tool");
    Ok(calls.into_iter().map(move |Rows { lines, cells }| {
        if let Err(why) = check_call_size(cells.as_slice().len() + cells.len()) {
            return (lines[0].0, Err(why));
        }
        let mut cells = cells.iter().map(|cell| {
            cell.strip_prefix('\'').filter(|rest| is_like_a_formula(rest)).unwrap_or(cell)
        });
        let rows = lines.into_iter().map(|(line, spills)| {
            let named = places.iter().map(|(name, _)| *name).zip(&mut cells);
            let mut row: Value = named.filter(|(_, cell)| !cell.is_empty()).collect();
            row["spills"] = spills.into();
            (line, row)
        });
        read_call(rows.collect(), has_tools)
    }))
}

/// One call's, packed together, since a sheet may have millions.
#[derive(Default)]
struct Rows {
    /// Each row's line, and whether it has more cells than the header.
    lines: Vec<(usize, bool)>,
    /// Those in the columns that we know, row after row.
    cells: StringRecord,
}

/// With a point or a comma for decimals.
fn number(row: &Value, column: &str) -> Result<Option<f64>, String> {
    let Some(cell) = row[column].as_str() else { return Ok(None) };
    let digits = cell.trim_end_matches("ms").trim();
    let is_ambiguous = digits
        .split_once(',')
        .is_some_and(|(whole, rest)| rest.len() == 3 && whole.len() <= 3 && whole != "0");
    let number = digits
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && !is_ambiguous);
    number.map(Some).ok_or(format!(
        "has `{cell}` for {column}; write a number, with no separator for thousands"
    ))
}

fn read_call(mut rows: Vec<(usize, Value)>, has_tools: bool) -> Record {
    let (mut incoming, first_line) = (Incoming::default(), rows[0].0);
    incoming.name([&rows[0].1["call"]]);
    let turn =
        |(_, row): &(usize, Value)| number(row, "turn").ok().flatten().map(|turn| turn as i64);
    if rows.iter().all(|row| turn(row).is_some()) {
        rows.sort_by_key(turn);
    } else if rows.iter().all(|(_, row)| moment(&row["began"]).is_some()) {
        rows.sort_by_cached_key(|(_, row)| moment(&row["began"]));
    }
    for (line, row) in &rows {
        if let Err(why) =
            read_labels(&mut incoming, row).and_then(|()| read_row(&mut incoming, row))
        {
            return (
                *line,
                Err(format!("call `{}` is left out: this row {why}", incoming.call.id)),
            );
        }
    }
    rows.iter()
        .find_map(|(_, row)| field::<End>(&row["end"]))
        .into_iter()
        .for_each(|end| incoming.ends(end, end.into()));
    incoming.call.tool_gap = (!has_tools).then_some(ToolGap::Unreported);
    (first_line, incoming.finish())
}

fn read_labels(incoming: &mut Incoming, row: &Value) -> Result<(), String> {
    incoming.describe(row);
    let call = &mut incoming.call;
    call.reward = match &*plain(&row["reward"]).to_lowercase() {
        "true" | "pass" => Some(1.0),
        "false" | "fail" => Some(0.0),
        _ => number(row, "reward")?.or(call.reward),
    };
    call.caller = field(&unwrapped(&row["identity"])).unwrap_or(call.caller.clone());
    call.facts = field(&unwrapped(&row["facts"])).unwrap_or(call.facts.clone());
    // Anything else there is a time within the call.
    let is_a_date = |cell: &&str| {
        cell.matches(['/', '.', '-']).count() >= 2
            || cell.parse().is_ok_and(|days: f64| days > FIRST_SHEET_DAY)
    };
    match row["began"].as_str().filter(is_a_date).filter(|_| moment(&row["began"]).is_none()) {
        Some(cell) => Err(format!(
            "has the date `{cell}`, which could be read in more than one way; write it as 2027-03-04"
        )),
        None => Ok(()),
    }
}

fn read_row(incoming: &mut Incoming, row: &Value) -> Result<(), String> {
    let (text, at_ms) = (row["text"].as_str().unwrap_or_default(), number(row, "at_ms")?);
    if row["spills"] == true {
        return Err(
            "has more cells than the header has titles; put quotes round text that holds the separator, or give that column a title".into(),
        );
    }
    match &*label(&row["role"]).ok_or("has no role")?.to_lowercase() {
        "caller" | "user" | "customer" | "client" | "human" | "visitor" => {
            incoming.caller(text, Span(at_ms, None))
        }
        "agent" | "assistant" | "bot" | "ai" | "chatbot" => {
            let turn = incoming.agent(text, Span(at_ms, None));
            turn.first_ms = turn.first_ms.or(number(row, "first_ms")?);
            turn.total_ms = number(row, "total_ms")?.or(turn.total_ms);
        }
        "system" => {
            (!text.is_empty()).then(|| incoming.instruct(text));
            incoming.briefing.tools =
                row["arguments"].as_str().and_then(|tools| serde_json::from_str(tools).ok());
            return Ok(());
        }
        "tool" | "function" if row["tool"].is_null() => return Err("names no `tool`".into()),
        "tool" | "function" => {}
        other => {
            return Err(format!(
                "has the unknown role `{other}`; write caller, agent, tool or system"
            ));
        }
    }
    if !row["tool"].is_null() {
        let id = json!(incoming.call.events.len());
        incoming.tool(&id, &row["tool"], &row["arguments"], at_ms)?;
        incoming.result([&id, &Value::Null], &row["result"], None)?;
    }
    Ok(())
}
