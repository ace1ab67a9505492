//! Retell's calls and chats, as its API and its webhooks give them.

use std::time::Duration;

use http::HeaderMap;
use serde_json::Value;

use super::incoming::{Span, UNFINISHED};
use super::values::{moment, number, seconds};
use super::webhook::{Platform, Stamp};
use super::{Incoming, Reader, items};
use crate::record::{End, ToolGap};

const TRANSCRIPTS: [&str; 4] = [
    "transcript_with_tool_calls",
    "scrubbed_transcript_with_tool_calls",
    "message_with_tool_calls",
    "transcript_object",
];

pub static READER: Reader = Reader {
    name: "retell",
    fits: |record| {
        let call = within(record);
        TRANSCRIPTS.iter().chain(&["call_status", "chat_status"]).any(|key| call.get(key).is_some())
    },
    read: |record, _| read(within(record)),
};

pub static PLATFORM: Platform = Platform {
    reader: &READER,
    setting: "retell_key_env",
    is_signed,
    tells_of_an_end: |event| {
        ["call_ended", "call_analyzed", "chat_ended", "chat_analyzed"]
            .iter()
            .any(|name| event["event"] == *name)
    },
};

fn within(record: &Value) -> &Value {
    ["call", "chat"].iter().map(|key| &record[key]).find(|call| call.is_object()).unwrap_or(record)
}

fn is_signed(key: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    Stamp::read(headers, "x-retell-signature", ["v", "d"]).is_some_and(|stamp| {
        stamp.holds(key, Duration::from_mins(5), &[body, stamp.time.as_bytes()])
    })
}

fn read(record: &Value) -> Result<Incoming, String> {
    let status = record["call_status"].as_str().or(record["chat_status"].as_str());
    if matches!(status, Some("registered" | "ongoing")) {
        return Err(UNFINISHED.into());
    }
    let mut incoming = Incoming::default();
    let entries =
        TRANSCRIPTS.iter().map(|key| items(&record[key])).find(|entries| !entries.is_empty());
    let text = record["transcript"].as_str().filter(|_| entries.is_none());
    text.into_iter().for_each(|text| read_text(&mut incoming, text));
    if number(&record["duration_ms"]) > Some(0.0)
        && text.is_none()
        && TRANSCRIPTS.iter().all(|key| record[key].is_null())
    {
        return Err("it has no transcript, as in a list of calls; fetch each call by its id".into());
    }
    let before = items(&record["pre_session_transcript_with_tool_calls"]);
    for (number, entry) in (1..).zip(before.iter().chain(entries.unwrap_or_default())) {
        let (words, id) = (items(&entry["words"]), &entry["tool_call_id"]);
        let span = Span(
            words.first().and_then(|word| seconds(&word["start"])),
            words.last().and_then(|word| seconds(&word["end"])),
        );
        let text = entry["content"].as_str().unwrap_or_default();
        let read = match entry["role"].as_str() {
            Some("tool_call_invocation") => {
                incoming.tool(id, &entry["name"], &entry["arguments"], None)
            }
            Some("tool_call_result") => incoming.result(
                [id, &Value::Null],
                &entry["content"],
                entry["successful"].as_bool(),
            ),
            // What is said after a transfer is not the agent's call.
            Some("transfer_target") => break,
            role => {
                match role {
                    Some("user") => incoming.caller(text, span),
                    Some("agent") if entry["metadata"]["is_backchannel"] != true => {
                        _ = incoming.agent(text, span)
                    }
                    Some("dtmf") => incoming.key(entry["digit"].as_str().unwrap_or_default()),
                    Some("agent") => {}
                    _ if !text.is_empty() => {
                        return Err(format!(
                            "entry {number} has words, and its role is neither user nor agent"
                        ));
                    }
                    _ => {}
                }
                continue;
            }
        };
        read.map_err(|why| format!("entry {number} {why}"))?;
    }
    let reason = record["disconnection_reason"].as_str().or(status).unwrap_or_default();
    let end = match reason {
        "user_hangup" => End::CallerHungUp,
        "agent_hangup" | "inactivity" => End::AgentHungUp,
        "call_transfer" | "transfer_bridged" => End::Transferred,
        "max_duration_reached" => End::MaxTurns,
        "error_user_not_joined" | "error_no_audio_received" => End::Unknown,
        _ if reason.starts_with("error") => End::AgentError,
        _ => End::Unknown,
    };
    incoming.ends(end, reason);
    incoming.name([&record["call_id"], &record["chat_id"]]);
    let call = &mut incoming.call;
    call.synthetic = call.id.starts_with("ringers-");
    let [start, end, length] =
        ["start_timestamp", "end_timestamp", "duration_ms"].map(|key| number(&record[key]));
    (call.began, call.duration_ms) =
        (moment(&record["start_timestamp"]), length.or_else(|| Some(end? - start?)));
    call.variables = record["collected_dynamic_variables"].as_object().cloned().unwrap_or_default();
    if text.is_some()
        || entries.is_some_and(|entries| std::ptr::eq(entries, items(&record["transcript_object"])))
    {
        call.tool_gap = Some(ToolGap::Unreported);
    }
    let phone = if record["direction"] == "outbound" { "to_number" } else { "from_number" };
    incoming.brief(&record[phone], &record["retell_llm_dynamic_variables"]);
    incoming.describe(&record["metadata"]);
    incoming.served_by([&record["agent_name"], &record["agent_id"]]);
    Ok(incoming)
}

/// The bare transcript, which has a line for each speaker and no tools.
fn read_text(incoming: &mut Incoming, text: &str) {
    let mut is_caller = false;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (caller, agent) = (line.strip_prefix("User: "), line.strip_prefix("Agent: "));
        is_caller = caller.is_some() || (is_caller && agent.is_none());
        let words = caller.or(agent).unwrap_or(line);
        if is_caller {
            incoming.caller(words, Span::default())
        } else {
            _ = incoming.agent(words, Span::default())
        }
    }
}
