//! Vapi's calls, as its API and its end-of-call reports give them.

use serde_json::Value;

use super::incoming::{Span, UNFINISHED};
use super::values::{moment, number, seconds};
use super::webhook::Platform;
use super::{Incoming, Reader, items, openai};
use crate::http::bears;
use crate::record::End;
use crate::text::has_part;

pub static READER: Reader = Reader {
    name: "vapi",
    fits: |record| {
        ["artifact", "endedReason", "orgId"].iter().any(|key| within(record).get(key).is_some())
    },
    read: |record, _| read(within(record)),
};

pub static PLATFORM: Platform = Platform {
    reader: &READER,
    setting: "vapi_secret_env",
    is_signed: |secret, headers, _| bears(headers, secret),
    tells_of_an_end: |event| event["message"]["type"] == "end-of-call-report",
};

fn within(record: &Value) -> &Value {
    Some(&record["message"]).filter(|message| message.is_object()).unwrap_or(record)
}

/// A report holds the call, beside what the call itself would hold.
fn read(record: &Value) -> Result<Incoming, String> {
    let get = |key: &str| {
        Some(&record[key]).filter(|value| !value.is_null()).unwrap_or(&record["call"][key])
    };
    if record["status"].as_str().is_some_and(|status| status != "ended") {
        return Err(UNFINISHED.into());
    }
    let (mut incoming, artifact) = (Incoming::default(), &record["artifact"]);
    let entries = items(
        artifact.get("messages").filter(|list| list.is_array()).unwrap_or(&record["messages"]),
    );
    for (number, entry) in (1..).zip(entries) {
        read_entry(&mut incoming, entry).map_err(|why| format!("message {number} {why}"))?;
    }
    if entries.is_empty() {
        openai::read_messages(&mut incoming, items(&artifact["messagesOpenAIFormatted"]), false)?;
    }
    let reason = get("endedReason").as_str().unwrap_or_default();
    let end = match reason {
        _ if reason.starts_with("customer-ended-call") => End::CallerHungUp,
        _ if has_part(reason, "forwarded-call forwarding-phone-number hook-executed-transfer") => {
            End::Transferred
        }
        "exceeded-max-duration" => End::MaxTurns,
        _ if has_part(reason, "assistant-ended-call end-call-phrase silence-timed-out") => {
            End::AgentHungUp
        }
        _ if reason.contains("customer-audio") => End::Unknown,
        _ if has_part(
            reason,
            "error assistant-request assistant-not assistant-join worker-shutdown",
        ) =>
        {
            End::AgentError
        }
        _ => End::Unknown,
    };
    incoming.ends(end, reason);
    incoming.name([&record["call"]["id"], &record["id"]]);
    let (began, ended) = (moment(get("startedAt")), moment(get("endedAt")));
    let call = &mut incoming.call;
    call.began = began;
    call.duration_ms =
        began.zip(ended).map(|(began, ended)| ended.duration_since(began).as_millis_f64());
    call.variables = artifact["variableValues"].as_object().cloned().unwrap_or_default();
    let overrides = get("assistantOverrides");
    incoming.brief(&get("customer")["number"], &overrides["variableValues"]);
    [get("metadata"), &overrides["metadata"]]
        .into_iter()
        .for_each(|about| incoming.describe(about));
    incoming.served_by([&get("assistant")["name"], get("assistantId")]);
    Ok(incoming)
}

fn read_entry(incoming: &mut Incoming, entry: &Value) -> Result<(), String> {
    let (text, at_ms) =
        (entry["message"].as_str().unwrap_or_default(), seconds(&entry["secondsFromStart"]));
    // These two are milliseconds since 1970.
    let length =
        number(&entry["endTime"]).zip(number(&entry["time"])).map(|(end, start)| end - start);
    let span = Span(at_ms, at_ms.zip(length).map(|(at, length)| at + length));
    match entry["role"].as_str().ok_or("has no `role`")? {
        "system" => incoming.instruct(text),
        "user" => incoming.caller(text, span),
        "bot" | "assistant" => _ = incoming.agent(text, span),
        "tool_calls" => items(&entry["toolCalls"]).iter().try_for_each(|call| {
            incoming.tool(
                &call["id"],
                &call["function"]["name"],
                &call["function"]["arguments"],
                at_ms,
            )
        })?,
        "tool_call_result" => {
            let error = Some(&entry["error"]).filter(|error| !error.is_null());
            incoming.result(
                [&entry["toolCallId"], &entry["name"]],
                error.unwrap_or(&entry["result"]),
                error.map(|_| false),
            )?
        }
        other => return Err(format!("has the unknown role `{other}`")),
    }
    Ok(())
}
