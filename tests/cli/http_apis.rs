//! `protocol = "http"`, and the recipes for it.

use serde_json::{Value, json};

use crate::puppet::{column, script};
use crate::support::{Project, Reply, Server};

const AWKWARD: &str = "a \"quote\", a \\ and }{ & ?";

fn api(agent: &Server, more: &str, lines: &[&str]) -> Project {
    let settings = format!(
        "[agent]\nprotocol = 'http'\nurl = 'http://{}/chat?q={{{{ line }}}}'\ntools = 'sandboxed'\n{more}",
        agent.address
    );
    Project::empty().with("ringers.toml", settings).scenario("a", script(lines, ""))
}

/// The call that a recipe makes of two lines, against `agent` in place of its servers.
fn by_recipe(recipe: &str, agent: &Server) -> Value {
    let own = format!("http://{}", agent.address);
    let recipe = regex::Regex::new(r#"https?://[^/"]+"#).unwrap().replace_all(recipe, &own);
    let project = Project::empty()
        .with("ringers.toml", &*recipe)
        .with(".env", "VAPI_API_KEY=key-of-vapi\nRETELL_API_KEY=key-of-retell")
        .scenario("a", script(&[AWKWARD, "two"], ""));
    project.run("").exits(0).calls().remove(0)
}

#[test]
fn a_reply_is_read_by_its_paths_and_words_stay_text() {
    let agent = Server::new(|request| {
        let reply = json!({
            "out": {"say": request.body["text"]}, "id": "s1", "slots": {"zip": "94110"}, "docs": ["KB-1"],
            "ran": [{"name": "book", "arguments": "{\"day\": 2}"}], "bye": request.body["text"] == "two",
        });
        Reply::http(200, "set-cookie: jar=7; HttpOnly\r\n", reply)
    });
    let more = "body = { text = '{{ line }}', session = '{{ session }}' }
        reply = { text = '$.out.say', session = '$.id', variables = '$.slots', articles = '$.docs', tool_calls = '$.ran', hang_up = '$.bye' }";
    let project = api(&agent, more, &[AWKWARD, "two", "never"]);
    let run = project.run("--repeat 2 --concurrency 1").exits(0).says("4 only observed");
    let call = &run.calls()[1];
    assert_eq!(column(call, "agent", "text"), json!([AWKWARD, "two"]));
    assert_eq!(
        json!([
            call["end"],
            call["variables"],
            column(call, "agent", "articles")[0],
            column(call, "tool", "args")[0]
        ]),
        json!(["agent_hung_up", {"zip": "94110"}, ["KB-1"], {"day": 2}])
    );
    let requests = agent.requests();
    let kept: Vec<_> = requests
        .iter()
        .map(|request| json!([request.body.get("session"), request.headers.get("cookie")]))
        .collect();
    assert_eq!(json!(kept), json!([[null, null], ["s1", "jar=7"], [null, null], ["s1", "jar=7"]]));
    assert_eq!(
        url::form_urlencoded::parse(requests[0].target.split_once('?').unwrap().1.as_bytes())
            .next()
            .unwrap()
            .1,
        AWKWARD
    );
}

#[test]
fn replies_may_be_streamed_or_plain() {
    for (format, text, body) in [
        (
            "sse",
            "$[?@.type == \"token\"].t",
            "data: {\"type\":\"token\",\"t\":\"Hel\"}\n\ndata: {\"t\":\"x\"}\n\ndata: {\"type\":\"token\",\"t\":\"lo you\"}",
        ),
        ("json-lines", "$.t", "{\"t\":\"Hello\"}\r\n\n{\"t\":\"you\"}"),
        ("sse", "$", "data: Hello\n\ndata:  \n\ndata: you\n\ndata: [DONE]\n\n"),
        ("text", "$", "Hello you\n"),
    ] {
        let agent = Server::new(move |_| Reply::http(200, "", body));
        let project = api(&agent, &format!("format = '{format}'\nreply.text = '{text}'"), &["hi"]);
        assert_eq!(
            column(&project.run("").exits(0).calls()[0], "agent", "text"),
            json!(["Hello you"]),
            "{format}"
        );
    }
}

#[test]
fn what_cannot_work_is_refused_before_any_call() {
    let agent = Server::new(|_| Reply::http(404, "", "no such page"));
    let project = api(&agent, "reply.text = '$.t'", &["hi"]);
    project.run("").exits(3).says("404");
    project.run("--set agent.tools=inline").exits(2).says("cannot be inline");
    project.run("--set agent.tools=gateway").exits(2).says("needs a `probe`");
    project.run("--set agent.reply.text=answer").exits(2).says("JSONPath");
    project.write("scenarios/a.toml", "history = [{ caller = 'hi' }]");
    project.run("").exits(2).says("cannot start from one");
}

#[test]
fn the_rasa_recipe_joins_a_turns_messages() {
    let agent = Server::new(|request| {
        Reply::json(
            200,
            json!([{"text": request.body["message"]}, {"image": "x"}, {"text": "More."}]),
        )
    });
    let call = by_recipe(include_str!("../../docs/recipes/rasa.toml"), &agent);
    assert_eq!(column(&call, "agent", "text")[1], "two More.");
    assert_eq!(agent.requests()[0].body["sender"], call["session"]);
}

#[test]
fn the_a2a_recipe_keeps_its_context() {
    let agent = Server::new(|request| {
        let task = json!({"contextId": "c1", "status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [{"parts": request.body["params"]["message"]["parts"]}]});
        Reply::json(200, json!({"result": {"task": task}}))
    });
    let call = by_recipe(include_str!("../../docs/recipes/a2a.toml"), &agent);
    assert_eq!(column(&call, "agent", "text"), json!([AWKWARD, "two"]));
    let [first, second] = [0, 1].map(|nth| agent.requests()[nth].body["params"]["message"].clone());
    assert!(
        first.get("contextId").is_none()
            && second["contextId"] == "c1"
            && first["messageId"] != second["messageId"]
    );
}

#[test]
fn the_vapi_recipe_chains_its_chats() {
    let agent = Server::new(|request| {
        let output = json!([
            {"role": "assistant", "tool_calls": [{"function": {"name": "find", "arguments": "{}"}}]},
            {"role": "tool", "content": "found"}, {"role": "assistant", "content": request.body["input"]},
        ]);
        Reply::json(201, json!({"id": "chat1", "output": output}))
    });
    let call = by_recipe(include_str!("../../docs/recipes/vapi.toml"), &agent);
    assert_eq!(
        json!([column(&call, "agent", "text"), column(&call, "tool", "name")]),
        json!([[AWKWARD, "two"], ["find", "find"]])
    );
    let second = &agent.requests()[1];
    assert_eq!(
        json!([second.body["previousChatId"], second.headers["authorization"]]),
        json!(["chat1", "Bearer key-of-vapi"])
    );
}

#[test]
fn the_retell_recipe_opens_a_chat_first() {
    let agent = Server::new(|request| match &*request.target {
        "/create-chat" => Reply::json(201, json!({"chat_id": "chat1"})),
        _ => Reply::json(
            201,
            json!({"messages": [{"role": "tool_call_invocation", "name": "find", "arguments": "{}"}, {"role": "agent", "content": request.body["chat_id"]}]}),
        ),
    });
    let call = by_recipe(include_str!("../../docs/recipes/retell-chat.toml"), &agent);
    assert_eq!(
        json!([column(&call, "agent", "text"), column(&call, "tool", "name")]),
        json!([["chat1", "chat1"], ["find", "find"]])
    );
}

#[test]
fn tokens_are_kept_as_they_came_and_a_stream_must_reach_its_end() {
    let (plain, marked) = (
        "format = 'sse'\nreply.text = '$'",
        "format = 'json-lines'\nreply = { text = '$.t', done = '$.end' }",
    );
    for (more, body, end) in [
        (plain, "data: $\n\ndata: 89.50\n\n", "caller_hung_up"),
        (marked, "{\"t\":\"$89\"}\n{\"t\":\".50\",\"end\":true}", "caller_hung_up"),
        (marked, "{\"t\":\"$89.50\"}", "agent_error"),
    ] {
        let call = api(&Server::new(move |_| Reply::http(200, "", body)), more, &["hi"])
            .run("")
            .calls()
            .remove(0);
        assert_eq!(json!([column(&call, "agent", "text"), call["end"]]), json!([["$89.50"], end]));
    }
}

#[test]
fn a_path_that_finds_no_words_is_warned_of() {
    let agent = Server::new(|_| Reply::json(200, json!({"answer": "Hi"})));
    api(&agent, "reply.text = '$.text'", &["hi"]).ringers("check --connect").says("held no words");
}

#[test]
fn a_tool_call_that_comes_again_with_its_result_counts_once() {
    let agent = Server::new(|request| {
        let call = json!({"id": "t", "name": "book", "result": request.target});
        Reply::json(200, json!({"t": "Yes.", "ran": [call]}))
    });
    let project = api(&agent, "reply = { text = '$.t', tool_calls = '$.ran' }", &["one", "two"]);
    assert_eq!(column(&project.run("").exits(0).calls()[0], "tool", "name"), json!(["book"]));
}

#[test]
fn the_parts_of_a_tool_call_may_have_paths_of_their_own() {
    let call = json!({"verb": "book", "with": {"day": 2}, "gave": "done"});
    let agent = Server::new(move |_| Reply::json(200, json!({"t": "Yes.", "ran": [call]})));
    let more = "reply = { text = '$.t', tool_calls = '$.ran', tool_name = '$.verb', tool_args = '$.with', tool_result = '$.gave' }";
    let calls = api(&agent, more, &["one"]).run("").exits(0).calls();
    assert_eq!(
        ["name", "args", "result"].map(|part| column(&calls[0], "tool", part)),
        [json!(["book"]), json!([{"day": 2}]), json!(["done"])]
    );
}

#[test]
fn a_stream_with_an_end_mark_keeps_its_connection() {
    // It answers only on the connections that a preflight and one call need.
    let threads = std::sync::Mutex::new(std::collections::HashSet::new());
    let agent = Server::new(move |_| {
        let mut threads = threads.lock().unwrap();
        threads.insert(std::thread::current().id());
        Reply::http(if threads.len() > 2 { 500 } else { 200 }, "", "data: Yes.\n\ndata: [DONE]\n\n")
    });
    api(&agent, "format = 'sse'\nreply.text = '$'", &["hi"; 6]).run("").exits(0);
}
