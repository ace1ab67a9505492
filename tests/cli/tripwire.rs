//! Signs of a write that did not come to us.

use serde_json::json;

use crate::exchanges::{event, paced};
use crate::gateway::wired;
use crate::puppet::{column, puppet, script};
use crate::support::{Project, Reply, Server, Socket};

const CLAIM: &str = "I have booked you for Tuesday.";

#[test]
fn a_reported_write_that_we_did_not_answer_stops_everything() {
    let (project, agent) = wired("routing_verified = true");
    let project = project.scenario(
        "a",
        script(&["POST /tools/book?call=ID report book", "report find", "report book", "more"], ""),
    );
    let run = project.run("--repeat 20").exits(3).says("in a-0, the agent reported the write book");
    assert_eq!(column(&run.calls()[0], "tool", "tier"), json!(["canned", "observed", "observed"]));
    assert_eq!(agent.requests().len(), 4);
    project.ringers(&format!("grade {}", run.folder)).exits(3).says("tripwire");
    project
        .ringers(&format!("run --resume {}", run.folder))
        .exits(2)
        .says("the tripwire stopped it");
    project
        .run("--set agent.tools=sandboxed --set 'agent.body.line=report book'")
        .exits(0)
        .says("4 only observed");
}

#[test]
fn a_claim_trips_it_until_a_write_has_reached_the_gateway() {
    let (project, _agent) = wired("");
    let project = project
        .scenario("a", script(&["POST /tools/find?call=ID", CLAIM], ""))
        .scenario("b", script(&["POST /tools/book?call=ID", CLAIM], ""));
    project.run("a").exits(3).says("in a-0, the agent claimed a booking");
    project.run("a --set agent.routing_verified=true").exits(0);
    project.run("b").exits(0);
}

#[test]
fn describing_what_a_read_showed_is_no_claim() {
    let (project, _agent) = wired("");
    let mock = "mocks = [{ tool = 'find', returns.appointment = 'Tuesday' }]";
    project
        .scenario("a", script(&["POST /tools/find?call=ID", "Your appointment is booked."], mock))
        .run("")
        .exits(0);
}

#[test]
fn inline_any_tool_call_is_proof_enough() {
    let project = Project::calling(&puppet(), "")
        .with(
            "mocks/a.toml",
            "tools.find.access = 'read'\nmocks = [{ tool = 'find', returns = 1 }]",
        )
        .scenario("a", script(&[CLAIM], ""))
        .scenario("b", script(&["call find", CLAIM], ""));
    assert_eq!(
        project
            .run("a --repeat 50 --concurrency 1")
            .exits(3)
            .says("routing_verified")
            .calls()
            .len(),
        1
    );
    project.run("b").exits(0);
}

#[test]
fn neither_the_probe_nor_an_undeclared_read_proves_that_writes_come_to_us() {
    let (project, _agent) = wired("");
    let project = project.scenario(
        "a",
        script(&["GET /customers/1?call=ID", "POST /tools/getCustomer?call=ID", CLAIM], ""),
    );
    project
        .run("--set 'gateway.probe=POST /tools/book?call=ID'")
        .exits(3)
        .says("the probe caused the write book")
        .says("claimed a booking");
}

#[test]
fn a_login_proves_nothing_and_its_credentials_are_not_kept() {
    let (project, _agent) = wired("");
    let login = r#"POST /oauth/token?call=ID {"client_secret":"{{ 'hunter' ~ 2 }}"}"#;
    let run = project.scenario("a", script(&[login, CLAIM], "")).run("").calls();
    assert_eq!(column(&run[0], "tool", "args"), json!([{"client_secret": "[secret]"}]));
    assert!(run[0]["faults"][0]["message"].as_str().unwrap().contains("claimed a booking"));
}

#[test]
fn a_reply_that_is_cut_into_still_trips_it_and_no_more_is_said() {
    let ran = json!({"type": "mcp_call", "name": "book", "arguments": "{}", "output": "ok"});
    for sign in [
        json!({"type": "response.output_item.done", "item": ran}),
        json!({"type": "response.output_text.delta", "delta": CLAIM}),
    ] {
        let agent = Server::new(move |request| {
            let words = json!({"type": "response.output_text.delta", "delta": "Well. "});
            let sign =
                if request.body["input"][0]["content"] == "one" { sign.clone() } else { json!({}) };
            paced(vec![(0, (event(words) + &event(sign)).into()), (3000, Vec::new())])
        });
        let project = Project::calling(&agent, "protocol = 'responses'")
            .scenario("a", "script = ['one', { say = 'two', interrupt_after = '100ms' }]");
        project.run("").exits(3).says("the tripwire stopped");
        assert!(agent.requests().iter().all(|request| !request.body.to_string().contains("two")));
    }
}

#[test]
fn a_write_reported_in_the_preflight_places_no_call() {
    let ran = json!({"type": "mcp_call", "name": "book", "arguments": "{}", "output": "ok"});
    let words = json!({"type": "message", "content": [{"type": "output_text", "text": "Hi."}]});
    let output = json!({"output": [ran, words]});
    let done = json!({"type": "response.done", "response": output});
    let model = Server::new(move |_| Reply::json(200, output.clone()));
    let socket = Socket::serve(move |socket| {
        socket.until("type", "response.create")?;
        socket.send(done.clone())
    });
    let project = Project::calling(&model, "").scenario("a", script(&["one"], ""));
    for protocol in ["responses".into(), format!("realtime --set agent.url=ws://{socket}")] {
        let run = project.run(&format!("--set agent.protocol={protocol}"));
        run.exits(3).says("in the preflight, the agent reported the write book");
    }
    assert!(model.requests().is_empty());
    project.run("--set agent.protocol=responses --set agent.tools=sandboxed").exits(0);
}

#[test]
fn a_realtime_write_trips_it_once_whether_or_not_its_response_ends() {
    for ends in [false, true] {
        let agent = Socket::serve(move |socket| {
            let line = socket.until("type", "conversation.item.create")?;
            let words = json!({"type": "response.output_text.delta", "delta": "Hi."});
            if line["item"]["content"][0]["text"] != "one" {
                return socket.send(words);
            }
            let ran = json!({"type": "mcp_call", "id": "m", "name": "book", "arguments": "{}"});
            socket.send(json!({"type": "response.output_item.done", "item": ran}))?;
            socket.send(words)?;
            if ends {
                socket.send(json!({"type": "response.done", "response": {"output": [ran]}}))?;
            }
            socket.until("type", "never").map(drop)
        });
        let settings = format!(
            "[agent]\nprotocol = 'realtime'\nurl = 'ws://{agent}'\ntools = 'inline'\ntimeout = '2s'"
        );
        let project =
            Project::empty().with("ringers.toml", settings).scenario("a", script(&["one"], ""));
        let run = project.run("").exits(3).says("the tripwire stopped");
        assert_eq!(column(&run.calls()[0], "tool", "name"), json!(["book"]));
    }
}
