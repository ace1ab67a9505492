//! An agent that breaks costs only the calls that it breaks. Connections and TLS.

use std::io::{self, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::exchanges::*;
use crate::support::{Project, Reply, Server};

const TWO_LINES: &str = "script = ['Hi.', 'More.']";
const MIB: usize = 1 << 20;

/// A scenario, what the agent does to its second turn, and the kind of fault that this is.
type Case = (&'static str, (fn() -> Reply, &'static str));

fn only_these_fail(cases: &'static [Case], settings: &str, end: &str) {
    let agent = Server::model(|request| match (request.scenario(), request.turn()) {
        ("healthy", _) | (_, 1) => Reply::say("Yes."),
        (name, _) => row(cases, name).0(),
    });
    let project = Project::calling(&agent, settings)
        .with("checks/all.toml", SPEAKS)
        .scenarios(cases.iter().map(|case| case.0).chain(["healthy"]), TWO_LINES);
    let run = project.run("--repeat 2 --concurrency 12").exits(1);
    for call in run.calls().iter().filter(|call| call["scenario"] != "healthy") {
        let name = call["scenario"].as_str().unwrap();
        assert_eq!(faults(call), [format!("agent: {}", row(cases, name).1)], "{name}");
        assert_eq!((&call["end"], &call["events"][3]["failed"]), (&json!(end), &json!(true)));
        assert_eq!(agent.requests_in(name).len(), 4, "{name} is not retried");
    }
    let verdicts = &run.summary()["verdicts"];
    assert_eq!((&verdicts["pass"], &verdicts["fail"]), (&json!(2), &json!(2 * cases.len())));
}

fn then_close(bytes: impl Into<Vec<u8>>) -> Reply {
    let bytes = bytes.into();
    Reply::script(move |socket| socket.write_all(&bytes))
}

/// Streams `part` until the other side hangs up.
fn forever(part: String, pause: u64) -> Reply {
    Reply::script(move |socket: &mut TcpStream| -> io::Result<()> {
        socket.write_all(STREAM_HEAD.as_bytes())?;
        loop {
            socket.write_all(part.as_bytes())?;
            sleep(Duration::from_millis(pause));
        }
    })
}

#[test]
fn an_agent_that_hangs_or_never_ends_times_out() {
    fn stalls() -> Reply {
        Reply::script(|socket| {
            socket.write_all((STREAM_HEAD.to_owned() + &words("Well")).as_bytes())?;
            hold(socket)
        })
    }
    const CASES: &[Case] = &[
        ("hangs", (|| Reply::script(hold), "timeout")),
        ("stalls", (stalls, "timeout")),
        ("talks-on", (|| forever(words("and "), 20), "timeout")),
        ("keeps-alive", (|| forever(": wait\n\n".into(), 20), "timeout")),
    ];
    only_these_fail(CASES, "timeout = '2s'", "agent_timeout");
}

#[test]
fn a_reply_over_eight_mebibytes_is_cut_off() {
    const CASES: &[Case] = &[
        ("whole", (|| Reply::http(200, "", " ".repeat(8 * MIB + 1)), "too_large")),
        ("streamed", (|| forever(format!(":{}\n\n", "x".repeat(MIB / 16)), 0), "too_large")),
        ("one-line", (|| forever("x".repeat(MIB / 16), 0), "too_large")),
    ];
    only_these_fail(CASES, "", "agent_error");
}

#[test]
fn a_reply_of_exactly_eight_mebibytes_is_read() {
    let agent = Server::model(|_| {
        let reply = json!({"choices": [{"message": {"content": "Yes."}}]}).to_string();
        Reply::http(200, "", " ".repeat(8 * MIB - reply.len()) + &reply)
    });
    let project = Project::calling(&agent, "").scenario("a", "script = ['Hi.']");
    assert_eq!(transcript(&project.run("").exits(0).call_in("a"))[1], "agent: Yes.");
}

#[test]
fn garbage_is_the_agents_fault() {
    const CASES: &[Case] = &[
        ("not-http", (|| then_close("SSH-2.0-server\r\n\r\n"), "garbled")),
        ("html", (|| Reply::http(200, "", "<html>Sign in</html>"), "garbled")),
        ("no-body", (|| Reply::http(200, "", ""), "garbled")),
        ("other-json", (|| Reply::json(200, json!({"reply": "Yes."})), "garbled")),
        ("no-choice", (|| Reply::json(200, json!({"choices": []})), "garbled")),
        ("wrong-type", (|| Reply::message(json!({"content": 7})), "garbled")),
        (
            "deep-json",
            (|| stream(format!("data: {{\"error\":{}\n\n", "[".repeat(9999))), "garbled"),
        ),
        ("bad-event", (|| stream(words("Well") + "data: {oops\n\n" + DONE), "garbled")),
        ("other-events", (|| stream(event(json!({"token": "Yes."})) + DONE), "garbled")),
        ("not-utf8", (|| paced(vec![(0, b"data: \xff\xfe\n\n".into())]), "garbled")),
        ("tool-flood", (|| Reply::call_tools(&vec![("book", json!({})); 129]), "garbled")),
    ];
    only_these_fail(CASES, "", "agent_error");
}

#[test]
fn an_agent_that_dies_has_dropped_the_line() {
    const SHORT: &str = "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{";
    const CASES: &[Case] = &[
        ("before-replying", (|| then_close(""), "dropped")),
        ("in-the-head", (|| then_close("HTTP/1.1 200 OK\r\ncont"), "dropped")),
        ("in-the-body", (|| then_close(SHORT), "dropped")),
        ("in-the-stream", (|| paced(vec![(0, words("Well").into())]), "dropped")),
    ];
    only_these_fail(CASES, "", "agent_error");
}

/// Closes each connection after one reply, and gives no notice of it.
fn closes_after_replying() -> Server {
    Server::model(|request| {
        let reply = match request.follows_tools() {
            true => Reply::say("Yes."),
            false => Reply::call_tools(&[("book", json!({}))]),
        };
        let Reply::Bytes(bytes) = reply else { unreachable!() };
        then_close(bytes)
    })
}

#[test]
fn a_connection_closed_while_idle_is_replaced() {
    let agent = closes_after_replying();
    let project = Project::calling(&agent, "")
        .with("mocks/m.toml", "tools.book = {}\nmocks = [{ tool = 'book', delay = '500ms' }]")
        .scenario("a", "script = ['Hi.']");
    let call = project.run("").exits(0).call_in("a");
    assert_eq!(transcript(&call), ["caller: Hi.", "tool: book", "agent: Yes."]);
    assert_eq!((agent.requests().len(), faults(&call).len()), (2, 0));
}

#[test]
fn a_connection_closed_just_as_it_is_reused_is_never_the_agents_failure() {
    let agent = closes_after_replying();
    let project =
        Project::calling(&agent, "").with("checks/all.toml", SPEAKS).scenario("a", TWO_LINES);
    let run = project.run("--repeat 24");
    let calls = run.calls();
    assert_eq!(calls.len(), 24);
    for fault in calls.iter().flat_map(faults) {
        assert_eq!(fault, "harness: stale_connection");
    }
    assert_eq!(run.summary()["verdicts"]["fail"], 0);
}

#[test]
fn a_request_that_a_closing_server_never_read_goes_out_on_a_new_connection() {
    // As llama.cpp does after a stream, and late enough that the next request is on its way.
    let agent = Server::model(|_| {
        let Reply::Bytes(reply) = Reply::say("Yes.") else { unreachable!() };
        Reply::script(move |socket| {
            socket.write_all(reply.as_bytes())?;
            std::thread::sleep(std::time::Duration::from_millis(10));
            socket.shutdown(std::net::Shutdown::Write)
        })
    });
    let project =
        Project::calling(&agent, "").with("checks/all.toml", SPEAKS).scenario("a", TWO_LINES);
    let run = project.run("--repeat 24").exits(0);
    assert_eq!(run.summary()["verdicts"]["pass"], 24);
    assert_eq!(agent.requests().len(), 48);
}

/// Elsewhere the roots come from the system alone.
#[cfg(target_os = "linux")]
mod https {
    use std::io::{BufRead, BufReader, Read};
    use std::net::TcpListener;
    use std::process::Command;
    use std::thread::spawn;

    use rustls::{ServerConnection, StreamOwned};

    use super::*;

    /// An agent with a new certificate for `name`. Gives its URL and the certificate.
    fn agent(name: &str) -> (String, String) {
        let (config, pem) = crate::support::certified(name);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}/v1", listener.local_addr().unwrap());
        spawn(move || {
            for socket in listener.incoming().flatten() {
                let tls = ServerConnection::new(config.clone()).unwrap();
                spawn(|| serve(BufReader::new(StreamOwned::new(tls, socket))));
            }
        });
        (url, pem)
    }

    fn serve(mut tls: BufReader<impl Read + Write>) -> Option<()> {
        loop {
            let head = tls.by_ref().lines().map_while(Result::ok);
            let length = head
                .take_while(|line| !line.is_empty())
                .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                .last()?;
            tls.read_exact(&mut vec![0; length]).ok()?;
            let Reply::Bytes(reply) = stream(words("Yes.") + DONE) else { unreachable!() };
            tls.get_mut().write_all(reply.as_bytes()).ok()?;
        }
    }

    #[test]
    fn a_certificate_must_be_trusted_and_name_the_host() {
        let ((url, pem), (misnamed_url, other_pem)) = (agent("127.0.0.1"), agent("other.test"));
        let project = Project::empty()
            .with("ringers.toml", "agent.tools = 'inline'")
            .scenario("a", TWO_LINES);
        let run = |url: &str, roots: &str| {
            project.write("roots.pem", roots);
            let trust = |command: &mut Command| _ = command.env("SSL_CERT_FILE", "roots.pem");
            project.start_run(&format!("--set agent.url={url}"), trust).wait()
        };
        let call = run(&url, &pem).exits(0).call_in("a");
        assert_eq!(transcript(&call)[2..], ["caller: More.", "agent: Yes."]);
        for url in [&url, &misnamed_url] {
            run(url, &other_pem).exits(3).says("invalid peer certificate").says("SSL_CERT_FILE");
        }
    }
}
