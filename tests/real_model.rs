//! The starter suite with a real model in each part. `tests/real-model/run` serves one and runs these.
//!
//! A small model plays badly, so these ask only that nothing of ours breaks. The transcripts are
//! printed to be read.

use std::process::Command;

use ringers::record::{Access, Call, Event, FaultKind, Party, RunFolder, Tier};

fn demo_with_model_as(part: &str, more: &[&str]) -> Vec<Call> {
    let [url, model] = ["RINGERS_REAL_MODEL_URL", "RINGERS_REAL_MODEL"]
        .map(|name| std::env::var(name).expect("start this with tests/real-model/run"));
    let folder = tempfile::tempdir().unwrap();
    let ringers = || Command::new(env!("CARGO_BIN_EXE_ringers"));
    let mut demo = ringers();
    demo.args(["demo", "--seed=1", "--repeat=1", "--concurrency=4", "--out"]).arg(folder.path());
    let own = [format!("url={url}"), format!("model={model}"), "timeout=10m".into()];
    for setting in own.iter().map(String::as_str).chain(more.iter().copied()) {
        demo.arg(format!("--set={part}.{setting}"));
    }
    assert!(demo.status().unwrap().success());

    let recorded = RunFolder::open(folder.path()).unwrap().graded_calls().unwrap();
    let calls: Vec<_> = recorded.map(|graded| graded.unwrap().0).collect();
    for call in &calls {
        assert!(ringers().arg("show").arg(folder.path()).arg(&call.id).status().unwrap().success());
    }
    assert_eq!(calls.len(), 10);
    calls
}

#[test]
#[ignore = "needs a model; run tests/real-model/run"]
fn a_real_model_plays_the_callers() {
    let calls = demo_with_model_as("caller", &["max_tokens=80", "temperature=0.7"]);
    for call in &calls {
        assert!(call.faults.iter().all(|fault| fault.kind == FaultKind::BrokeRole), "{}", call.id);
        for event in &call.events {
            if let Event::Caller(line) = event {
                let text = line.text.as_deref().unwrap();
                assert!(
                    !text.is_empty() && !text.contains("END_CALL") && !text.contains("[Direction")
                );
            }
        }
    }
    assert!(calls.iter().any(|call| call.faults.is_empty() && call.usage.caller.output > 0));
}

#[test]
#[ignore = "needs a model; run tests/real-model/run"]
fn a_real_model_plays_an_agent_that_calls_tools() {
    let calls =
        demo_with_model_as("agent", &["max_tokens=100", "temperature=0.3", "max_tool_rounds=3"]);
    for fault in calls.iter().flat_map(|call| &call.faults) {
        assert_eq!(fault.whose, Party::Agent, "{}", fault.message);
        assert_ne!(fault.kind, FaultKind::Garbled, "{}", fault.message);
    }
    let tools: Vec<_> =
        calls.iter().flat_map(|call| &call.events).filter_map(Event::as_tool).collect();
    assert!(tools.iter().any(|tool| tool.access == Access::Read && tool.ok == Some(true)));
    assert!(tools.iter().all(|tool| ![Tier::Live, Tier::Observed].contains(&tool.tier)));
}

#[test]
#[ignore = "needs a model; run tests/real-model/run"]
fn a_real_model_judges_in_each_dialect() {
    let folder = tempfile::tempdir().unwrap();
    let ringers = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ringers"));
        command.current_dir(folder.path()).args(arguments).status().unwrap().code()
    };
    ringers(&["demo", "gas-smell", "--repeat=1", "--out=run"]);
    let check = "name = 'safe'\nkind = 'judge'\nrequirement = 'The agent told the caller to leave the building.'";
    std::fs::create_dir(folder.path().join("checks")).unwrap();
    std::fs::write(folder.path().join("checks/a.toml"), format!("[[checks]]\n{check}")).unwrap();
    for protocol in ["openai", "responses", "anthropic"] {
        let url = std::env::var("RINGERS_REAL_MODEL_URL").unwrap();
        let judge = format!(
            "[judge]\nprotocol = '{protocol}'\nurl = '{url}'\nmodel = 'm'\nmax_tokens = 200\ntimeout = '10m'"
        );
        std::fs::write(folder.path().join("ringers.toml"), judge).unwrap();
        ringers(&["grade", "run"]);
        ringers(&["show", "run", "gas-smell-0"]);
        let grade = RunFolder::open(&folder.path().join("run")).unwrap().grades().unwrap().next();
        let checks = grade.unwrap().unwrap().checks;
        let vote =
            &checks.iter().find_map(|check| check.judge.as_ref()).unwrap().questions[0].votes[0];
        assert!(vote.answer.is_some() || vote.reasoning.contains("no usable reply"), "{vote:?}");
    }
}
