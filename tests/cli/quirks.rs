//! The ways in which servers differ in speaking Chat Completions.

use serde_json::{Value, json};

use crate::exchanges::*;
use crate::support::{Project, Reply, Server};

const ONE_LINE: &str = "script = ['Hi.']";

/// Places a call for each row, to an agent that starts with the row's reply, and inspects each.
fn each_row<T: Send + Sync + Clone + 'static>(
    rows: Vec<(&'static str, T)>,
    reply: fn(&T) -> Reply,
    inspect: impl Fn(&str, &T, &Value, &Server),
) {
    let table = rows.clone();
    let agent = Server::model(move |request| match request.follows_tools() {
        true => Reply::say("Done."),
        false => reply(row(&table, request.scenario())),
    });
    let project = Project::calling(&agent, "").scenarios(rows.iter().map(|row| row.0), ONE_LINE);
    let run = project.run("");
    rows.iter().for_each(|(name, case)| inspect(name, case, &run.call_in(name), &agent));
}

/// A body that starts as JSON does is sent as JSON, although a stream was asked for.
fn as_written(body: &str) -> Reply {
    match body.starts_with('{') {
        true => Reply::http(200, "content-type: application/json\r\n", body),
        false => stream(body),
    }
}

fn whole(choice: Value) -> String {
    json!({"choices": [choice]}).to_string()
}

/// A delta of a tool call. An index or id that is null is left out.
fn part(index: Value, id: Value, name: Option<&str>, arguments: impl Into<Value>) -> String {
    let function = json!({"name": name, "arguments": arguments.into()});
    let mut part = json!({"index": index, "id": id, "function": function});
    part.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    delta(json!({"tool_calls": [part]}))
}

#[test]
fn speech_is_read_from_every_shape_of_reply() {
    let (hello, end) = (words("Héllo ") + &words("there."), finish("stop") + DONE);
    let plain = hello.clone() + &end;
    let around = |extra: String| extra.clone() + &hello + &finish("stop") + &extra + DONE;
    let pieces = |all: &[&str]| all.iter().map(|text| words(text)).collect::<String>() + &end;
    let message = json!({"content": "Héllo there."});
    let parts =
        json!([{"type": "thinking", "text": "Hm."}, {"type": "text", "text": "Héllo there."}]);
    let rows = vec![
        ("empty-choices", around(event(json!({"id": "", "choices": []})))),
        ("no-delta", around(event(json!({"id": "", "choices": [{"content_filter_results": {}}]})))),
        ("nulls", around(event(json!({"choices": null, "usage": null, "error": null})))),
        ("null-fields", around(delta(json!({"content": null, "tool_calls": null})))),
        ("other-choice", around(event(json!({"choices": [{"index": 1, "delta": message}]})))),
        ("foreign-event", around(event(json!({"type": "heartbeat"})))),
        ("comments", around(": OPENROUTER PROCESSING\n\n".into())),
        ("pings", around("event: ping\ndata: 1\n\nid: 7\nretry: 10\n\ndata:\n\n".into())),
        ("reasoning", around(delta(json!({"reasoning": "Hm."})))),
        ("reasoning-content", around(delta(json!({"reasoning_content": "Hm."})))),
        ("think", pieces(&["<th", "ink>Hm.</thi", "nk>\n\nHéllo", " there."])),
        ("think-unopened", pieces(&["I will greet", " them.</", "think>Héllo there."])),
        ("think-whole", whole(json!({"message": {"content": "<think>a</think>Héllo there."}}))),
        ("refusal", delta(json!({"refusal": "Héllo there."})) + &end),
        ("content-parts", whole(json!({"message": {"content": parts}}))),
        ("no-done", hello.clone() + &finish("stop")),
        ("no-finish-reason", hello.clone() + DONE),
        ("no-last-blank-line", hello.clone() + finish("length").trim_end()),
        ("json-despite-stream", whole(json!({"message": message}))),
        ("json-with-a-delta-too", whole(json!({"message": message, "delta": {"content": ""}}))),
        ("crlf", plain.replace('\n', "\r\n")),
        ("no-space", plain.replace("data: ", "data:")),
        ("multi-line", plain.replace("\"delta\":", "\"delta\":\ndata: ")),
        ("byte-order-mark", format!("\u{feff}{plain}")),
    ];
    each_row(
        rows,
        |body| as_written(body),
        |name, _, call, _| {
            assert_eq!(transcript(call), ["caller: Hi.", "agent: Héllo there."], "{name}");
            assert_eq!(call["faults"], json!([]), "{name}");
        },
    );
}

#[test]
fn a_stream_is_read_however_it_is_framed() {
    fn body() -> String {
        (words("é給🙂") + &finish("stop")).replace('\n', "\r\n")
    }
    let rows: Vec<(_, fn() -> Reply)> = vec![
        ("byte-by-byte", || paced(body().bytes().map(|byte| (2, vec![byte])).collect())),
        ("charset", || {
            Reply::http(200, "content-type: text/event-stream; charset=utf-8\r\n", body())
        }),
        ("capitals", || Reply::http(200, "Content-Type: Text/Event-Stream\r\n", body())),
        ("last-chunk-missing", || {
            let head = STREAM_HEAD.replace("connection: close", "transfer-encoding: chunked");
            let reply = format!("{head}{:x}\r\n{}\r\n", body().len(), body());
            Reply::script(move |socket| std::io::Write::write_all(socket, reply.as_bytes()))
        }),
    ];
    each_row(
        rows,
        |reply| reply(),
        |name, _, call, _| {
            assert_eq!(transcript(call), ["caller: Hi.", "agent: é給🙂"], "{name}");
            assert_eq!(call["faults"], json!([]), "{name}");
        },
    );
}

#[test]
fn two_tool_calls_stay_two_however_their_deltas_are_labelled() {
    const NONE: Value = Value::Null;
    let (book, open, close) = (Some("book"), r#"{"n":"#, ["1}", "2}"]);
    // Each call in two deltas: its name with half of the arguments, then the rest.
    let halves = |index: [Value; 2], id: [Value; 2], later_id: [Value; 2], later_name| {
        [0, 1].map(|at| {
            [
                part(index[at].clone(), id[at].clone(), book, open),
                part(index[at].clone(), later_id[at].clone(), later_name, close[at]),
            ]
        })
    };
    let in_turn = |[a, b]: [[String; 2]; 2]| a.concat() + &b.concat();
    let mixed = |[[a1, a2], [b1, b2]]: [[String; 2]; 2]| a1 + &b1 + &a2 + &b2;
    let (indexes, ids) = (|| [json!(0), json!(1)], || [json!("a"), json!("b")]);
    let (zeros, blanks) = (|| [json!(0), json!(0)], || [json!(""), json!("")]);
    let objects = [0, 1].map(|at| part(json!(at), NONE, book, json!({"n": at + 1}))).concat();
    let rows = [
        ("as-specified", mixed(halves(indexes(), ids(), [NONE; 2], None))),
        ("no-index", in_turn(halves([NONE; 2], ids(), [NONE; 2], None))),
        ("no-index-mixed", mixed(halves([NONE; 2], ids(), ids(), None))),
        ("all-index-zero", in_turn(halves(zeros(), ids(), [NONE; 2], None))),
        ("no-id", mixed(halves(indexes(), [NONE; 2], [NONE; 2], None))),
        ("empty-id", mixed(halves(indexes(), blanks(), blanks(), None))),
        ("no-index-or-id", in_turn(halves([NONE; 2], [NONE; 2], [NONE; 2], None))),
        ("later-blanks", mixed(halves(indexes(), ids(), blanks(), Some("")))),
        ("name-repeated", mixed(halves(indexes(), ids(), ids(), book))),
        ("arguments-as-objects", objects),
    ];
    each_row(
        rows.into(),
        // Gemini says "stop" although it has called tools.
        |body| stream(body.clone() + &finish("stop") + DONE),
        |name, _, call, agent| {
            let tools = events_of(call, "tool");
            let asked: Value =
                tools.iter().map(|tool| json!([tool["name"], tool["args"]])).collect();
            assert_eq!(asked, json!([["book", {"n": 1}], ["book", {"n": 2}]]), "{name}");
            let request = &agent.requests_in(name)[1];
            let (sent, results) = (&request.messages()[1]["tool_calls"], &request.messages()[2..]);
            assert_ne!(sent[0]["id"], sent[1]["id"], "{name}");
            for at in 0..2 {
                assert_ne!(sent[at]["id"].as_str().unwrap(), "", "{name}");
                assert_eq!(sent[at]["id"], results[at]["tool_call_id"], "{name}");
                assert_eq!(sent[at]["function"]["arguments"], [open, close[at]].concat(), "{name}");
            }
        },
    );
}

#[test]
fn empty_arguments_are_an_empty_object_and_broken_ones_a_tool_error() {
    let rows = vec![
        ("empty", (json!(""), true)),
        ("null", (json!(null), true)),
        ("cut-short", (json!(r#"{"n":"#), false)),
        ("a-list", (json!("[1]"), false)),
    ];
    each_row(
        rows,
        |(arguments, _)| stream(part(json!(0), json!("a"), Some("book"), arguments.clone()) + DONE),
        |name, (arguments, ok), call, agent| {
            let (tool, request) = (&call["events"][1], &agent.requests_in(name)[1]);
            assert_eq!(tool["args"], if *ok { json!({}) } else { arguments.clone() }, "{name}");
            assert_eq!((tool["ok"] == true, !request.heard().contains("error")), (*ok, *ok));
            assert_eq!(request.messages()[1]["tool_calls"][0]["function"]["arguments"], "{}");
            assert_eq!(call["faults"], json!([]), "{name}");
        },
    );
}

#[test]
fn unknown_fields_and_reasoning_go_back_with_a_tool_call() {
    let tool = json!({"id": "a", "type": "function", "function": {"name": "book", "arguments": "{}"},
        "extra_content": {"google": {"thought_signature": "sig"}}});
    let message = json!({"role": "assistant", "content": null, "reasoning_content": "Hm.",
        "tool_calls": [tool]});
    let mut indexed = message.clone();
    indexed["tool_calls"][0]["index"] = 0.into();
    each_row(
        vec![("streamed", delta(indexed) + DONE), ("whole", whole(json!({"message": message})))],
        |body| as_written(body),
        |name, _, _, agent| assert_eq!(agent.requests_in(name)[1].messages()[1], message),
    );
}

#[test]
fn the_last_usage_is_kept_and_none_gives_a_labelled_estimate() {
    let usage = |output| json!({"prompt_tokens": 70, "completion_tokens": output});
    let beside = |output| event(json!({"choices": [{"delta": {}}], "usage": usage(output)}));
    let rows = vec![
        ("last", finish("stop") + &event(json!({"choices": [], "usage": usage(9)}))),
        ("beside-choices", beside(1) + &beside(9) + &finish("stop")),
        ("never", finish("stop")),
    ];
    each_row(
        rows,
        |rest| stream(words("Twelve bytes") + rest + DONE),
        |name, _, call, _| match (name, &call["usage"]["agent"]) {
            ("never", tokens) => assert!(tokens["output"] == 3 && tokens["estimated"] == true),
            (_, tokens) => assert_eq!(*tokens, json!({"input": 70, "output": 9}), "{name}"),
        },
    );
}

#[test]
fn an_error_that_comes_with_status_200_is_the_agents_fault() {
    let error = json!({"message": "Upstream fell over", "code": 502});
    let failed = json!({"message": {"content": "Hel"}, "finish_reason": "error", "error": error});
    let rows = vec![
        ("as-the-body", json!({"error": error}).to_string()),
        ("as-text", json!({"error": "Upstream fell over"}).to_string()),
        ("as-data", words("Hel") + &event(json!({"error": error})) + DONE),
        ("beside-choices", event(json!({"choices": [{"delta": {}}], "error": error})) + DONE),
        ("in-the-choice", whole(failed)),
        ("after-the-finish", finish("stop") + &event(json!({"error": error})) + DONE),
        ("as-a-named-event", "event: error\ndata: Upstream fell over\n\n".into()),
    ];
    each_row(
        rows,
        |body| as_written(body),
        |name, _, call, _| {
            assert_eq!(faults(call), ["agent: refused"], "{name}");
            let message = call["faults"][0]["message"].as_str().unwrap();
            assert!(message.ends_with(": Upstream fell over"), "{name}: {message}");
        },
    );
}

#[test]
fn a_reply_of_reasoning_or_nothing_is_a_silent_turn() {
    let rows = vec![
        ("reasoning", delta(json!({"reasoning_content": "Hm."}))),
        ("no-event", String::new()),
        ("think-unclosed", words("<think>Hm.")),
    ];
    each_row(
        rows,
        |body| stream(body.clone() + DONE),
        |name, _, call, _| {
            let turn = &call["events"][1];
            assert!(turn["unanswered"] == true && turn["first_ms"].is_null(), "{name}: {turn}");
            assert_eq!((&turn["text"], &call["faults"]), (&json!(""), &json!([])), "{name}");
        },
    );
}

#[test]
fn a_refused_field_is_dropped_or_renamed_for_the_whole_run() {
    for (limit, other) in
        [("max_tokens", "max_completion_tokens"), ("max_completion_tokens", "max_tokens")]
    {
        let picky = || {
            Server::new(move |request| {
                let fields = ["temperature", "stream_options", limit];
                match fields.into_iter().find(|field| request.body.get(field).is_some()) {
                    Some(field) => refusal(400, &format!("Unsupported: '{field}'"), "unsupported"),
                    None => Reply::say("Goodbye."),
                }
            })
        };
        let (agent, caller) = (picky(), picky());
        let set = |table| format!("--set {table}.temperature=0.2 --set {table}.{limit}=50");
        let project = Project::played_by(&caller, &agent, "").scenario("a", "goal = 'Talk.'");
        let flags = format!("--repeat 2 {} {}", set("agent"), set("caller"));
        project.run(&flags).exits(0).says("the agent refuses `temperature`");
        for server in [agent, caller] {
            let limits: Value = server.requests().iter().map(|r| r.body[other].clone()).collect();
            assert_eq!(limits, json!([50, 50]));
        }
    }
}

#[test]
fn azure_and_gemini_urls_are_kept_as_given() {
    let agent = Server::model(|_| Reply::say("Yes."));
    let project = Project::calling(&agent, "headers.api-key = 'azure-key'").scenario("a", ONE_LINE);
    let azure = "/openai/deployments/d/chat/completions?api-version=2024-10-21";
    for (path, target) in [
        (azure, azure),
        ("/openai/deployments/d?api-version=2024-10-21", azure),
        ("/v1beta/openai/", "/v1beta/openai/chat/completions"),
    ] {
        project.run(&format!("--set agent.url=http://{}{path}", agent.address)).exits(0);
        let request = agent.requests().pop().unwrap();
        assert_eq!((&*request.target, &*request.headers["api-key"]), (target, "azure-key"));
    }
}
