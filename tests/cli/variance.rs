//! Statistics, and why calls vary.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::exchanges::{transcript, who_called};
use crate::puppet::{follow, puppet, script};
use crate::support::{Project, Reply, Server};

pub const SAYS_YES: &str = "checks = [{ name = 'yes', kind = 'says', matches = 'yes' }]\n";

/// Says yes on the trials that `passes`, by scenario.
pub fn agent_that(passes: impl Fn(&str, usize) -> bool + Send + Sync + 'static) -> Server {
    Server::model(move |request| {
        Reply::say(if passes(request.scenario(), request.trial()) { "yes" } else { "no" })
    })
}

pub fn suite(agent: &Server, scenarios: usize) -> Project {
    let names: Vec<_> = (0..scenarios).map(|nth| format!("s{nth}")).collect();
    Project::calling(agent, "[gate]\npass_rate = 0")
        .with("checks/all.toml", SAYS_YES)
        .scenarios(names.iter().map(String::as_str), "script = ['{{ caller.name }}']\ntags = ['t']")
}

fn thousandths(json: &Value) -> Vec<f64> {
    let values = json.as_object().map_or(vec![json], |all| all.values().collect());
    values.iter().map(|value| (value.as_f64().unwrap() * 1e3).round()).collect()
}

#[test]
fn rates_by_scenario_persona_tag_and_check_match_those_worked_by_hand() {
    let agent = agent_that(|scenario, trial| {
        trial < [0, 2, 4, 4, 4][scenario[1..].parse::<usize>().unwrap() % 5]
    });
    let project = suite(&agent, 10).with("personas/p.toml", "").with("personas/q.toml", "");
    let run = project.run("--repeat 4").exits(0).says("pass^4 60%, pass@4 80%").says("flaky");
    let summary = run.summary();
    assert_eq!(thousandths(&summary["pass_k"]), [700.0, 633.0, 600.0, 600.0]);
    assert_eq!(thousandths(&summary["pass_at_k"]), [700.0, 767.0, 800.0, 800.0]);
    assert_eq!(thousandths(&summary["clustered_error"]), [133.0]);
    assert_eq!(
        ["s0", "s1", "s2"].map(|id| summary["scenarios"][id]["stability"].clone()),
        ["broken", "flaky", "steady"]
    );
    for (group, planned) in
        [("/scenarios/s1", 4), ("/personas/p", 20), ("/tags/t", 40), ("/checks/0", 40)]
    {
        let group = summary.pointer(group).unwrap();
        assert_eq!((&group["planned"], &group["graded"]), (&json!(planned), &json!(planned)));
        assert!(group["pass_rate"]["low"].as_f64() < group["pass_rate"]["high"].as_f64());
    }
    assert_eq!(
        (&summary["influences"], project.run("s1 s2").summary()["clustered_error"].take()),
        (&json!([]), Value::Null)
    );
}

#[test]
fn paths_show_where_failing_calls_part_and_which_fault_they_follow() {
    let agent = Server::model(|request| match request.heard() {
        "hi" => follow("call find"),
        "1" => follow("call book"),
        result => follow(if result.contains("down") { "no" } else { "yes" }),
    });
    let mocks = "tools = { find.access = 'read', book = {} }\nmocks = [{ tool = 'find', error = 'down', chance = 0.4 }, { tool = 'find', returns = 1 }]";
    let project = Project::calling(&agent, "")
        .with("mocks/a.toml", mocks)
        .scenario("a", script(&["hi"], SAYS_YES));
    let run = project.run("--repeat 30 --seed 1").exits(1).says("find > book > caller hung up");
    let (summary, failed) = (run.summary(), run.summary()["verdicts"]["fail"].as_u64().unwrap());
    let run = run.says(&format!(
        "At the start, {failed} of {failed} failing calls go to \"find (failed)\", and 0 of"
    ));
    let run = run.says(&format!(
        "Failures in a follow the injected fault in find: {failed} of {failed} calls fail with it"
    ));
    let paths = summary["scenarios"]["a"]["paths"].as_array().unwrap();
    assert_eq!(paths.iter().map(|path| path["share"].as_f64().unwrap()).sum::<f64>(), 1.0);
    for path in paths {
        let verdict = if path["pass_rate"]["value"] == 0.0 { "fail" } else { "pass" };
        assert_eq!(run.grade(path["example"].as_str().unwrap())["verdict"], verdict);
    }
}

#[test]
fn a_persona_is_blamed_only_beside_others_in_the_same_scenarios() {
    let agent = Server::model(|request| {
        Reply::say(if request.heard().contains("hard") || request.heard().len() > 150 {
            "no"
        } else {
            "yes"
        })
    });
    let project = Project::calling(&agent, "")
        .with("checks/all.toml", SAYS_YES)
        .with("personas/calm.toml", "")
        .with("personas/unlucky.toml", "")
        .with("personas/chatty.toml", "behaviours = ['rambles']")
        .scenario("hard", "script = ['hard']\npersonas = ['unlucky']")
        .scenario("mixed", "goal = 'Get a plumber out to look at the boiler in your cellar before the weekend comes.'\nmax_turns = 1");
    let summary = project.run("--repeat 30 --seed 1").says("follow the persona chatty").summary();
    assert_eq!(summary["influences"].as_array().unwrap().len(), 1, "{}", summary["influences"]);
}

#[test]
fn identical_trials_earn_a_warning() {
    let project = Project::calling(&puppet(), "")
        .scenario("same", "script = ['Hi.']")
        .scenario("varied", "script = ['{{ caller.name }}']");
    project.run("same --repeat 5").says("word for word identical in same (5 of 5)");
    assert!(!project.run("varied --repeat 5").stdout.contains("identical"));
}

#[test]
fn one_call_can_be_repeated_with_all_but_the_agent_held_fixed() {
    let caller =
        Server::model(|_| Reply::say(&format!("It is code {}. [END_CALL]", rand::random::<u8>())));
    let agent = Server::model(|request| {
        follow(if request.follows_tools() {
            ["yes", "no"][request.trial() % 2]
        } else {
            "call find"
        })
    });
    let mocks = "tools.find.access = 'read'\nmocks = [{ tool = 'find', error = 'down', chance = 0.5 }, { tool = 'find', returns = 1 }]";
    let project = Project::played_by(&caller, &agent, "")
        .with("mocks/a.toml", mocks)
        .scenario("a", format!("goal = 'Talk.'\n{SAYS_YES}"));
    let first = project.run("--repeat 210 --concurrency 1");
    let original = &first.calls()[205];
    let again =
        project.run(&format!("--call a-205 --repeat 12 --caller replay:{}", first.folder)).exits(1);
    let calls = again.calls();
    for call in &calls {
        assert_eq!(
            (&call["caller"], &call["events"][1]["ok"]),
            (&original["caller"], &original["events"][1]["ok"])
        );
        assert_eq!(transcript(call)[0], transcript(original)[0]);
    }
    let ids: BTreeSet<_> = calls.iter().map(|call| call["id"].as_str().unwrap()).collect();
    assert_eq!(
        (ids.len(), &again.summary()["verdicts"]["pass"], caller.requests().len()),
        (12, &json!(6), 210)
    );

    let seed = &first.summary()["seed"];
    let one = project.run(&format!("--call a-205.7 --seed {seed}")).calls();
    assert_eq!(
        who_called(&one),
        who_called(&[calls.iter().find(|call| call["id"] == "a-205.7").unwrap().clone()])
    );
    project.ringers(&format!("run --resume {}", again.folder)).says("0 missing calls");
}

#[test]
fn report_rebuilds_its_files_from_the_record_alone() {
    let project = suite(&agent_that(|_, trial| trial > 0), 2);
    let run = project.run("--repeat 3");
    let names =
        ["summary.json", "report.html", "junit.xml"].map(|name| format!("{}/{name}", run.folder));
    let before = names.each_ref().map(|name| project.read(name));
    names
        .iter()
        .map(String::as_str)
        .chain(["ringers.toml"])
        .for_each(|name| std::fs::remove_file(project.path(name)).unwrap());
    project.ringers(&format!("report {}", run.folder)).exits(0);
    assert_eq!(names.each_ref().map(|name| project.read(name)), before);
}

#[test]
fn long_transcripts_are_sampled_to_keep_the_page_small() {
    let agent = Server::model(|request| {
        Reply::say(&format!("{} {}", ["no", "yes"][request.trial() % 2], "<".repeat(20_000)))
    });
    let project = Project::calling(&agent, "").scenario("a", script(&["a", "b", "c"], SAYS_YES));
    let page = project.read(&format!("{}/report.html", project.run("--repeat 200").folder));
    assert!(page.len() < 8 << 20 && page.contains("of the 200 transcripts are on this page"));
    assert_eq!(
        page.matches(r#""verdict":"pass","checks""#).count(),
        1,
        "failures come first, after one pass to set beside them"
    );
}

#[test]
fn a_check_that_always_fails_does_not_hide_one_that_sometimes_does() {
    let agent = Server::model(|request| {
        Reply::say(if request.headers["x-ringers-call"].ends_with("-3") { "Oops." } else { "Hi." })
    });
    let checks = "script = ['Hi']\nchecks = [{ name = 'always', kind = 'says', matches = 'fee' },
        { name = 'rarely', kind = 'says', never = 'Oops' }]";
    let project = Project::calling(&agent, "").with("scenarios/a.toml", checks);
    project.run("--repeat 5").exits(1).says("5 fail in a, always").says("1 in a also fail rarely");
}
