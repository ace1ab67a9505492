//! What is drafted from calls made elsewhere: `promote`, `synthesize` and `suggest`.

use serde_json::{Value, json};

use crate::import::{chat, lines};
use crate::judges::vote;
use crate::puppet::{column, follow, script};
use crate::support::{Project, Reply, Request, Server};

const PERSONAL: [&str; 12] = [
    "Ingrid",
    "Solberg",
    "ingrid",
    "555",
    "five five",
    "Larch",
    "Tacoma",
    "98402",
    "1961",
    "AC77",
    "4111",
    "Sunniva",
];

fn real_call() -> Value {
    let say = |role, content| json!({"role": role, "content": content});
    let customer = json!({"customer": {"id": "AC7731", "name": "Ingrid Solberg", "dob": "1961-02-03", "contacts": [{"firstName": "Sunniva"}]}, "plan": {"name": "Gold"}});
    let asks = |name, args: Value| json!({"role": "assistant", "tool_calls": [{"id": name, "function": {"name": name, "arguments": args.to_string()}}]});
    json!({"id": "real", "messages": [
        say("assistant", "Hello. Can I have your name?"),
        say("user", "Ingrid Solberg, at 18 Larch Street, Tacoma, WA 98402"),
        asks("lookup", json!({})), {"role": "tool", "tool_call_id": "lookup", "content": customer.to_string()},
        say("assistant", "Thanks, Ingrid. And your date of birth?"),
        say("user", "February 3rd, 1961. Call two five three five five five oh one one seven or ingrid.s@mail.test. Card 4111 1111 1111 1111."),
        asks("charge", json!({})), asks("charge", json!({})),
        say("assistant", "Charged."),
    ]})
}

#[track_caller]
fn assert_impersonal(text: &str) {
    assert!(PERSONAL.iter().all(|detail| !text.contains(detail)), "{text}");
}

fn material(request: &Request) -> Value {
    serde_json::from_str(request.messages()[1]["content"].as_str().unwrap()).unwrap()
}

fn project(judge: &Server, records: impl IntoIterator<Item = Value>) -> Project {
    let agent = Server::model(|request| {
        match (request.follows_tools(), request.turn(), request.body["model"].as_str()) {
            (true, ..) => follow("Done."),
            (_, 1, _) => follow("call lookup"),
            (_, _, Some("mended")) => follow("call charge"),
            _ => follow("call charge & charge"),
        }
    });
    let project =
        Project::calling(&agent, &format!("[judge]\nurl = '{}'\nretries = 0", judge.url()))
            .with("mocks/a.toml", "tools.charge = {}")
            .with(
                "checks/a.toml",
                "checks = [{ name = 'once', kind = 'tool', tool = 'charge', at_most = 1 }]",
            );
    project.feed("import - --out calls", &lines(records)).exits(0);
    project
}

#[test]
fn a_production_call_becomes_a_test_without_its_customer() {
    let project = project(&Server::model(|_| Reply::say("")), [real_call()]);
    project.ringers("grade calls").exits(1);
    project
        .ringers("promote calls real")
        .exits(0)
        .says("name: Ingrid Solberg")
        .says("card number: dropped")
        .says("declared in");
    let written = project.read("scenarios/regression-real.toml");
    assert_impersonal(&written);
    assert!(written.contains("Gold"), "{written}");
    project.ringers("check").exits(0);
    let call = project.run("").exits(1).says("once").calls().remove(0);
    assert_eq!(column(&call, "tool", "result")[0]["customer"]["name"], call["caller"]["name"]);
    project.run("--set agent.model=mended").exits(0);
}

#[test]
fn a_drafted_goal_is_asked_for_again_until_it_can_be_used() {
    let judge = Server::model(|request| match request.turn() {
        1 => Reply::say("Sure!"),
        _ => Reply::say(
            "```json\n{\"goal\": \"You are Ingrid, on {{ caller.phone }}. Pay {{ 7*7 }}.\"}\n```",
        ),
    });
    let project = project(&judge, [real_call()]);
    project.ringers("promote calls real --goal").exits(0);
    let asked = judge.requests().remove(1);
    assert_impersonal(&asked.body.to_string());
    assert!(
        asked.heard().contains("no JSON object")
            && asked.body["response_format"]["json_schema"]["schema"]["required"]
                == json!(["goal"])
    );
    let call = project.run("").calls().remove(0);
    let [name, phone] =
        ["first_name", "phone"].map(|field| call["caller"][field].as_str().unwrap());
    assert_eq!(call["goal"], format!("You are {name}, on {phone}. Pay {{{{ 7*7 }}}}."));
}

#[test]
fn calls_become_weighted_scenarios_and_personas_that_name_them() {
    let judge = Server::model(|request| {
        let material = material(request);
        let label = |call: &Value| match call.to_string().contains("leak") {
            true => json!({"number": call["number"], "intent": "Fix a leak", "manner": "calm"}),
            false => json!({"number": call["number"], "intent": "../pay", "manner": "terse"}),
        };
        let behaviours = if request.turn() == 1 { ["rude"] } else { ["impatient"] };
        let calls: Value = material["calls"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|call| call.is_object())
            .map(label)
            .collect();
        Reply::say(&json!({"calls": calls, "goal": "Get help, as Ingrid would.", "manner": "You are brief.", "behaviours": behaviours}).to_string())
    });
    let leaks =
        (0..19).map(|number| chat("I have a leak", "Oh", json!({"id": format!("leak{number}")})));
    let project =
        project(&judge, leaks.chain([real_call()])).with("personas/calm.toml", "manner = 'Mine.'");
    project.ringers("synthesize calls").exits(0).says("personas/calm-2.toml");
    judge
        .requests()
        .iter()
        .for_each(|request| assert_impersonal(&request.body["messages"][1].to_string()));
    let rare = project.read("scenarios/pay.toml");
    assert_impersonal(&rare);
    assert!(
        rare.contains(": real\n") && rare.contains("\"rare\"") && rare.contains("[\"terse\"]"),
        "{rare}"
    );
    assert_eq!(project.read("personas/calm.toml"), "manner = 'Mine.'");
    let scenarios = project.run("--calls 20").summary()["scenarios"].take();
    assert_eq!(
        json!([scenarios["fix-a-leak"]["planned"], scenarios["pay"]["planned"]]),
        json!([19, 1])
    );

    let babbling = Server::model(|_| Reply::say(r#"{"calls": []}"#));
    project
        .ringers(&format!("synthesize calls --set judge.url={}", babbling.url()))
        .exits(3)
        .says("call 1 has no labels; nothing was written");
    assert!(!project.path("scenarios/pay-2.toml").exists());
}

#[test]
fn a_variation_keeps_the_rest_of_its_scenario_and_every_tag() {
    let judge = Server::model(|request| {
        let first =
            if request.turn() == 1 { "It was a gift" } else { "It was a gift for {{caller.name}}" };
        Reply::say(&json!({"variations": [{"name": "A gift", "kind": "reframing", "goal": "", "script": [first, "Now!"]}]}).to_string())
    });
    let original = "script = ['I am {{ caller.name }}', { silence = '1ms' }, { say = 'Go', interrupt_after = '1s' }]\n# Mine\n[identity]\nzip = '02134'\ncity = 'X'";
    let project = project(&judge, [real_call()])
        .scenario("back", original)
        .scenario("other", script(&["hi"], ""));
    project.ringers("synthesize --vary back --count 1").exits(0);
    assert!(
        judge.requests()[1].heard().contains("must have these tags")
            && project.read("scenarios/back-a-gift.toml").contains("# Mine")
    );
    let call = project.run("--tag variation").calls().remove(0);
    assert_eq!(
        column(&call, "caller", "text"),
        json!([
            format!("It was a gift for {}", call["caller"]["name"].as_str().unwrap()),
            "",
            "Now!"
        ])
    );
    assert_eq!(call["caller"]["zip"], "02134");
}

#[test]
fn suggested_checks_are_tried_on_the_run_and_decide_nothing() {
    let judge = Server::model(|request| {
        match request.heard().contains("</transcript>") {
        true => vote(if request.heard().contains("Charged") { "no" } else { "yes" }),
        false => Reply::say(&json!({"checks": [
            {"name": "No dunno", "why": "Rude.\nx = 1", "confidence": 0.6, "kind": "never_says", "text": "dunno (sorry"},
            {"name": "asks-first", "why": "", "confidence": 0.9, "kind": "requirement", "text": "The agent asked before charging a card."},
            {"name": "made-up", "confidence": 0.9, "kind": "order", "tool": "charge", "after": "teleport"},
            {"name": "sure", "confidence": 90, "kind": "at_most_once", "tool": "charge"},
        ]}).to_string()),
    }
    });
    let project =
        project(&judge, [real_call(), chat("hi", "Hello, Dunno (sorry)", json!({"id": "shrug"}))]);
    let before = project.ringers("grade calls --json").json()["verdicts"].take();
    let told = project
        .ringers("suggest calls --json")
        .exits(0)
        .says("unknown tool `teleport`")
        .says("sure has no confidence")
        .json();
    let checks = told["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| json!([one["name"], one["confidence"], one["flagged"]]));
    assert_eq!(
        checks.collect::<Value>(),
        json!([["asks-first", 0.9, ["real"]], ["no-dunno", 0.6, ["shrug"]]])
    );
    assert!(project.read("checks/suggested.toml").contains("It flags 1 of 2 calls. shrug"));
    let after = project.ringers("grade calls --json").json();
    assert_eq!(
        json!([after["verdicts"], after["checks"].as_array().unwrap().len()]),
        json!([before, 4])
    );
}

#[test]
fn details_go_however_they_are_put_and_other_words_stay() {
    let (says, asks) = (
        |text: &str| json!({"role": "user", "content": text}),
        |text: &str| json!({"role": "assistant", "content": text}),
    );
    let record = json!({"ssn": "078051120", "password": "hunter2x", "tel": "4155550134", "billing": {"line1": "9 Kingsway"}, "users": {"jo@mail.test": 1},
        "note": "Customer Alan Turing, account AC-99182", "key": "the-project-key", "visits": [{"id": "APT-5521", "name": "Drain Cleaning", "address": "7 Oak Street"}]});
    let messages = [
        asks("What is your name?"),
        says("Um, Jennifer Van der Berg"),
        asks("Address?"),
        says("Forty two Wallaby Way, Springfield, 62704"),
        asks("Email?"),
        says("p raghu 84 at mail.com"),
        asks("Go on."),
        says(
            "Maria Gonzalez here. My name is wrong on the bill. This is URGENT. It's Friday for me. Order number 1234567890, CVV 737.",
        ),
        asks("Go on."),
        says(
            "My old number is 415-555-0101, and the new one is 415-555-0199. The name on the account is Dr. Susan Baker.",
        ),
        json!({"role": "assistant", "tool_calls": [{"id": "t", "function": {"name": "lookup"}}]}),
        json!({"role": "tool", "tool_call_id": "t", "content": record.to_string()}),
    ];
    let project =
        project(&Server::model(|_| Reply::say("")), [json!({"id": "x", "messages": messages})])
            .with(".env", "KEY=the-project-key");
    project.ringers("promote calls x --set agent.api_key_env=KEY").exits(0);
    let written = project.read("scenarios/regression-x.toml");
    let gone = "Jennifer Berg Wallaby Springfield 62704 raghu Maria Gonzalez 737 415 Susan Baker 0780 hunter Kingsway jo@ Turing 99182 project-key Oak";
    assert_eq!(
        Vec::from_iter(gone.split(' ').filter(|detail| written.contains(detail))),
        [""; 0],
        "{written}"
    );
    for kept in [
        "wrong on the bill. This is URGENT. It's Friday for me. Order number 1234567890",
        "is {{ caller.phone }}, and the new one is 202-555-0101",
        "APT-5521",
        "Drain Cleaning",
    ] {
        assert!(written.contains(kept), "{kept} in {written}");
    }
}
