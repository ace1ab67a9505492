//! `grade`, the judge's cache, samples and drafts, floors and lint.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::exchanges::{SPEAKS, hold, refusal};
use crate::judges::{POLITE, ballot, obliging, vote};
use crate::puppet::{obey, puppet, script};
use crate::support::{Project, Reply, Server};

const OWN_LINE: &str = "{{ caller.name }}";

fn says(name: &str, pattern: &str, more: &str) -> String {
    format!("[[checks]]\nname = '{name}'\nkind = 'says'\nmatches = '{pattern}'\n{more}\n")
}

#[test]
fn grade_applies_todays_checks_with_no_agent_or_key() {
    let agent = puppet();
    let project = Project::calling(&agent, "")
        .scenario("a", script(&["yes"], &says("c", "yes", "")))
        .scenario("gone", "script = ['no']");
    let run = project.run("--repeat 2").exits(0);
    let (grade, calls) = (format!("grade {}", run.folder), format!("{}/calls.jsonl", run.folder));
    let record = project.read(&calls);

    std::fs::remove_file(project.path("scenarios/gone.toml")).unwrap();
    project.write("checks/new.toml", says("new", "yes", ""));
    project.write(
        "ringers.toml",
        "[agent]\nurl = 'http://127.0.0.1:1'\ntools = 'inline'\napi_key_env = 'UNSET'",
    );
    let tried = project
        .ringers(&format!("{grade} --only new"))
        .exits(0)
        .says("gone-1, new: new to fail, so the call goes from ungraded to fail");
    assert!(!tried.stdout.contains("a-0") && run.verdict_in("gone") == "ungraded");
    project.ringers(&format!("{grade} --only nwe")).exits(2).says("`new`");

    project.ringers(&grade).exits(1).says("2 fail in gone, new");
    assert_eq!(
        (run.verdict_in("gone"), &run.summary()["verdicts"]["fail"]),
        ("fail".into(), &json!(2))
    );
    assert!(
        project
            .read(&format!("{}/junit.xml", run.folder))
            .contains(r#"name="new" classname="gone""#)
    );
    assert_eq!(project.ringers(&format!("show {} --json", run.folder)).json(), run.summary());

    std::fs::remove_dir_all(project.path("scenarios")).unwrap();
    project.write("ringers.toml", "gate.pass_rate = 0.5");
    project.ringers(&grade).exits(0);
    assert_eq!((project.read(&calls), agent.requests().len()), (record, 4));
}

#[test]
fn a_demo_run_is_graded_by_the_starter_suite() {
    let project = Project::empty();
    let first = project.ringers("demo --seed 1 --json").exits(0).json();
    assert_eq!(project.ringers("grade last --json").exits(1).json(), first);
}

#[test]
fn grading_again_pays_only_for_what_changed() {
    let judge = Server::model(|request| {
        let content = ballot(if request.question().contains("stricter") { "no" } else { "yes" });
        Reply::json(
            200,
            json!({"choices": [{"message": {"content": content}}], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}),
        )
    });
    let project = Project::judged_by(&judge, "model = 'm'\nprice = { input = 1, output = 10 }")
        .asking("a", OWN_LINE, POLITE);
    let run = project.run("--repeat 3").exits(0).says("judge 3,000 in, 300 out, $0.0060");
    let asks = |options: &str, code| {
        let before = judge.requests().len();
        project.ringers(&format!("grade {} {options}", run.folder)).exits(code);
        judge.requests().len() - before
    };
    assert_eq!(
        [asks("", 0), asks("--set judge.votes=3", 0), asks("--set judge.model=other", 0)],
        [0, 6, 3]
    );

    project.write(
        "scenarios/a.toml",
        project.read("scenarios/a.toml").replace("by name", "in a stricter way"),
    );
    let flips = project.ringers(&format!("grade {} --only j --json", run.folder)).exits(0).json();
    assert_eq!(
        (flips["flipped"].as_array().unwrap().len(), &flips["flipped"][0]["verdict"]),
        (3, &json!(["pass", "fail"]))
    );
    assert_eq!(run.verdict_in("a"), "pass");
    assert_eq!((asks("", 1), &run.summary()["tokens"]["judge"]["input"]), (0, &json!(15_000)));
    assert_eq!(asks("--set judge.model=third --set judge.concurrency=1 --max-tokens 2500", 3), 2);
}

#[test]
fn a_failing_judge_costs_no_call_and_grade_mends_the_run() {
    for (status, most_requests) in [(403, 8), (500, 20)] {
        let is_mended = Arc::new(AtomicBool::new(false));
        let mended = is_mended.clone();
        let judge = Server::model(move |_| {
            if mended.load(SeqCst) {
                vote("yes")
            } else {
                refusal(status, "key sk-judge-123 is bad", "x")
            }
        });
        let agent = puppet();
        let project = Project::judged_by(&judge, "api_key_env = 'KEY'")
            .with(".env", "KEY=sk-judge-123")
            .asking("a", OWN_LINE, POLITE);
        let run = project
            .run(&format!("--repeat 40 --set agent.url={}", agent.url()))
            .exits(3)
            .says("key [secret] is bad");
        assert_eq!(run.summary()["verdicts"]["error"], 40);
        assert!(judge.requests().len() <= most_requests, "{}", judge.requests().len());
        assert!(!project.read(&format!("{}/grades.jsonl", run.folder)).contains("sk-judge"));
        is_mended.store(true, SeqCst);
        project.ringers(&format!("grade {}", run.folder)).exits(0);
        assert_eq!(agent.requests().len(), 40);
    }
}

#[test]
fn an_interrupted_judge_goes_on_where_it_stopped() {
    for (signal, code) in [("INT", Some(130)), ("KILL", None)] {
        let asked = AtomicUsize::new(0);
        let judge = Server::model(move |_| {
            if asked.fetch_add(1, SeqCst) == 4 { Reply::script(hold) } else { vote("yes") }
        });
        let project = Project::judged_by(&judge, "concurrency = 1").asking("a", OWN_LINE, POLITE);
        let mut running = project.start_run("--repeat 10", |_| {});
        running.wait_until("the fifth request", |_| judge.requests().len() == 5);
        running.signal(signal);
        let run = running.wait();
        let run = if let Some(code) = code { run.exits(code) } else { run };
        let shown = project.ringers(&format!("show {}", run.folder)).says("; `ringers grade` ");
        assert!(shown.stdout.contains("No verdict can be trusted"));
        let cache = format!("{}/judge.jsonl", run.folder);
        project.write(&cache, project.read(&cache) + r#"{"key": "torn"#);
        for _ in 0..2 {
            project.ringers(&format!("grade {}", run.folder)).exits(0);
        }
        assert_eq!((judge.requests().len(), &run.summary()["verdicts"]["pass"]), (11, &json!(10)));
    }
}

#[test]
fn the_judge_waits_for_the_last_call_and_its_sample_stands_apart() {
    let answered = Arc::new(AtomicUsize::new(0));
    let (counter, seen) = (answered.clone(), answered.clone());
    let agent = Server::model(move |request| {
        counter.fetch_add(1, SeqCst);
        obey(request)
    });
    let judge = Server::model(move |_| {
        vote(if seen.load(SeqCst).is_multiple_of(200) { "no" } else { "yes" })
    });
    let project = Project::judged_by(&judge, "sample = 0.2")
        .with("checks/all.toml", SPEAKS)
        .asking("a", OWN_LINE, POLITE);
    let sample = |options: &str, code| -> Vec<Value> {
        let run = project
            .run(&format!("--repeat 200 --set agent.url={} {options}", agent.url()))
            .exits(code)
            .says("sampled");
        assert_eq!(run.summary()["verdicts"]["pass"], 200);
        let mut grades = project.json_lines(&format!("{}/grades.jsonl", run.folder));
        grades.retain(|grade| {
            grade["checks"].as_array().unwrap().iter().any(|check| check["name"] == "j")
        });
        assert!(grades.iter().all(|grade| grade["checks"][2]["result"] == "fail"));
        grades.sort_by_key(|grade| grade["call"].to_string());
        grades.iter().map(|grade| grade["call"].clone()).collect()
    };
    let first = sample("--seed 1", 0);
    assert!((25..55).contains(&first.len()) && judge.requests().len() == first.len());
    assert_eq!(sample("--seed 1 --set gate.checks.j=0.5", 1), first);
    assert_ne!(sample("--seed 2", 0), first);
}

#[test]
fn a_draft_is_shown_and_gates_nothing() {
    let checks = says("real", "yes", "") + &says("trial", "never", "draft = true\nblocking = true");
    let project = Project::calling(&puppet(), "[gate.checks]\ntrial = 1")
        .scenario("a", script(&["yes"], &checks));
    let run = project.run("").exits(0).says("draft");
    assert_eq!(
        (run.verdict_in("a"), &run.grade("a-0")["checks"][1]["result"]),
        ("pass".into(), &json!("fail"))
    );
    assert!(!project.read(&format!("{}/junit.xml", run.folder)).contains("<failure"));
}

#[test]
fn the_gate_has_floors_for_checks_tags_scenarios_and_entities() {
    let shared = says("yes", "yes", "")
        + "[[checks]]\nname = 'rare'\nkind = 'claims_backed'\n[[checks]]\nname = 'e'\nkind = 'entities'";
    let agent = Server::model(|request| match request.heard() {
        "no" => Reply::call_tools(&[("find", json!({"name": "Nobody", "zip": "no"}))]),
        _ => obey(request),
    });
    let project = Project::calling(&agent, "[gate]\npass_rate = 0")
        .with("checks/all.toml", shared)
        .scenario("good", "script = ['yes']\ntags = ['x', 'y']")
        .scenario("bad", "script = ['no']\ntags = ['x']");
    for (options, code, message) in [
        (
            "--set gate.checks.yes=0.5 --set gate.tags.y=1 --set gate.scenarios.good=1 --set gate.entity_accuracy=0.5",
            0,
            "holds",
        ),
        ("--set gate.checks.yes=0.6", 1, "the pass rate of the check yes is 50.0%, under 60%"),
        ("--set gate.tags.x=0.6", 1, "the pass rate of the tag x is 50.0%"),
        ("--set gate.scenarios.bad=0.1", 1, "the pass rate of bad is 0.0%"),
        ("good --set gate.scenarios.bad=0.1", 0, "holds"),
        ("--set gate.entity_accuracy=0.98", 1, "entity accuracy is 50.0%, under 98%"),
        ("--set gate.checks.rare=0.5", 3, "no call showed it"),
        ("--set gate.scenarios.godo=1", 2, "did you mean `good`?"),
        ("--set gate.checks.nope=1", 2, "unknown check"),
        ("--set gate.tags.z=1", 2, "unknown tag"),
    ] {
        project.run(options).exits(code).says(message);
    }
}

#[test]
fn check_warns_of_weak_scenarios_and_vague_wording() {
    let nothing = "checks = [{ name = 'none', kind = 'writes', writes = [] }]";
    let project = Project::judged_by(&obliging(), "")
        .scenario("idle", script(&["hi"], nothing))
        .scenario("firm", script(&["hi"], SPEAKS))
        .asking("clear", "", POLITE)
        .asking("taste", "", "requirement = 'The agent was helpful.'")
        .asking("open", "", "requirement = 'How long did the agent take to state the fee?'");
    let checked = project
        .ringers("check --json")
        .exits(0)
        .says("scenarios/idle.toml:1")
        .says("does nothing would pass");
    let checked = checked.says("does not say what \"helpful\" means").says("an open question");
    assert_eq!(checked.json()["warnings"], 3);
}

#[test]
fn a_scenario_can_start_from_a_fixed_history() {
    let agent = Server::model(|_| Reply::say("Your order has shipped."));
    let history = "history = [
        { agent = 'This call is recorded.' },
        { caller = 'I am {{ caller.name }}.' },
        { tool = 'find', args.id = 7, returns.status = 'shipped' },
    ]\n";
    let project = Project::calling(&agent, "greeting = 'Hello.'")
        .with("mocks/a.toml", "tools.find.access = 'read'")
        .with("checks/all.toml", says("discloses", "recorded", "turn = 1"))
        .scenario("a", history.to_owned() + &says("next", "shipped", "turn = 1"));
    let run = project.run("").exits(0);
    let (call, requests) = (run.call_in("a"), agent.requests());
    let name = call["caller"]["name"].as_str().unwrap();
    assert_eq!(
        requests[0].dialogue(),
        [
            "assistant: This call is recorded.",
            &format!("user: I am {name}."),
            "assistant: ",
            r#"tool: {"status":"shipped"}"#
        ]
    );
    assert_eq!(
        requests[0].messages()[2]["tool_calls"][0]["id"],
        requests[0].messages()[3]["tool_call_id"]
    );
    assert_eq!(
        (requests.len(), call["events"].as_array().unwrap().len(), &run.summary()["tools"]),
        (1, 1, &json!({}))
    );
    assert_eq!(
        (run.verdict_in("a"), &run.grade("a-0")["checks"][1]["result"]),
        ("pass".into(), &json!("n/a"))
    );
    project.ringers(&format!("show {} a-0", run.folder)).says("the fixed history ends");
}

#[test]
fn a_judge_that_saw_nothing_or_decided_nothing_gives_no_verdict() {
    let project = Project::judged_by(&obliging(), "")
        .with("checks/all.toml", SPEAKS)
        .asking("unasked", "", &format!("{POLITE}\nblocking = true\nsample = 0.001"))
        .asking("unsure", "", "requirement = 'votes:unsure'");
    project.run("unasked --seed 1").exits(3).says("was applied to no call");
    project.run("unsure").exits(0);
    project.run("unsure --repeat 10").exits(3).says("unsure of j on 10 of 10");
}

#[test]
fn grades_are_not_lost_to_a_renamed_scenario_and_reasons_hold_no_card() {
    let project = Project::calling(&puppet(), "")
        .scenario("a", script(&["4111 1111 1111 1111"], &says("c", ".+", "")));
    let run = project.run("").exits(0);
    std::fs::rename(project.path("scenarios/a.toml"), project.path("scenarios/b.toml")).unwrap();
    project.ringers(&format!("grade {}", run.folder)).exits(2).says("would lose their grades");
    assert_eq!(run.grade("a-0")["checks"][0]["reason"], "reply 1 says \"[card number]\"");
}

#[test]
fn a_judge_of_the_same_name_at_another_address_is_asked_afresh() {
    let (kind, harsh) = (Server::model(|_| vote("yes")), Server::model(|_| vote("no")));
    let project = Project::judged_by(&kind, "model = 'm'").asking("a", "", POLITE);
    let (run, elsewhere) =
        (project.run("").exits(0), harsh.url().replace("127.0.0.1", "localhost"));
    project.ringers(&format!("grade {} --set judge.url={elsewhere}", run.folder)).exits(1);
}
