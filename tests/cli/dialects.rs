//! The Responses and Anthropic formats, for agent, caller and judge.

use serde_json::{Value, json};

use crate::exchanges::{SPEAKS, event, faults, stream, transcript};
use crate::judges::{POLITE, ballot};
use crate::puppet::puppet;
use crate::support::{Project, Reply, Request, Server};

const TOOLS: &str = r#"[{"name": "book", "parameters": {"type": "object"}}]"#;

fn text_item(protocol: &str, text: &str) -> Value {
    match protocol {
        "anthropic" => json!({"type": "text", "text": text}),
        _ => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
    }
}

fn whole(protocol: &str, items: Value) -> Value {
    match protocol {
        "anthropic" => {
            json!({"content": items, "stop_reason": "end_turn", "usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 3}})
        }
        _ => {
            json!({"status": "completed", "error": null, "output": items, "usage": {"input_tokens": 10, "output_tokens": 3}})
        }
    }
}

/// The events that stream `items`, with each text and each tool's input in two parts.
fn streamed(protocol: &str, items: Value) -> String {
    let halves = |text: &str| [text[..2].to_owned(), text[2..].to_owned()];
    let mut events = Vec::new();
    for item in items.as_array().unwrap() {
        if protocol == "responses" {
            let parts = item["content"][0]["text"].as_str().map(halves).into_iter().flatten();
            events.extend(
                parts.map(|part| json!({"type": "response.output_text.delta", "delta": part})),
            );
            events.push(json!({"type": "response.output_item.done", "item": item}));
            continue;
        }
        let (key, kind, field, empty, text) = match item["type"].as_str().unwrap() {
            "tool_use" => {
                ("input", "input_json_delta", "partial_json", json!({}), item["input"].to_string())
            }
            "thinking" => (
                "thinking",
                "thinking_delta",
                "thinking",
                json!(""),
                item["thinking"].as_str().unwrap().into(),
            ),
            _ => ("text", "text_delta", "text", json!(""), item["text"].as_str().unwrap().into()),
        };
        let mut block = item.clone();
        block[key] = empty;
        events.extend([
            json!({"type": "content_block_start", "content_block": block}),
            json!({"type": "ping"}),
        ]);
        events.extend(halves(&text).map(
            |part| json!({"type": "content_block_delta", "delta": {"type": kind, field: part}}),
        ));
        events.push(json!({"type": "content_block_stop"}));
    }
    if protocol == "responses" {
        events.push(json!({"type": "response.completed", "response": whole(protocol, items)}));
    } else {
        events.insert(0, json!({"type": "message_start", "message": whole(protocol, json!([]))}));
        events.push(json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 3}}));
        events.push(json!({"type": "message_stop"}));
    }
    events.into_iter().map(event).collect()
}

fn serving(
    protocol: &'static str,
    items: impl Fn(&Request) -> Value + Send + Sync + 'static,
) -> Server {
    Server::new(move |request| match request.body["stream"].as_bool().unwrap() {
        true => stream(streamed(protocol, items(request))),
        false => Reply::json(200, whole(protocol, items(request))),
    })
}

#[test]
fn an_agent_gets_its_own_items_back_with_the_tools_results() {
    let anthropic = (
        json!([{"type": "thinking", "thinking": "Hmm.", "signature": "s"}, text_item("anthropic", "Wait."), {"type": "tool_use", "id": "t1", "name": "book", "input": {"at": 9}}]),
        "/v1/messages",
        json!({"name": "book", "description": "", "input_schema": {"type": "object"}}),
    );
    let responses = (
        json!([{"type": "reasoning", "id": "r1"}, text_item("responses", "Wait."), {"type": "function_call", "id": "i1", "call_id": "t1", "name": "book", "arguments": "{\"at\":9}"}]),
        "/v1/responses",
        json!({"type": "function", "strict": false, "name": "book", "parameters": {"type": "object"}}),
    );
    for (protocol, (items, path, tool)) in [("anthropic", anthropic), ("responses", responses)] {
        for streams in [true, false] {
            let first = items.clone();
            let agent = serving(protocol, move |request| {
                if request.body.to_string().contains("success") {
                    json!([text_item(protocol, "Done.")])
                } else {
                    first.clone()
                }
            });
            let settings = format!(
                "protocol = '{protocol}'\nstream = {streams}\nprompt = 'Be brief.'\ntools_file = 't.json'\napi_key_env = 'KEY'"
            );
            let project = Project::calling(&agent, &settings)
                .with("t.json", TOOLS)
                .with(".env", "KEY=k")
                .scenario("a", "script = ['Hi.']");
            let call = project.run("").exits(0).call_in("a");
            assert_eq!(transcript(&call), ["caller: Hi.", "tool: book", "agent: Wait. Done."]);
            assert_eq!(
                (&call["events"][1]["args"], &call["usage"]["agent"]),
                (&json!({"at": 9}), &json!({"input": 20, "output": 6}))
            );
            let Request { target, headers, body, .. } = agent.requests().pop().unwrap();
            assert_eq!((&*target, &body["tools"][0]), (path, &tool));
            let (line, result) = (json!({"role": "user", "content": "Hi."}), r#"{"success":true}"#);
            if protocol == "anthropic" {
                let results = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": result}]});
                assert_eq!(
                    body["messages"],
                    json!([line, {"role": "assistant", "content": items}, results])
                );
                assert_eq!(
                    json!([
                        body["system"],
                        body["max_tokens"],
                        headers["x-api-key"],
                        headers["anthropic-version"]
                    ]),
                    json!(["Be brief.", 4096, "k", "2023-06-01"])
                );
            } else {
                let output =
                    json!({"type": "function_call_output", "call_id": "t1", "output": result});
                assert_eq!(body["input"], json!([line, items[0], items[1], items[2], output]));
                assert_eq!(
                    json!([body["instructions"], headers["authorization"]]),
                    json!(["Be brief.", "Bearer k"])
                );
            }
        }
    }
}

#[test]
fn errors_and_broken_streams_are_the_agents_faults() {
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}});
    let failed = json!({"type": "response.failed", "response": {"status": "failed", "error": {"message": "busy"}}});
    for (protocol, body, fault) in [
        ("anthropic", event(error), "agent: refused"),
        ("anthropic", event(json!({"type": "message_start"})), "agent: dropped"),
        ("anthropic", event(json!({"choices": []})), "agent: garbled"),
        ("responses", event(failed), "agent: refused"),
        (
            "responses",
            event(json!({"type": "response.output_text.delta", "delta": "Hi"})),
            "agent: dropped",
        ),
    ] {
        let agent = Server::new(move |request| match request.is_preflight() {
            true => Reply::json(200, whole(protocol, json!([]))),
            false => stream(&body),
        });
        let project = Project::calling(&agent, &format!("protocol = '{protocol}'"))
            .scenario("a", "script = ['Hi.']");
        assert_eq!(faults(&project.run("").exits(1).call_in("a")), [fault]);
    }
}

#[test]
fn either_can_play_the_caller_and_the_judge() {
    for (protocol, schema) in
        [("anthropic", "/output_config/format/schema"), ("responses", "/text/format/schema")]
    {
        let caller =
            serving(protocol, move |_| json!([text_item(protocol, "hello there [END_CALL]")]));
        let judge = serving(protocol, move |_| json!([text_item(protocol, &ballot("no"))]));
        let tables = [("caller", &caller), ("judge", &judge)].map(|(part, server)| {
            format!("[{part}]\nprotocol = '{protocol}'\nurl = '{}'\n", server.url())
        });
        let project = Project::calling(&puppet(), &tables.concat()).scenario(
            "a",
            format!("goal = 'Chat.'\n{SPEAKS}[[checks]]\nname = 'j'\nkind = 'judge'\n{POLITE}"),
        );
        let run = project.run("").exits(1).says("j: Because no.");
        assert_eq!(transcript(&run.call_in("a"))[0], "caller: hello there");
        let asked = judge.requests().pop().unwrap().body;
        assert!(asked.pointer(schema).is_some() && asked.get("temperature").is_none());
        assert_eq!(
            asked.pointer("/messages/0/content/0/cache_control").is_some(),
            protocol == "anthropic"
        );
    }
}
