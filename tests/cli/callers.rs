//! What a model that plays the caller is told, and how its calls end.

use serde_json::json;

use crate::exchanges::*;
use crate::support::{Project, Reply, Server};

const GOAL: &str = "goal = 'Get a plumber.'\n";

/// Says these lines in turn.
fn reciting(lines: &'static [&str]) -> Server {
    Server::model(|request| Reply::say(lines[request.turn() - 1]))
}

fn listening() -> Server {
    Server::model(|_| Reply::say("Go on."))
}

fn brief(caller: &Server, scenario: &str) -> String {
    caller.requests_in(scenario)[0].dialogue().remove(0)
}

#[test]
fn roles_are_flipped_and_the_caller_is_shown_nothing_but_speech() {
    let caller = reciting(&["My sink leaks.", "Thanks. [END_CALL]"]);
    let agent = Server::model(|request| match request.follows_tools() {
        true => Reply::say("<think>backstage</think>Booked."),
        false => Reply::call_tools(&[("backstageTool", json!({"note": "backstage"}))]),
    });
    let project = Project::played_by(&caller, &agent, "model = 'actor'")
        .with("tools.json", r#"[{"name": "backstageTool"}]"#)
        .scenario(
            "a",
            format!("{GOAL}mocks = [{{ tool = 'backstageTool', returns = 'backstage' }}]"),
        );
    let flags = "--set agent.greeting=Acme. --set agent.prompt=backstage \
        --set agent.tools_file=tools.json";
    project.run(flags).exits(0).says("played by the model actor");
    let last = caller.requests().pop().unwrap();
    assert_eq!(last.dialogue()[1..], ["user: Acme.", "assistant: My sink leaks.", "user: Booked."]);
    assert!(!last.body.to_string().contains("backstage"), "{}", last.body);
    let fields: Vec<_> = last.body.as_object().unwrap().keys().collect();
    assert_eq!(fields, ["model", "stream", "messages"], "only what the user set is sent");
    assert!(!agent.requests().pop().unwrap().body.to_string().contains("Get a plumber"));
}

#[test]
fn the_brief_holds_the_identity_facts_urgency_manner_and_behaviours() {
    let (caller, agent) = (reciting(&["Help. [END_CALL]"]), listening());
    let project = Project::played_by(&caller, &agent, "")
        .with("personas/plain.toml", "")
        .with("personas/cross.toml", "manner = 'Clipped.'\nbehaviours = ['angry', 'rambles']")
        .scenario("routine", format!("{GOAL}personas = ['plain']"))
        .scenario("urgent", format!("{GOAL}personas = ['plain']\nurgency = 'urgent'"))
        .scenario(
            "emergency",
            "goal = 'Save {{ facts.pet_name }}.'\npersonas = ['cross']\nurgency = 'emergency'\n\
             today = '2026-03-14'\nfacts.pet_name = 'Rex'",
        );
    let run = project.run("").exits(0);
    for name in ["routine", "urgent", "emergency"] {
        let (brief, who) = (brief(&caller, name), &run.call_in(name)["caller"]);
        assert!(brief.contains(&format!("Urgency: {name}")), "{brief}");
        for field in ["name", "phone", "email", "street", "city", "zip", "birth_date", "account"] {
            assert!(brief.contains(who[field].as_str().unwrap()), "{field}: {brief}");
        }
        for own in ["Save Rex.", "pet name: Rex", "Clipped.", "angry", "ramble", "2026-03-14"] {
            assert_eq!(brief.contains(own), name == "emergency", "{own}: {brief}");
        }
    }
}

#[test]
fn the_users_rules_replace_ours_and_leave_the_rest_of_the_brief() {
    let ours = ["work for details", "Invent no facts", "never resolves itself", "break character"];
    for setting in ["", "rules = 'Rhyme, {{ facts.pet }}.'", "rules_file = 'rules.md'"] {
        let (caller, agent) = (reciting(&["Help. [END_CALL]"]), listening());
        let project = Project::played_by(&caller, &agent, setting)
            .with("rules.md", "Rhyme, {{ facts.pet }}.")
            .scenario("a", format!("{GOAL}facts.pet = 'cat'"));
        project.run("").exits(0);
        let brief = brief(&caller, "a");
        assert_eq!(ours.map(|rule| brief.contains(rule)), [setting.is_empty(); 4], "{brief}");
        assert_eq!(brief.contains("Rhyme, cat."), !setting.is_empty(), "{brief}");
        assert!(brief.contains("Get a plumber.") && brief.contains("[END_CALL]"), "{brief}");
    }
}

#[test]
fn twists_land_on_their_turn_or_before_the_caller_leaves() {
    let caller =
        reciting(&["unused", "Two.", "Three.", "unused", "Five. [END_CALL]", "Six. [END_CALL]"]);
    let agent = listening();
    let twists = "script = ['One.']\ntwists = [\n\
        { after_turn = 3, say = 'Exactly this.' },\n\
        { after_turn = 2, then = 'Ask for Friday.', say = 'For the built-in caller.' },\n\
        { after_turn = 9, then = 'Too late.' }]";
    let project = Project::played_by(&caller, &agent, "").scenario("a", [GOAL, twists].concat());
    let run = project.run("").exits(0);
    let call = run.call_in("a");
    let lines = events_of(&call, "caller");
    let lines: Vec<_> = lines.iter().map(|line| json!([line["text"], line["twist"]])).collect();
    let expected = json!([
        ["One.", null],
        ["Two.", null],
        ["Three.", 1],
        ["Exactly this.", 2],
        ["Five.", null],
        ["Six.", 3]
    ]);
    assert_eq!(json!(lines), expected);
    let requests = caller.requests();
    assert_eq!(requests.len(), 4, "exact words need no model");
    assert!(!requests[0].body.to_string().contains("Ask for Friday"));
    assert_eq!(requests[1].heard(), "Go on.\n\n[Direction: Ask for Friday.]");
    assert!(requests[2].dialogue().contains(&"assistant: Exactly this.".into()));
    assert!(!agent.requests().pop().unwrap().body.to_string().contains("Ask for Friday"));
    assert_eq!(run.summary()["twists_missed"], 0);
}

#[test]
fn only_a_goodbye_excuses_an_agent_that_hangs() {
    let agent = Server::model(|_| Reply::script(crate::exchanges::hold));
    let project = Project::calling(&agent, "timeout = '200ms'")
        .scenario("orders", "script = ['Yes, do it. [END_CALL]']")
        .scenario("leaves", "script = ['Thanks, goodbye. [END_CALL]']");
    let run = project.run("").exits(1);
    assert_eq!(run.call_in("orders")["end"], "agent_timeout");
    assert_eq!(run.call_in("leaves")["end"], "caller_hung_up");
}

#[test]
fn last_words_are_delivered_without_the_marker_and_the_agent_can_still_act() {
    const ENDINGS: [(&str, &str); 6] = [
        ("plain", "Yes, do it. [END_CALL]"),
        ("own-line", "Yes, do it.\n\n[END_CALL]\n"),
        ("first", "[END_CALL] Yes, do it."),
        ("inside", "Yes, [END_CALL] do it."),
        ("bold", "Yes, do it. **[End Call]**"),
        ("bare", "Yes, do it. END_CALL"),
    ];
    let caller = Server::model(|request| Reply::say(row::<&str>(&ENDINGS, request.scenario())));
    let agent = Server::model(|request| match request.follows_tools() {
        true => Reply::say("Booked. Anything else?"),
        false => Reply::call_tools(&[("book", json!({}))]),
    });
    let names = ENDINGS.map(|(name, _)| name);
    let project = Project::played_by(&caller, &agent, "").scenarios(names, GOAL);
    let run = project.run("").exits(0);
    for name in names {
        let call = run.call_in(name);
        let said = ["caller: Yes, do it.", "tool: book", "agent: Booked. Anything else?"];
        assert_eq!(transcript(&call), said, "{name}");
        assert_eq!(agent.requests_in(name)[0].heard(), "Yes, do it.", "{name}");
        assert_eq!(call["end"], "caller_hung_up", "{name}");
    }
}

#[test]
fn a_call_ends_by_the_marker_a_mutual_farewell_or_its_turns() {
    // What the caller and the agent say in turn, all of which is heard but a bare marker.
    const CALLS: [(&str, (&[&str], &str)); 7] = [
        ("marker-alone", (&["Help.", "Done.", "[END_CALL]"], "caller_hung_up")),
        ("caller-first", (&["Thanks, goodbye.", "Take care!"], "caller_hung_up")),
        ("agent-first", (&["Help.", "Done. Goodbye!", "Bye.", "Noted."], "caller_hung_up")),
        ("then-silence", (&["Help.", "Done.", "Goodbye.", ""], "caller_hung_up")),
        ("reopened", (&["Goodbye.", "Which day?", "Friday. Bye.", "Bye."], "caller_hung_up")),
        ("agent-alone", (&["Help.", "Bye.", "Wait!", "Bye.", "No!", "Bye."], "max_turns")),
        ("on-the-last-turn", (&["A.", "B.", "C.", "D.", "Bye.", "Bye."], "caller_hung_up")),
    ];
    let side = |back| {
        Server::model(move |request| {
            Reply::say(row(&CALLS, request.scenario()).0[2 * request.turn() - back])
        })
    };
    let (caller, agent) = (side(2), side(1));
    let project = Project::played_by(&caller, &agent, "")
        .scenarios(CALLS.map(|(name, _)| name), &format!("{GOAL}max_turns = 3"));
    let run = project.run("").exits(0);
    for (name, (lines, end)) in CALLS {
        let call = run.call_in(name);
        let heard: Vec<_> = call["events"].as_array().unwrap().iter().map(|e| &e["text"]).collect();
        assert_eq!(json!(heard), json!(lines[..lines.len() / 2 * 2]), "{name}");
        assert_eq!((&call["end"], &call["faults"]), (&json!(end), &json!([])), "{name}");
        assert!(!call.to_string().contains("unanswered"), "{name}");
    }
}

#[test]
fn a_call_has_twenty_turns_unless_told_otherwise() {
    let (caller, agent) = (listening(), listening());
    let project = Project::played_by(&caller, &agent, "").scenario("a", GOAL);
    assert_eq!(project.run("").exits(0).call_in("a")["end"], "max_turns");
    assert_eq!((caller.requests().len(), agent.requests().len()), (20, 20));
}

#[test]
fn an_agent_may_stay_silent_after_a_farewell_but_not_before() {
    let agent = Server::model(|request| match request.turn() {
        1 => Reply::say("Done."),
        _ => Reply::script(hold),
    });
    let project = Project::calling(&agent, "timeout = '1500ms'")
        .scenario("after", "script = ['Help.', 'Thanks, goodbye.']")
        .scenario("before", "script = ['Help.', 'And the fee?']");
    let run = project.run("").exits(1);
    assert_eq!(run.call_in("after")["end"], "caller_hung_up");
    assert_eq!(run.call_in("before")["end"], "agent_timeout");
}

#[test]
fn the_built_in_caller_plays_when_asked_and_the_model_is_left_alone() {
    let caller = Server::new(|_| refusal(401, "No key", "invalid_api_key"));
    let agent = Server::model(|request| {
        Reply::say(["What is your zip code?", "That is all. Goodbye!", ""][request.turn() - 1])
    });
    let project = Project::played_by(&caller, &agent, "").scenario("a", GOAL);
    let call = project.run("--caller builtin").exits(0).call_in("a");
    let (said, zip) = (transcript(&call), call["caller"]["zip"].as_str().unwrap());
    assert!(said[0].contains("plumber") && said[2].contains(zip), "{said:?}");
    assert_eq!(call["end"], "caller_hung_up");
}

#[test]
fn the_built_in_caller_disputes_only_what_is_offered_as_its_own() {
    const CASES: [(&str, (&str, bool)); 8] = [
        ("time", ("We'll see you at 9 tomorrow.", false)),
        ("sender", ("A confirmation will come from noreply@acme.com.", false)),
        ("desk", ("Please write to claims@acme.com.", false)),
        ("date", ("We'll call you on 2027-03-04.", false)),
        ("street", ("We'll see you at 9 Quarry Road.", true)),
        ("email", ("I'll send it to bob@acme.com.", true)),
        ("slip", ("So that's mario@mail.test.", true)),
        ("phone", ("We'll call you on 212-555-9876.", true)),
    ];
    let agent = Server::model(|request| Reply::say(row(&CASES, request.scenario()).0));
    let scenario = format!("{GOAL}max_turns = 2\nidentity.email = 'maria@mail.test'");
    let project = Project::calling(&agent, "").scenarios(CASES.map(|case| case.0), &scenario);
    let run = project.run("").exits(0);
    for (name, (_, is_disputed)) in CASES {
        let said = transcript(&run.call_in(name));
        assert_eq!(said[2].contains("not right"), is_disputed, "{said:?}");
    }
}
