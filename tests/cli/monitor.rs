//! `monitor`.

use std::io::Write;
use std::net::SocketAddr;

use ring::hmac;
use serde_json::{Value, json};

use crate::import::{chat, elevenlabs_call, lines, retell_call, vapi_call};
use crate::judges::{POLITE, vote};
use crate::support::{Project, Reply, Server, ask};

const CHECK: &str = "checks = [{ name = 'kind', kind = 'says', never = 'no' }]";

/// The first hundred are in one week, and the rest in the next.
fn calls(numbers: std::ops::Range<u32>, reply: &str) -> String {
    let day = |number| if number < 100 { "2027-01-03T23:00:00Z" } else { "2027-01-04" };
    lines(numbers.map(|number| {
        chat("hi", reply, json!({"id": number, "timestamp": day(number), "tags": "eu"}))
    }))
}

#[test]
fn a_fall_from_the_average_before_a_restart_alerts_once() {
    let chat_room = Server::new(|_| Reply::http(200, "", ""));
    let settings = format!("monitor.alert_url = '{}/hush-hush'", chat_room.url());
    let project = Project::empty().with("ringers.toml", settings).with("checks/a.toml", CHECK);
    let ours = lines([chat("hi", "no", json!({"synthetic": true}))]);
    let first = project
        .feed("monitor", &(calls(0..100, "yes") + &ours + "oops\n"))
        .exits(2)
        .says("line 102: not valid JSON");
    assert_eq!(first.json_lines()[100]["status"], "synthetic");
    assert!(!first.stderr.contains("alert"));

    let second = project
        .feed("monitor", &calls(99..140, "no"))
        .exits(0)
        .says("alert: kind passed")
        .about("runs/monitor");
    assert_eq!(
        second.json_lines()[..2],
        [
            json!({"line": 1, "call": "99", "status": "repeat"}),
            json!({"line": 2, "call": "100", "status": "recorded"})
        ]
    );
    project.feed("monitor", "").exits(0).says("Alert, ");
    let alerts = chat_room.requests();
    assert_eq!(
        json!([alerts.len(), alerts[0].body["check"], alerts[0].body["latest"]["calls"]]),
        json!([1, "kind", 10])
    );
    let trends = second.summary()["trends"].take();
    assert_eq!(trends["weeks"], json!(["2026-12-28", "2027-01-04"]));
    let rows = trends["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["name"], row["weeks"][0]["pass"], row["weeks"][1]["graded"]]));
    assert_eq!(
        rows.collect::<Value>(),
        json!([["all", 100, 40], ["kind", 100, 40], ["production", 100, 40], ["eu", 100, 40]])
    );
    assert!(project.read("runs/monitor/report.html").contains("Week by week"));
    assert!(!project.read("runs/monitor/run.json").contains("hush-hush"));
}

#[test]
fn a_call_that_was_acknowledged_outlives_a_kill_and_is_graded_afterwards() {
    let stalled = Server::new(|_| {
        Reply::script(|socket| std::io::copy(socket, &mut std::io::sink()).map(drop))
    });
    let judge = Server::model(|_| vote("yes"));
    let check = format!("[[checks]]\nname = 'j'\nkind = 'judge'\n{POLITE}");
    let project = Project::empty()
        .with("ringers.toml", format!("judge.url = '{}'", judge.url()))
        .with("checks/a.toml", check)
        .with("checks/b.toml", CHECK);
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut running = project
        .start(&format!("monitor --set judge.url={}", stalled.url()), |command| {
            _ = command.stdin(reader)
        });
    writer.write_all(calls(0..200, "Hello").as_bytes()).unwrap();
    running.wait_until("every receipt", |running| running.stdout().lines().count() == 200);
    running.signal("KILL");
    running.wait();
    project.write(
        "runs/monitor/calls.jsonl",
        project.read("runs/monitor/calls.jsonl") + "{\"id\": \"to",
    );
    let summary =
        project.feed("monitor", &calls(200..201, "Hello")).exits(0).about("runs/monitor").summary();
    assert_eq!(summary["verdicts"]["pass"], 201);
    let judged = summary["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == "j")
        .unwrap()["pass"]
        .as_u64()
        .unwrap();
    assert!((8..40).contains(&judged), "{judged}");
    assert_eq!(project.ringers("grade runs/monitor --json").json()["checks"], summary["checks"]);
}

#[test]
fn a_webhook_counts_only_if_it_is_signed_fresh_and_new() {
    let settings = "monitor = { retell_key_env = 'KEY', vapi_secret_env = 'KEY', elevenlabs_secret_env = 'KEY' }";
    let project = Project::empty().with("ringers.toml", settings);
    project.ringers("monitor --listen 127.0.0.1:0").exits(2).says("`KEY` is not set");
    project.write(".env", "KEY=shared-key");
    let mut running = project.start("monitor --listen 127.0.0.1:0", |_| {});
    running.wait_until("the address", |running| running.stderr().ends_with("/elevenlabs\n"));
    let address: SocketAddr = running.stderr().split('/').nth(2).unwrap().parse().unwrap();
    let send = |platform: &str, key: &str, age_s: i64, body: &Value| {
        let sign = |text: String| {
            hex::encode(hmac::sign(
                &hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()),
                text.as_bytes(),
            ))
        };
        let time = jiff::Timestamp::now().as_second() - age_s;
        let header = match platform {
            "retell" => {
                format!("x-retell-signature: v={time}000,d={}", sign(format!("{body}{time}000")))
            }
            "elevenlabs" => {
                format!("elevenlabs-signature: t={time},v0={}", sign(format!("{time}.{body}")))
            }
            _ => format!("x-vapi-secret: {key}"),
        };
        let (status, reply) = ask(address, &format!("POST /{platform}"), &(header + "\r\n"), body);
        reply["status"].as_str().map_or(status.to_string(), String::from)
    };
    let mut report = vapi_call("v");
    report["type"] = "end-of-call-report".into();
    for (platform, body) in [
        ("retell", json!({"event": "call_ended", "call": retell_call("r")})),
        ("elevenlabs", json!({"type": "post_call_transcription", "data": elevenlabs_call("e")})),
        ("vapi", json!({"message": report})),
    ] {
        assert_eq!(send(platform, "another-key", 0, &body), "401");
        assert!(platform == "vapi" || send(platform, "shared-key", 3600, &body) == "401");
        let sent = [&body, &body, &json!({"event": "call_started"})]
            .map(|body| send(platform, "shared-key", 0, body));
        assert_eq!(sent, ["recorded", "repeat", "ignored"]);
    }
    let mut ours = retell_call("ours");
    ours["metadata"] = json!({"ringers_call": "0123456789ab-a-0"});
    assert_eq!(
        send("retell", "shared-key", 0, &json!({"event": "call_ended", "call": ours})),
        "synthetic"
    );
    assert_eq!(project.json_lines("runs/monitor/calls.jsonl").len(), 3);
    project.ringers("monitor").exits(2).says("still writing");
    running.signal("TERM");
    running.wait().exits(130).says("3 calls from production");
}

#[test]
fn an_outage_alerts_while_the_judge_has_yet_to_answer() {
    let stalled = Server::new(|_| {
        Reply::script(|socket| std::io::copy(socket, &mut std::io::sink()).map(drop))
    });
    let check = format!("[[checks]]\nname = 'j'\nkind = 'judge'\nsample = 1\n{POLITE}");
    let project = Project::empty()
        .with("ringers.toml", format!("judge.url = '{}'", stalled.url()))
        .with("checks/a.toml", check);
    let broken = (0..20).map(|number| json!({"call_id": format!("r{number}"), "call_status": "error", "disconnection_reason": "error_llm_websocket_open"}));
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut running = project.start("monitor", |command| _ = command.stdin(reader));
    writer.write_all((calls(0..50, "Hello") + &lines(broken)).as_bytes()).unwrap();
    running.wait_until("the alert", |running| {
        running.stderr().contains("alert: no-agent-fault") && running.stdout().lines().count() == 70
    });
    project.ringers("export runs/monitor --to text").says("Exported 70 calls");
}
