//! When the caller's model slips or fails: guards, retries, quotas, and who is blamed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::exchanges::*;
use crate::support::{Project, Reply, Request, Server};

const GOAL: &str = "goal = 'Get a plumber.'\n";
const GOOD: &str = "My sink leaks. [END_CALL]";
const CUT_OFF: &str = "I was going to";
/// A scenario, the guard that it trips, and the line that trips it.
const SLIPS: [(&str, (&str, &str)); 9] = [
    ("empty", ("empty", "")),
    ("cut-off", ("cut-off", CUT_OFF)),
    ("reasoning", ("leaked-brief", "The user wants help, so I should respond with my address.")),
    (
        "recital",
        ("leaked-brief", "Make the agent work for details: give each one when it is asked for."),
    ),
    ("as-agent", ("speaks-as-agent", "Hello, how can I help you today?")),
    ("ai", ("admits-ai", "As an AI, I have no sink.")),
    ("phone", ("invented-number", "Call me on 212-555-9876.")),
    ("zip", ("invented-number", "My zip is 00000.")),
    ("account", ("invented-number", "The account is 0012345678.")),
];

fn listening() -> Server {
    Server::model(|_| Reply::say("Go on."))
}

/// A model that also knows how many requests the scenario has made before.
fn counting(answer: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static) -> Server {
    let counts = Mutex::new(BTreeMap::<String, usize>::new());
    Server::model(move |request| {
        let mut counts = counts.lock().unwrap();
        let count = counts.entry(request.scenario().into()).or_default();
        *count += 1;
        answer(request, *count - 1)
    })
}

/// Makes its scenario's slip this many times, and then behaves.
fn slipping(times: usize) -> Server {
    counting(move |request, before| {
        let line = if before < times { row(&SLIPS, request.scenario()).1 } else { GOOD };
        let reason = if line == CUT_OFF { "length" } else { "stop" };
        Reply::json(
            200,
            json!({"choices": [{"message": {"content": line}, "finish_reason": reason}]}),
        )
    })
}

#[test]
fn a_refused_line_is_recorded_and_asked_for_again_with_a_changed_request() {
    let (caller, agent) = (slipping(2), listening());
    let project = Project::played_by(&caller, &agent, "").scenarios(SLIPS.map(|slip| slip.0), GOAL);
    let run = project.run("").exits(0);
    for (name, (guard, line)) in SLIPS {
        let (call, rejected) =
            (run.call_in(name), json!({"turn": 1, "guard": guard, "text": line}));
        assert_eq!(call["rejected"], json!([rejected, rejected]), "{name}");
        assert_eq!(transcript(&call), ["caller: My sink leaks.", "agent: Go on."], "{name}");
        let bodies: BTreeSet<_> =
            caller.requests_in(name).iter().map(|request| request.body.to_string()).collect();
        assert_eq!((bodies.len(), run.verdict_in(name)), (3, json!("pass")), "{name}");
    }
}

#[test]
fn a_third_refusal_makes_the_call_invalid_and_the_agent_hears_none_of_it() {
    let (caller, agent) = (slipping(3), listening());
    let project = Project::played_by(&caller, &agent, "").scenarios(SLIPS.map(|slip| slip.0), GOAL);
    let run = project.run("").exits(3);
    for (name, _) in SLIPS {
        let call = run.call_in(name);
        assert_eq!(faults(&call), ["caller: broke_role"], "{name}");
        assert_eq!(
            (&call["end"], run.verdict_in(name)),
            (&json!("caller_error"), json!("invalid"))
        );
        assert_eq!(caller.requests_in(name).len(), 3, "{name}");
    }
    assert!(agent.requests().is_empty());
}

#[test]
fn a_correction_is_forgotten_once_it_has_worked() {
    let caller = counting(|_, before| Reply::say(["As an AI, no.", "Hello.", GOOD][before]));
    let agent = listening();
    let project = Project::played_by(&caller, &agent, "").scenario("a", GOAL);
    project.run("--set agent.greeting=Acme.").exits(0);
    let history = ["user: Acme.", "assistant: Hello.", "user: Go on."];
    assert_eq!(caller.requests()[2].dialogue()[1..], history);
}

#[test]
fn hanging_up_unheard_or_reading_out_a_twist_is_refused() {
    let caller = counting(|request, before| match (request.scenario(), before) {
        ("unheard", 0) => Reply::say("[END_CALL]"),
        ("twist", 0) => Reply::say("Change your mind."),
        _ => Reply::say(GOOD),
    });
    let agent = listening();
    let project = Project::played_by(&caller, &agent, "").scenario("unheard", GOAL).scenario(
        "twist",
        format!("{GOAL}twists = [{{ after_turn = 0, then = 'Change your mind.' }}]"),
    );
    let run = project.run("").exits(0);
    for (name, guard) in [("unheard", "empty"), ("twist", "leaked-brief")] {
        assert_eq!(run.call_in(name)["rejected"][0]["guard"], guard);
    }
    assert!(caller.requests_in("twist")[1].heard().contains("[Direction: Change your mind.]"));
}

#[test]
fn a_few_words_of_its_manner_may_be_said_and_a_sentence_of_it_may_not() {
    for (manner, line, is_refused) in [
        ("Very frustrated.", "I'm very frustrated, my heater is leaking.", false),
        ("Speaks in short, cold sentences.", "Hi. Speaks in short cold sentences.", true),
        ("短く冷たい口調で話す。", "はい、短く冷たい口調で話す。", true),
    ] {
        let caller = counting(move |_, before| Reply::say(if before == 0 { line } else { GOOD }));
        let project = Project::played_by(&caller, &listening(), "")
            .with("personas/p.toml", format!("manner = '{manner}'"))
            .scenario("a", GOAL);
        let call = project.run("").exits(0).call_in("a");
        assert_eq!(call["rejected"][0]["guard"] == "leaked-brief", is_refused, "{line}");
    }
}

#[test]
fn numbers_from_the_brief_or_the_call_are_not_invented() {
    const LINE: &str = "It's (415) 555 0134, order 88 121, meter 5550123, reference 771209.";
    let caller = Server::model(|_| Reply::say(&format!("{LINE} [END_CALL]")));
    let agent = Server::model(|_| Reply::say("Your reference is 771-209."));
    let known =
        "script = ['Meter 555-0123.']\nidentity.phone = '415-555-0134'\nfacts.order = 88121";
    let project = Project::played_by(&caller, &agent, "").scenario("a", [GOAL, known].concat());
    let call = project.run("").exits(0).call_in("a");
    assert_eq!((&call["events"][2]["text"], call.get("rejected")), (&json!(LINE), None));
}

#[test]
fn script_lines_skip_the_guards() {
    let (caller, agent) = (Server::model(|_| Reply::say(GOOD)), listening());
    let lines: Vec<_> = SLIPS[1..].iter().map(|(_, (_, line))| *line).collect();
    let project =
        Project::played_by(&caller, &agent, "").scenario("a", format!("{GOAL}script = {lines:?}"));
    project.run("").exits(0);
    let heard: Vec<_> = agent.requests().iter().map(|request| request.heard().to_owned()).collect();
    assert_eq!(heard, [&lines[..], &["My sink leaks."]].concat());
}

#[test]
fn a_guard_is_waived_by_a_behaviour_or_switched_off_and_the_others_stay_on() {
    const OFF: &str = "guards_off = ['invented-number']";
    for (settings, persona, scenario, is_waived) in [
        ("", "behaviours = ['angry']", "", false),
        ("", "behaviours = ['mistypes']", "", true),
        ("", "behaviours = ['adversarial']", "", true),
        (OFF, "", "", true),
        ("", OFF, "", true),
        ("", "", OFF, true),
    ] {
        let (caller, agent) = (slipping(1), listening());
        let project = Project::played_by(&caller, &agent, settings)
            .with("personas/p.toml", persona)
            .scenarios(["zip", "ai"], &[GOAL, scenario].concat());
        project.run("").exits(0);
        let heard = |name| agent.requests_in(name)[0].heard() == row(&SLIPS, name).1;
        assert_eq!(
            (heard("zip"), heard("ai")),
            (is_waived, false),
            "{settings}{persona}{scenario}"
        );
    }
}

#[test]
fn each_guard_has_an_off_switch() {
    let (caller, agent) = (slipping(1), listening());
    let project = SLIPS.iter().fold(Project::played_by(&caller, &agent, ""), |project, slip| {
        project.scenario(slip.0, format!("{GOAL}guards_off = ['{}']", slip.1.0))
    });
    project.run("").exits(0);
    for (name, (_, line)) in SLIPS {
        assert_eq!(agent.requests_in(name)[0].heard(), line, "{name}");
    }
}

#[test]
fn a_passing_failure_is_retried_after_the_wait_asked_for_at_no_cost_to_the_agent() {
    fn by_date() -> Reply {
        let then = jiff::Timestamp::now() + std::time::Duration::from_secs(3);
        let date = then.strftime("%a, %d %b %Y %H:%M:%S GMT");
        Reply::http(503, &format!("retry-after: {date}\r\n"), "")
    }
    // The first reply, and the least wait in milliseconds that follows it.
    type Case = (fn() -> Reply, f64);
    const CASES: [(&str, Case); 9] = [
        ("seconds", (|| Reply::http(429, "retry-after: 2\r\n", ""), 2000.0)),
        ("fraction", (|| Reply::http(429, "retry-after: 1.5\r\n", ""), 1500.0)),
        ("ms", (|| Reply::http(429, "retry-after-ms: 1200\r\nretry-after: 0\r\n", ""), 1200.0)),
        ("date", (by_date, 1000.0)),
        ("slow-down", (|| refusal(429, "Too steep", "slow_down"), 250.0)),
        ("500", (|| Reply::http(500, "", "oops"), 250.0)),
        ("408", (|| Reply::http(408, "", ""), 250.0)),
        ("in-band", (|| Reply::json(200, json!({"error": {"code": 502}})), 250.0)),
        ("dies", (|| Reply::script(|_| Ok(())), 250.0)),
    ];
    let caller = counting(|request, before| match before {
        0 => row(&CASES, request.scenario()).0(),
        _ => Reply::say(GOOD),
    });
    let agent = listening();
    let project = Project::played_by(&caller, &agent, "")
        .scenarios(CASES.map(|case| case.0), &format!("{GOAL}script = ['Hi.']"));
    // The longest wait outlasts the agent's timeout.
    let run = project.run("--concurrency 9 --set agent.timeout=1500ms").exits(0);
    for (name, (_, least)) in CASES {
        let (call, requests) = (run.call_in(name), caller.requests_in(name));
        assert!(requests.len() == 2 && requests[0].body == requests[1].body, "{name}");
        assert!(ms(&call, "quota_ms") >= least && ms(&call, "duration_ms") >= least, "{call}");
        let (line, turn) = (&call["events"][2], &call["events"][3]);
        assert!(ms(line, "at_ms") >= least, "{call}");
        assert!(ms(turn, "total_ms") <= ms(&call, "duration_ms") - least, "{call}");
    }
}

#[test]
fn a_failure_that_lasts_makes_the_call_invalid() {
    // The reply, and how many requests it gets.
    type Case = (fn() -> Reply, usize);
    const CASES: [(&str, Case); 5] = [
        ("overloaded", (|| Reply::http(503, "retry-after: 0\r\n", ""), 3)),
        ("told-not-to", (|| Reply::http(503, "x-should-retry: false\r\n", ""), 1)),
        ("bad-request", (|| refusal(400, "Too long", "context_length_exceeded"), 1)),
        ("flagged", (|| refusal(403, "Your input was flagged", "moderation"), 1)),
        ("garbled", (|| Reply::http(200, "", "<html>"), 1)),
    ];
    let caller = Server::model(|request| row(&CASES, request.scenario()).0());
    let agent = listening();
    let project = Project::played_by(&caller, &agent, "retries = 2")
        .scenarios(CASES.map(|case| case.0), &format!("{GOAL}script = ['Hi.']"));
    let run = project.run("").exits(3);
    for (name, (_, requests)) in CASES {
        assert_eq!(caller.requests_in(name).len(), requests, "{name}");
        assert_eq!(run.verdict_in(name), "invalid", "{name}");
    }
}

#[test]
fn quotas_are_shared_by_all_calls_and_not_charged_to_the_agent() {
    // Each quota lets a small burst through; the rest of the calls need at least a second.
    for (quota, calls) in [("requests_per_minute = 600", 26), ("tokens_per_minute = 240000", 12)] {
        let caller = Server::model(|_| {
            let usage = json!({"prompt_tokens": 990, "completion_tokens": 10});
            Reply::json(200, json!({"choices": [{"message": {"content": GOOD}}], "usage": usage}))
        });
        let agent = listening();
        let project = Project::played_by(&caller, &agent, &format!("{quota}\nmax_tokens = 700"))
            .scenario("a", GOAL);
        let calls =
            project.run(&format!("--repeat {calls} --concurrency {calls}")).exits(0).calls();
        let wait = |call: &&Value| ms(call, "quota_ms") as u64;
        let last = calls.iter().max_by_key(wait).unwrap();
        assert!(ms(last, "started_ms") + ms(last, "quota_ms") >= 1000.0, "{quota}: {last}");
        let own = ms(last, "duration_ms") - ms(last, "quota_ms");
        assert!(ms(&last["events"][1], "total_ms") <= own, "{quota}: {last}");
        assert_eq!(last["usage"]["caller"], json!({"input": 990, "output": 10}));
    }
}

#[test]
fn a_bad_key_or_an_empty_account_stops_the_run_at_once() {
    let cases = [
        (401, json!({"error": {"message": "No more", "code": "invalid_api_key"}})),
        (402, json!({"error": {"message": "No more", "code": 402}})),
        (403, json!([{"error": {"message": "No more", "code": 403}}])),
        (429, json!({"error": {"message": "No more", "type": "insufficient_quota"}})),
        (429, json!({"error": {"message": "No more", "code": "credit_balance_exhausted"}})),
        (429, json!({"error": {"message": "No more", "code": "project_spend_limit_exceeded"}})),
        (429, json!({"error": {"message": "No more", "code": "org_usage_limit_exceeded"}})),
        (200, json!({"error": {"message": "No more", "code": 402}})),
    ];
    for (status, body) in cases {
        // One call would hang for longer than the test waits, were it not cut short.
        let caller = counting(move |_, before| match before {
            0 => Reply::script(hold),
            1 | 2 => Reply::say(GOOD),
            3 => Reply::json(status, body.clone()),
            _ => Reply::script(hold),
        });
        let agent = listening();
        let project = Project::played_by(&caller, &agent, "timeout = '10m'").scenario("a", GOAL);
        let run = project.run("--repeat 500 --concurrency 2").exits(3);
        let run = run.says("refused our key or is out of credit").says("No more");
        let verdicts = &run.summary()["verdicts"];
        let counts = json!([verdicts["pass"], verdicts["invalid"], verdicts["fail"]]);
        assert_eq!(counts, json!([2, 1, 0]), "{status}");
        assert!(caller.requests().len() <= 5, "{status}");
    }
}

#[test]
fn a_wrong_key_or_model_for_the_caller_is_found_before_any_call() {
    for (status, message, advice) in
        [(401, "Bad key", "caller.api_key_env"), (404, "No such model", "check caller.model")]
    {
        let (caller, agent) = (Server::new(move |_| refusal(status, message, "")), listening());
        let project = Project::played_by(&caller, &agent, "").scenario("a", GOAL);
        project.run("").exits(3).says(message).says(advice);
        assert!(agent.requests().is_empty() && caller.requests().is_empty());
    }
}
