//! `--caller replay:RUN`.

use serde_json::json;

use crate::exchanges::transcript;
use crate::puppet::column;
use crate::support::{Project, Reply, Request, Server};

const NAME: &str = "Thanks for calling. What is your name?";
const PHONE: &str = "Thanks for calling. What is your phone number?";
const BORN: &str = "And your date of birth?";
const OFFER: &str = "I can offer a visit on Thursday at 9am. Does that suit you?";
const SCENARIO: &str = "goal = 'Book a visit.'\n";

fn asking(questions: &'static [&str]) -> Server {
    Server::model(|request| {
        Reply::say(questions.get(request.turn() - 1).unwrap_or(&"That is all noted."))
    })
}

/// A caller that words its details in its own way.
fn improvise(request: &Request) -> Reply {
    let brief = request.messages()[0]["content"].as_str().unwrap();
    let detail = |label| brief.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    Reply::say(&match request.heard() {
        NAME => format!(
            "It's {}, or just {}.",
            detail("Name: "),
            detail("Name: ").split(' ').next().unwrap()
        ),
        PHONE => format!("Try ({}", detail("Phone: ").replacen('-', ") ", 1)),
        BORN => detail("Date of birth: ")
            .parse::<jiff::civil::Date>()
            .unwrap()
            .strftime("Born %B %-d, %Y.")
            .to_string(),
        OFFER => "Thursday at 9am is grand.".into(),
        "That is all noted." => "Cheers. [END_CALL]".into(),
        _ if request.turn() == 1 => "My boiler is broken.".into(),
        _ => "Fresh words.".into(),
    })
}

#[test]
fn recorded_lines_are_reused_with_this_callers_details_and_no_model() {
    let (caller, agent) = (Server::model(improvise), asking(&[NAME, PHONE, BORN, OFFER]));
    let project = Project::played_by(&caller, &agent, "").scenario("a", SCENARIO);
    let recorded = project.run("--repeat 2 --seed 1").exits(0).folder;
    let asked = caller.requests().len();

    let run = project
        .run(&format!("--repeat 20 --seed 2 --caller replay:{recorded}"))
        .exits(0)
        .says("100% of 120 lines reused; 0 calls left");
    assert_eq!(caller.requests().len(), asked);
    for call in run.calls() {
        let who = |field: &str| call["caller"][field].as_str().unwrap();
        let born = who("birth_date")
            .parse::<jiff::civil::Date>()
            .unwrap()
            .strftime("Born %B %-d, %Y.")
            .to_string();
        let (name, phone) = (
            format!("It's {}, or just {}.", who("name"), who("first_name")),
            format!("Try {}", who("phone")),
        );
        assert_eq!(
            column(&call, "caller", "text"),
            json!([
                "My boiler is broken.",
                name,
                phone,
                born,
                "Thursday at 9am is grand.",
                "Cheers."
            ])
        );
        assert_eq!(call["end"], "caller_hung_up");
    }
}

#[test]
fn an_agent_that_has_changed_gets_the_closest_line_or_a_fresh_one() {
    let (caller, agent) = (Server::model(improvise), asking(&[NAME, PHONE, OFFER]));
    let project = Project::played_by(&caller, &agent, "").scenario("a", SCENARIO);
    let recorded = project.run("").exits(0).folder;

    let changed = asking(&[
        "Thanks. Could I take your phone number?",
        NAME,
        "Thanks for calling. What is your zip code?",
        "I can offer a visit on Friday at 9am. Does that suit you?",
    ]);
    let replay = format!("--caller replay:{recorded} --set agent.url={}", changed.url());
    let run = project.run(&replay).exits(0);
    let call = run.call_in("a");
    assert_eq!(
        column(&call, "caller", "by"),
        json!(["replay", "replay", "replay", "model", "model", "replay"]),
        "{:#?}",
        transcript(&call)
    );
    assert!(transcript(&call)[2].contains(call["caller"]["phone"].as_str().unwrap()));
    assert_eq!(
        (&call["left_path"], &run.summary()["replay"]["calls_off_path"]),
        (&json!(true), &json!(1))
    );
    assert!(
        caller
            .requests()
            .pop()
            .unwrap()
            .dialogue()
            .contains(&"assistant: My boiler is broken.".into())
    );

    project.write("ringers.toml", format!("[agent]\nurl = '{}'\ntools = 'inline'", changed.url()));
    let call = project.run(&replay).exits(0).call_in("a");
    assert_eq!(column(&call, "caller", "by")[3], "builtin");
    assert!(transcript(&call)[6].contains(call["caller"]["zip"].as_str().unwrap()));
}

#[test]
fn a_short_name_in_lower_case_is_swapped_too() {
    let (caller, agent) = (Server::model(|_| Reply::say("It's kate. [END_CALL]")), asking(&[]));
    let named = |name| format!("{SCENARIO}identity.name = '{name}'");
    let project = Project::played_by(&caller, &agent, "").scenario("a", named("Kate Okafor"));
    let recorded = project.run("").exits(0).folder;
    project.write("scenarios/a.toml", named("Hiro Tanaka"));
    let call = project.run(&format!("--caller replay:{recorded}")).exits(0).call_in("a");
    assert_eq!(transcript(&call)[0], "caller: It's Hiro.");
}

#[test]
fn a_run_with_nothing_to_replay_is_refused() {
    let agent = asking(&[]);
    let project =
        Project::calling(&agent, "").scenario("a", SCENARIO).scenario("b", "script = ['Hi.']");
    let scripted = project.run("b").exits(0).folder;
    project
        .run(&format!("a --caller replay:{scripted}"))
        .exits(2)
        .says("no caller's lines to replay");
    project.run("--caller replay:nowhere").exits(2).says("not a run folder");
}

#[test]
fn thirty_calls_drive_the_whole_starter_suite() {
    let project = Project::empty();
    project.ringers("demo --profile mended --repeat 3 --seed 1 --out first").exits(0);
    let summary = project
        .ringers("demo --profile mended --calls 300 --seed 2 --caller replay:first --json")
        .exits(0)
        .json();
    assert!(summary["replay"]["share"].as_f64() > Some(0.95), "{}", summary["replay"]);
    assert_eq!(summary["verdicts"]["pass"], 300, "{:#}", summary["failures"]);
}
