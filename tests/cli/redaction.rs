//! Which words are taken for a person's details, in what `promote` writes and a model is shown.

use serde_json::{Value, json};

use crate::import::lines;
use crate::puppet::{puppet, script};
use crate::support::{Project, Reply, Server};

/// The agent and the caller in turn.
fn talk(turns: &[&str]) -> Vec<Value> {
    let roles = ["assistant", "user"].into_iter().cycle();
    roles.zip(turns).map(|(role, text)| json!({"role": role, "content": text})).collect()
}

fn lookup(result: Value) -> Vec<Value> {
    let asks = json!({"role": "assistant", "content": "Let me look.", "tool_calls": [{"id": "t", "function": {"name": "lookup"}}]});
    let answer = json!({"role": "tool", "tool_call_id": "t", "content": result.to_string()});
    [talk(&["Hello.", "Hi."]), vec![asks, answer]].concat()
}

fn imported(record: Value) -> Project {
    let project = Project::calling(&puppet(), "");
    project.feed("import - --out calls", &lines([record])).exits(0);
    project
}

fn promoted(messages: Vec<Value>) -> String {
    let project = imported(json!({"id": "x", "messages": messages}));
    project.ringers("promote calls x").exits(0);
    project.read("scenarios/regression-x.toml")
}

/// Each case is a question, its answer, and the answer as it is written.
#[track_caller]
fn assert_written(cases: &[[&str; 3]]) {
    for [asked, said, expected] in cases {
        let written = promoted(talk(&[asked, said]));
        assert!(written.contains(&format!("\"{expected}\"")), "{said:?} in\n{written}");
    }
}

#[track_caller]
fn assert_gone(text: &str, details: &str) {
    assert!(details.split(' ').all(|detail| !text.contains(detail)), "{text}");
}

#[test]
fn a_number_is_known_by_whole_words_and_a_phone_outranks_an_order() {
    assert_written(&[
        ["What is the phone number on the order?", "6175550188", "{{ caller.phone }}"],
        [
            "Hi.",
            "I'm sending you my number, 4155550134",
            "I'm sending you my number, {{ caller.phone }}",
        ],
        ["Your telephone?", "As on my order, 5550134", "As on my order, {{ caller.phone }}"],
        ["Hi.", "I'm calling about order 1234567890", "I'm calling about order 1234567890"],
        ["Hi.", "My phone cost $1200000", "My phone cost $1200000"],
        ["Hi.", "Use +1 (415) 555-0134", "Use {{ caller.phone }}"],
        ["What is your social security number?", "078051120", "[identity number]"],
        ["And the security code?", "737", "[card detail]"],
    ]);
}

#[test]
fn a_password_is_dropped_and_talk_of_one_is_not() {
    let both = "My password is [credential] and my PIN is [credential].";
    assert_written(&[
        ["Hi.", "My password is Tr0ubador99 and my PIN is 4821.", both],
        ["Hi.", "My password is sunshine and my PIN is four eight two one.", both],
        ["What is your password?", "Um, sunshine.", "Um, [credential]."],
        ["What is your password?", "I think p@ssw0rd", "I think [credential]"],
        ["Your PIN, please.", "4 8 2 1", "[credential]"],
        ["Shall I reset your password?", "Yes please.", "Yes please."],
        [
            "Hi.",
            "My password is expired. My PIN is long gone.",
            "My password is expired. My PIN is long gone.",
        ],
    ]);
}

#[test]
fn a_short_name_goes_in_lower_case_unless_it_is_a_word() {
    assert_written(&[
        ["Hi.", "Hi, my name is john.", "Hi, my name is {{ caller.first_name }}."],
        ["Hi, Kate.", "Yes, it's kate again", "Yes, it's {{ caller.first_name }} again"],
        [
            "Hi.",
            "My name is will. I will wait.",
            "My name is {{ caller.first_name }}. I will wait.",
        ],
        ["Hi, Mei.", "Help me, I beg you", "Help me, I beg you"],
    ]);
}

#[test]
fn a_key_is_about_a_detail_only_by_its_last_word() {
    let written = promoted(lookup(json!({
        "verified_dob": "1984-03-27", "verified_last_name": "Okafor", "adopter_first_name": "Zelda",
        "phone_type": "landline-2", "emailOptIn": "since-2020", "email_verified_at": "2021-05-06",
    })));
    assert_gone(&written, "1984 Okafor Zelda");
    assert!(
        ["landline-2", "since-2020", "2021-05-06"].iter().all(|kept| written.contains(kept)),
        "{written}"
    );
}

#[test]
fn what_a_real_service_told_a_made_up_caller_is_replaced() {
    let result = json!({"name": "Ingrid Solberg", "email": "real@corp.test", "ssn": "078-05-1120", "owner": "Maria Okafor"});
    for tier in ["live", "observed"] {
        let timings = json!([{}, {"type": "caller"}, {"type": "tool", "tier": tier, "ok": true}]);
        let metadata = json!({"id": "x", "synthetic": true, "caller": {"name": "Maria Okafor"}, "timings": timings});
        let project = imported(json!({"messages": lookup(result.clone()), "metadata": metadata}))
            .with("mocks/a.toml", "tools.lookup = {}");
        assert!(project.read("calls/calls.jsonl").contains(tier));
        project.ringers("promote calls x").exits(0);
        let written = project.read("scenarios/regression-x.toml");
        assert_gone(&written, "Ingrid Solberg corp.test 1120");
        assert!(written.contains("owner = \"{{ caller.name }}\""), "{written}");
    }
}

#[test]
fn a_model_sees_the_words_before_a_tool_and_no_detail_after_a_line_break() {
    let note = "Caller:\nMaria Okafor\n4155550134";
    let result = json!({"name": "Maria Okafor", "phone": 4_155_550_134_u64, "note": note, "raw": json!([note]).to_string(), "n": [7, null]});
    let project =
        imported(json!({"id": "x", "messages": lookup(result)})).scenario("a", script(&["hi"], ""));
    let judge = Server::model(|_| Reply::say(r#"{"checks": []}"#));
    project.ringers(&format!("suggest calls --set judge.url={}", judge.url()));
    let shown = judge.requests()[0].heard().to_owned();
    assert_gone(&shown, "Maria Okafor 555");
    assert!(
        shown.contains(r#"{"agent":"Let me look."},{"tool":"lookup""#)
            && shown.contains("[7,null]"),
        "{shown}"
    );
}

#[test]
fn every_contact_in_a_large_result_is_replaced() {
    let contact = |n| json!({"email": format!("p{n}q@corp.test"), "phone": format!("415{}", 2_000_000 + n * 7)});
    let rows: Value = (0..2000).map(contact).collect();
    let project = imported(json!({"id": "x", "messages": lookup(json!({"rows": rows}))}));
    project.ringers("promote calls x").exits(0);
    assert!(!project.read("scenarios/regression-x.toml").contains("corp.test"));
}

#[test]
fn details_are_found_in_text_that_has_labels_or_escapes_and_it_stays_whole() {
    let record =
        json!({"first_name": "Marisol", "pin": "4821", "note": "For\nMarisol\n4158672931"});
    let result = json!({
        "body": json!({"inner": format!("{record:#}")}).to_string(),
        "ascii": r#"{"name": "Jos\u00e9 N\u00fa\u00f1ez", "dob": "1984-07-19"}"#,
        "xml": "<customer><name>Dmitri Volkonsky</name><pin>7733</pin></customer>",
        "lines": "Name: Ada Okonkwo\nPhone: 415-867-2000",
        "url": "https://x.example/c?who=Ada%20Okonkwo&e=tw%40corp.test",
        "fields": [{"key": "last_name", "value": "Haverbrook"}],
        "otp": "556677",
        "stays": "Product: Water Heater",
    });
    let project = imported(json!({"id": "x", "messages": lookup(result)}));
    project.ringers("promote calls x").exits(0);
    let text = project.read("scenarios/regression-x.toml");
    for detail in [
        "Marisol",
        "4158672931",
        "u00fa",
        "Volkonsky",
        "7733",
        "Okonkwo",
        "corp.test",
        "Haverbrook",
        "556677",
    ] {
        assert!(!text.contains(detail), "{detail} in:\n{text}");
    }
    let scenario: toml::Table = text.parse().unwrap();
    let body = scenario["mocks"][0]["returns"]["body"].as_str().unwrap().replace("{{ '{' }}", "{");
    let outer: Value = serde_json::from_str(&body).unwrap();
    let inner: Value = serde_json::from_str(outer["inner"].as_str().unwrap()).unwrap();
    assert!(
        inner["pin"].as_str().unwrap().starts_with('[') && text.contains("Water Heater"),
        "{text}"
    );
}

#[test]
fn details_are_found_in_tables_that_are_text() {
    let result = json!({
        "csv": "Found 2:\nname,email,plan\n\"Okonkwo, Ada\",a@corp.test,Gold\nDmitri Volkonsky,,Gold",
        "markdown": "| First name | Last name | PIN |\n|---|---|---|\n| Marisol | Haverbrook | 7733 |",
        "stays": "name,price\nWater Heater,900",
    });
    let project = imported(json!({"id": "x", "messages": lookup(result)}));
    project.ringers("promote calls x").exits(0);
    let text = project.read("scenarios/regression-x.toml");
    assert_gone(&text, "Okonkwo Ada Dmitri Volkonsky Marisol Haverbrook 7733");
    assert!(text.contains("Gold") && text.contains("Water Heater,900"), "{text}");
}

#[test]
fn a_password_may_be_several_words_and_a_japanese_name_may_stand_alone() {
    assert_written(&[
        ["Your password?", "purple horse staple", "[credential]"],
        ["Your password?", "Can't recall it", "Can't recall it"],
        ["Hi.", "My passphrase is purple horse staple.", "My passphrase is [credential]."],
        ["Hi.", "The password is 'open sesame', yes", "The password is '[credential]', yes"],
        ["お名前をお願いします。", "はい、山田太郎です。", "はい、{{ caller.name }}です。"],
        ["Would you tell me your password?", "purple horse staple", "[credential]"],
        ["Before I reset it, what is your password?", "purple horse staple", "[credential]"],
        ["Hi.", "My passphrase is my dog has fleas", "My passphrase is [credential]"],
        ["お名前は何ですか？", "山田太郎です。", "{{ caller.name }}です。"],
        [
            "お名前をお願いします。フルネームで。",
            "もしもし、山田太郎です。",
            "もしもし、{{ caller.name }}です。",
        ],
        ["どうぞ。", "私の名前は佐藤花子です。", "私の名前は{{ caller.name }}です。"],
    ]);
}

#[test]
fn talk_about_a_password_or_a_name_stays() {
    let kept = [
        ["Shall I reset your password?", "Sounds fine"],
        ["Your password?", "Give me a second"],
        ["Hi.", "My passphrase is not working and I need a plumber."],
        ["お名前を確認しました。ご用件は？", "水漏修理です。"],
        ["お名前はこれでよろしいですか？", "大丈夫です。"],
    ];
    assert_written(&kept.map(|[asked, said]| [asked, said, said]));
}
