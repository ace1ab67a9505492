//! `promote`.

use serde_json::json;

use crate::exchanges::transcript;
use crate::puppet::{column, puppet, script};
use crate::support::Project;

#[test]
fn a_promoted_call_fails_against_the_flawed_agent_and_passes_against_the_mended() {
    let project = Project::empty();
    project.ringers("init").exits(0);
    let mut server = project.start("demo --serve --port 0", |_| {});
    server.wait_until("the address", |server| server.stdout().ends_with("/v1\n"));
    let agent = format!(
        "--set agent.url={} --set gate.first_p95=1m",
        server.stdout().split_whitespace().last().unwrap()
    );
    let run = project.run(&format!("happy-path --repeat 20 --seed 1 {agent}")).exits(1);
    let id = run.summary()["failures"][0]["example"]["call"].as_str().unwrap().to_owned();
    let promote = format!("promote {} {id}", run.folder);
    project.ringers(&promote).exits(0).says("phone");
    let written = project.read(&format!("scenarios/regression-{id}.toml"));
    let call = run.calls().into_iter().find(|call| call["id"] == *id).unwrap();
    for field in ["first_name", "last_name", "phone", "street", "zip"] {
        assert!(
            !written.contains(call["caller"][field].as_str().unwrap()),
            "{field} in\n{written}"
        );
    }
    project.ringers(&promote).exits(2).says("exists");
    assert_eq!(project.ringers("check --json").exits(0).json()["warnings"], 0);
    project
        .run(&format!("--tag regression --repeat 30 --seed 1 {agent}"))
        .exits(1)
        .says("books-once");
    project.run(&format!("--tag regression --repeat 30 --profile mended {agent}")).exits(0);
}

#[test]
fn a_failed_check_that_may_not_apply_brings_the_others_with_it() {
    let checks = "checks = [{ name = 'order', kind = 'tool', tool = 'book', after = 'find' }, { name = 'speaks', kind = 'says', matches = '.' }]";
    let project = Project::calling(&puppet(), "")
        .with("mocks/a.toml", "tools = { find = {}, book = {} }")
        .scenario("a", script(&["call book"], checks));
    project.ringers("run").exits(1);
    project.ringers("promote last a-0").exits(0);
    assert!(project.read("scenarios/regression-a-0.toml").contains("speaks"));
}

#[test]
fn lines_and_results_come_back_as_they_were_less_cards_and_the_person() {
    let lines = [
        "{% raw %}{{ 7*7 }} {# \"'\\{% endraw %}",
        "Born March 27, 1984; card 4111 1111 1111 1111",
        "call find",
        "call find",
        "call down",
    ];
    let more = "identity.birth_date = '1984-03-27'
        mocks = [{ tool = 'find', sequence = [{ a = '{{ state.unset }}' }, [1.5]], state.unset = 1 }, { tool = 'down', error = 'no' }]";
    let project = Project::calling(&puppet(), "")
        .with("mocks/a.toml", "tools = { find.access = 'read', down = {} }")
        .scenario("a", script(&lines, more));
    let first = project.run("").exits(0);
    project
        .ringers(&format!("promote {} a-0", first.folder))
        .exits(0)
        .says("birth date: March 27, 1984\n  card number: dropped");
    let (was, now) =
        (first.call_in("a"), project.run("regression-a-0").exits(0).call_in("regression-a-0"));
    assert_eq!(transcript(&now)[0], transcript(&was)[0]);
    assert_eq!(
        transcript(&now)[2],
        format!(
            "caller: Born {}; card [card number]",
            now["caller"]["birth_date"].as_str().unwrap()
        )
    );
    assert_eq!(column(&now, "tool", "result"), json!([{"a": null}, [1.5], {"error": "no"}]));
}

#[test]
fn a_number_too_large_for_toml_becomes_text() {
    let asks =
        json!({"role": "assistant", "tool_calls": [{"id": "t", "function": {"name": "find"}}]});
    let answer = json!({"role": "tool", "tool_call_id": "t", "content": json!({"sim": u64::MAX, "n": i64::MAX}).to_string()});
    let record =
        json!({"id": "x", "messages": [{"role": "user", "content": "call find"}, asks, answer]});
    let project = Project::calling(&puppet(), "");
    project.feed("import - --out calls", &record.to_string()).exits(0);
    project.ringers("promote calls x").exits(0);
    let call = project.run("").exits(0).call_in("regression-x");
    assert_eq!(
        column(&call, "tool", "result"),
        json!([{"sim": u64::MAX.to_string(), "n": i64::MAX}])
    );
}

#[test]
fn a_silence_comes_back_as_long_as_it_was() {
    let project = Project::calling(&puppet(), "")
        .scenario("a", "script = ['slow', { silence = '500ms' }, 'Sorry.']");
    let first = project.run("").exits(0);
    project.ringers(&format!("promote {} a-0", first.folder)).exits(0);
    let written: toml::Table = project.read("scenarios/regression-a-0.toml").parse().unwrap();
    let silence = written["script"][1]["silence"].as_str().unwrap();
    // The 300 ms that the agent took are no part of it.
    assert!(["0.5s", "0.6s", "0.7s"].contains(&silence), "{silence}");
    let again = project.run("regression-a-0").exits(0).call_in("regression-a-0");
    assert_eq!(column(&again, "caller", "text"), json!(["slow", "", "Sorry."]));
}
