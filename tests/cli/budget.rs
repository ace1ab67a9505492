//! `--max-tokens` and `--max-cost`.

use serde_json::json;

use crate::exchanges::SPEAKS;
use crate::support::{Project, Reply, Server};

/// Each reply counts 900 tokens in and 100 out.
fn metered() -> Server {
    let choices = json!([{"message": {"content": "Hello."}}]);
    Server::model(move |_| {
        Reply::json(
            200,
            json!({"choices": choices, "usage": {"prompt_tokens": 900, "completion_tokens": 100}}),
        )
    })
}

fn project(agent: &Server, more: &str, turns: usize) -> Project {
    Project::calling(agent, more)
        .with("checks/all.toml", SPEAKS)
        .scenario("a", format!("script = {}", json!(vec!["Hi."; turns])))
}

#[test]
fn a_run_stops_short_of_its_limit_with_whole_calls_and_can_go_on_under_a_higher_one() {
    for load in ["--concurrency 100", "--rate 300/s"] {
        let agent = metered();
        let project = project(&agent, "", 4);
        let run = project
            .run(&format!("--calls 100 {load} --max-tokens 200000"))
            .exits(3)
            .says("--max-tokens");
        let requests = agent.requests().len();
        assert!(requests <= 200 && (requests > 180 || load.contains("rate")), "{requests}");
        assert_eq!(run.summary()["verdicts"]["pass"], requests / 4);
        project.ringers(&format!("run --resume {} --max-tokens 2000000", run.folder)).exits(0);
        assert_eq!(agent.requests().len(), 400);
    }
}

#[test]
fn calls_that_prove_dearer_than_expected_are_cut_in_time() {
    let agent = metered();
    let project = project(&agent, "price = { input = 1000, output = 1000 }", 300);
    let run = project.run("--calls 50 --max-cost 100").exits(3);
    assert!((80..=100).contains(&agent.requests().len()), "{}", agent.requests().len());
    assert!(run.calls().iter().all(|call| call["end"] == "interrupted"));
}

#[test]
fn a_limit_on_cost_needs_a_price_and_an_ample_one_changes_nothing() {
    let agent = metered();
    project(&agent, "", 1).run("--max-cost 5").exits(2).says("needs a `price`");
    project(&agent, "price = { input = 1, output = 1 }\n[load]\nmax_cost = 5", 1)
        .run("--calls 30")
        .exits(0);
}
