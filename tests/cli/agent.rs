//! What is sent to an `openai` agent, how its turns are timed, and its preflight.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;

use crate::exchanges::*;
use crate::support::{Project, Reply, Server};

const ONE_LINE: &str = "script = ['Hi.']";
const TWO_LINES: &str = "script = ['Hi.', 'More.']";
const TOOLS: &str = r#"[{"name": "lookup"}, {"name": "book"}]"#;

#[test]
fn the_whole_history_is_resent_whether_streamed_or_not() {
    let agent = Server::model(|request| match request.body["stream"].as_bool().unwrap() {
        true => stream(words("Go ") + &words("on.") + &finish("stop") + DONE),
        false => Reply::say("Go on."),
    });
    let settings = "model = 'm'\nprompt = 'Serve {{ caller.name }}.'\ntools_file = 'tools.json'";
    let project = Project::calling(&agent, settings)
        .with("tools.json", TOOLS)
        .scenario("a", format!("{TWO_LINES}\nidentity.name = 'Ada Byron'"));
    for (flags, streams) in [("", true), ("--set agent.stream=false", false)] {
        let call = project.run(flags).exits(0).call_in("a");
        let said = ["caller: Hi.", "agent: Go on.", "caller: More.", "agent: Go on."];
        assert_eq!(transcript(&call), said);
        let last = agent.requests().pop().unwrap();
        assert_eq!((&*last.method, &*last.target), ("POST", "/v1/chat/completions"));
        let sent = ["system: Serve Ada Byron.", "user: Hi.", "assistant: Go on.", "user: More."];
        assert_eq!(last.dialogue(), sent);
        assert_eq!((&last.body["model"], &last.body["stream"]), (&json!("m"), &json!(streams)));
        assert_eq!(last.body["stream_options"]["include_usage"] == true, streams);
        assert_eq!(
            last.body["tools"][1],
            json!({"type": "function", "function": {"name": "book"}})
        );
        assert_eq!(last.body.as_object().unwrap().len(), 4 + usize::from(streams), "{last:?}");
    }
}

#[test]
fn parallel_tools_are_answered_in_order_and_their_wait_is_not_the_agents() {
    let agent = Server::model(|request| match request.follows_tools() {
        true => Reply::say("Done."),
        false => Reply::call_tools(&[
            ("lookup", json!({"id": 1})),
            ("book", json!({})),
            ("lookup", json!({"id": 2})),
        ]),
    });
    let mocks = "tools.lookup.access = 'read'\n\
        mocks = [{ tool = 'lookup', delay = '2s', returns = 'order {{ args.id }}' }]";
    let project = Project::calling(&agent, "timeout = '1500ms'")
        .with("mocks/m.toml", mocks)
        .scenario("a", ONE_LINE);
    let call = project.run("").exits(0).call_in("a");
    let said = ["caller: Hi.", "tool: lookup", "tool: book", "tool: lookup", "agent: Done."];
    assert_eq!(transcript(&call), said);
    let last = &agent.requests()[1];
    let results = ["tool: order 1", r#"tool: {"success":true}"#, "tool: order 2"];
    assert_eq!(last.dialogue()[2..], results);
    for (at, result) in last.messages()[2..].iter().enumerate() {
        assert_eq!(result["tool_call_id"], format!("t{at}"));
        assert_eq!(result["tool_call_id"], last.messages()[1]["tool_calls"][at]["id"]);
    }
    let turn = events_of(&call, "agent")[0];
    assert!((2000.0..4000.0).contains(&ms(turn, "tool_ms")), "overlaps count once: {turn}");
    assert!(ms(turn, "first_ms") <= ms(turn, "total_ms") && ms(turn, "total_ms") < 1500.0);
}

#[test]
fn tool_rounds_are_capped_for_each_turn() {
    let agent = Server::model(|request| {
        let rounds = request.messages().iter().rev().take_while(|said| said["role"] != "user");
        match (request.scenario(), rounds.count() / 2) {
            ("at-the-cap", 3) => Reply::say("Done."),
            _ => Reply::call_tools(&[("book", json!({}))]),
        }
    });
    let project = Project::calling(&agent, "max_tool_rounds = 3")
        .scenarios(["at-the-cap", "endless"], TWO_LINES);
    let run = project.run("").exits(1).says("agent.max_tool_rounds");
    let (within, endless) = (run.call_in("at-the-cap"), run.call_in("endless"));
    assert_eq!((events_of(&within, "tool").len(), faults(&within).len()), (6, 0));
    assert_eq!(faults(&endless), ["agent: tool_loop"]);
    assert_eq!(agent.requests_in("endless").len(), 4);
}

#[test]
fn headers_and_body_fields_are_filled_in_for_each_call() {
    let agent = Server::model(|_| Reply::say("Yes."));
    let settings = "api_key_env = 'KEY'\n\
        headers = { x-phone = '{{ caller.phone }}', x-team = '{{ env.TEAM }}' }\n\
        body = { top_p = 0.5, call.id = '{{ call.id }}', note = 'a \"{{ facts.pet }}\"' }";
    let project = Project::calling(&agent, settings)
        .with(".env", "KEY=sk-for-tests-only\nTEAM=night-shift\n")
        .scenario("a", format!("{ONE_LINE}\nfacts.pet = 'cat'"));
    let calls = project.run("--repeat 2 --concurrency 1").exits(0).calls();
    assert_eq!(agent.requests().len(), 2);
    for (call, request) in calls.iter().zip(agent.requests()) {
        assert_eq!(request.headers["authorization"], "Bearer sk-for-tests-only");
        assert_eq!(call["caller"]["phone"], request.headers["x-phone"]);
        assert_eq!(request.headers["x-team"], "night-shift");
        assert_eq!(request.body["call"]["id"], request.headers["x-ringers-call"]);
        assert_eq!(request.body["top_p"], 0.5);
        assert_eq!(request.body["note"], "a \"cat\"");
    }
}

#[test]
fn every_request_is_marked_and_a_call_placed_again_has_a_new_nonce() {
    let (sender, marks) = mpsc::channel();
    let agent = Server::new(move |request| {
        let mark = |name| request.headers.get(name).cloned().unwrap_or_default();
        sender.send((mark("x-ringers-synthetic"), mark("x-ringers-call"))).unwrap();
        Reply::say("Yes.")
    });
    let project = Project::calling(&agent, "").scenario("a", TWO_LINES);
    let mut nonces = BTreeSet::new();
    for _ in 0..2 {
        let call = project.run("--seed 1").exits(0).call_in("a");
        let session = call["session"].as_str().unwrap();
        nonces.insert(session.strip_suffix("-a-0").unwrap().to_owned());
        let (synthetic, ids): (Vec<_>, Vec<_>) = marks.try_iter().unzip();
        assert_eq!(synthetic, ["true"; 3]);
        assert!(ids[0].ends_with("-preflight"));
        assert_eq!(ids[1..], [session; 2]);
    }
    assert_eq!(nonces.len(), 2);
}

#[test]
fn a_greeting_is_untimed_and_an_agent_that_speaks_first_is_timed() {
    for (setting, opening, requests) in
        [("greeting = 'Hi {{ facts.pet }}.'", "Hi cat.", 1), ("speaks_first = true", "Acme.", 2)]
    {
        let agent = Server::model(|request| Reply::say(["Acme.", "Yes."][request.turn()]));
        let project = Project::calling(&agent, &format!("prompt = 'Serve.'\n{setting}"))
            .scenario("a", format!("{ONE_LINE}\nfacts.pet = 'cat'"));
        let call = project.run("").exits(0).call_in("a");
        assert_eq!(transcript(&call), [&format!("agent: {opening}"), "caller: Hi.", "agent: Yes."]);
        assert_eq!(call["events"][0]["first_ms"].is_number(), requests == 2);
        let history = ["system: Serve.", &format!("assistant: {opening}"), "user: Hi."];
        assert_eq!(agent.requests().len(), requests);
        assert_eq!(agent.requests()[requests - 1].dialogue(), history);
    }
}

#[test]
fn an_action_tool_ends_the_call_unless_it_fails() {
    let agent = Server::model(|request| match request.follows_tools() {
        true => Reply::say("Still here."),
        false => Reply::call_tools(&[(request.heard(), json!({})), ("book", json!({}))]),
    });
    let failing = "script = ['handoff']\nmocks = [{ tool = 'handoff', error = 'busy' }]";
    let project = Project::calling(&agent, "")
        .with("mocks/m.toml", "tools.handoff.action = 'transfer'\ntools.bye.action = 'hang_up'")
        .scenario("transfers", "script = ['handoff', 'Unheard.']")
        .scenario("hangs-up", "script = ['bye', 'Unheard.']")
        .scenario("fails", failing);
    let run = project.run("").exits(0);
    for (name, end, requests) in [
        ("transfers", "transferred", 1),
        ("hangs-up", "agent_hung_up", 1),
        ("fails", "caller_hung_up", 2),
    ] {
        let call = run.call_in(name);
        assert_eq!((&call["end"], agent.requests_in(name).len()), (&json!(end), requests));
        assert_eq!(events_of(&call, "tool")[1]["ok"], true, "{name}: the other tool is answered");
        assert_eq!(events_of(&call, "agent")[0].get("unanswered"), None, "{name}");
    }
}

#[test]
fn the_first_word_is_timed_and_nothing_that_comes_before_it() {
    let preludes = [
        ("headers", String::new()),
        ("comment", ": PROCESSING\n\n".into()),
        ("role", delta(json!({"role": "assistant", "content": ""}))),
        ("blank", words("\n ")),
        ("reasoning", delta(json!({"reasoning": "Hm."}))),
        ("reasoning-content", delta(json!({"reasoning_content": "Hm."}))),
        ("think", words("<think>Hm.</think>")),
        ("think-unopened", words("Hm.") + &words("</think>")),
    ];
    let names = preludes.each_ref().map(|(name, _)| *name);
    let agent = Server::model(move |request| {
        let prelude = row(&preludes, request.scenario()).clone();
        let parts = [(0, prelude), (300, words("Good")), (1000, words(" day.") + DONE)];
        paced(parts.map(|(pause, part)| (pause, part.into())).into())
    });
    let project = Project::calling(&agent, "").scenarios(names, ONE_LINE);
    let run = project.run("").exits(0);
    for name in names {
        let turn = &run.call_in(name)["events"][1];
        let (first, total) = (ms(turn, "first_ms"), ms(turn, "total_ms"));
        assert!(first >= 290.0 && total >= 1290.0 && first < total - 50.0, "{name}: {turn}");
        assert_eq!(turn["text"], "Good day.", "{name}");
    }
}

#[test]
fn words_around_a_tool_call_are_one_turn_timed_from_the_first() {
    let agent = Server::model(|request| match request.follows_tools() {
        true => paced(vec![(300, (words("Booked.") + DONE).into())]),
        false => Reply::message(
            json!({"content": "One moment.", "tool_calls": [{"function": {"name": "book"}}]}),
        ),
    });
    let project = Project::calling(&agent, "").scenario("a", ONE_LINE);
    let call = project.run("").exits(0).call_in("a");
    assert_eq!(transcript(&call), ["caller: Hi.", "tool: book", "agent: One moment. Booked."]);
    let turn = &call["events"][2];
    assert!(ms(turn, "total_ms") - ms(turn, "first_ms") >= 290.0, "{turn}");
}

#[test]
fn a_caller_who_cuts_in_stops_the_stream_and_the_agent_keeps_what_was_heard() {
    let (sender, hung_up) = mpsc::channel();
    let agent = Server::model(move |request| match (request.turn(), sender.clone()) {
        (1, sender) => Reply::script(move |socket| {
            socket.write_all((STREAM_HEAD.to_owned() + &words("Our hours are")).as_bytes())?;
            _ = sender.send(hold(socket));
            Ok(())
        }),
        _ => Reply::json(
            200,
            json!({"choices": [{"message": {"content": "Sure."}}],
                "usage": {"prompt_tokens": 7, "completion_tokens": 3}}),
        ),
    });
    let project = Project::calling(&agent, "")
        .scenario("a", "script = ['Hi.', { say = 'Stop.', interrupt_after = '200ms' }]");
    let call = project.run("").exits(0).call_in("a");
    let said = ["caller: Hi.", "agent: Our hours are", "caller: Stop.", "agent: Sure."];
    assert_eq!(transcript(&call), said);
    let (cut, line) = (&call["events"][1], &call["events"][2]);
    assert!(cut["interrupted"] == true && cut["total_ms"].is_null(), "{cut}");
    assert!(ms(line, "at_ms") - ms(cut, "at_ms") >= 190.0);
    let history = ["user: Hi.", "assistant: Our hours are", "user: Stop."];
    assert_eq!(agent.requests()[1].dialogue(), history);
    assert!(hung_up.recv_timeout(Duration::from_secs(10)).is_ok());
    let tokens = &call["usage"]["agent"];
    assert!(tokens["output"].as_u64() > Some(3) && tokens["estimated"] == true, "{tokens}");
}

#[test]
fn an_agents_error_is_a_result_and_is_never_retried() {
    let statuses = ["400", "401", "408", "429", "500", "503"];
    let agent = Server::model(|request| {
        let headers = "retry-after: 0\r\nx-should-retry: true\r\n";
        Reply::http(request.scenario().parse().unwrap(), headers, "not today")
    });
    let project = Project::calling(&agent, "").scenarios(statuses, TWO_LINES);
    let run = project.run("").exits(1);
    for status in statuses {
        let call = run.call_in(status);
        assert_eq!(agent.requests_in(status).len(), 1, "{status}");
        assert_eq!((&call["end"], run.verdict_in(status)), (&json!("agent_error"), json!("fail")));
        assert_eq!(call["faults"][0]["message"], format!("HTTP {status}: not today"));
    }
}

#[test]
fn a_wrong_url_key_or_model_is_one_message_and_no_call() {
    let cases: [(fn() -> Reply, _); 7] = [
        (|| Reply::http(404, "", "Not Found"), "check agent.url"),
        (|| Reply::http(200, "", "<html>Welcome</html>"), "check agent.url"),
        (|| stream(event(json!({"type": "response.created"}))), "not in the protocol's format"),
        (|| Reply::http(308, "location: /v2\r\n", ""), "redirects to /v2"),
        (|| refusal(401, "Incorrect API key", "invalid_api_key"), "agent.api_key_env"),
        (|| refusal(404, "The model `m` does not exist", "model_not_found"), "check agent.model"),
        (|| refusal(429, "You are over your quota", "insufficient_quota"), "credit"),
    ];
    for (reply, advice) in cases {
        let agent = Server::new(move |_| reply());
        let project = Project::calling(&agent, "").scenario("a", ONE_LINE);
        let run = project.run("--repeat 20").exits(3).says(advice);
        assert_eq!(run.stderr.matches("failed its preflight").count(), 1, "{}", run.stderr);
        assert!(agent.requests().is_empty() && !project.path(&run.folder).exists(), "{advice}");
    }
}

#[test]
fn a_server_that_is_not_running_fails_the_preflight() {
    // Bound but not listening: the port refuses, and no other test can be given it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/v1", socket.local_addr().unwrap());
    let project = Project::empty()
        .with("ringers.toml", format!("[agent]\nurl = '{url}'\ntools = 'inline'"))
        .scenario("a", ONE_LINE);
    project.run("").exits(3).says(&url).says("that the server is running");
}

#[test]
fn an_agent_that_is_only_overloaded_at_the_preflight_is_called_anyway() {
    let agent = Server::new(|request| match request.is_preflight() {
        true => refusal(503, "Busy", "overloaded"),
        false => Reply::say("Yes."),
    });
    let project = Project::calling(&agent, "").scenario("a", ONE_LINE);
    project.run("").exits(0).says("warning: the agent at");
    project.ringers("check --connect").exits(3).says("failing or overloaded");
}

#[test]
fn an_agent_whose_tool_calls_never_reach_us_is_warned_of_while_the_run_goes_on() {
    const WARNING: &str = "no tool call has reached us";
    let agent = Server::model(|request| match request.scenario() {
        "hangs" => Reply::script(hold),
        "books" if !request.follows_tools() => Reply::call_tools(&[("book", json!({}))]),
        _ => Reply::say("Noted."),
    });
    let project = Project::calling(&agent, "tools_file = 'tools.json'\ntimeout = '5m'")
        .with("tools.json", TOOLS)
        .scenarios(["talks", "books", "hangs"], ONE_LINE);
    let mut running = project.start_run("talks hangs --repeat 3", |_| {});
    running.wait_until("the warning", |run| run.stderr().contains(WARNING));
    drop(running);
    for (flags, warnings) in [("talks", 1), ("books", 0), ("talks --set agent.tools=sandboxed", 0)]
    {
        let run = project.run(&format!("{flags} --repeat 6")).exits(0);
        assert_eq!(run.stderr.matches(WARNING).count(), warnings, "{flags}");
    }
}
