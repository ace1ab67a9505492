//! Keys reach the servers that they are for, and nothing that we print or write.

use std::fs;

use serde_json::json;

use crate::import::{chat, lines};
use crate::puppet::{obey, script};
use crate::support::{Output, Project, Reply, Request, Server};

/// Every key holds this, so one search finds any of them, however the rest is escaped.
const MARK: &str = "hunter2";

fn echo(request: &Request) -> String {
    let mut body = request.body.clone();
    body.as_object_mut().map(|fields| fields.remove("messages"));
    let encoded_again = request.target.replace('%', "%25");
    format!("{} {encoded_again} {} {body}", request.target, json!(request.headers))
}

#[track_caller]
fn assert_clean(project: &Project, output: &Output) {
    let files = fs::read_dir(project.path(&output.folder)).into_iter().flatten();
    let files = files.filter(|_| !output.folder.is_empty());
    let written = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    for text in written.chain([output.stdout.clone(), output.stderr.clone()]) {
        let leaks: Vec<_> = text.split([' ', '"']).filter(|word| word.contains(MARK)).collect();
        assert!(leaks.is_empty(), "{leaks:?} in:\n{text}");
    }
}

/// Keys in every setting of a model that takes one, each ending in `who`.
fn keyed(server: &Server, who: &str) -> String {
    format!(
        "url = '{}?api-key=hunter2-query-{who}'
        api_key_env = 'BEARER'
        headers.X-From-Env = '{{{{ env.ODD }}}}'
        headers.X-Api-Key = 'hunter2-header-{who}'
        headers.Cookie = 'session=hunter2-cookie-{who}; theme=dark'
        body.from_env = '{{{{ env.ODD }}}}'
        body.token = 'hunter2-body-{who}'
        body.auth.password = 'hunter2-nested-{who}'\n",
        server.url()
    )
}

fn planted(agent: &Server, caller: &Server) -> Project {
    let settings = format!(
        "[agent]\ntools = 'inline'\n{}[caller]\nretries = 0\n{}
        [profiles.unused.agent]\nheaders.X-Api-Key = 'hunter2-unused'",
        keyed(agent, "agent"),
        keyed(caller, "caller")
    );
    Project::empty()
        .with("ringers.toml", settings)
        .with(".env", "BEARER=hunter2-bearer\nODD='hunter2/\"odd\"+='\nLIVE=hunter2/live+=")
}

#[test]
fn keys_that_servers_echo_during_calls_are_in_no_output_or_file() {
    let agent = Server::model(|request| match request.heard() {
        told if request.follows_tools() => Reply::say(told),
        "speak" => Reply::say(&echo(request)),
        "refuse" => Reply::json(500, json!({"error": {"message": echo(request)}})),
        "garble" => Reply::http(200, "", echo(request)),
        "tool" => Reply::call_tools(&[
            (&echo(request), json!({echo(request): 1})),
            ("book", json!({"note": echo(request)})),
            ("lost", json!({"note": echo(request)})),
        ]),
        _ => obey(request),
    });
    let caller = Server::model(|request| match request.heard() {
        "say it" => Reply::say(&format!("{} [END_CALL]", echo(request))),
        "break role" => Reply::say(&format!("As an AI language model: {}", echo(request))),
        _ => Reply::http(500, "", echo(request)),
    });
    let backend = Server::new(|request| Reply::http(200, "", echo(request)));
    let tools = format!(
        "mocks = [{{ tool = 'book', state.note = '{{{{ args.note }}}}' }}]
        [tools]\nbook = {{}}\nlost.access = 'read'\nfind.access = 'read'
        [tools.find.live]
        url = '{}/{{{{ caller.zip }}}}?a={{{{ env.LIVE }}}}&api_key=hunter2-live-query'
        headers.Authorization = 'Basic hunter2-live-header'
        headers.X-Token = 'hunter2-live-mixed:{{{{ caller.zip }}}}'
        body.client_secret = 'hunter2-live-body'",
        backend.url()
    );
    let project = planted(&agent, &caller)
        .with("mocks/a.toml", tools)
        .with("checks/a.toml", "checks = [{ name = 'quotes', kind = 'says', never = '/v1.*' }]");
    let lines = ["speak", "refuse", "garble", "tool", "call find", "say it", "break role", "fail"];
    for (at, line) in lines.iter().enumerate() {
        let goal = if at < 5 { "" } else { "goal = 'Talk.'" };
        project.write(&format!("scenarios/{at}.toml"), script(&[line], goal));
    }

    let run = project.run("--set agent.headers.X-Token=hunter2-set").exits(3).says("[secret]");
    assert_clean(&project, &run);
    for (at, call) in run.calls().iter().enumerate() {
        assert!(call.to_string().contains("[secret]"), "nothing was echoed in {call}");
        let shown = project.ringers(&format!("show {} {at}-0", run.folder)).exits(0);
        assert_clean(&project, &shown);
    }
    for (server, keys) in [(&agent, 10), (&caller, 9), (&backend, 7)] {
        assert_eq!(echo(&server.requests()[0]).matches(MARK).count(), keys);
    }
}

#[test]
fn keys_that_a_failed_preflight_echoes_are_not_shown() {
    let answers: [fn(&Request) -> Reply; 3] = [
        |request| Reply::json(401, json!({"error": {"message": echo(request)}})),
        |request| Reply::json(400, json!({"detail": [{"input": echo(request)}]})),
        |request| Reply::http(307, &format!("location: {}\r\n", request.target), ""),
    ];
    for answer in answers {
        let server = Server::new(answer);
        let project = planted(&server, &server).with("scenarios/a.toml", "goal = 'Talk.'");
        assert_clean(&project, &project.ringers("check --connect").exits(3).says("[secret]"));
    }
}

#[test]
fn a_mistake_on_a_line_that_holds_a_key_does_not_quote_the_key() {
    let agent = Server::model(obey);
    let address = agent.address;
    for (line, options) in [
        ("api_key = 'sk-hunter2'", ""),
        ("api_key_env = 'sk-hunter2'", ""),
        ("api_key = 'sk-hunter2", ""),
        ("header = { Authorization = 'Bearer hunter2' }", ""),
        ("header = { Authorization = 'Token hunter2' }", ""),
        ("header = { X-Signature = 'hunter2' }", ""),
        ("header = { Cookie = 'theme=dark; session=hunter2' }", ""),
        ("headers = { 'bad name' = '1', X-Api-Key = 'hunter2' }", ""),
        (&format!("[caller]\nurl = 'http://me:hunter2@{address}/v1'"), ""),
        (&format!("[caller]\nurl = 'htp://{address}/v1?key=hunter2'"), ""),
        ("", "--set agent.api_key=sk-hunter2"),
        ("", "--set agent.api_key_env=sk-hunter2"),
    ] {
        let project = Project::calling(&agent, line).with("scenarios/a.toml", "goal = 'Talk.'");
        assert_clean(&project, &project.run(options).exits(2).says("***"));
    }
}

#[test]
fn an_ordinary_word_beside_a_key_is_not_masked() {
    let settings = "body.sort_key = 'address'
        headers = { Authorization = 'Bearer {{ env.KEY }}', X-Token = 'customer{{ call.id }}' }";
    let line = "Bearer of the customer address";
    let project = Project::calling(&Server::model(obey), settings)
        .with("scenarios/a.toml", script(&[line], ""))
        .with(".env", "KEY=hunter2");
    assert_eq!(project.run("").exits(0).calls()[0]["events"][1]["text"], line);
}

#[test]
fn a_key_typed_as_a_number_is_masked() {
    let agent = Server::model(|request| Reply::json(400, json!({"error": echo(request)})));
    let project = Project::calling(&agent, "body.token = 80417723")
        .with("scenarios/a.toml", script(&["Hi"], ""));
    let run = project.run("").exits(1);
    assert!(run.calls()[0].to_string().contains("[secret]"));
    for file in ["run.json", "calls.jsonl", "report.html"] {
        assert!(!project.read(&format!("{}/{file}", run.folder)).contains("80417723"), "{file}");
    }
}

#[test]
fn a_bad_line_of_dotenv_is_named_but_not_quoted() {
    let project = Project::calling(&Server::model(obey), "")
        .with("scenarios/a.toml", "goal = 'Talk.'")
        .with(".env", "A=1\nKEY=Bearer hunter2\n");
    assert_clean(&project, &project.run("").exits(2).says(".env:2"));
}

#[test]
fn a_key_typed_in_another_files_syntax_is_not_shown_in_the_mistake() {
    for line in [
        r#"headers = {"Authorization": "Bearer sk-hunter22"}"#,
        r#"headers = ["Authorization: Bearer sk-hunter22"]"#,
        "api_key: sk-hunter22",
    ] {
        let project = Project::empty().with("ringers.toml", format!("[agent]\n{line}"));
        let checked =
            project.ringers(r#"check --set 'caller.headers={X-Auth="sk-hunter22"'"#).exits(2);
        assert!(!checked.stderr.contains("hunter"), "{}", checked.stderr);
    }
}

#[test]
fn a_dollar_in_dotenv_is_not_silently_dropped() {
    let project = Project::greeting(&Server::model(|_| Reply::say("Hi.")), "api_key_env = 'K'");
    let checked = project.with(".env", "K=abc$def12").ringers("check").exits(2).stderr;
    assert!(checked.contains(".env:1 has a `$`") && !checked.contains("not set"), "{checked}");
}

#[test]
fn keys_stay_hidden_however_they_are_typed_or_respelled() {
    let agent = Server::model(|_| {
        Reply::http(
            500,
            "",
            "hunter2%2Bb/c hunter2-\\u00f1 hunter2&amp;d hunter2 two three hunter2-quoted u:hunter2-basic",
        )
    });
    let more = r#"body = { a = '{{ env.A }}', b = '{{ env.B }}', c = '{{ env.C }}', password = 'hunter2 two three' }
        headers = { Authorization = 'Token token="hunter2-quoted", a=b', Proxy-Authorization = 'Basic dTpodW50ZXIyLWJhc2lj' }"#;
    let project = Project::calling(&agent, more)
        .with(".env", "A=hunter2+b/c\nB=hunter2-ñ\nC='hunter2&d'")
        .scenario("a", "script = ['Hi']");
    assert_clean(&project, &project.run("").exits(1).says("[secret]"));

    let listing =
        Server::new(|request| Reply::json(200, json!({"error": {"message": echo(request)}})));
    let command = format!(
        "init --tools {}?t=hunter2-query --header 'Authorization: Bearer hunter2-header'",
        listing.url()
    );
    assert_clean(&project, &project.ringers(&command).exits(2).says("[secret]"));
    assert_clean(&project, &project.ringers(&command.replace(": ", " ")).exits(2).says("a colon"));
}

#[test]
fn a_key_that_a_goal_holds_is_masked() {
    let project = Project::calling(&Server::model(obey), "api_key_env = 'KEY'")
        .with(".env", "KEY=hunter2-key")
        .with(
            "scenarios/a.toml",
            "facts.key = 'hunter2-key'\ngoal = 'Say {{ facts.key }}'\nmax_turns = 1",
        );
    assert_clean(&project, &project.run("").exits(0));
}

#[test]
fn keys_of_speech_services_and_the_gateway_are_in_no_output_or_file() {
    let services = Server::new(|request| Reply::http(401, "", echo(request)));
    let keys = ["speak", "listen"].map(|table| {
        format!("[speech.{table}]\nurl = '{}?key=hunter2-{table}'\napi_key_env = 'KEY'\nheaders.X-Token = 'hunter2-typed'\n", services.url())
    });
    let agent = format!(
        "[agent]\nprotocol = 'media-streams'\nurl = 'ws://{}'\ntools = 'sandboxed'\ntimeout = '1s'\n",
        services.address
    );
    let project = Project::empty()
        .with("ringers.toml", agent + &keys.concat())
        .with(".env", "KEY=hunter2-key")
        .scenario("a", script(&["Hi"], ""));
    assert_clean(&project, &project.run("").exits(3).says("Bearer [secret]"));

    let (project, _agent) = crate::gateway::wired("");
    let project = project.with(".env", "KEY=hunter2-key").scenario("a", script(&["Hi"], ""));
    let run = project.run("--set gateway.token_env=KEY --set 'gateway.probe=It is hunter2-key'");
    assert_clean(&project, &run.exits(3).says("It is [secret]"));
}

#[test]
fn keys_of_the_monitor_are_in_no_output_or_file() {
    let chat_room = Server::new(|request| Reply::http(400, "", echo(request)));
    let settings = format!(
        "[monitor]\nvapi_secret_env = 'KEY'\nalert_url = '{}/{{{{ env.HOOK }}}}'",
        chat_room.url()
    );
    let project = Project::empty()
        .with("ringers.toml", settings)
        .with(".env", "KEY=hunter2-key\nHOOK=hunter2-hook")
        .with(
            "checks/a.toml",
            "checks = [{ name = 'kind', kind = 'says', never = 'hunter|secret' }]",
        );
    let reply = |number| if number < 100 { "Yes." } else { "hunter2-key hunter2-hook" };
    let calls = lines((0..140).map(|number| chat("Hi", reply(number), json!({"id": number}))));
    let output = project.feed("monitor", &calls).exits(0).says("the alert did not reach");
    assert_clean(&project, &output.about("runs/monitor"));
}
