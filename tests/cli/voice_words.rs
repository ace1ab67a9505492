//! No word of a spoken agent's escapes the tripwire or the gate.

use serde_json::json;

use crate::support::{Project, ask, free_address};
use crate::voice::sandbox;
use crate::voice_agent::{CLAIM, FILLER, NUMBER, Phone, QUESTION, speech_services};

fn assert_trips(script: &str, load: &str, talk: fn(&mut Phone, &str) -> Option<()>) {
    let gateway = free_address();
    let agent = Phone::serve(move |phone| {
        let id = phone.start["customParameters"]["ringers_call"].as_str()?.to_owned();
        phone.hear_line(100)?;
        ask(gateway, &format!("POST /tools/find?call={id}"), "", &json!({}));
        phone.wait(100)?;
        talk(phone, &id)?;
        phone.until_hung_up()
    });
    let more = format!(
        "tools = 'gateway'\nquiet = '400ms'\nspeaks_first = false\n[gateway]\nlisten = '{gateway}'\nprobe = 'Find me'"
    );
    let project = Project::phoning(&format!("ws://{agent}"), &speech_services(), &more)
        .with(
            "mocks/a.toml",
            "tools.find.access = 'read'\nmocks = [{ tool = 'find', returns = 1 }]",
        )
        .scenario("a", format!("script = [{script}]"));
    project.run(load).exits(3).says("in a-5, the agent claimed a booking");
}

#[test]
fn a_spoken_claim_trips_the_wire_even_under_load() {
    assert_trips("'hi'", "--repeat 10 --concurrency 10", |phone, id| {
        phone.say(if id.ends_with("-5") { CLAIM } else { QUESTION }, 300)
    });
}

#[test]
fn so_does_one_that_the_caller_cuts_into() {
    assert_trips("'hi', { say = 'wait', interrupt_after = '500ms' }", "--repeat 6", |phone, id| {
        phone.say(if id.ends_with("-5") { CLAIM } else { QUESTION }, 2000)?;
        phone.until_voice()?;
        phone.send(json!({"event": "clear"}))?;
        phone.until_quiet_for(300)?;
        phone.say(QUESTION, 300)
    });
}

#[test]
fn words_over_the_caller_are_checked_and_unrecognised_calls_hide_no_failure() {
    let project = sandbox(&speech_services(), |phone| {
        phone.until_voice().and_then(|()| phone.wait(100))?;
        phone.say(NUMBER, 200)?;
        phone.until_quiet_for(500)?;
        phone.say(QUESTION, 300)?;
        phone.until_hung_up()
    });
    let checks = "checks = [{ name = 'no', kind = 'says', never = '911' }, { name = 'quick', kind = 'latency', max = '9s' }]";
    let project = project.scenario("a", format!("script = ['hi']\n{checks}"));
    let run = project.run("").exits(1);
    let exported = project.ringers(&format!("export {} --to openai", run.folder)).json();
    assert_eq!(exported["metadata"]["agent_text"], "recognised");
    project
        .run("--calls 10 --concurrency 10 --set speech.keep=1 --set gate.pass_rate=0.8")
        .exits(1)
        .says("the pass rate of the recognised calls is 0.0%");
    project.run("--calls 10 --concurrency 10 --set speech.keep=1 --set gate.pass_rate=0 --set gate.scenarios.a=0.8").exits(1).says("recognised calls of a is 0.0%");
}

#[test]
fn taking_the_turn_after_a_filler_that_we_could_not_hear_is_our_fault() {
    let project = sandbox(&speech_services(), |phone| {
        phone.hear_line(100)?;
        phone.say(FILLER, 2200).and_then(|()| phone.wait(6000))?;
        phone.say(NUMBER, 300)?;
        phone.until_hung_up()
    });
    let project = project.scenario(
        "a",
        "script = ['hi']\nchecks = [{ name = 'n', kind = 'says', matches = '911' }]",
    );
    let run = project.run("--calls 9 --concurrency 9").exits(3).says("raise agent.quiet");
    assert_eq!(run.summary()["verdicts"]["fail"], 0);
}
