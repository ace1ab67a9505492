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
