//! The protocols that run over a WebSocket, each against a stand-in.

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::puppet::column;
use crate::support::{Project, Reply, Server, Socket, behind_tls};

const FIND: &str = "tools.find.access = 'read'\nmocks = [{ tool = 'find', returns.n = 7 }]";

fn project(protocol: &str, url: &str, more: &str, script: &str) -> Project {
    Project::empty()
        .with("ringers.toml", format!("[agent]\nprotocol = '{protocol}'\nurl = '{url}'\n{more}"))
        .with("mocks/a.toml", FIND)
        .scenario("a", format!("script = [{script}]"))
}

/// Over TLS, with a private authority.
fn call(protocol: &str, agent: SocketAddr, more: &str, script: &str) -> Value {
    let (address, pem) = behind_tls(agent);
    let project =
        project(protocol, &format!("wss://{address}/at"), more, script).with("ca.pem", pem);
    project.run("--set agent.ca_file=ca.pem").exits(0).calls().remove(0)
}

#[test]
fn a_socket_of_the_users_own_ends_its_turns_by_a_frame_or_a_pause() {
    let agent = Socket::serve(|socket| {
        let who = socket.next()?["hello"].take();
        socket.send(json!({"t": who}))?;
        socket.send(json!({"end": true}))?;
        loop {
            let said = socket.next()?["say"].take();
            [json!({"t": said}), json!({"t": "!"}), json!({"end": true})]
                .into_iter()
                .try_for_each(|frame| socket.send(frame))?;
        }
    });
    let more = "tools = 'sandboxed'\nspeaks_first = true\nopen.hello = 'Hi'\nsay.say = '{{ line }}'\nreply.text = '$.t'";
    for (ending, said) in [("reply.done = '$.end'", "\"a\"!"), ("quiet = '500ms'", "\"a\" !")] {
        let call = call("websocket", agent, &format!("{more}\n{ending}"), r#"'"a"'"#);
        assert_eq!(column(&call, "agent", "text"), json!(["Hi", said]));
        assert!(column(&call, "agent", "first_ms")[0].is_null());
    }
}

#[test]
fn a_socket_has_a_private_authority_only_if_the_project_names_it() {
    let echo = Socket::serve(|socket| {
        let frame = socket.next()?;
        socket.send(frame).and_then(|()| socket.next().map(drop))
    });
    let (address, pem) = behind_tls(echo);
    let url = format!("wss://{address}");
    let more = "tools = 'sandboxed'\nsay.t = '{{ line }}'\nreply = { text = '$.t', done = '$.t' }";
    let project = project("websocket", &url, more, "'echo'").with("ca.pem", pem);
    project.run("").exits(3).says("certificate");
    assert_eq!(
        column(&project.run("--set agent.ca_file=ca.pem").exits(0).calls()[0], "agent", "text"),
        json!(["echo"])
    );
}

fn relay_agent() -> SocketAddr {
    Socket::serve(|socket| {
        let setup = socket.until("type", "setup")?;
        let is_signed = socket.request.headers().contains_key("x-twilio-signature");
        socket.until("type", "prompt")?;
        socket.send(json!({"type": "text", "token": format!("{} {is_signed}", setup["customParameters"]["line"]), "last": false}))?;
        let cut = socket.until("type", "interrupt")?;
        socket.until("type", "prompt")?;
        socket
            .send(json!({"type": "text", "token": cut["utteranceUntilInterrupt"], "last": true}))?;
        socket.send(json!({"type": "end", "handoffData": "{}"}))?;
        socket.next().map(drop)
    })
}

fn webhook(socket: String) -> Server {
    let relay = format!(
        "<ConversationRelay url='{socket}' welcomeGreeting='Hi &amp; welcome'><Parameter name='line' value='A'/></ConversationRelay>"
    );
    Server::new(move |_| {
        Reply::http(200, "", format!("<Response><Connect>{relay}</Connect></Response>"))
    })
}

#[test]
fn conversation_relay_follows_the_twiml_and_can_be_interrupted() {
    let hook = webhook(format!("ws://{}/ws", relay_agent()));
    let more = "tools = 'sandboxed'\nauth_token_env = 'TOKEN'";
    let project = project(
        "conversation-relay",
        &hook.url(),
        more,
        "'one', { say = 'two', interrupt_after = '50ms' }",
    )
    .with(".env", "TOKEN=twilio-token");
    let call = project.run("").exits(0).calls().remove(0);
    assert_eq!(column(&call, "agent", "text"), json!(["Hi & welcome", "\"A\" true", "\"A\" true"]));
    assert_eq!(
        json!([column(&call, "agent", "interrupted")[1], call["end"]]),
        json!([true, "transferred"])
    );
    assert!(hook.requests()[0].headers.contains_key("x-twilio-signature"));
}

#[test]
fn a_socket_behind_a_proxy_is_signed_as_the_agent_sees_it() {
    let agent = Socket::serve(|socket| {
        let signature = socket.request.headers()["x-twilio-signature"].to_str().ok()?.to_owned();
        socket.until("type", "prompt")?;
        let is_right = signature == "Hm+ZqWyuNwqyq+/SkPGEQxV+9LI=";
        socket.send(json!({"type": "text", "token": is_right.to_string(), "last": true}))?;
        socket.next().map(drop)
    });
    let more = "tools = 'sandboxed'\nauth_token_env = 'TOKEN'\nsigned_socket_url = 'wss://agent.example/ws'";
    let project = project("conversation-relay", &format!("ws://{agent}"), more, "'one'");
    let calls = project.with(".env", "TOKEN=twilio-token").run("").exits(0).calls();
    assert_eq!(column(&calls[0], "agent", "text"), json!(["true"]));
}

#[test]
fn a_socket_on_another_host_is_dialled_only_if_allowed() {
    let hook = webhook(format!("ws://localhost:{}/ws", relay_agent().port()));
    let project = project("conversation-relay", &hook.url(), "tools = 'sandboxed'", "'one'");
    project.ringers("check --connect").exits(3).says("allow_hosts");
    project.ringers("check --connect --set agent.allow_hosts=localhost").exits(0);
}

#[test]
fn retell_keeps_the_line_alive_and_reminds_after_a_silence() {
    let agent = Socket::serve(|socket| {
        let say = |socket: &mut Socket, id: &Value, content: &str| {
            socket.send(json!({"response_id": id, "content": content, "content_complete": true}))
        };
        socket.send(json!({"response_type": "config", "config": {"auto_reconnect": true, "call_details": true}}))?;
        let id = socket.until("interaction_type", "call_details")?["call"]["call_id"].take();
        say(socket, &json!(0), &socket.request.uri().path().ends_with(id.as_str()?).to_string())?;
        let asked = socket.until("interaction_type", "response_required")?;
        say(socket, &json!(0), "stale")?;
        say(socket, &asked["response_id"], asked["transcript"][1]["content"].as_str()?)?;
        socket.until("interaction_type", "ping_pong")?;
        let reminder = socket.until("interaction_type", "reminder_required")?;
        socket.send(json!({"response_id": reminder["response_id"], "content": "Bye", "content_complete": true, "end_call": true}))
    });
    let call = call("retell", agent, "tools = 'sandboxed'", "'one', { silence = '3s' }, 'never'");
    assert_eq!(
        json!([column(&call, "agent", "text"), column(&call, "caller", "text"), call["end"]]),
        json!([["true", "one", "Bye"], ["one", ""], "agent_hung_up"])
    );
}

#[test]
fn elevenlabs_gets_pongs_and_client_tool_results() {
    let agent = Socket::serve(|socket| {
        socket.until("type", "conversation_initiation_client_data")?;
        socket.send(json!({"type": "conversation_initiation_metadata", "conversation_initiation_metadata_event": {"conversation_id": "c"}}))?;
        socket.until("type", "user_message")?;
        socket.send(json!({"type": "ping", "ping_event": {"event_id": 4}}))?;
        let pong = socket.until("type", "pong")?;
        socket.send(json!({"type": "client_tool_call", "client_tool_call": {"tool_name": "find", "tool_call_id": "t", "parameters": {}}}))?;
        let answer = socket.until("tool_call_id", "t")?;
        socket.send(json!({"type": "agent_response", "agent_response_event": {"agent_response": format!("{} {}", pong["event_id"], answer["result"].as_str()?)}}))?;
        socket.until("type", "user_message").map(drop)
    });
    let call = call("elevenlabs", agent, "tools = 'inline'\nquiet = '200ms'", "'one'");
    assert_eq!(
        json!([column(&call, "agent", "text"), column(&call, "tool", "tier")]),
        json!([["4 {\"n\":7}"], ["default"]])
    );
}

#[test]
fn realtime_takes_a_prompt_and_hands_back_its_tools() {
    let agent = Socket::serve(|socket| {
        let prompt = socket.until("type", "session.update")?["session"]["instructions"].take();
        socket.until("type", "response.create")?;
        let output =
            json!([{"type": "function_call", "call_id": "t", "name": "book", "arguments": "{}"}]);
        socket.send(json!({"type": "response.done", "response": {"output": output, "usage": {"input_tokens": 5}}}))?;
        let result = socket.until("type", "conversation.item.create")?["item"]["output"].take();
        socket.until("type", "response.create")?;
        [prompt, result].into_iter().try_for_each(|delta| {
            socket.send(json!({"type": "response.output_text.delta", "delta": delta}))
        })?;
        socket.send(json!({"type": "response.done", "response": {}}))?;
        socket.next().map(drop)
    });
    let call = call("realtime", agent, "tools = 'inline'\nprompt = 'Be kind'", "'one'");
    assert_eq!(
        json!([
            column(&call, "agent", "text"),
            column(&call, "tool", "tier"),
            call["usage"]["agent"]["input"]
        ]),
        json!([["Be kind{\"success\":true}"], ["canned"], 5])
    );
}

#[test]
fn the_rest_of_an_interrupted_reply_is_not_taken_for_the_next() {
    let agent = Socket::serve(|socket| {
        socket.next()?;
        socket.send(json!({"t": "one"}))?;
        socket.next()?;
        [json!({"t": "stale", "end": true}), json!({"t": "two", "end": true})]
            .into_iter()
            .try_for_each(|frame| socket.send(frame))?;
        socket.next().map(drop)
    });
    let more =
        "tools = 'sandboxed'\nsay.say = '{{ line }}'\nreply = { text = '$.t', done = '$.end' }";
    let call = call("websocket", agent, more, "'a', { say = 'b', interrupt_after = '10ms' }");
    assert_eq!(column(&call, "agent", "text"), json!(["one", "two"]));
}

#[test]
fn a_tool_that_was_begun_is_recorded_although_the_socket_closes() {
    let agent = Socket::serve(|socket| {
        socket.send(json!({"response_id": 0, "content": "Hi", "content_complete": true}))?;
        socket.next()?;
        socket.send(json!({"response_type": "tool_call_invocation", "tool_call_id": "t", "name": "book", "arguments": "{}"}))
    });
    assert_eq!(
        column(&call("retell", agent, "tools = 'sandboxed'", "'one'"), "tool", "name"),
        json!(["book"])
    );
}

#[test]
fn a_filler_keeps_the_turn_through_a_pause() {
    let agent = Socket::serve(|socket| {
        let say = |token: &str| json!({"type": "text", "token": token, "last": true});
        loop {
            let asked = socket.until("type", "prompt")?["voicePrompt"].take();
            socket.send(say("One moment, please."))?;
            std::thread::sleep(std::time::Duration::from_millis(400));
            socket.send(say(asked.as_str()?))?;
        }
    });
    let call =
        call("conversation-relay", agent, "tools = 'sandboxed'\nquiet = '100ms'", "'A', 'B'");
    assert_eq!(
        column(&call, "agent", "text"),
        json!(["One moment, please. A", "One moment, please. B"])
    );
}

#[test]
fn a_claim_in_words_that_were_cut_off_still_trips_the_wire() {
    let agent = Socket::serve(|socket| {
        socket.until("type", "response.create")?;
        let delta = |delta| json!({"type": "response.output_text.delta", "delta": delta});
        socket.send(delta("Well. "))?;
        socket.until("type", "response.cancel")?;
        socket.send(delta("I have booked your appointment."))?;
        loop {
            socket.send(json!({"type": "response.done", "response": {}}))?;
            socket.until("type", "response.create")?;
        }
    });
    let script = "'a', { say = 'b', interrupt_after = '10ms' }";
    let project = project("realtime", &format!("ws://{agent}"), "tools = 'inline'", script);
    let tripped = project.run("--set agent.timeout=3s");
    tripped.exits(3).says("the agent claimed a booking");
}

#[test]
fn elevenlabs_signs_its_url_and_reports_the_tools_that_it_runs() {
    let agent = Socket::serve(|socket| {
        socket.send(json!({"type": "conversation_initiation_metadata"}))?;
        socket.until("type", "user_message")?;
        let tool = json!({"tool_name": "book", "tool_call_id": "s", "tool_type": "webhook", "is_error": false});
        socket.send(json!({"type": "agent_tool_request", "agent_tool_request": tool}))?;
        socket.send(json!({"type": "agent_tool_response", "agent_tool_response": tool}))?;
        let held = json!({"tool_name": "cancel", "tool_call_id": "b", "is_blocked": true});
        socket.send(json!({"type": "agent_tool_request", "agent_tool_request": held}))?;
        socket.send(json!({"type": "agent_tool_response", "agent_tool_response": held}))?;
        for state in ["loading", "success"] {
            socket.send(json!({"type": "mcp_tool_call", "mcp_tool_call": {"tool_name": "move", "tool_call_id": "m", "state": state}}))?;
        }
        let signed = socket.request.uri().query()?.to_owned();
        socket.send(
            json!({"type": "agent_response", "agent_response_event": {"agent_response": signed}}),
        )?;
        // It waits for no result, and says no more.
        socket.send(json!({"type": "client_tool_call", "client_tool_call": {"tool_name": "find", "tool_call_id": "t", "parameters": {}, "expects_response": false}}))?;
        socket.until("type", "user_message").map(drop)
    });
    let signer = Server::new(move |_| {
        Reply::json(200, json!({"signed_url": format!("ws://{agent}/?signed")}))
    });
    let url = format!("ws://{}/v1/convai/conversation?agent_id=a", signer.address);
    let more = "tools = 'sandboxed'\nquiet = '300ms'\napi_key_env = 'KEY'";
    let project = project("elevenlabs", &url, more, "'one'").with(".env", "KEY=eleven-key");
    let call = project.run("").exits(0).calls().remove(0);
    assert_eq!(
        json!([column(&call, "agent", "text"), column(&call, "tool", "tier")]),
        json!([["signed"], ["observed", "observed", "default"]])
    );
    let asked = &signer.requests()[0];
    assert_eq!(
        [&*asked.target, &*asked.headers["xi-api-key"]],
        ["/v1/convai/conversation/get-signed-url?agent_id=a", "eleven-key"]
    );
}

#[test]
fn realtime_survives_a_response_that_ends_while_a_tool_is_waiting() {
    let agent = Socket::serve(|socket| {
        socket.until("type", "response.create")?;
        let call =
            json!({"type": "function_call", "call_id": "t", "name": "find", "arguments": "{}"});
        for output in [json!([call]), json!([])] {
            socket.send(json!({"type": "response.done", "response": {"output": output}}))?;
        }
        while socket.next().is_some() {}
        Some(())
    });
    let project = project(
        "realtime",
        &format!("ws://{agent}"),
        "tools = 'inline'\ntimeout = '1s'",
        "'one', 'two'",
    )
    .with("mocks/a.toml", FIND.replace("returns", "delay = '200ms', returns"));
    assert_eq!(column(&project.run("").calls()[0], "tool", "result"), json!([{"n": 7}]));
}

#[test]
fn a_flood_of_frames_does_not_put_off_the_timeout() {
    let agent = Socket::serve(|socket| {
        socket.next()?;
        (0..1_000_000).try_for_each(|_| socket.send(json!({})))
    });
    let more = "tools = 'sandboxed'\ntimeout = '300ms'\nsay.say = '{{ line }}'\nreply = { text = '$.t', done = '$.end' }";
    let run = project("websocket", &format!("ws://{agent}"), more, "'one'").run("").calls();
    assert_eq!(run[0]["end"], "agent_timeout");
}

#[test]
fn what_the_agent_adds_while_the_caller_thinks_is_heard() {
    let agent = Socket::serve(|socket| {
        socket.next()?;
        for words in ["Thanks.", "What is your zip code?"] {
            socket.send(json!({"t": words, "end": true}))?;
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        loop {
            socket.next()?;
            socket.send(json!({"t": "Go on.", "end": true}))?;
        }
    });
    let caller = Server::model(|_| Reply::say("Well, all right."));
    let more = format!(
        "tools = 'sandboxed'\nsay.say = '{{{{ line }}}}'\nreply = {{ text = '$.t', done = '$.end' }}\n[load]\nthink = '1s'\n[caller]\nurl = '{}'",
        caller.url()
    );
    let project = project("websocket", &format!("ws://{agent}"), &more, "")
        .scenario("a", "goal = 'Chat.'\nmax_turns = 3");
    project.run("").exits(0);
    let told = caller.requests().last().unwrap().dialogue().join("\n");
    assert!(told.contains("What is your zip code? Go on."), "{told}");
}

#[test]
fn a_socket_of_the_users_own_is_kept_alive() {
    let agent = Socket::serve(|socket| {
        (0..3).try_for_each(|_| socket.until("kind", "ping").map(drop))?;
        socket.send(json!({"t": "Alive.", "end": true}))?;
        socket.next().map(drop)
    });
    let more = "tools = 'sandboxed'\nsay.say = '{{ line }}'\nkeep_alive.kind = 'ping'\nkeep_alive_every = '50ms'\ntimeout = '3s'\nreply = { text = '$.t', done = '$.end' }";
    assert_eq!(
        column(&call("websocket", agent, more, "'one'"), "agent", "text"),
        json!(["Alive."])
    );
}

#[test]
fn an_overloaded_socket_server_is_called_anyway_and_a_wrong_path_is_not() {
    for (status, code, says) in [(503, 1, "warning: the agent failed"), (404, 3, "agent.url")] {
        let agent = Server::new(move |_| Reply::http(status, "", ""));
        let url = format!("ws://{}", agent.address);
        project("realtime", &url, "tools = 'inline'", "'one'").run("").exits(code).says(says);
    }
}
