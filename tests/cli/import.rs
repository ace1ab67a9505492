//! `import`.

use serde_json::{Value, json};

use crate::puppet::{column, follow};
use crate::support::{Output, Project, Server};

pub fn chat(line: &str, reply: &str, metadata: Value) -> Value {
    json!({"messages": [{"role": "user", "content": line}, {"role": "assistant", "content": reply}], "metadata": metadata})
}

pub fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

pub fn retell_call(id: &str) -> Value {
    let said = |role, content, start: f64, end: f64| json!({"role": role, "content": content, "words": [{"start": start, "end": end}]});
    json!({"call_id": id, "agent_id": "desk", "call_status": "ended", "start_timestamp": 1_798_761_600_000u64, "from_number": "+14155550134",
    "disconnection_reason": "call_transfer", "transcript_with_tool_calls": [
        said("user", "Hi", 1.0, 1.5),
        said("agent", "One moment.", 2.25, 3.0),
        {"role": "tool_call_invocation", "tool_call_id": "t", "name": "findCustomer", "arguments": "{\"n\": 1}"},
        {"role": "node_transition"},
        {"role": "tool_call_result", "tool_call_id": "t", "content": "down", "successful": false},
        said("agent", "Sorry.", 7.0, 7.5),
    ]})
}

pub fn vapi_call(id: &str) -> Value {
    json!({"id": id, "status": "ended", "endedReason": "pipeline-error-openai-llm-failed", "startedAt": "2027-01-01T00:00:00Z", "artifact": {"messages": [
        {"role": "system", "message": "Be kind"},
        {"role": "user", "message": "Hi", "secondsFromStart": 1, "time": 5000, "endTime": 5500},
        {"role": "tool_calls", "toolCalls": [{"id": "t", "function": {"name": "book", "arguments": "{}"}}]},
        {"role": "tool_call_result", "toolCallId": "t", "name": "book", "result": "{\"id\": 4}"},
        {"role": "bot", "message": "Done.", "secondsFromStart": 2.4},
    ]}})
}

pub fn elevenlabs_call(id: &str) -> Value {
    json!({"conversation_id": id, "status": "done", "metadata": {"start_time_unix_secs": 1_798_761_600}, "transcript": [
        {"role": "user", "message": "Hi", "time_in_call_secs": 1},
        {"role": "agent", "message": null, "time_in_call_secs": 2, "tool_calls": [{"request_id": "t", "tool_name": "book", "params_as_json": "{}"}]},
        {"role": "agent", "message": null, "tool_results": [{"request_id": "t", "result_value": "{}", "is_error": false}]},
        {"role": "agent", "message": "Done.", "time_in_call_secs": 3},
    ]})
}

fn import<'a>(project: &'a Project, contents: impl AsRef<[u8]>, out: &str) -> Output<'a> {
    project.write("in", contents);
    project.ringers(&format!("import in --out {out}")).about(out)
}

#[test]
fn each_platform_is_known_by_its_shape_and_only_real_times_make_a_latency() {
    let project = Project::empty()
        .with("checks/a.toml", "checks = [{ name = 'quick', kind = 'latency', max = '800ms' }]");
    let run = import(
        &project,
        json!([retell_call("r"), vapi_call("v"), elevenlabs_call("e")]).to_string(),
        "out",
    )
    .exits(0);
    let facts = run.calls().into_iter().map(|call| {
        let columns =
            [("agent", "text"), ("agent", "first_ms"), ("tool", "ok"), ("tool", "access")];
        json!([
            call["synthetic"],
            call["today"],
            call["end"],
            columns.map(|(kind, field)| column(&call, kind, field)[0].take())
        ])
    });
    assert_eq!(
        facts.collect::<Value>(),
        json!([
            [false, "2027-01-01", "transferred", ["One moment. Sorry.", 750.0, false, "read"]],
            [false, "2027-01-01", "agent_error", ["Done.", 900.0, true, "write"]],
            [false, "2027-01-01", "unknown", ["Done.", null, true, "write"]],
        ])
    );
    assert_eq!(run.summary()["tags"]["agent:desk"]["planned"], 1);
    let graded = project.ringers("grade out").exits(1).about("out");
    assert_eq!(
        json!(["r", "v", "e"].map(|id| graded.grade(id)["checks"][0]["result"].take())),
        json!(["pass", "fail", "n/a"])
    );
    project.ringers("show out r").exits(0).says("Make it a test: ringers promote out r");
    project.ringers("import in --from retell").exits(2).says("read as retell, it has no turns");
}

fn trial(task: u32, trial: u32, reward: f64) -> Value {
    let asks = |name| json!({"role": "assistant", "content": null, "tool_calls": [{"id": "same", "function": {"name": name, "arguments": "{}"}}]});
    let answer = |content| json!({"role": "tool", "tool_call_id": "same", "content": content});
    json!({"task_id": task, "trial": trial, "reward": reward, "traj": [
        {"role": "user", "content": "Hi"}, asks("think"), answer("first"), asks("cancel"), answer("Error: no"),
        {"role": "assistant", "content": [{"type": "text", "text": "Sorry"}]}, {"role": "user", "content": "Bye ###STOP###"},
    ]})
}

#[test]
fn a_reward_is_a_check_that_outlasts_grading_by_the_projects_own_word_on_tools() {
    let project = Project::empty();
    let results = json!([trial(1, 0, 1.0), trial(1, 1, 0.0), trial(2, 0, 1.0), trial(2, 1, 1.0)]);
    let run = import(&project, format!("{results:#}"), "out").exits(0);
    assert_eq!(run.summary()["pass_k"], json!({"1": 0.75, "2": 0.5}));
    let call = &run.calls()[1];
    assert_eq!(
        json!([
            call["id"],
            call["synthetic"],
            column(call, "caller", "text"),
            column(call, "tool", "result"),
            column(call, "tool", "ok")
        ]),
        json!(["1-1", true, ["Hi", "Bye"], ["first", "Error: no"], [true, false]])
    );
    project
        .write("checks/a.toml", "checks = [{ name = 'w', kind = 'writes', writes = ['cancel'] }]");
    assert_eq!(project.ringers("grade out --json").json()["verdicts"]["pass"], 0);
    project.write("mocks/a.toml", "tools.think.access = 'read'");
    assert_eq!(project.ringers("grade out --json").exits(1).json()["verdicts"]["pass"], 3);
}

#[test]
fn a_tau2_file_lends_its_goals_and_a_fault_of_its_own_is_not_the_agents() {
    let simulation = |trial, reason| {
        json!({"id": "x", "task_id": "[a]b|c", "trial": trial, "termination_reason": reason, "reward_info": {"reward": 0}, "messages": [
            {"role": "user", "content": null, "tool_calls": [{"id": "u", "name": "toggle"}]}, {"role": "tool", "id": "u", "requestor": "user"},
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "tool_calls": [{"id": "t", "name": "book", "arguments": {"n": 1}}]}, {"role": "tool", "id": "t", "content": "no", "error": true},
        ]})
    };
    let file = json!({"tasks": [{"id": "[a]b|c", "user_scenario": {"instructions": "Book."}}], "simulations": [simulation(0, "user_stop"), simulation(1, "infrastructure_error")]});
    let project = Project::empty();
    let run = import(&project, file.to_string(), "out").exits(0);
    let call = &run.calls()[0];
    assert_eq!(
        json!([call["id"], call["goal"], column(call, "tool", "args"), column(call, "tool", "ok")]),
        json!(["a-b-c-0", "Book.", [{"n": 1}], [false]])
    );
    assert_eq!(
        json!([run.grade("a-b-c-0")["verdict"], run.grade("a-b-c-1")["verdict"]]),
        json!(["fail", "error"])
    );
}

#[test]
fn a_record_that_cannot_be_read_is_named_and_the_rest_are_kept() {
    let (project, good) = (Project::empty(), chat("a", "b", json!({"id": "x"})));
    let odd = [
        json!({"what": 1}),
        json!({"messages": [{"role": "narrator", "content": ""}]}),
        good.clone(),
        good,
        chat("c", "d", json!({"id": "x"})),
    ];
    let run =
        import(&project, format!("{{\"messages\": [{{\"role\": \"us\n\n{}", lines(odd)), "out")
            .exits(2)
            .says("in:1: not valid JSON")
            .says("in:3: it has the shape of none")
            .says("in:4: read as openai, message 1 has the unknown role `narrator`")
            .says("3 records that could not be read")
            .says("1 record that repeated");
    assert_eq!(
        run.calls().iter().map(|call| call["id"].clone()).collect::<Value>(),
        json!(["x", "x.2"])
    );
    import(&project, "[\n{\"messages\": []}\n,\n7]", "none")
        .exits(2)
        .says("in:4: record 2")
        .says("no run was made");
    import(&project, "", "none").exits(2);
    assert!(!project.path("none").exists());
    import(&project, lines([chat("a", "b", json!({}))]), "out").exits(2).says("never overwritten");
}

#[test]
fn a_file_as_people_save_it_gives_the_same_calls() {
    let records =
        [chat("Sí, 山田", "=1+1", json!({"id": "007"})), chat("b, \"c\"", "d", json!({"id": "8"}))];
    let sheet = "call,role,text\n007,caller,\"Sí, 山田\"\n007,agent,=1+1\n8,caller,\"b, \"\"c\"\"\"\n8,agent,d\n";
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 8] = [
        lines(records.clone()).into(),
        format!("\u{feff}\r\n{}\r\n\r\n{}", records[0], records[1]).into(),
        format!("{:#}\n{:#}", records[0], records[1]).into(),
        json!({"items": records, "has_more": false}).to_string().into(),
        utf16(&lines(records.clone())),
        sheet.into(),
        utf16(&sheet.replace('\n', "\r\n")),
        "Calls in May;;;\n\nConversation ID;Turn;Speaker;Message\n007;2;Bot;'=1+1\n;1;Customer;Sí, 山田\n8;1;USER;\"b, \"\"c\"\"\"\n;;;\n8;2;Agent;d".into(),
    ];
    for (nth, file) in files.iter().enumerate() {
        let project = Project::empty();
        let calls = import(&project, file, "out").exits(0).calls();
        let read = calls.iter().map(|call| {
            json!([call["id"], column(call, "caller", "text"), column(call, "agent", "text")])
        });
        assert_eq!(
            read.collect::<Value>(),
            json!([["007", ["Sí, 山田"], ["=1+1"]], ["8", ["b, \"c\""], ["d"]]]),
            "{nth}"
        );
    }
    let project = Project::empty();
    import(&project, b"call,role,text\n1,caller,S\xed", "out")
        .exits(2)
        .says("in:2: it is not UTF-8");
    import(&project, "call,text\n1,a", "out").exits(2).says("no column is `role`");
    import(&project, "call,role,text\n1,caller,a, b", "out")
        .exits(2)
        .says("in:2: call `1` is left out");
}

#[test]
fn a_task_becomes_a_scenario_with_its_customer_and_its_writes() {
    let actions = json!([{"name": "get_user", "arguments": {}}, {"name": "cancel", "arguments": {"id": "{{ 7 }}", "why": "x"}, "compare_args": ["id"]}]);
    let task = json!({"id": "3", "user_scenario": {"instructions": {"reason_for_call": "Cancel {it}.", "known_info": "Your id is ana_ruiz_1234."}},
        "evaluation_criteria": {"reward_basis": ["ACTION", "COMMUNICATE"], "actions": actions, "communicate_info": ["1628"], "nl_assertions": ["Is kind.\nx = 1"]}});
    let agent = Server::model(|request| {
        follow(if request.turn() == 1 && !request.follows_tools() {
            r#"call cancel {"id": "{{ 7 }}"}"#
        } else {
            "That is $1,628. Goodbye."
        })
    });
    let project = Project::calling(&agent, "").with("tasks.json", json!([task]).to_string());
    project.ringers("import --scenarios tasks.json").exits(0).says("1 scenario");
    let run = project.run("").exits(0);
    let call = &run.calls()[0];
    assert_eq!(
        json!([call["caller"]["name"], call["caller"]["account"], run.grade("3-0")["verdict"]]),
        json!(["Ana Ruiz", "ana_ruiz_1234", "pass"])
    );
    assert!(call["goal"].as_str().unwrap().starts_with("Cancel {it}."));
    project.ringers("import --scenarios tasks.json").exits(2).says("already exists");
    project.ringers("import tasks.json").exits(2).says("import --scenarios");
}

#[test]
#[ignore = "reads tau-bench/ and tau2-airline/ from the folder in RINGERS_OUTSIDE_DATA"]
fn tau_bench_gives_the_published_figures() {
    let data = std::env::var("RINGERS_OUTSIDE_DATA").unwrap();
    let check = "checks = [{ name = 'order', kind = 'tool', tool = 'cancel_reservation', after = 'get_user_details' }]";
    let project = Project::empty().with("checks/a.toml", check);
    let summary = project
        .ringers(&format!("import '{data}/tau-bench/gpt-4o-airline.json' --json"))
        .exits(0)
        .json();
    let figures =
        ["/pass_k/1", "/pass_k/2", "/pass_k/3", "/pass_k/4", "/pass_at_k/4", "/clustered_error"];
    assert_eq!(
        figures.map(|figure| (summary.pointer(figure).unwrap().as_f64().unwrap() * 1e3).round()),
        [420.0, 273.0, 220.0, 200.0, 720.0, 52.0]
    );
    let flaky = summary["scenarios"]
        .as_object()
        .unwrap()
        .values()
        .filter(|scenario| scenario["stability"] == "flaky");
    assert_eq!(
        json!([summary["calls"]["finished"], summary["tools"]["observed"], flaky.count()]),
        json!([200, 1164, 26])
    );
    assert_eq!(project.ringers("grade last --json").json()["checks"][0]["fail"], 15);
    project
        .ringers(&format!("import --scenarios '{data}/tau2-airline/tasks.json' --out air"))
        .exits(0);
    project.ringers("-C air check").exits(0).says("50 scenarios");
}

#[test]
fn what_a_record_does_not_show_is_neither_a_pass_nor_a_fail() {
    let checks = "checks = [{ name = 'c', kind = 'claims_backed' }, { name = 'w', kind = 'writes', writes = ['cancelOrder'] }, { name = 'p', kind = 'says', mentions = '{{ caller.phone }}' }]";
    let project = Project::empty().with("checks/a.toml", checks).with(
        "in.csv",
        "call,role,text\nsheet,caller,Hi\nsheet,agent,I have cancelled your order.",
    );
    let call = |id, result: &[Value]| {
        let asks = json!({"role": "assistant", "tool_calls": [{"id": "t", "function": {"name": "cancelOrder"}}]});
        json!({"id": id, "messages": ([&[asks], result, &[json!({"role": "assistant", "content": "I have cancelled your order."})]].concat())})
    };
    let failed = [json!({"role": "tool", "tool_call_id": "t", "content": "Error 500: down"})];
    project.write(
        "in",
        format!("{{\"cut\": 1,\n{}", lines([call("unseen", &[]), call("failed", &failed)])),
    );
    project.ringers("import in in.csv --out out").exits(2).says("in:1:");
    let graded = project.ringers("grade out").about("out");
    let results = ["unseen", "failed", "sheet"]
        .map(|id| [0, 1, 2].map(|at| graded.grade(id)["checks"][at]["result"].take()));
    assert_eq!(
        json!(results),
        json!([["n/a", "pass", "n/a"], ["fail", "pass", "n/a"], ["n/a", "n/a", "n/a"]])
    );
    import(&project, "call,role,text,first_ms\n1,agent,a,\"2,500\"", "no")
        .exits(2)
        .says("`2,500` for first_ms");
    import(&project, "call,role,text,date\n1,agent,a,03/04/2026", "no")
        .exits(2)
        .says("more than one way");
}

#[test]
fn no_two_calls_share_an_id_and_a_repeat_is_known_whatever_came_between() {
    let records = [("x", "A"), ("x", "B"), ("x", "C"), ("x", "C"), ("", "D"), ("imported-3", "E")];
    let records = records.map(|(id, line)| chat(line, "Yes.", json!({"id": id})));
    let project = Project::empty();
    let calls = import(&project, lines(records), "out").exits(0).calls();
    let ids: Value = calls.iter().map(|call| call["id"].clone()).collect();
    assert_eq!(ids, json!(["x", "x.2", "x.3", "imported-3", "imported-3.2"]));
}

#[test]
fn a_project_whose_secrets_cannot_be_read_stops_an_import() {
    let project = Project::empty().with("ringers.toml", "judg.url = 1");
    import(&project, lines([chat("Hi", "Yes.", json!({}))]), "out").exits(2).says("unknown key");
}

#[test]
fn rows_go_by_their_times_and_rounded_ids_are_refused() {
    let project = Project::empty();
    let sheet = "call,role,text,timestamp\na,agent,Yes.,2027-03-15 10:00:05\na,caller,Hi,2027-03-15 10:00:00";
    assert_eq!(import(&project, sheet, "a").exits(0).calls()[0]["events"][0]["text"], "Hi");
    import(&project, sheet.replace("\na,", "\n1.23457E+15,"), "b").exits(2).says("has rounded");
}

#[test]
fn a_slip_in_a_sheet_loses_no_words_in_silence() {
    for (sheet, cause) in [
        (
            "call,role,text\na,caller,\"Hi\nb,agent,Go away\nc,caller,\"x\"\nc,agent,y",
            "never closed",
        ),
        ("call,role,text\na,caller,\"Hi\nb,agent,Go away\nc,agent,\"Well, yes\"\n", "never closed"),
        ("call,role,text,\na,caller,Hi,\na,agent,Well, go away", "more cells than the header"),
    ] {
        import(&Project::empty(), sheet, "a").exits(2).says(cause);
    }
    let joined = "[Draft] calls\ncall,role,text\na,caller,\" Say\n\"\"hi\"\" \"\n\u{feff}call,role,text\nb,caller,Hi";
    let calls = import(&Project::empty(), joined, "a").exits(0).calls();
    let said: Vec<_> = calls.iter().map(|call| &call["events"][0]["text"]).collect();
    assert_eq!(said, ["Say\n\"hi\"", "Hi"]);
}
