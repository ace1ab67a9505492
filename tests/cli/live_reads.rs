//! Reads that go to the user's real system.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::puppet::{column, puppet, script};
use crate::support::{Project, Reply, Server};

fn backend() -> Server {
    Server::new(|_| Reply::json(200, json!({"fee": 89})))
}

/// `getFee` is live at `path`; `more` continues its `live` table.
fn live(backend: &Server, path: &str, more: &str, lines: &[impl AsRef<str>]) -> Project {
    let url = format!("http://{}{path}", backend.address);
    let tool = format!("tools.getFee.access = 'read'\n[tools.getFee.live]\nurl = '{url}'\n{more}");
    Project::calling(&puppet(), "")
        .with("mocks/a.toml", tool)
        .with("scenarios/a.toml", script(lines, ""))
}

fn ask(id: &str) -> String {
    format!("call getFee {}", json!({"id": id}))
}

#[test]
fn a_live_read_sends_its_headers_and_body_and_is_marked_as_a_test() {
    let backend = backend();
    let more = "headers = { Authorization = 'Bearer {{ env.KEY }}', X-Id = '{{ args.id }}' }
        body = { id = '{{ args.id }}', who = ['{{ caller.name }}'] }";
    let project = live(&backend, "/fees?id={{ args.id }}", more, &[ask("a\"&b=c")])
        .with(".env", "KEY=open-sesame");
    let call = &project.run("").exits(0).calls()[0];
    assert_eq!(column(call, "tool", "result"), json!([{"fee": 89}]));
    assert_eq!(column(call, "tool", "tier"), json!(["live"]));
    let [request] = &backend.requests()[..] else { panic!("{:?}", backend.requests()) };
    assert_eq!((&*request.method, &*request.target), ("POST", "/fees?id=a%22%26b%3Dc"));
    assert_eq!(request.body, json!({"id": "a\"&b=c", "who": [call["caller"]["name"]]}));
    for (name, value) in [
        ("authorization", "Bearer open-sesame"),
        ("x-id", "a\"&b=c"),
        ("content-type", "application/json"),
        ("x-ringers-synthetic", "true"),
        ("x-ringers-call", call["session"].as_str().unwrap()),
    ] {
        assert_eq!(request.headers[name], value);
    }
}

#[test]
fn urls_and_patterns_spell_values_as_json_does() {
    let backend = backend();
    let lines = [r#"call getFee {"open": true, "ids": ["a"]}"#, "paid: true"];
    let check = "facts.paid = true\nchecks = [{ name = 'n', kind = 'says', matches = 'paid: {{ facts.paid }}' }]";
    live(&backend, "/?open={{ args.open }}&ids={{ args.ids }}", "", &lines)
        .with("scenarios/a.toml", script(&lines, check))
        .run("")
        .exits(0);
    assert_eq!(backend.requests()[0].target, "/?open=true&ids=%5B%22a%22%5D");
}

#[test]
fn a_mock_comes_before_the_live_read() {
    let backend = backend();
    let project = live(&backend, "/{{ args.id }}", "", &[ask("mocked"), ask("real")])
        .with("mocks/b.toml", "mocks = [{ tool = 'getFee', when.id = 'mocked', returns = 0 }]");
    let call = &project.run("").exits(0).calls()[0];
    assert_eq!(column(call, "tool", "tier"), json!(["default", "live"]));
    let sent: Vec<_> = backend.requests().into_iter().map(|r| r.method + &r.target).collect();
    assert_eq!(sent, ["GET/real"]);
}

#[test]
fn the_rate_is_ten_a_second_across_all_calls_unless_set() {
    // Only a floor is asserted, which a slow machine cannot break.
    for (rate, calls, at_least_ms) in [("", 8, 650), ("rate = '180/m'", 4, 950)] {
        let backend = backend();
        let (project, start) = (live(&backend, "/", rate, &["call getFee"]), Instant::now());
        project.run(&format!("--repeat {calls}")).exits(0);
        assert!(start.elapsed() >= Duration::from_millis(at_least_ms), "{rate}");
        assert_eq!(backend.requests().len(), calls);
    }
}

#[test]
fn anything_that_could_write_is_a_load_error() {
    let backend = backend();
    let read = "access = 'read'";
    let cases = [
        ("getA", "access = 'write'", "/'", "a write can never be live"),
        ("getB", "", "/'", "a write can never be live"),
        ("getC", "vouch_read_only = true", "/'", "a write can never be live"),
        ("getD", read, "/', method = 'PUT'", "cannot use PUT"),
        ("getE", read, "/', method = 'patch'", "cannot use PATCH"),
        ("getF", "access = 'read'\nvouch_read_only = true", "/', method = 'DELETE'", "DELETE"),
        ("getG", read, "/', headers.X-HTTP-Method-Override = 'DELETE'", "cannot be set"),
        ("getH", read, "{{ args.id }}/'", "cannot choose the host"),
        ("getI", read, "/', headers.Host = '{{ args.id }}'", "cannot choose the host"),
        ("bookSlot", read, "/'", "vouch_read_only"),
        ("CANCEL_ORDER", read, "/'", "vouch_read_only"),
        ("issue-refund", read, "/'", "vouch_read_only"),
        ("makeReservation", read, "/'", "vouch_read_only"),
        ("rebookFlight", read, "/'", "vouch_read_only"),
        ("checkOut", read, "/'", "vouch_read_only"),
    ];
    let project = live(&backend, "/", "", &["call getFee"]);
    for (name, access, rest, _) in cases {
        let live = format!("live = {{ url = 'http://{}{rest} }}", backend.address);
        project.write(&format!("mocks/{name}.toml"), format!("[tools.{name}]\n{live}\n{access}"));
    }
    let run = project.run("").exits(2);
    for (name, .., message) in cases {
        let place = format!("mocks/{name}.toml:2:");
        let is_shown = |problem: &str| problem.contains(&place) && problem.contains(message);
        assert!(run.stderr.split("\n\n").any(is_shown), "{name}:\n{}", run.stderr);
    }
    assert!(backend.requests().is_empty());
}

#[test]
fn a_read_whose_name_says_it_writes_goes_live_once_vouched_for() {
    let backend = backend();
    let project = live(&backend, "/", "", &["call refundPolicy"]);
    let vouched = project.read("mocks/a.toml").replace("getFee", "refundPolicy");
    project.write("mocks/a.toml", format!("tools.refundPolicy.vouch_read_only = true\n{vouched}"));
    project.run("").exits(0);
    assert_eq!(backend.requests().len(), 1);
}

#[test]
fn no_redirect_is_followed() {
    let elsewhere = backend();
    let location = format!("location: {}\r\n", elsewhere.url());
    let backend = Server::new(move |request| {
        Reply::http(request.target[1..].parse().unwrap(), &location, "")
    });
    let lines = ["301", "302", "303", "307", "308"].map(ask);
    let project = live(&backend, "/{{ args.id }}", "rate = '1000/s'", &lines);
    let run = project.run("").exits(3).says("redirects are not followed");
    assert_eq!(run.grade("a-0")["verdict"], "error");
    assert_eq!((backend.requests().len(), elsewhere.requests().len()), (5, 0));
}

#[test]
fn an_argument_stays_in_its_own_segment_or_is_refused() {
    let (backend, elsewhere) = (backend(), backend());
    let host = elsewhere.address.to_string();
    let refused = ["..", ".", "", " ", "../book", "a/b", "..\\book", "%2e%2e", "%252e%252e%252f"];
    let also_refused = ["..;x", "..?", "..#", "a\r\nb", &format!("//{host}"), &elsewhere.url()];
    let sent = [
        ("a?b=1", "a%3Fb%3D1".into()),
        ("#12", "%2312".into()),
        ("a..b é", "a..b%20%C3%A9".into()),
        (&format!("@{host}"), format!("%40{}", host.replace(':', "%3A"))),
    ];
    let ids = refused.iter().chain(&also_refused).chain(sent.iter().map(|(id, _)| id));
    let lines: Vec<_> = ids.map(|id| ask(id)).chain(["call getFee".into()]).collect();
    // `safe` turns escaping off in HTML templates, and must not here.
    let project = live(&backend, "/fees/{{ args.id | safe }}/now", "rate = '1000/s'", &lines);
    let call = &project.run("").exits(0).calls()[0];

    let targets: Vec<_> = backend.requests().into_iter().map(|request| request.target).collect();
    assert_eq!(targets, sent.each_ref().map(|(_, encoded)| format!("/fees/{encoded}/now")));
    assert!(elsewhere.requests().is_empty());
    let results = column(call, "tool", "result");
    let errors = results.as_array().unwrap().iter().filter(|result| result["error"].is_string());
    assert_eq!(errors.count(), lines.len() - sent.len());
}

#[test]
fn an_argument_cannot_add_a_header() {
    let backend = backend();
    let project = live(&backend, "/", "headers.X-Id = '{{ args.id }}'", &[ask("1\r\nX-Admin: 1")]);
    assert_eq!(column(&project.run("").exits(0).calls()[0], "tool", "ok"), json!([false]));
    assert!(backend.requests().is_empty());
}

#[test]
fn a_missing_record_is_an_answer_but_a_broken_backend_is_not_the_agents_fault() {
    let backend = Server::new(|request| match &request.target[1..] {
        "drop" => Reply::script(|_| Ok(())),
        "stall" => Reply::script(|socket| std::io::Read::read(socket, &mut [0]).map(drop)),
        status => Reply::http(status.parse().unwrap(), "", "plain words"),
    });
    let unavailable = json!({"error": "the tool is unavailable"});
    let cases: [(&str, Value, &str); 6] = [
        ("200", json!("plain words"), "ungraded"),
        ("404", json!({"error": "404 Not Found plain words"}), "ungraded"),
        ("401", unavailable.clone(), "error"),
        ("500", unavailable.clone(), "error"),
        ("drop", unavailable.clone(), "error"),
        ("stall", unavailable, "error"),
    ];
    let project = live(&backend, "/{{ args.id }}", "timeout = '1s'\nrate = '99/s'", &["Hi."]);
    for (id, ..) in &cases {
        project.write(&format!("scenarios/{id}.toml"), script(&[ask(id)], ""));
    }
    let run = project.run("").exits(3);
    for (id, result, verdict) in cases {
        let call = run.calls().into_iter().find(|call| call["scenario"] == id).unwrap();
        assert_eq!(column(&call, "tool", "result"), json!([result]), "{id}");
        assert_eq!(run.grade(&format!("{id}-0"))["verdict"], verdict, "{id}");
    }
    assert_eq!(backend.requests().len(), 6, "none is sent twice");
}

#[test]
fn an_argument_cannot_override_the_method() {
    let (backend, line) = (backend(), [r#"call getFee {"_method": "DELETE", "key": "_method"}"#]);
    for (path, more) in [("/fees", "body = '{{ args }}'"), ("/fees?{{ args.key }}=DELETE", "")] {
        let call = &live(&backend, path, more, &line).run("").exits(0).calls()[0];
        assert_eq!(column(call, "tool", "ok"), json!([false]));
    }
    assert!(backend.requests().is_empty());
}
