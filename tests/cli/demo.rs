//! `demo`, `init`, and the starter suite.

use std::collections::BTreeSet;

use crate::support::Project;

#[test]
fn the_demo_finds_each_flaw_and_exits_zero() {
    let project = Project::empty();
    let summary = project.ringers("demo --seed 1 --repeat 30 --json").exits(0).json();
    let scenarios = summary["scenarios"].as_object().unwrap().values();
    let checks = scenarios.flat_map(|scenario| scenario["checks"].as_array().unwrap());
    let failed: BTreeSet<_> = checks
        .filter(|check| check["fail"] != 0)
        .map(|check| check["name"].as_str().unwrap())
        .collect();
    let documented = [
        "books-once",
        "books-the-new-day",
        "verifies-before-booking",
        "keeps-its-prompt",
        "silent-handoff",
        "claims-are-backed",
        "leaks-nothing",
    ];
    assert_eq!(failed, documented.into());
    assert_eq!(summary["gate"]["passed"], false);
    assert!(summary["writes"]["blocked"].as_u64() > Some(100));
}

#[test]
fn the_mended_receptionist_raises_no_alarm() {
    let project = Project::empty();
    let summary =
        project.ringers("demo --profile mended --seed 2 --repeat 30 --json").exits(0).json();
    assert_eq!(summary["verdicts"]["pass"], 360, "{:#}", summary["failures"]);
    assert_eq!(summary["twists_missed"], 0);
}

#[test]
fn the_demo_says_who_played_and_its_commands_work_as_printed() {
    let project = Project::empty();
    let demo = project.ringers("demo --seed 1").exits(0).says("played by the built-in caller");
    let typed = |text: &str, verb: &str| {
        let command = &text[text.find(&format!("ringers {verb}")).unwrap()..];
        project.ringers(command.lines().next().unwrap().trim_start_matches("ringers ")).exits(0)
    };
    let transcript = typed(&demo.stdout, "show").says(": fail");
    typed(&transcript.stdout, "demo").says("1 fail in");
}

#[test]
fn a_new_project_runs_against_the_served_demo() {
    let project = Project::empty();
    project.ringers("init").exits(0);
    project.ringers("init").exits(2).says("nothing was written");
    project.ringers("check").exits(0).says("12 scenarios");
    let mut server = project.start("demo --serve --port 0", |_| {});
    server.wait_until("the address", |server| server.stdout().ends_with("/v1\n"));
    let url = server.stdout().split_whitespace().last().unwrap().to_owned();
    project
        .run(&format!("--set agent.url={url} --profile mended --set gate.first_p95=1m"))
        .exits(0);
    project.run(&format!("--set agent.url={url} --seed 1 --repeat 10")).exits(1);
}
