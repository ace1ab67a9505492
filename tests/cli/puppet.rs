//! An agent that does what the caller's line tells it to, so that a script is a whole test.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Reply, Request, Server};

pub fn puppet() -> Server {
    Server::model(obey)
}

pub fn obey(request: &Request) -> Reply {
    follow(if request.follows_tools() { "Done." } else { request.heard() })
}

/// `[WORDS | ]call NAME [JSON] & NAME [JSON]`, `slow` (300 ms), `mute` or `crash`. Anything else is echoed.
pub fn follow(order: &str) -> Reply {
    let (words, order) = order.split_once(" | ").unwrap_or(("", order));
    match order {
        "mute" => Reply::say(""),
        "crash" => Reply::http(500, "", "out of order"),
        "slow" => {
            std::thread::sleep(Duration::from_millis(300));
            Reply::say("At last.")
        }
        line => match line.strip_prefix("call ") {
            Some(calls) => {
                Reply::speak_and_call(words, &calls.split(" & ").map(parse).collect::<Vec<_>>())
            }
            None => Reply::say(line),
        },
    }
}

fn parse(call: &str) -> (&str, Value) {
    let (name, args) = call.split_once(' ').unwrap_or((call, "{}"));
    (name, serde_json::from_str(args).unwrap())
}

/// A scenario that speaks `lines`; `more` is the rest of its file.
pub fn script(lines: &[impl AsRef<str>], more: &str) -> String {
    format!("script = {}\n{more}", json!(lines.iter().map(AsRef::as_ref).collect::<Vec<_>>()))
}

/// One field of each of a call's events of this type, as a list.
pub fn column(call: &Value, kind: &str, field: &str) -> Value {
    let events = call["events"].as_array().unwrap().iter();
    events.filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
}
