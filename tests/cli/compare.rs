//! `compare`, `run --baseline` and Markdown.

use serde_json::{Value, json};

use crate::exchanges::answering_in;
use crate::judges::vote;
use crate::puppet::{puppet, script};
use crate::support::{Project, Reply, Server};
use crate::variance::{SAYS_YES, agent_that, suite};

/// Runs the suite into `out` against an agent of its own.
fn place(project: &Project, out: &str, options: &str, agent: &Server) {
    project
        .ringers(&format!("run --out {out} --set agent.url={} {options}", agent.url()))
        .says("Recorded in");
}

fn change(comparison: &Value, name: &str) -> Value {
    comparison["changes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|change| change["name"] == name)
        .unwrap()
        .clone()
}

/// Time on a busy machine is no part of these tests.
const RATES_ONLY: &str = "--latency-floor 1m";

#[test]
fn one_scenario_that_breaks_is_a_regression_paired_or_not() {
    let good = agent_that(|_, _| true);
    let project = suite(&good, 20);
    place(&project, "base", "--repeat 10 --seed 1", &good);
    for (seed, how) in [(1, "paired call by call"), (2, "unpaired, as their seeds differ")] {
        place(
            &project,
            &format!("new{seed}"),
            &format!("--repeat 10 --seed {seed}"),
            &agent_that(|scenario, _| scenario != "s7"),
        );
        project
            .ringers(&format!("compare base new{seed} {RATES_ONLY}"))
            .exits(1)
            .says(how)
            .says("scenario s7");
        let found = project.ringers(&format!("compare base new{seed} --json {RATES_ONLY}")).json();
        assert_eq!(
            ["s7", "s8"].map(|name| change(&found, name)["finding"].take()),
            ["worse", "too_few_calls"]
        );
        assert_eq!(
            (&change(&found, "s7")["change"], change(&found, "s8")["calls_needed"].is_u64()),
            (&json!(-1.0), true)
        );
        assert!(project.read(&format!("new{seed}/compare.html")).contains("A regression"));
    }
    let reverse =
        project.ringers(&format!("compare new1 base --json {RATES_ONLY}")).exits(0).json();
    assert_eq!(change(&reverse, "s7")["finding"], "better");
    let same = project.ringers(&format!("compare base base --json {RATES_ONLY}")).exits(0).json();
    assert_eq!(change(&same, "pass rate")["finding"], "no_real_change");
}

#[test]
fn a_fall_must_pass_both_the_noise_and_the_margin() {
    let good = agent_that(|_, _| true);
    let project = suite(&good, 1);
    for (calls, failing, options, code, message) in [
        (10, 2, "", 3, "on too few calls"),
        (10, 8, "", 1, "worse"),
        (200, 8, "", 0, "no real change"),
        (200, 8, "--margin 3", 1, "worse"),
    ] {
        let [base, new] = ["a", "b"].map(|side| format!("{side}{calls}{failing}{code}"));
        place(&project, &base, &format!("--repeat {calls} --seed 1"), &good);
        place(
            &project,
            &new,
            &format!("--repeat {calls} --seed 1"),
            &agent_that(move |_, trial| trial >= failing),
        );
        project
            .ringers(&format!("compare {base} {new} {options} {RATES_ONLY}"))
            .exits(code)
            .says(message);
    }
}

#[test]
fn latency_must_rise_by_both_margins() {
    let project = Project::greeting(&answering_in(0), "");
    place(&project, "quick", "--repeat 15 --concurrency 30", &answering_in(0));
    place(&project, "slow", "--repeat 15 --concurrency 30", &answering_in(1500));
    let found = project.ringers("compare quick slow --json").exits(1).json();
    assert_eq!(change(&found, "first words p50")["finding"], "worse");
    project.ringers("compare quick slow --latency-floor 10s").exits(0);
}

#[test]
fn each_rubric_criterion_is_compared() {
    let judge = Server::model(|request| {
        vote(if request.question().contains("\"tone\"") && request.heard().contains("gruff") {
            "2"
        } else {
            "4"
        })
    });
    let criteria = ["tone", "help"]
        .map(|name| format!("{{ name = '{name}', anchors = ['a', 'b', 'c', 'd', 'e'] }}"));
    let project = Project::judged_by(&judge, "").asking(
        "a",
        "",
        &format!("pass_mark = 1\nrubric = [{}]", criteria.join(", ")),
    );
    place(&project, "base", "--repeat 12 --seed 1", &Server::model(|_| Reply::say("hello")));
    place(&project, "new", "--repeat 12 --seed 1", &Server::model(|_| Reply::say("hello, gruff")));
    let found = project.ringers(&format!("compare base new --json {RATES_ONLY}")).exits(1).json();
    let tone = change(&found, "j: tone");
    assert_eq!(
        json!([tone["finding"], tone["change"], change(&found, "j: help")["change"]]),
        json!(["worse", -0.5, 0.0])
    );
}

#[test]
fn what_the_runs_do_not_share_is_named() {
    let good = agent_that(|_, _| true);
    let project = suite(&good, 3);
    place(&project, "base", "s0 s1", &good);
    project.write("checks/all.toml", SAYS_YES.replace("matches = 'yes'", "matches = 'ye'"));
    place(&project, "new", "s1 s2", &good);
    let compared = project
        .ringers("compare base new")
        .exits(0)
        .says("Only in base, and left out: s0")
        .says("Only in new, and left out: s2");
    compared.says("different checks (yes)").says("ringers grade base");
    project.ringers("grade base");
    assert!(!project.ringers("compare base new").stdout.contains("different checks"));
    place(&project, "other", "s2", &good);
    project.ringers("compare base other").exits(3).says("nothing in common");
}

#[test]
fn calls_that_cannot_be_compared_are_named_and_never_pass_for_evidence() {
    let good = agent_that(|_, _| true);
    let project = suite(&good, 2);
    place(&project, "few", "--repeat 2 --seed 1", &good);
    place(&project, "many", "--repeat 5 --seed 1", &good);
    project.ringers(&format!("compare few many {RATES_ONLY}")).says("partner: 6 calls of many");
    for shard in [0, 1] {
        place(&project, &format!("shard{shard}"), &format!("--seed 1 --shard {shard}/2"), &good);
    }
    project
        .ringers("compare shard0 shard1")
        .exits(3)
        .says("nothing in common")
        .says("Only in shard0");
}

#[test]
fn a_check_that_begins_to_apply_and_fails_is_worse() {
    let project =
        Project::calling(&puppet(), "").with("mocks/a.toml", "tools = { find = {}, book = {} }");
    for (out, line) in [("base", "hello"), ("new", "call book")] {
        let check = "checks = [{ name = 'order', kind = 'tool', tool = 'book', after = 'find' }]";
        project.write("scenarios/a.toml", script(&[line], check));
        project.ringers(&format!("run --repeat 10 --seed 1 --out {out}"));
    }
    project
        .ringers(&format!("compare base new {RATES_ONLY}"))
        .exits(1)
        .says("check order (not failed)");
}

#[test]
fn another_mix_of_scenarios_is_no_change_in_latency() {
    let agent = Server::model(|request| {
        std::thread::sleep(std::time::Duration::from_millis(if request.heard() == "slow" {
            600
        } else {
            0
        }));
        Reply::say("hello")
    });
    let project = Project::calling(&agent, "");
    for (out, weights) in [("base", [4, 1]), ("new", [1, 4])] {
        for (name, weight) in ["quick", "slow"].into_iter().zip(weights) {
            project.write(
                &format!("scenarios/{name}.toml"),
                script(&[name], &format!("weight = {weight}")),
            );
        }
        project.ringers(&format!("run --calls 40 --concurrency 40 --seed 1 --out {out}"));
    }
    let found = project.ringers("compare base new --json").json();
    assert_ne!(change(&found, "first words p50")["finding"], "worse");
}

#[test]
fn a_baseline_lends_its_seed_and_decides_the_exit() {
    let good = agent_that(|_, _| true);
    let project = suite(&good, 1);
    let base = project.run("--repeat 10");
    let options = format!("--baseline {} {RATES_ONLY}", base.folder);
    let same = project.run(&format!("{options} --json")).exits(0).json();
    assert_eq!(
        (&same["seed"], &same["comparison"]["paired"]),
        (&base.summary()["seed"], &json!(true))
    );
    let bad = agent_that(|_, _| false);
    let worse = project
        .run(&format!("{options} --set agent.url={}", bad.url()))
        .exits(1)
        .says("The gate holds")
        .says("A regression");
    assert!(
        project
            .read(&format!("{}/junit.xml", worse.folder))
            .contains("<failure message=\"A regression")
    );
    project.run("--baseline nowhere").exits(2);
    assert_eq!(good.requests().len(), 20);
}

#[test]
fn markdown_keeps_what_was_said_inside_a_fence() {
    const WORDS: &str = "@everyone ``` ![x](http://example.com) <img>";
    let project = Project::calling(&Server::model(|_| Reply::say(WORDS)), "")
        .scenario("a|*b", script(&["hi"], "checks = [{ name = 'c', kind = 'says', never = '.+' }]"))
        .scenario("c", script(&["hi"], ""));
    let markdown = project.run("--markdown").stdout;
    assert!(
        markdown.contains("| --- | ---: |") && markdown.contains(r"| a\|\*b | 1 |"),
        "{markdown}"
    );
    let fenced = markdown.split_once("````text\n").unwrap().1.split_once("\n````").unwrap().0;
    assert!(fenced.contains(WORDS) && markdown.matches("@everyone").count() == 1);
}
