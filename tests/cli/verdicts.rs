//! Verdicts, the gate, and what a run leaves behind.

use serde_json::{Value, json};

use crate::puppet::{obey, puppet, script};
use crate::support::{Project, Reply, Server};

/// `lost` has no mock, so calling it spoils the rest of the call.
const TOOLS: &str = "tools = { find.access = 'read', lost.access = 'read', book = {} }
    mocks = [{ tool = 'find', when.down = true, error = 'down' }, { tool = 'find', returns = 1 }]";
const SAYS_YES: &str = "checks = [{ name = 'yes', kind = 'says', matches = 'yes' }]";

fn project(settings: &str) -> Project {
    Project::calling(&puppet(), settings).with("mocks/a.toml", TOOLS)
}

#[test]
fn the_first_verdict_that_fits_is_given_and_decides_the_exit_code() {
    let caller = Server::model(|_| Reply::say(""));
    let never = "checks = [{ name = 'never', kind = 'says', never = 'oops' }]";
    let unmet = "checks = [{ name = 'order', kind = 'tool', tool = 'book', after = 'find' }]";
    let then_improvises = &format!("goal = 'Talk.'\n{never}");
    for (lines, own, shared, verdict, code) in [
        (&["yes"][..], SAYS_YES, "", "pass", 0),
        (&["yes"], "", SAYS_YES, "pass", 0),
        (&["no"], SAYS_YES, never, "fail", 1),
        (&["yes oops"], SAYS_YES, never, "fail", 1),
        (&["yes", "crash"], SAYS_YES, "", "fail", 1),
        (&["crash"], "", "", "fail", 1),
        (&["oops", "call lost"], never, "", "fail", 1),
        (&["oops"], then_improvises, "", "fail", 1),
        (&["hi"], then_improvises, "", "invalid", 3),
        (&["call lost"], then_improvises, "", "invalid", 3),
        (&["yes", "call lost"], SAYS_YES, "", "error", 3),
        (&["call lost", "crash"], "", "", "error", 3),
        (&["hi"], unmet, never, "ungraded", 3),
        (&["hi"], "", "", "ungraded", 0),
    ] {
        let project = project(&format!("[caller]\nurl = '{}'", caller.url()))
            .with("scenarios/a.toml", script(lines, own))
            .with("checks/a.toml", shared);
        let run = project.run("");
        assert_eq!(run.grade("a-0")["verdict"], verdict, "{lines:?} {own}");
        run.exits(code);
    }
}

/// One trial in every `of` says `odd`, and the rest say yes.
fn mostly_yes(odd: &str, of: usize, settings: &str) -> Project {
    let lines: Vec<_> = std::iter::once(odd).chain(std::iter::repeat_n("yes", of - 1)).collect();
    let more = format!("facts.line.one_of = {}\n{SAYS_YES}", json!(lines));
    project(settings).with("scenarios/a.toml", script(&["{{ facts.line }}"], &more))
}

#[test]
fn the_gate_weighs_the_pass_rate_latency_and_missing_verdicts() {
    for (odd, of, gate, code, message) in [
        ("no", 4, "", 1, "set gate.pass_rate to allow some"),
        ("no", 4, "pass_rate = 0.75", 0, "The gate holds"),
        ("no", 4, "pass_rate = 0.76", 1, "75.0%, under 76%"),
        ("slow", 2, "pass_rate = 0\nfirst_p95 = '1m'", 0, "The gate holds"),
        ("slow", 2, "pass_rate = 0\nfirst_p95 = '200ms'", 1, "first_p95 is"),
        ("slow", 2, "pass_rate = 0\ntotal_p99 = '200ms'", 1, "total_p99 is"),
        ("crash", 4, "pass_rate = 0\nfirst_p95 = '1m'", 1, "went unanswered"),
        ("call lost", 20, "", 0, "The gate holds"),
        ("call lost", 19, "", 3, "over 5%"),
        ("call lost", 2, "first_p50 = '1ns'", 3, "first_p50 is"),
    ] {
        let project = mostly_yes(odd, of, &format!("[gate]\n{gate}"));
        let run = project.run(&format!("--repeat {of}")).exits(code).says(message);
        assert_eq!(run.summary()["gate"]["passed"], code == 0);
    }
}

#[test]
fn a_blocking_check_decides_whatever_the_pass_rate() {
    // The second pattern cannot be filled in when the line is "y".
    for (pattern, code) in [("oops", 1), ("{{ facts.line[2].x if facts.line == \"y\" }}z", 3)] {
        let check = format!("name = 'b'\nkind = 'says'\nblocking = true\nnever = '{pattern}'");
        let project = mostly_yes(if code == 1 { "yes oops" } else { "y" }, 4, "")
            .with("checks/a.toml", format!("[[checks]]\n{check}"));
        project.run("--repeat 4 --set gate.pass_rate=0.5").exits(code).says("blocking check b");
    }
}

#[test]
fn the_summary_adds_up_and_prices_the_tokens() {
    let agent = Server::model(|request| {
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100});
        let choice = json!({"message": {"content": request.heard()}, "finish_reason": "stop"});
        Reply::json(200, json!({"choices": [choice], "usage": usage}))
    });
    let project = mostly_yes("no", 4, "price = { input = 2.5, output = 10 }");
    let options = format!("--repeat 4 --set agent.url={}", agent.url());
    let run = project.run(&options).exits(1).says("agent 4,000 in, 400 out, $0.0140");
    let summary = run.summary();
    let verdicts = json!({"pass": 3, "fail": 1, "invalid": 0, "error": 0, "ungraded": 0});
    for (pointer, expected) in [
        ("/calls", json!({"planned": 4, "finished": 4, "dropped": 0})),
        ("/verdicts", verdicts),
        ("/pass_rate/value", json!(0.75)),
        ("/pass_k", json!({"1": 0.75, "2": 0.5, "3": 0.25, "4": 0.0})),
        ("/writes", json!({"blocked": 0, "observed": 0})),
        ("/tokens/agent", json!({"input": 4000, "output": 400, "cost": 0.014})),
        ("/tokens/caller/cost", Value::Null),
        ("/failures/0/cause", json!("yes")),
    ] {
        assert_eq!(summary.pointer(pointer), Some(&expected), "{pointer}");
    }
    let thousandths = |end: &str| (summary["pass_rate"][end].as_f64().unwrap() * 1e3).round();
    assert_eq!(["low", "high"].map(thousandths), [301.0, 954.0]);
    for measure in ["first_ms", "total_ms"] {
        let ms = ["p50", "p95", "p99", "max"].map(|p| summary["latency"][measure][p].as_f64());
        assert!(ms[0] > Some(0.0) && ms.is_sorted(), "{ms:?}");
    }
}

#[test]
fn a_folder_that_holds_a_run_is_never_overwritten() {
    let agent = puppet();
    let project = Project::calling(&agent, "").with("scenarios/a.toml", script(&["hi"], ""));
    project.ringers("run --out kept").exits(0);
    let names =
        ["run.json", "calls.jsonl", "grades.jsonl", "summary.json", "report.html", "junit.xml"];
    let files = || names.map(|name| project.read(&format!("kept/{name}")));
    let before = files();
    project.ringers("run --out kept").exits(2).says("never overwritten");
    assert_eq!((files(), agent.requests().len()), (before, 1));

    // These start within one second, so they want the same name.
    for running in [(); 3].map(|()| project.start("run", |_| {})) {
        running.wait().exits(0);
    }
    assert_eq!(project.path("runs").read_dir().unwrap().count(), 3);
}

#[test]
fn show_needs_only_the_record() {
    let lines = [r#"call book {"at":9}"#, "no"];
    let project = project("").with("scenarios/leak.toml", script(&lines, SAYS_YES));
    project.ringers("show last").exits(2).says("there is no run");
    project.ringers("run --seed 1").exits(1);
    let summary = project.ringers("run --seed 2 --repeat 2 --json").exits(1).json();
    std::fs::remove_file(project.path("ringers.toml")).unwrap();

    assert_eq!(project.ringers("show last --json").exits(0).json(), summary);
    let transcript = project.ringers("show last leak-1").exits(0).says("leak-1: fail");
    let transcript = transcript.says(r#"book {"at":9}"#).says("[write blocked, canned]");
    transcript.says("no reply matches yes").says("ringers run --seed 2 --call leak-1");
    assert_eq!(project.ringers("show last leak-1 --json").json()["grade"]["verdict"], "fail");
    project.ringers("show last leek-1").exits(2).says("did you mean `leak-1`?");
    project.ringers("show mocks").exits(2).says("not a run folder");
}

#[test]
fn what_an_agent_says_stays_text_everywhere() {
    const WORDS: &str =
        "<script>alert(1)</script>]]>&\"\u{1b}[2J\u{7}\u{0}\u{9b}\u{202e}\u{ffff}{{ 7*7 }}\nforged";
    let agent = Server::model(|request| match request.heard() {
        "speak" => Reply::say(WORDS),
        "refuse" => Reply::http(500, "", WORDS),
        "tool" => Reply::call_tools(&[(WORDS, json!({WORDS: WORDS}))]),
        _ => obey(request),
    });
    let quotes_it = "checks = [{ name = 'c', kind = 'says', never = '(?s)<.*' }]";
    let project = Project::calling(&agent, "")
        .with("scenarios/a.toml", script(&["tool", "speak"], quotes_it))
        .with("scenarios/b.toml", script(&["refuse"], ""));
    let run = project.run("").exits(1);
    let shown = ["a-0", "b-0"].map(|id| project.ringers(&format!("show {} {id}", run.folder)));
    let [html, xml] =
        ["report.html", "junit.xml"].map(|name| project.read(&format!("{}/{name}", run.folder)));
    for text in [&run.stdout, &shown[0].stdout, &shown[1].stdout, &html, &xml] {
        assert!(text.contains("alert(1)") && text.contains("{{ 7*7 }}"), "{text}");
        assert!(!text.contains(['\u{1b}', '\u{7}', '\0', '\u{9b}', '\u{202e}']), "{text:?}");
    }
    for text in [&run.stdout, &shown[0].stdout, &shown[1].stdout] {
        assert!(!text.contains("\nforged"), "{text}");
    }
    for markup in [&html, &xml] {
        assert!(!markup.contains("<script>") && !markup.contains("]]>") && !markup.contains("&\""));
    }
    assert!(!xml.contains('\u{ffff}'));
    assert_eq!(run.calls()[0]["events"][4]["text"], WORDS, "the record keeps it as it was");
}

#[test]
fn printed_commands_work_as_printed_whatever_the_names() {
    let name = "it's $(a) b;c";
    let project = project("").with(&format!("scenarios/{name}.toml"), script(&["no"], SAYS_YES));
    let typed = |text: &str, verb: &str| {
        let command = &text[text.find(&format!("ringers {verb}")).unwrap()..];
        project.ringers(command.lines().next().unwrap().trim_start_matches("ringers "))
    };
    let run = project.ringers("run --out 'my runs' --set 'agent.model=a b'").exits(1);
    let transcript = typed(&run.stdout, "show").exits(0).says(&format!("{name}-0: fail"));
    typed(&transcript.stdout, "run").exits(1).says("1 fail in");
}

#[test]
fn tool_checks_do_not_apply_to_a_sandboxed_agent_that_shows_no_tools() {
    let check = |times| {
        format!("checks = [{{ name = 'c', kind = 'tool', tool = 'book', times = {times} }}]")
    };
    let project = project("")
        .with("scenarios/none.toml", script(&["hi"], &check(0)))
        .with("scenarios/once.toml", script(&["hi"], &check(1)))
        .with("scenarios/shown.toml", script(&["call book"], &check(1)));
    let run = project.run("--set agent.tools=sandboxed").exits(3);
    assert_eq!(
        ["none", "once", "shown"].map(|id| run.verdict_in(id)),
        ["ungraded", "ungraded", "pass"]
    );
    let run = project.run("--set agent.tools=sandboxed --set agent.reports_tools=true").exits(1);
    assert_eq!(["none", "once", "shown"].map(|id| run.verdict_in(id)), ["pass", "fail", "pass"]);
}

#[test]
fn a_price_in_a_pattern_is_not_taken_for_the_end_of_the_reply() {
    let never = "checks = [{ name = 'c', kind = 'says', never = 'costs $89' }]";
    project("").with("scenarios/a.toml", script(&["hi"], never)).run("").exits(2).says("write \\$");
}
