//! The gateway, called by an agent that makes whatever request the caller's line spells out.

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::puppet::{column, script};
use crate::support::{Project, Reply, Server, ask, free_address};

const TOOLS: &str = "
    mocks = [{ tool = 'find', returns.name = '{{ caller.name }}' }]
    [tools]
    find.access = 'read'
    book.route = 'POST /customers/{id}/jobs'
    cancel = {}";

/// A line is `METHOD TARGET [JSON]`, in which `ID` is the call's; `LATER TARGET MS`; `report NAME`; or words to say back.
pub fn wired(more: &str) -> (Project, Server) {
    let gateway = free_address();
    let agent = Server::new(move |request| {
        let line = request.body["line"]
            .as_str()
            .unwrap()
            .replace("ID", &request.headers["x-ringers-call"]);
        let (line, reported) =
            line.split_once("report ").map_or((&*line, None), |(line, name)| (line, Some([name])));
        let said = match line.trim().splitn(3, ' ').collect::<Vec<_>>()[..] {
            [method @ ("GET" | "POST" | "DELETE"), target, ref body @ ..] => {
                let body =
                    body.first().map_or(json!({}), |body| serde_json::from_str(body).unwrap());
                ask(gateway, &format!("{method} {target}"), "", &body).1.to_string()
            }
            ["LATER", target, ms] => {
                let (start, ms) = (format!("POST {target}"), ms.parse().unwrap());
                std::thread::spawn(move || {
                    std::thread::sleep(std::time::Duration::from_millis(ms));
                    ask(gateway, &start, "", &json!({}))
                });
                "Soon.".into()
            }
            _ => line.into(),
        };
        Reply::json(200, json!({"said": said, "ran": reported}))
    });
    let settings = format!(
        "[agent]\nprotocol = 'http'\nurl = '{}'\ntools = 'gateway'\nbody.line = '{{{{ line }}}}'\nreply = {{ text = '$.said', tool_calls = '$.ran' }}\n{more}
        [gateway]\nlisten = '{gateway}'\nprobe = 'POST /tools/find?call=ID'",
        agent.url()
    );
    (Project::empty().with("ringers.toml", settings).with("mocks/a.toml", TOOLS), agent)
}

#[test]
fn every_kind_of_request_finds_its_call_and_writes_are_answered_here() {
    let lines = [
        "POST /tools/find?call=ID",
        r#"POST /tools/find {"phone": "{{ caller.phone }}"}"#,
        r#"POST /customers/a%20b/jobs?call=ID {"day": 2}"#,
        "DELETE /anything?call=ID",
        r#"POST /mcp {"id": 1, "method": "tools/call", "params": {"name": "find", "_meta": {"ringers/call": "ID"} } }"#,
        r#"POST /vapi {"message": {"type": "tool-calls", "call": {"id": "ID"}, "toolCallList": [{"id": "t", "function": {"name": "book", "arguments": "{}"} }]} }"#,
        r#"POST /retell {"name": "find", "args": {}, "call": {"metadata": {"ringers_call": "ID"} } }"#,
    ];
    let (project, agent) = wired("");
    let project = project.scenario("a", script(&lines, ""));
    let run = project.run("--repeat 3").exits(0).says("9 blocked").says("unproven: cancel");
    let calls = run.calls();
    for call in &calls {
        assert_eq!(
            column(call, "tool", "name"),
            json!(["find", "find", "book", "DELETE /anything", "find", "book", "find"])
        );
        assert_eq!(column(call, "tool", "args")[2], json!({"day": 2, "id": "a b"}));
        assert_eq!(
            column(call, "agent", "text")[1],
            json!({"name": call["caller"]["name"]}).to_string()
        );
    }
    let order: Vec<_> = agent
        .requests()
        .iter()
        .map(|request| request.headers["x-ringers-call"][13..].to_owned())
        .collect();
    assert_eq!((calls.len(), &*order[0]), (3, "probe"));
    assert!(order[1..=lines.len()].iter().all(|id| id == "a-0"), "{order:?}");
}

#[test]
fn an_argument_in_a_route_may_have_a_suffix_or_be_the_rest_of_the_path() {
    let (project, _agent) = wired("");
    let project = project
        .with(
            "mocks/b.toml",
            "tools.drop.route = 'POST /jobs/{id}:drop'\ntools.put.route = 'POST /files/{*id}'",
        )
        .scenario("a", script(&["POST /jobs/7:drop?call=ID", "POST /files/a/b/?call=ID"], ""));
    let call = &project.run("").exits(0).calls()[0];
    assert_eq!(column(call, "tool", "name"), json!(["drop", "put"]));
    assert_eq!(column(call, "tool", "args"), json!([{"id": "7"}, {"id": "a/b"}]));
}

#[test]
fn a_request_that_matches_no_call_does_nothing_and_spoils_tool_checks() {
    let checks = "checks = [{ name = 'none', kind = 'tool', tool = 'book', times = 0 }]";
    let (project, _agent) = wired("");
    let project = project.scenario("a", script(&["POST /tools/book"], checks));
    let run = project.run("").exits(3).says("1 book: refused");
    assert_eq!(
        json!([run.grade("a-0")["verdict"], column(&run.calls()[0], "tool", "name")]),
        json!(["error", []])
    );
    assert!(column(&run.calls()[0], "agent", "text")[0].as_str().unwrap().contains("did nothing"));
    project.ringers(&format!("show {}", run.folder)).says("1 book: refused");
}

#[test]
fn a_number_that_two_live_calls_share_is_not_guessed_at() {
    let (project, _agent) = wired("");
    let lines = r#"script = [{ silence = '1s' }, 'POST /tools/book {"phone": "415-555-0134"}', { silence = '1s' }]"#;
    let project = project.scenario("a", format!("identity.phone = '415-555-0134'\n{lines}"));
    let summary = project.run("--repeat 3").summary();
    assert_eq!(
        json!([summary["writes"]["blocked"], summary["unmatched_requests"]]),
        json!([1, {"book": 2}])
    );
}

#[test]
fn no_call_is_placed_unless_the_probe_arrives() {
    let (project, agent) = wired("");
    let project = project.scenario("a", script(&["hi"], ""));
    project
        .run("--set gateway.probe=hello")
        .exits(3)
        .says("no tool request reached the gateway")
        .says("/tools/NAME");
    project.run("--set 'gateway.probe=POST /tools/find'").exits(3).says("did not say which call");
    project.ringers("check --connect").exits(0);
    assert!(
        agent
            .requests()
            .iter()
            .all(|request| request.headers["x-ringers-call"].ends_with("-probe"))
    );
}

#[test]
fn alone_it_guards_its_door() {
    let (project, _agent) = wired("");
    let project = project.scenario("a", script(&["hi"], "")).with(".env", "TOKEN=open-sesame");
    project.ringers("check --set gateway.listen=0.0.0.0:1").exits(2).says("bearer token");
    let mut serving = project
        .start("gateway --set gateway.listen=127.0.0.1:0 --set gateway.token_env=TOKEN", |_| {});
    serving.wait_until("the address", |serving| serving.stdout().ends_with('\n'));
    let address: SocketAddr = serving.stdout().trim().rsplit('/').next().unwrap().parse().unwrap();
    let key = "authorization: Bearer open-sesame\r\n";
    let status = |headers: &str, body: Value| ask(address, "POST /tools/book", headers, &body).0;
    assert_eq!(status(key, json!({})), 200);
    assert_eq!(status("authorization: Bearer open\r\n", json!({})), 401);
    assert_eq!(status(&format!("{key}origin: https://example.com\r\n"), json!({})), 403);
    assert_eq!(status(key, "x".repeat(1 << 20).into()), 413);
    let too_deep = (0..200).fold(json!([]), |inner, _| json!([inner]));
    let as_json = format!("{key}content-type: application/json\r\n");
    assert_eq!(ask(address, "POST /vapi", &as_json, &too_deep).0, 400);
    assert_eq!(serving.stderr().matches("write book").count(), 1);
}

#[test]
fn a_write_that_trails_the_last_reply_is_still_the_calls() {
    let (project, _agent) = wired("");
    let checks = "checks = [{ name = 'none', kind = 'tool', tool = 'book', times = 0 }]";
    let project =
        project.scenario("a", script(&["LATER /tools/book?call=ID&api_key=hush 20"], checks));
    assert_eq!(column(&project.run("").exits(1).calls()[0], "tool", "args"), json!([{}]));
}

#[test]
fn a_platforms_id_for_an_ended_call_is_not_matched_by_phone() {
    let (project, _agent) = wired("");
    let late = r#"POST /tools/book?call=Said {"phone": "{{ caller.phone }}"}"#;
    let project = project.scenario("a", script(&["Said"], "")).scenario("b", script(&[late], ""));
    let calls = project.run("--set agent.reply.session=$.said").calls();
    assert_eq!(json!([0, 1].map(|at| column(&calls[at], "tool", "name"))), json!([["book"], []]));
}

#[test]
fn a_write_that_comes_after_its_call_has_ended_fails_that_call() {
    let (project, _agent) = wired("");
    let checks = "checks = [{ name = 'none', kind = 'tool', tool = 'book', times = 0 }]";
    let project = project
        .scenario("a", script(&["hi"], checks))
        .scenario("b", script(&["LATER /tools/book?call=ID&day=1&day=2 600"], checks))
        .scenario("c", script(&["LATER /tools/book 600"], checks));
    let run = project.run("a b").exits(1).says("1 blocked");
    assert_eq!(
        json!(["a-0", "b-0"].map(|id| run.grade(id)["verdict"].take())),
        json!(["pass", "fail"])
    );
    assert_eq!(column(&run.calls()[1], "tool", "args"), json!([{"day": ["1", "2"]}]));
    assert_eq!(project.ringers(&format!("show {} --json", run.folder)).json(), run.summary());
    project.run("a c").exits(3).says("1 of the writes at the gateway named no call");
}

#[test]
fn an_agent_that_calls_tools_without_end_fails() {
    let gateway = free_address();
    let agent = Server::new(move |request| {
        let target = format!("POST /tools/book?call={}", request.headers["x-ringers-call"]);
        let times = if request.body["line"] == "loop" { 30 } else { 1 };
        (0..times).for_each(|_| _ = ask(gateway, &target, "", &json!({})));
        Reply::json(200, json!({"said": "Done."}))
    });
    let (project, _) = wired("max_tool_rounds = 1");
    let options = format!("--set agent.url={} --set gateway.listen={gateway}", agent.url());
    let project = project.scenario("a", script(&["loop"], ""));
    project.run(&options).exits(1).says("over 20 tool calls in one turn");
}
