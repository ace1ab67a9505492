//! Load shapes, quality under load, and knowing our own limits.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::exchanges::{answering_in, events_of, ms};
use crate::support::{Project, Reply, Server};

fn sorted(calls: &[Value], key: &str) -> Vec<f64> {
    let mut times: Vec<_> = calls.iter().map(|call| ms(call, key)).collect();
    times.sort_by(f64::total_cmp);
    times
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn calls_are_shared_out_by_weight_and_repeat_ignores_it() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "")
        .scenario("b", "script = ['Hi.']\nweight = 3")
        .scenario("c", "script = ['Hi.']\nweight = 0");
    let passes = |summary: Value| {
        ["a", "b", "c"].map(|id| summary["scenarios"][id]["verdicts"]["pass"].as_u64())
    };
    assert_eq!(passes(project.run("--calls 40").exits(0).summary()), [Some(10), Some(30), None]);
    assert_eq!(passes(project.run("--repeat 2").exits(0).summary()), [Some(2); 3]);
    project.run("--calls 1").exits(3).says("no call was graded in a");
    project.run("c --calls 5").exits(2).says("weight = 0");
}

#[test]
fn arrivals_keep_their_times_while_the_agent_answers_nobody() {
    static WAITING: AtomicU64 = AtomicU64::new(0);
    // No call can end until all have arrived, which a closed loop would never bring about.
    let agent = Server::model(|_| {
        WAITING.fetch_add(1, SeqCst);
        (0..2000)
            .take_while(|_| WAITING.load(SeqCst) < 50)
            .for_each(|_| sleep(Duration::from_millis(10)));
        Reply::say("Hello.")
    });
    let project = Project::greeting(&agent, "timeout = '10s'");
    let run = project.run("--rate 50/s --duration 1s --arrivals even").exits(0);
    let every_20_ms: Vec<_> = (0..50).map(|nth| f64::from(nth * 20)).collect();
    assert_eq!(
        sorted(&run.calls(), "planned_ms").iter().map(|ms| ms.round()).collect::<Vec<_>>(),
        every_20_ms
    );
    assert!(run.calls().iter().all(|call| ms(call, "started_ms") >= ms(call, "planned_ms") - 0.01));
    assert_eq!(run.summary()["load"]["peak_live"], 50);
}

#[test]
fn poisson_arrivals_come_from_the_seed() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "");
    let times = |seed| {
        sorted(
            &project.run(&format!("--rate 200/s --calls 30 --seed {seed}")).exits(0).calls(),
            "planned_ms",
        )
    };
    assert_eq!(times(1), times(1));
    assert_ne!(times(1), times(2));
}

#[test]
fn stages_ramp_from_the_last_rate_and_flags_outrank_the_file() {
    let agent = answering_in(0);
    let load =
        "[load]\nstages = ['40/s:500ms', '80/s:500ms', '20/s:0s', '20/s:500ms']\narrivals = 'even'";
    let project = Project::greeting(&agent, load);
    let run = project.run("").exits(0).says("40 to 80/s");
    let stages = &run.summary()["load"]["stages"];
    assert_eq!(column(stages, "arrivals").as_array().unwrap()[..3], [10, 30, 10]);
    assert_eq!(stages[1]["planned"], json!([40.0, 80.0]));
    assert_eq!(project.ringers(&format!("show {} --json", run.folder)).json(), run.summary());

    let placed = |flags| project.run(flags).exits(0).calls().len();
    assert_eq!(placed("--repeat 3"), 6);
    assert_eq!(placed("--rate 40/s --duration 500ms --ramp 500ms"), 10);
    assert_eq!(placed("--call a-7"), 1);
}

#[test]
fn a_duration_keeps_lines_busy_and_a_ramp_opens_them_one_by_one() {
    let agent = answering_in(700);
    let project = Project::greeting(&agent, "");
    let run = project.run("--concurrency 4 --duration 2s --ramp 600ms").exits(0);
    let starts = sorted(&run.calls(), "planned_ms");
    assert!((0..4).all(|line| starts[line] >= 150.0 * line as f64), "{starts:?}");
    assert!(starts.len() > 4 && starts.iter().all(|ms| *ms < 2100.0), "{starts:?}");
    assert_eq!(run.summary()["load"]["peak_live"], 4);
    assert_eq!(run.summary()["calls"]["planned"], starts.len());
}

#[test]
fn a_load_that_makes_no_sense_is_refused_before_any_call() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "");
    for (flags, message) in [
        ("--rate 5/s", "a rate needs an end"),
        ("--rate 5 --calls 3", "50/s"),
        ("--calls 3 --duration 1s", "`calls` and `duration` both"),
        ("--stage 5/s", "10/s:30s"),
        ("--stage 0/s:1s", "no calls in it"),
        ("--duration 1s --ramp 2s", "longer than the duration"),
        ("--rate 1000000/s --duration 100h", "at most 100000000 calls"),
        ("--set load.repeat=2 --set load.calls=2", "keep one of them"),
    ] {
        project.run(flags).exits(2).says(message);
    }
    assert!(agent.requests().is_empty());
}

#[test]
fn arrivals_over_the_cap_are_dropped_and_the_summary_says_so_first() {
    let agent = answering_in(1500);
    let project = Project::greeting(&agent, "");
    let run = project
        .run("--rate 100/s --calls 20 --arrivals even --concurrency 4")
        .exits(3)
        .says("16 dropped");
    assert!(
        run.stdout.starts_with("The cap on calls at once was the bottleneck"),
        "{}",
        run.stdout
    );
    assert_eq!(run.summary()["calls"], json!({"planned": 20, "finished": 4, "dropped": 16}));
    assert_eq!(
        project.ringers(&format!("show {} --json", run.folder)).json()["calls"]["dropped"],
        16
    );
}

#[cfg(unix)]
#[test]
fn a_lack_of_descriptors_drops_arrivals_and_spoils_no_call() {
    let (agent, caller) = (answering_in(400), answering_in(400));
    let project =
        Project::played_by(&caller, &agent, "").scenario("a", "goal = 'Chat.'\nmax_turns = 2");
    project
        .run_limited("ulimit -n 150", "--concurrency 200 --repeat 200")
        .exits(2)
        .says("ulimit -Hn");
    let run = project
        .run_limited("ulimit -n 150", "--rate 1000/s --calls 200")
        .exits(3)
        .says("could get no socket");
    assert_eq!(run.summary()["calls"], json!({"planned": 200, "finished": 86, "dropped": 114}));
    assert_eq!(run.summary()["verdicts"]["pass"], 86);

    let project = Project::greeting(&agent, "");
    project.run_limited("ulimit -Sn 80", "--concurrency 120 --calls 120").exits(0);
}

#[test]
fn callers_pause_as_people_do_and_the_agent_is_not_charged() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "[load]\nthink = '400ms'\nwords_per_minute = 300")
        .scenario("a", "script = ['Hi.', 'One two three four.']");
    let call = project.run("a").exits(0).call_in("a");
    let lines = events_of(&call, "caller");
    assert!(ms(lines[1], "at_ms") - ms(lines[0], "at_ms") >= 200.0 + 800.0);
    assert!(ms(events_of(&call, "agent")[1], "first_ms") < 800.0);
}

#[test]
fn a_sentence_says_at_which_load_the_agent_gets_worse() {
    static BUSY: AtomicU64 = AtomicU64::new(0);
    let crowded = Server::model(|_| {
        let is_crowded = BUSY.fetch_add(1, SeqCst) > 15;
        sleep(Duration::from_millis(if is_crowded { 900 } else { 200 }));
        let fails = BUSY.fetch_sub(1, SeqCst).is_multiple_of(2) && is_crowded;
        if fails { Reply::http(503, "", "busy") } else { Reply::say("Hello.") }
    });
    let stages = "--rate 20/s --stage 20/s:2s --stage 150/s:0s --stage 150/s:1s --arrivals even";
    let project = Project::greeting(&crowded, "");
    let run = project
        .run(stages)
        .exits(1)
        .says("The pass rate worsens with load: it goes from 100% at 20/s to");
    let run = run.says("Latency worsens with load").says(" agent error");
    let load = &run.summary()["load"];
    assert_eq!(load["stages"][0]["errors"], json!({}));
    assert!(load["stages"][1]["errors"]["agent error"].as_u64() > Some(20));
    assert_eq!(column(&load["timeline"], "arrivals").as_array().unwrap()[..3], [20, 20, 150]);
    assert!((3.0..8.0).contains(&ms(&load["stages"][0], "live")));
    assert!(project.read(&format!("{}/report.html", run.folder)).contains("worsens with load"));

    let steady = answering_in(600);
    Project::greeting(&steady, "")
        .run(stages)
        .exits(0)
        .says("Neither pass rate nor latency is measurably worse");
}

#[test]
fn a_slow_caller_or_its_quota_is_named_as_the_bottleneck() {
    let (agent, slow) = (answering_in(0), answering_in(500));
    let first_line = |caller, more| {
        let project =
            Project::played_by(caller, &agent, more).scenario("a", "goal = 'Chat.'\nmax_turns = 1");
        project
            .run("--calls 10 --concurrency 10")
            .exits(0)
            .stdout
            .lines()
            .next()
            .unwrap()
            .to_owned()
    };
    assert!(first_line(&slow, "").starts_with("The caller's model was the bottleneck"));
    assert!(
        first_line(&agent, "requests_per_minute = 120")
            .starts_with("The caller's quota was the bottleneck")
    );
}

#[cfg(unix)]
#[test]
fn when_we_fall_behind_the_summary_says_so_and_the_agent_is_not_charged() {
    let agent = answering_in(100);
    let project = Project::greeting(&agent, "");
    let mut running = project.start_run("--rate 40/s --duration 3s", |_| {});
    running.wait_until("calls", |running| running.recorded() > 0);
    running.signal("STOP");
    sleep(Duration::from_millis(1500));
    running.signal("CONT");
    let run = running.wait().exits(0);
    assert!(
        run.stdout.starts_with("Ringers was the bottleneck: the latest 1% of calls started"),
        "{}",
        run.stdout
    );
    assert!(ms(&run.summary()["harness"], "runtime_lag_ms") > 1000.0);
    if cfg!(target_os = "linux") {
        assert!(ms(&run.summary()["latency"]["first_ms"], "p99") < 1000.0);
    }
}

#[test]
fn metrics_are_served_while_the_run_lasts() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "");
    let mut running = project.start_run("--rate 20/s --duration 60s --metrics 127.0.0.1:0", |_| {});
    running.wait_until("calls", |running| running.recorded() > 0);
    let mut socket = TcpStream::connect(running.stderr().split('/').nth(2).unwrap()).unwrap();
    socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    let mut page = String::new();
    socket.read_to_string(&mut page).unwrap();
    for name in ["ringers_calls_total{verdict=\"pass\"} ", "ringers_first_seconds_count "] {
        let value = page.lines().find_map(|line| line.strip_prefix(name));
        assert!(value.unwrap().parse::<u64>().unwrap() > 0, "{page}");
    }
    project.run(&format!("--metrics {}", agent.address)).exits(2).says("cannot listen on");
}

#[test]
fn the_gate_can_stop_a_run_that_plainly_fails() {
    let (broken, slow) = (Server::model(|_| Reply::http(500, "", "down")), answering_in(100));
    for (agent, gate, reason) in [
        (&broken, "", "a call failed"),
        (&broken, "pass_rate = 0.9", "the pass rate was plainly under"),
        (&slow, "first_p95 = '20ms'", "first_p95 was plainly over"),
    ] {
        let project = Project::greeting(agent, &format!("[gate]\nabort = true\n{gate}"));
        let run = project.run("--rate 100/s --duration 60s").exits(1).says(reason);
        assert!(run.calls().len() < 3000);
        assert_eq!(project.json(&format!("{}/run.json", run.folder))["state"], "aborted");
    }
    Project::greeting(&slow, "[gate]\nabort = true\nfirst_p95 = '20s'")
        .run("--rate 100/s --calls 60")
        .exits(0);
}
