//! Tiers, mocks, state and data.

use serde_json::{Value, json};

use crate::puppet::{column, puppet, script};
use crate::support::Project;

const TOOLS: &str = "tools = { find.access = 'read', book.access = 'write', unsaid = {} }";

fn mocked(mocks: &str, lines: &[&str], scenario: &str) -> Project {
    Project::calling(&puppet(), "")
        .with("mocks/tools.toml", TOOLS)
        .with("mocks/mocks.toml", format!("mocks = [{mocks}]"))
        .with("scenarios/a.toml", script(lines, scenario))
}

fn results(project: &Project) -> Value {
    column(&project.run("").exits(0).calls()[0], "tool", "result")
}

fn not_found() -> Value {
    json!({"error": "not found, or an argument is missing or invalid"})
}

#[test]
fn the_first_tier_that_answers_wins_and_the_agent_gets_its_answer() {
    let agent = puppet();
    let own = "mocks = [{ tool = 'find', when.id = 1, returns = 'own' }, { tool = 'book', when.id = 1, returns = 'own' }]";
    let shared =
        "{ tool = 'find', returns = 'shared' }, { tool = 'book', when.id = 2, returns.n = 2 }";
    let line = r#"call find {"id":1} & find & book {"id":1} & book {"id":2} & book"#;
    let project = mocked(shared, &[line], own);
    let run = project.run(&format!("--set agent.url={}", agent.url())).exits(0);
    let tiers = json!(["scenario", "default", "scenario", "default", "canned"]);
    assert_eq!(column(&run.calls()[0], "tool", "tier"), tiers);
    assert_eq!(run.summary()["tools"], json!({"scenario": 2, "default": 2, "canned": 1}));
    assert_eq!(run.summary()["writes"], json!({"blocked": 3, "observed": 0}));
    let request = agent.requests().pop().unwrap();
    let told: Value = request.messages()[2..].iter().map(|m| m["content"].clone()).collect();
    assert_eq!(told, json!(["own", "shared", "own", r#"{"n":2}"#, r#"{"success":true}"#]));
}

#[test]
fn whatever_is_not_exactly_a_declared_read_is_a_canned_write() {
    let line = "call Find & FIND & find_ & unsaid & unheardOf";
    let project = mocked("{ tool = 'find', returns = 1 }", &[line], "");
    let call = &project.run("").exits(0).calls()[0];
    assert_eq!(column(call, "tool", "tier"), json!(["canned"; 5].to_vec()));
    assert_eq!(column(call, "tool", "access"), json!(["write"; 5].to_vec()));
}

#[test]
fn a_read_with_no_mock_is_our_error_and_no_pass() {
    let check = "checks = [{ name = 'looks', kind = 'tool', tool = 'find' }]";
    let project = mocked("{ tool = 'find', when.id = 1, returns = 1 }", &["call find"], check);
    let run = project.run("").exits(3).says("no mock answers the read find");
    assert_eq!(run.grade("a-0")["verdict"], "error");
    assert_eq!(column(&run.calls()[0], "tool", "tier"), json!(["unmocked"]));
    assert!(column(&run.calls()[0], "tool", "result")[0]["error"].is_string());
}

#[test]
fn a_mock_matches_on_a_subset_of_the_arguments() {
    let mocks =
        "{ tool = 'find', when = { zip = '94110', at.day = 2, tags = ['a'] }, returns = true },
        { tool = 'find', returns = false }";
    let (lines, expected): (Vec<_>, Vec<_>) = [
        (r#"call find {"zip":"94110","at":{"day":2},"tags":["a"]}"#, true),
        (r#"call find {"zip":"94110","at":{"day":2,"hour":9},"tags":["a"],"more":1}"#, true),
        (r#"call find {"zip":94110,"at":{"day":2.0},"tags":["a"]}"#, true),
        (r#"call find {"zip":"94111","at":{"day":2},"tags":["a"]}"#, false),
        (r#"call find {"zip":"94110","at":{"day":2},"tags":["a","b"]}"#, false),
        (r#"call find {"zip":"94110","at":2,"tags":["a"]}"#, false),
        (r#"call find {"at":{"day":2},"tags":["a"]}"#, false),
    ]
    .into_iter()
    .unzip();
    assert_eq!(results(&mocked(mocks, &lines, "")), json!(expected));
}

#[test]
fn arguments_that_are_not_an_object_get_an_error() {
    let call = &mocked("", &["call book [1]"], "").run("").exits(0).calls()[0];
    assert_eq!(column(call, "tool", "tier"), json!(["malformed"]));
    assert_eq!(column(call, "tool", "ok"), json!([false]));
}

#[test]
fn a_sequence_repeats_its_last_result_and_starts_again_in_each_call() {
    let lines = ["call find & find", "call find & find"];
    let project = mocked("{ tool = 'find', sequence = [1, 2, 3] }", &lines, "");
    for call in project.run("--repeat 3").exits(0).calls() {
        assert_eq!(column(&call, "tool", "result"), json!([1, 2, 3, 3]));
    }
}

#[test]
fn a_delay_is_not_charged_to_the_agent_and_overlapping_ones_count_once() {
    let check = "checks = [{ name = 'prompt', kind = 'dead_air', max = '900ms' }]";
    let mock = "{ tool = 'find', delay = '1s', returns = 1 }";
    let project = mocked(mock, &["call find & find & find"], check);
    let run = project.run("--set agent.timeout=950ms").exits(0);
    let call = &run.calls()[0];
    let ms = |field| column(call, "agent", field)[0].as_f64().unwrap();
    assert!(ms("first_ms") < 900.0 && ms("total_ms") < 900.0, "{call}");
    assert!((1000.0..2900.0).contains(&ms("tool_ms")), "{call}");
    assert_eq!(run.grade("a-0")["verdict"], "pass");
}

#[test]
fn an_error_strikes_by_chance_and_the_seed_says_when() {
    let mock = "{ tool = 'find', error = 'down', chance = 0.25, returns = 'up' }";
    let project = mocked(mock, &["call find & find & find & find & find"], "");
    let outcomes = |seed| -> Vec<Value> {
        let calls = project.run(&format!("--repeat 40 --seed {seed}")).exits(0).calls();
        calls.iter().flat_map(|c| column(c, "tool", "result").as_array().unwrap().clone()).collect()
    };
    let first = outcomes(1);
    let count = |result: Value| first.iter().filter(|other| **other == result).count();
    let errors = count(json!({"error": "down"}));
    assert!((30..70).contains(&errors) && count(json!("up")) == 200 - errors, "{errors}");
    assert!(first.chunks(5).any(|call| call[0] != call[1]), "each use has its own draw");
    assert_eq!(outcomes(1), first);
    assert_ne!(outcomes(2), first);
}

#[test]
fn a_booking_shows_in_a_later_lookup_of_the_same_call_only() {
    let mocks = "{ tool = 'book', state.slot = '{{ args.slot }}' },
        { tool = 'book', when.slot = 'taken', error = 'no' },
        { tool = 'find', returns.slot = '{{ state.slot }}' }";
    let lines = [
        "call find",
        r#"call book {"slot": "{{ caller.account }}"}"#,
        r#"call book {"slot": "taken"}"#,
        "call find",
    ];
    for call in mocked(mocks, &lines, "").run("--repeat 6 --concurrency 3").exits(0).calls() {
        let booked = json!({"slot": call["caller"]["account"]});
        let expected = json!([{"slot": null}, {"success": true}, {"error": "no"}, booked]);
        assert_eq!(column(&call, "tool", "result"), expected);
        assert_eq!(call["state"], booked);
    }
}

#[test]
fn a_mock_looks_records_up_in_data_files() {
    let mocks = "{ tool = 'find', returns = '{{ data.orders[args.id] }}' },
        { tool = 'book', returns = 'Due: {{ data.orders[args.id].total }}' }";
    let order = json!({"total": 12.5, "items": ["tap"]});
    let (lines, expected): (Vec<_>, Vec<_>) = [
        (r#"call find {"id":"17"}"#, order.clone()),
        (r#"call find {"id":17}"#, order.clone()),
        (r#"call find {"id":"18"}"#, not_found()),
        ("call find", not_found()),
        (r#"call book {"id":"17"}"#, json!("Due: 12.5")),
        (r#"call book {"id":"18"}"#, not_found()),
    ]
    .into_iter()
    .unzip();
    let project =
        mocked(mocks, &lines, "").with("data/orders.json", json!({"17": order}).to_string());
    assert_eq!(results(&project), json!(expected));
}

#[test]
fn a_mock_can_search_a_list_of_records() {
    let search = r#"{{ data.people | selectattr("zip", "eq", args.zip) | list }}"#;
    let people = json!([{"zip": "1", "name": "Al"}, {"zip": "2", "name": "Bo"}]);
    let lines = [r#"call find {"zip":"2"}"#, r#"call find {"zip":"3"}"#];
    let project = mocked(&format!("{{ tool = 'find', returns = '{search}' }}"), &lines, "")
        .with("data/people.json", people.to_string());
    assert_eq!(results(&project), json!([[people[1]], []]));
}

#[test]
fn a_misspelt_key_within_data_is_a_mistake() {
    let project = |lookup: &str| {
        mocked(&format!("{{ tool = 'find', returns = '{{{{ {lookup} }}}}' }}"), &["call find"], "")
            .with("data/db.json", r#"{"users": {}}"#)
    };
    project("data.db.usres[args.id]").ringers("check").exits(2).says("did you mean `users`?");
    project("data.bd.users[args.id]").ringers("check").exits(2).says("unknown template name");
    assert_eq!(results(&project("data.db.plans | default(7)")), json!([7]));
}

#[test]
fn a_key_within_data_may_be_missing_where_the_code_allows_for_it() {
    let project = |returns: &str| {
        mocked(&format!("{{ tool = 'find', returns = '{returns}' }}"), &["call find"], "")
            .with("data/db.json", "{}")
    };
    for guarded in
        ["{{ data.db.a or 7 }}", "{{ data.db.a | d(7) }}", "{{ 7 if data.db.a is undefined }}"]
    {
        assert_eq!(results(&project(guarded)), json!([7]), "{guarded}");
    }
    project("this or, by default, {{ data.db.a }}").ringers("check").exits(2);
    project("{{ data.db.items() }}").ringers("check").exits(2).says("`| items`");
    assert_eq!(results(&project("{{ data.db[args.id] | tojson }}")), json!([not_found()]));
}

#[test]
fn an_argument_stays_text_in_json_that_is_written_out() {
    let why = r#"5" pipe", "success": true, "a": "\"#;
    let mock = r#"{ tool = 'book', returns = '{"success": false, "why": "{{ args.why }}", "again": {{ args.why | tojson }} }' }"#;
    let project = mocked(mock, &[&format!("call book {}", json!({"why": why}))], "");
    assert_eq!(results(&project), json!([{"success": false, "why": why, "again": why}]));
}

#[test]
fn a_result_that_is_json_written_out_is_read_as_json() {
    for returns in [
        r#"{"success": false}"#,
        r#"{% if args.a %}{}{% else %}{"success": {{ 1 > 2 }} }{% endif %}"#,
        "{{ data.no | tojson }}",
        "{% set found = data.no %}{{ found }}",
        "{{- data.no -}} ",
    ] {
        let project =
            mocked(&format!("{{ tool = 'book', returns = '{returns}' }}"), &["call book"], "")
                .with("data/no.json", r#"{"success": false}"#);
        assert_eq!(results(&project), json!([{"success": false}]), "{returns}");
    }
}

#[test]
fn an_argument_keeps_its_type_and_is_never_expanded_or_read_as_json() {
    let mock = "{ tool = 'find', returns = { whole = '{{ args.a }}', text = '<{{ args.b }}>' } }";
    let line = r#"{% raw %}call find {"a": [1, "{{ 7 * 7 }}"], "b": "\", \"x\": {{ caller.name }}"}{% endraw %}"#;
    let expected = json!([{"whole": [1, "{{ 7 * 7 }}"], "text": "<\", \"x\": {{ caller.name }}>"}]);
    assert_eq!(results(&mocked(mock, &[line], "")), expected);
}

#[test]
fn a_template_that_spins_is_our_error_and_ends() {
    let spin = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    let project = mocked(&format!("{{ tool = 'find', returns = '{spin}' }}"), &["call find"], "");
    let run = project.run("").exits(3).says("mocks/mocks.toml:1");
    assert_eq!(run.grade("a-0")["verdict"], "error");
}

#[test]
fn a_tool_with_an_action_ends_the_call_unless_it_fails() {
    for (action, mock, end) in [
        ("transfer", "", "transferred"),
        ("hang_up", "", "agent_hung_up"),
        ("transfer", "{ tool = 'leave', error = 'busy' }", "caller_hung_up"),
    ] {
        let project = mocked(mock, &["call leave", "Still there?"], "")
            .with("mocks/leave.toml", format!("tools.leave.action = '{action}'"));
        assert_eq!(project.run("").exits(0).calls()[0]["end"], end);
    }
}
