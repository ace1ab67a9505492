//! Seeded mutations of sound input, for each parser of ours. None may crash Ringers or lose a call.

use std::io::{Read, Write};
use std::net::TcpStream;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::import::{chat, elevenlabs_call, retell_call, vapi_call};
use crate::puppet::{puppet, script};
use crate::support::{Output, Project, Reply, Server, Socket, ask, free_address};

/// `RINGERS_MUTATIONS` asks for a longer search.
fn cases() -> u64 {
    std::env::var("RINGERS_MUTATIONS").map_or(200, |count| count.parse().unwrap())
}

fn mutate(json: &mut Value, chance: &mut StdRng) {
    let nth = chance.random_range(0..usize::MAX);
    let inner = match json {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    let count = inner.len();
    if count > 0 && chance.random_bool(0.85) {
        return mutate(inner.into_iter().nth(nth % count).unwrap(), chance);
    }
    let deep = format!("{}1{}", r#"{"a":"#.repeat(126), "}".repeat(126));
    let odd = json!([
        null,
        true,
        -1,
        0.5,
        1e308,
        -1e308,
        u64::MAX,
        "",
        "{",
        "é\u{0}\u{202e}山",
        "x".repeat(5000),
        [],
        {},
        [[]],
        [json, json],
        deep
    ]);
    *json = odd[nth % odd.as_array().unwrap().len()].clone();
}

fn mutated(mut json: Value, seed: u64) -> Value {
    let mut chance = StdRng::seed_from_u64(seed);
    (0..chance.random_range(1..4)).for_each(|_| mutate(&mut json, &mut chance));
    json
}

fn each_of(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice).iter()
}

#[track_caller]
fn assert_whole(project: &Project, run: &Output, calls: u64) {
    assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
    let shown = project.ringers(&format!("show {} --json", run.folder)).exits(0).json();
    assert_eq!(
        json!([shown["calls"]["finished"], shown["verdicts"]["error"]]),
        json!([calls, 0]),
        "{}",
        run.stdout
    );
}

fn trial_in(id: &str) -> u64 {
    id.rsplit('-').next().unwrap().parse().unwrap_or(0)
}

#[test]
fn streams() {
    let delta = |delta| json!({"choices": [{"index": 0, "delta": delta}]});
    let function =
        |function| delta(json!({"tool_calls": [{"index": 0, "id": "t", "function": function}]}));
    let openai = json!([delta(json!({"content": "<think>a</think>Hé"})), function(json!({"name": "book", "arguments": "{"})), function(json!({"arguments": "}"})),
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 1, "completion_tokens": 2}}]);
    let anthropic = json!([{"type": "message_start", "message": {"usage": {"input_tokens": 1, "cache_read_input_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "t", "name": "book", "input": {}}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{}"}}, {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 2}}, {"type": "message_stop"}]);
    let responses = json!([{"type": "response.output_text.delta", "delta": "Hé"},
        {"type": "response.output_item.done", "item": {"type": "function_call", "call_id": "t", "name": "book", "arguments": "{}"}},
        {"type": "response.completed", "response": {"status": "completed", "usage": {"input_tokens": 1, "output_tokens": 2}}}]);
    for (protocol, events) in
        [("openai", openai), ("anthropic", anthropic), ("responses", responses)]
    {
        let agent = Server::new(move |request| {
            let events = match request.is_preflight() {
                true => events.clone(),
                false => mutated(events.clone(), trial_in(&request.headers["x-ringers-call"])),
            };
            let body: String = each_of(&events).map(|event| format!("data: {event}\n\n")).collect();
            Reply::http(200, "content-type: text/event-stream\r\n", body)
        });
        let project =
            Project::calling(&agent, &format!("protocol = '{protocol}'\nmax_tool_rounds = 2"))
                .scenario("a", "script = ['Hi']");
        assert_whole(&project, &project.run(&format!("--repeat {}", cases())), cases());
    }
}

#[test]
fn socket_frames() {
    let relay = json!([{"type": "text", "token": "<speak>Hé</speak>", "last": false}, {"type": "text", "token": "", "last": true}, {"type": "end", "handoffData": "{}"}]);
    let retell = json!([{"response_type": "config", "config": {"auto_reconnect": true}}, {"response_type": "tool_call_invocation", "tool_call_id": "t", "name": "book", "arguments": "{}"},
        {"response_type": "tool_call_result", "tool_call_id": "t", "content": "{}"}, {"response_id": 0, "content": "Hé", "content_complete": true, "end_call": true}]);
    let elevenlabs = json!([{"type": "conversation_initiation_metadata", "conversation_initiation_metadata_event": {"conversation_id": "c"}}, {"type": "ping", "ping_event": {"event_id": 1}},
        {"type": "client_tool_call", "client_tool_call": {"tool_name": "book", "tool_call_id": "t", "parameters": {}}}, {"type": "agent_response", "agent_response_event": {"agent_response": "Hé"}}]);
    let realtime = json!([{"type": "session.created"}, {"type": "session.updated"}, {"type": "response.created", "response": {"id": "r"}}, {"type": "response.output_text.delta", "response_id": "r", "delta": "Hé"},
        {"type": "response.done", "response": {"id": "r", "status": "completed", "usage": {"input_tokens": 1}, "output": [{"type": "function_call", "call_id": "t", "name": "book", "arguments": "{}"}]}}]);
    let own = json!([{"id": "s", "ran": [{"id": "t", "name": "book", "arguments": "{}"}], "set": {"a": 1}}, {"t": "Hé", "found": ["KB-1"]}, {"end": true}]);
    let paths = "say = '{{ line }}'\nspeaks_first = true\nreply = { text = '$.t', session = '$.id', tool_calls = '$.ran', variables = '$.set', articles = '$.found', done = '$.end' }";
    let media = json!([{"event": "media", "streamSid": "s", "media": {"payload": "AAAAgICA"}}, {"event": "mark", "streamSid": "s", "mark": {"name": "m"}}, {"event": "clear", "streamSid": "s"}]);
    for (protocol, frames, more) in [
        ("conversation-relay", relay, ""),
        ("retell", retell, ""),
        ("elevenlabs", elevenlabs, ""),
        ("realtime", realtime, ""),
        ("websocket", own, paths),
        ("media-streams", media, ""),
    ] {
        let agent = Socket::serve(move |socket| {
            let id = socket.request.headers()["x-ringers-call"].to_str().ok()?.to_owned();
            let frames = if id.contains("-a-") {
                mutated(frames.clone(), trial_in(&id))
            } else {
                frames.clone()
            };
            let start =
                (protocol == "media-streams").then(|| socket.until("event", "start")).flatten();
            let stream = start.map_or("\"s\"".into(), |start| start["streamSid"].to_string());
            let frames: Value =
                serde_json::from_str(&frames.to_string().replace("\"s\"", &stream)).ok()?;
            each_of(&frames).try_for_each(|frame| socket.send(frame.clone()))
        });
        let settings = format!(
            "[agent]\nprotocol = '{protocol}'\nurl = 'ws://{agent}'\ntools = 'sandboxed'\n{more}"
        );
        let line = if protocol == "media-streams" { "{ press = '1' }" } else { "'Hi'" };
        let project = Project::empty()
            .with("ringers.toml", settings)
            .scenario("a", format!("script = [{line}]"));
        assert_whole(&project, &project.run(&format!("--repeat {}", cases())), cases());
    }
}

#[test]
fn imports() {
    let sound = [
        |_: &str| chat("Hi", "Hé", json!({"trial": 1, "timings": [{"at_ms": 1}, {"first_ms": 2}]})),
        retell_call,
        vapi_call,
        elevenlabs_call,
    ];
    for (nth, record) in sound.into_iter().enumerate() {
        let records = (0..cases())
            .map(|seed| format!("{}\n", mutated(record(&format!("{nth}-{seed}")), seed)));
        // `monitor` reads by the same code as `import`, and goes on past a record that it refuses.
        let project = Project::empty().with("ringers.toml", "");
        let fed = project.feed("monitor --out run", &records.collect::<String>());
        assert!(!fed.stderr.contains("panicked"), "{}", fed.stderr);
        let recorded =
            fed.json_lines().iter().filter(|receipt| receipt["status"] == "recorded").count();
        assert!(recorded > 0, "{}", fed.stderr);
        assert_eq!(
            project.ringers("show run --json").exits(0).json()["calls"]["finished"],
            recorded
        );
        for format in ["openai", "deepeval", "inspect", "promptfoo", "otlp", "csv", "text"] {
            project.ringers(&format!("export run --to {format}")).exits(0);
        }
    }
}

#[test]
fn gateway_requests() {
    let (gateway, agent) = (free_address(), puppet());
    let project = Project::calling(&agent, &format!("[gateway]\nlisten = '{gateway}'"))
        .scenario("a", "script = ['Hi']");
    let mut serving = project.start("gateway", |_| {});
    serving.wait_until("the gateway", |_| TcpStream::connect(gateway).is_ok());
    let call = json!({"id": "t", "function": {"name": "book", "arguments": {"n": 1}}});
    let bodies = [
        ("/tools/book", json!({"name": "book", "args": {"n": 1}, "call": {"call_id": "c"}})),
        (
            "/vapi",
            json!({"message": {"type": "tool-calls", "toolCallList": [call], "call": {"id": "c"}}}),
        ),
        (
            "/mcp",
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "book", "arguments": {}, "_meta": {}}}),
        ),
    ];
    for (seed, (path, body)) in (0..cases()).zip(bodies.iter().cycle()) {
        let (body, mut reply) = (mutated(body.clone(), seed).to_string(), String::new());
        let mut tcp = TcpStream::connect(gateway).unwrap();
        write!(tcp, "POST {path} HTTP/1.1\r\nhost: x\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        tcp.read_to_string(&mut reply).unwrap();
        assert!(
            reply.starts_with("HTTP/1.1 2") || reply.starts_with("HTTP/1.1 4"),
            "{body}: {reply}"
        );
    }
    assert_eq!(ask(gateway, "POST /tools/book", "", &json!({})).0, 200);
}

#[test]
fn arguments_too_deep_for_the_record_are_kept_as_text() {
    let deep = format!("{}1{}", r#"{"a":"#.repeat(126), "}".repeat(126));
    let project =
        Project::calling(&puppet(), "").scenario("a", script(&[format!("call book {deep}")], ""));
    let run = project.run("").exits(0);
    assert_whole(&project, &run, 1);
    assert_eq!(run.calls()[0]["events"][1]["args"], deep);
}
