//! Streamed replies, projects with a scenario for each row of a table, and ways to read a call.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Output, Project, Reply, Request, Server};

/// With no length, so that closing the socket ends the body.
pub const STREAM_HEAD: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";
pub const DONE: &str = "data: [DONE]\n\n";
/// Passes once the agent has said anything, so that calls get a verdict.
pub const SPEAKS: &str = "[[checks]]\nname = 'speaks'\nkind = 'says'\nmatches = '.'\n";

pub fn event(json: Value) -> String {
    format!("data: {json}\n\n")
}

pub fn delta(delta: Value) -> String {
    event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
}

pub fn words(text: &str) -> String {
    delta(json!({"content": text}))
}

pub fn finish(reason: &str) -> String {
    event(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}))
}

pub fn stream(body: impl ToString) -> Reply {
    Reply::http(200, "content-type: text/event-stream\r\n", body)
}

/// Streams each part after its pause in milliseconds.
pub fn paced(parts: Vec<(u64, Vec<u8>)>) -> Reply {
    Reply::script(move |socket| {
        socket.write_all(STREAM_HEAD.as_bytes())?;
        parts.iter().try_for_each(|(pause, part)| {
            sleep(Duration::from_millis(*pause));
            socket.write_all(part)
        })
    })
}

/// An agent that takes this long over every reply.
pub fn answering_in(ms: u64) -> Server {
    Server::model(move |_| {
        sleep(Duration::from_millis(ms));
        Reply::say("Hello.")
    })
}

/// What must be the same wherever and whenever a call is placed.
pub fn who_called(calls: &[Value]) -> Vec<Value> {
    calls
        .iter()
        .map(|call| json!([call["id"], call["caller"], call["facts"], call["persona"]]))
        .collect()
}

/// Says no more, until the other side hangs up.
pub fn hold(socket: &mut TcpStream) -> io::Result<()> {
    socket.read(&mut [0]).map(drop)
}

pub fn refusal(status: u16, message: &str, code: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message, "type": "error", "code": code}}))
}

impl Project {
    /// With scenarios `a` and `b`, each of one line, which any reply passes.
    pub fn greeting(agent: &Server, more: &str) -> Self {
        Self::calling(agent, more)
            .with("checks/all.toml", SPEAKS)
            .scenarios(["a", "b"], "script = ['Hi.']")
    }

    /// `more` continues the `[caller]` table.
    pub fn played_by(caller: &Server, agent: &Server, more: &str) -> Self {
        let url = caller.url();
        let caller = format!("[caller]\nurl = '{url}'\nheaders.x-call = '{{{{ call.id }}}}'\n");
        Self::calling(agent, &(caller + more)).with("checks/all.toml", SPEAKS)
    }

    pub fn scenario(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.with(&format!("scenarios/{name}.toml"), contents)
    }

    /// The same scenario under each name.
    pub fn scenarios<'a>(self, names: impl IntoIterator<Item = &'a str>, contents: &str) -> Self {
        names.into_iter().fold(self, |project, name| project.scenario(name, contents))
    }
}

impl Request {
    /// The scenario of the call, to the agent or to the caller of [`Project::played_by`].
    pub fn scenario(&self) -> &str {
        let id = self.headers.get("x-ringers-call").unwrap_or_else(|| &self.headers["x-call"]);
        id.split_once('-').and_then(|(_, call)| call.rsplit_once('-')).unwrap().0
    }

    /// The number that ends the call's id.
    pub fn trial(&self) -> usize {
        self.headers["x-ringers-call"].rsplit(['-', '.']).next().unwrap().parse().unwrap()
    }

    /// Each message as `role: content`.
    pub fn dialogue(&self) -> Vec<String> {
        self.messages().iter().map(|message| labelled(message, "role", "content")).collect()
    }
}

impl Server {
    pub fn requests_in(&self, scenario: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.scenario() == scenario).collect()
    }
}

impl Output<'_> {
    /// The scenario's first call.
    pub fn call_in(&self, scenario: &str) -> Value {
        self.calls().into_iter().find(|call| call["scenario"] == scenario).unwrap()
    }

    pub fn verdict_in(&self, scenario: &str) -> Value {
        self.grade(&format!("{scenario}-0"))["verdict"].take()
    }
}

/// Each event as `caller: words`, `agent: words` or `tool: name`.
pub fn transcript(call: &Value) -> Vec<String> {
    let line = |event: &Value| {
        labelled(event, "type", if event["type"] == "tool" { "name" } else { "text" })
    };
    call["events"].as_array().unwrap().iter().map(line).collect()
}

pub fn events_of<'a>(call: &'a Value, kind: &str) -> Vec<&'a Value> {
    call["events"].as_array().unwrap().iter().filter(|event| event["type"] == kind).collect()
}

/// Each fault as `whose: kind`.
pub fn faults(call: &Value) -> Vec<String> {
    let faults = call["faults"].as_array().unwrap();
    faults.iter().map(|fault| labelled(fault, "whose", "kind")).collect()
}

#[track_caller]
pub fn ms(json: &Value, key: &str) -> f64 {
    json[key].as_f64().unwrap_or_else(|| panic!("no {key} in {json}"))
}

/// The entry for `name` in a table of cases.
pub fn row<'a, T>(table: &'a [(&str, T)], name: &str) -> &'a T {
    &table.iter().find(|(key, _)| *key == name).unwrap().1
}

fn labelled(json: &Value, label: &str, text: &str) -> String {
    format!("{}: {}", json[label].as_str().unwrap(), json[text].as_str().unwrap_or_default())
}
