//! ElevenLabs' conversations, as its API and its post-call webhooks give them.

use std::time::Duration;

use http::HeaderMap;
use serde_json::Value;

use super::incoming::{Span, UNFINISHED};
use super::values::{moment, seconds};
use super::webhook::{Platform, Stamp};
use super::{Incoming, Reader, items};
use crate::record::End;

pub static READER: Reader = Reader {
    name: "elevenlabs",
    fits: |record| {
        let call = within(record);
        call["conversation_id"].is_string()
            && (call["transcript"].is_array() || call.get("message_count").is_some())
    },
    read: |record, _| read(within(record)),
};

pub static PLATFORM: Platform = Platform {
    reader: &READER,
    setting: "elevenlabs_secret_env",
    is_signed,
    tells_of_an_end: |event| event["type"] == "post_call_transcription",
};

fn within(record: &Value) -> &Value {
    Some(&record["data"]).filter(|data| data.is_object()).unwrap_or(record)
}

fn is_signed(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    Stamp::read(headers, "elevenlabs-signature", ["t", "v0"]).is_some_and(|stamp| {
        stamp.holds(secret, Duration::from_mins(30), &[stamp.time.as_bytes(), b".", body])
    })
}

fn read(record: &Value) -> Result<Incoming, String> {
    if matches!(record["status"].as_str(), Some("initiated" | "in-progress")) {
        return Err(UNFINISHED.into());
    }
    let (mut incoming, metadata) = (Incoming::default(), &record["metadata"]);
    for (number, entry) in (1..).zip(items(&record["transcript"])) {
        read_entry(&mut incoming, entry).map_err(|why| format!("entry {number} {why}"))?;
    }
    // It is free text.
    let reason = metadata["termination_reason"].as_str().unwrap_or_default();
    let says = |words: &[&str]| words.iter().any(|word| reason.to_lowercase().contains(word));
    let end = match () {
        _ if record["status"] == "failed" => End::AgentError,
        _ if says(&["transfer"]) => End::Transferred,
        _ if says(&["end_call"]) => End::AgentHungUp,
        _ if says(&["client disconnected", "remote party"]) => End::CallerHungUp,
        _ => End::Unknown,
    };
    incoming.ends(
        end,
        metadata["error"]["reason"].as_str().unwrap_or(if reason.is_empty() {
            "a failure"
        } else {
            reason
        }),
    );
    incoming.name([&record["conversation_id"]]);
    incoming.call.began = moment(&metadata["start_time_unix_secs"]);
    incoming.call.duration_ms = seconds(&metadata["call_duration_secs"]);
    let variables = &record["conversation_initiation_client_data"]["dynamic_variables"];
    incoming.brief(&metadata["phone_call"]["external_number"], variables);
    incoming.served_by([&record["agent_name"], &record["agent_id"]]);
    Ok(incoming)
}

/// Its times are whole seconds, and only of starts, so they give no latency.
fn read_entry(incoming: &mut Incoming, entry: &Value) -> Result<(), String> {
    let (text, span) = (
        entry["message"].as_str().unwrap_or_default(),
        Span(seconds(&entry["time_in_call_secs"]), None),
    );
    match entry["role"].as_str().ok_or("has no `role`")? {
        "user" if text.is_empty() => {}
        "user" => incoming.caller(text, span),
        "agent" => incoming.agent(text, span).interrupted |= entry["interrupted"] == true,
        other => return Err(format!("has the unknown role `{other}`")),
    }
    for call in items(&entry["tool_calls"]) {
        incoming.tool(&call["request_id"], &call["tool_name"], &call["params_as_json"], None)?;
    }
    items(&entry["tool_results"]).iter().try_for_each(|result| {
        let never_ran = result["tool_has_been_called"] == false || result["is_blocked"] == true;
        let ok = if never_ran {
            Some(false)
        } else {
            result["is_error"].as_bool().map(|failed| !failed)
        };
        incoming.result([&result["request_id"], &result["tool_name"]], &result["result_value"], ok)
    })
}
