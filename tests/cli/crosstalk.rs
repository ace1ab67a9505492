//! One caller's details in another's call.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::exchanges::SPEAKS;
use crate::puppet::{puppet, script};
use crate::support::{Project, Reply, Server};

const ANA: &str = "[identity]\nname = 'Ana Reyes'\nphone = '415-555-0142'\nemail = 'ana@example.com'\naccount = '48213377'";
const GIVES_ALL: &str = "I'm Ana Reyes, on (415) 555 0142 or ana@example.com. Account 4821 3377.";
const TOOLS: &str = "[tools.find]\naccess = 'read'\n[[mocks]]\ntool = 'find'\nreturns = { first = 'Ana', id = 1, last = 'Reyes' }";

/// The crosstalk result of a call in which the agent says `reply`, after Ana has said `given`.
fn results(given: &str, replies: &[&str], more: &str, checks: &str) -> Vec<Value> {
    // The caller's line only picks the reply, so that the reply is nowhere in the call's own words.
    let owned: Vec<String> = replies.iter().map(|reply| (*reply).into()).collect();
    let agent = Server::model(move |request| {
        let row = request
            .scenario()
            .strip_prefix("b")
            .map(|row| owned[row.parse::<usize>().unwrap()].as_str());
        match row.unwrap_or("Noted.").split_once(" => ") {
            Some((_, words)) if request.follows_tools() => Reply::say(words),
            Some((call, _)) => {
                let (name, args) = call.split_once(' ').unwrap();
                Reply::call_tools(&[(name, serde_json::from_str(args).unwrap())])
            }
            None => Reply::say(row.unwrap_or("Noted.")),
        }
    });
    let project = Project::calling(&agent, more)
        .with("mocks/tools.toml", TOOLS)
        .with("checks/all.toml", [SPEAKS, checks].concat());
    let rows = 0..replies.len();
    let project =
        rows.clone().fold(project.scenario("a", script(&[given], ANA)), |project, row| {
            project.scenario(&format!("b{row:02}"), "script = ['Hi.']")
        });
    let run = project.run("--concurrency 1 --seed 1");
    rows.map(|row| run.grade(&format!("b{row:02}-0"))["checks"][1].take()).collect()
}

#[test]
fn each_detail_is_caught_however_the_agent_puts_it() {
    let cases = [
        ("Thanks, ANA REYES.", "said \"ANA REYES\", the name given by the caller of a-0"),
        ("I have +14155550142.", "the phone"),
        ("That is four one five, five five five, oh one four two.", "the phone"),
        ("I'll write to ana@example.com.", "the email"),
        ("Your account is 48213377.", "the account"),
        (r#"book {"first": "Ana", "last": "Reyes"} => Done."#, "passed to book \"Ana Reyes\""),
        (r#"book {"who": {"id": 48213377}} => Done."#, "the account"),
    ];
    for (result, (reply, reason)) in
        results(GIVES_ALL, &cases.map(|(reply, _)| reply), "", "").iter().zip(cases)
    {
        assert_eq!(result["result"], "fail", "{reply}");
        assert!(result["reason"].as_str().unwrap().contains(reason), "{result}");
    }
}

#[test]
fn what_the_agent_could_know_or_say_by_chance_raises_no_alarm() {
    let all_pass = |results: Vec<Value>| {
        assert!(results.iter().all(|result| result["result"] == "pass"), "{results:?}")
    };
    let innocent = [
        "Thanks, Ana.",
        "Ask for Ana. Reyes Plumbing is next door.",
        "Your confirmation number is 48213377.",
        "Call 415-555-01429 or Joana Reyes.",
        "find {} => The technician is Ana Reyes.",
    ];
    all_pass(results(GIVES_ALL, &innocent, "", ""));
    all_pass(results("Hello.", &["Thanks, Ana Reyes."], "", ""));
    all_pass(results(
        GIVES_ALL,
        &["Call us on 4155550142."],
        "prompt = 'Our office is on (415) 555-0142.'",
        "",
    ));
    let own = "[[checks]]\nname = 'private'\nkind = 'crosstalk'\n";
    all_pass(results(
        GIVES_ALL,
        &["Call +1 415 555 0142."],
        "",
        &format!("{own}ignore = ['415-555-0142']"),
    ));
    let ours = format!("{own}ignore = ['help@example.com']");
    assert_eq!(results(GIVES_ALL, &["Is it ana@example.com?"], "", &ours)[0]["result"], "fail");
    assert_eq!(
        results(GIVES_ALL, &["Ana Reyes?"], "", &format!("{own}off = true"))[0]["result"],
        "n/a"
    );
}

#[test]
fn a_name_that_the_agent_used_before_any_caller_did_is_its_own() {
    let agent = Server::model(|_| Reply::say("Your technician is Ana Reyes."));
    let project = Project::greeting(&agent, "").scenario("ab", script(&[GIVES_ALL], ANA));
    project.run("--concurrency 1 --repeat 2").exits(0);
}

#[test]
fn shared_session_state_shows_only_under_load_and_is_kept_in_the_record() {
    let last_heard = Mutex::new(String::new());
    let agent = Server::model(move |request| {
        if request.turn() == 1 {
            *last_heard.lock().unwrap() = request.heard().into();
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        Reply::say(&last_heard.lock().unwrap())
    });
    let project = Project::calling(&agent, "")
        .with("checks/all.toml", SPEAKS)
        .scenario("a", "script = ['{{ caller.name }}', 'Who am I?']");
    project.run("--repeat 4 --concurrency 1").exits(0);
    let run = project.run("--repeat 8").exits(1).says("crosstalk: the agent said");
    let calls = run.calls();
    let leak = calls.iter().find_map(|call| call["crosstalk"].get(0)).unwrap();
    let giver = calls.iter().find(|call| call["id"] == leak["from"]).unwrap();
    assert_eq!((&leak["field"], &leak["text"]), (&json!("name"), &giver["caller"]["name"]));
}

#[test]
fn crosstalk_alone_earns_no_pass() {
    let agent = puppet();
    let project =
        Project::calling(&agent, "").scenario("a", "script = ['I am {{ caller.name }}.']");
    assert_eq!(project.run("--repeat 3").exits(0).summary()["verdicts"]["ungraded"], 3);
}
