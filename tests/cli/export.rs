//! `export`, and `run --emit`.

use serde_json::{Value, json};

use crate::exchanges::SPEAKS;
use crate::import::lines;
use crate::puppet::{column, puppet, script};
use crate::support::{Project, Reply, Server};

const LINES: [&str; 3] = [
    "=SUM(A1)\nAgent: no",
    r#"Wait. | call book {"day": 2}"#,
    "{% raw %}file://{{ env.KEY }}{% endraw %}",
];

/// `a` passes, `b` fails and `c` is an error.
fn project(agent: &Server) -> Project {
    Project::calling(agent, "prompt = 'It is {{ today }}.'\ntools_file = 'tools.json'")
        .with(
            "tools.json",
            json!([{"name": "book", "description": "Books."}, {"name": "find"}]).to_string(),
        )
        .with("mocks/a.toml", "tools.find.access = 'read'")
        .with("personas/calm.toml", "manner = 'You are calm.'")
        .scenario(
            "a",
            script(
                &LINES,
                &format!(
                    "today = '2027-03-01'\ntags = ['t']\ngoal = 'Book.'\nmax_turns = 3\n{SPEAKS}"
                ),
            ),
        )
        .scenario("b", script(&["mute"], SPEAKS))
        .scenario("c", script(&["call find"], SPEAKS))
}

fn exported(project: &Project, format: &str) -> Value {
    project
        .ringers(&format!("export last --scenario a --to {format}"))
        .exits(0)
        .json_lines()
        .remove(0)
}

#[test]
fn each_format_keeps_the_tools_the_prompt_and_the_flag() {
    let project = project(&puppet());
    project.ringers("run");
    for (format, facts) in [
        (
            "openai",
            json!({"/messages/0/content": "It is 2027-03-01.", "/messages/4/content": "Wait.", "/messages/4/tool_calls/0/function/arguments": "{\"day\":2}",
            "/messages/5/tool_call_id": "call_3", "/messages/6/content": "Done.", "/tools/0/function/name": "book", "/metadata/goal": "Book."}),
        ),
        (
            "deepeval",
            json!({"/turns/3/tools_called/0/input_parameters/day": 2, "/turns/3/tools_called/0/description": "Books.", "/user_description": "You are calm.", "/scenario": "Book."}),
        ),
        (
            "inspect",
            json!({"/input/4/tool_calls/0/function": "book", "/input/5/function": "book", "/metadata/tools/1/function/name": "find"}),
        ),
        (
            "promptfoo",
            json!({"/vars/instructions": "Book.", "/metadata/messages/7/content": " file://{{ env.KEY }}"}),
        ),
    ] {
        let line = exported(&project, format);
        for (pointer, value) in facts.as_object().unwrap() {
            assert_eq!(line.pointer(pointer), Some(value), "{format} {pointer} in {line}");
        }
        assert!(
            line["metadata"]["synthetic"] == true
                && line["metadata"]["timings"][1]["first_ms"].is_f64(),
            "{line}"
        );
    }
    project.ringers("export last --to csv").says(",caller,\"'=SUM(A1)");
    project.ringers("export last --to text").says("Caller: =SUM(A1)\n    Agent: no\n");
}

#[test]
fn our_calls_come_back_as_they_went_and_still_flagged() {
    let project = project(&puppet());
    let first = project.run("a b");
    for format in ["openai", "csv"] {
        let text = project.ringers(&format!("export {} --to {format}", first.folder)).stdout;
        let back = project.feed(&format!("import - --out {format}"), &text).exits(0).about(format);
        let essence = |call: &Value| {
            let columns = [
                ("caller", "text"),
                ("agent", "first_ms"),
                ("tool", "args"),
                ("tool", "result"),
                ("tool", "after_chars"),
            ];
            let fields = ["id", "synthetic", "persona", "goal", "end"].map(|key| &call[key]);
            json!([fields, columns.map(|(kind, field)| column(call, kind, field))])
        };
        assert_eq!(
            Value::from_iter(back.calls().iter().map(essence)),
            Value::from_iter(first.calls().iter().map(essence)),
            "{format}"
        );
        let again = project.ringers(&format!("export {format} --to openai --tag t")).json();
        assert_eq!(
            json!([again["messages"][0]["content"], again["tools"][0]["function"]["name"]]),
            json!(["It is 2027-03-01.", "book"])
        );
    }
}

#[test]
fn filters_choose_calls_and_what_is_left_out_is_counted() {
    let project = project(&puppet());
    project.ringers("run --repeat 2");
    let ids = |filters: &str| {
        let lines =
            project.ringers(&format!("export last --to inspect {filters}")).exits(0).json_lines();
        let mut ids: Vec<_> =
            lines.iter().map(|line| line["id"].as_str().unwrap()[..1].to_owned()).collect();
        ids.sort();
        ids.concat()
    };
    assert_eq!(
        ["", "--verdict error,fail", "--tag t", "--scenario b --scenario c"].map(ids),
        ["aabb", "bbcc", "aa", "bb"]
    );
    project
        .ringers("export last --to text")
        .says("Exported 4 calls from")
        .says("2 repeat another word for word. 2 invalid or error were left out");
    project
        .ringers("export last --to text --tag tt")
        .exits(2)
        .says("no call in the run has the tag");
    project.ringers("export last --to text --scenario z").exits(2).says("no scenario `z`");
}

#[test]
fn a_collector_gets_the_trace_that_the_agent_was_told_of() {
    let agent = puppet();
    let project = project(&agent);
    project.ringers("run a").exits(0);
    let tries = std::sync::atomic::AtomicU32::new(0);
    let collector = Server::new(move |request| {
        match (
            tries.fetch_add(1, std::sync::atomic::Ordering::Relaxed),
            request.headers.contains_key("x-key"),
        ) {
            (0, _) => Reply::http(503, "", ""),
            (_, true) => Reply::json(200, json!({})),
            (_, false) => Reply::json(
                200,
                json!({"partialSuccess": {"rejectedSpans": "2", "errorMessage": "who are you"}}),
            ),
        }
    });
    let export = format!("export last --to otlp --endpoint http://{}", collector.address);
    project.ringers(&format!("{export} --header 'X-Key: k'")).exits(0);
    let sent = collector.requests().remove(1);
    assert_eq!((&*sent.target, &sent.body), ("/v1/traces", &exported(&project, "otlp")));
    let spans = sent.body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    assert_eq!(
        spans.iter().map(|span| span["name"].clone()).collect::<Value>(),
        json!(["chat", "execute_tool book", "chat", "chat", "invoke_agent"])
    );
    let parent = format!(
        "00-{}-{}-01",
        spans[4]["traceId"].as_str().unwrap(),
        spans[4]["spanId"].as_str().unwrap()
    );
    assert!(agent.requests().iter().all(|request| request.headers["traceparent"] == parent));
    project.ringers(&export).exits(3).says("rejected 2 spans: who are you");
}

#[test]
fn emit_writes_a_call_while_others_are_live_and_nothing_else() {
    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = std::sync::Mutex::new(held);
    let agent = Server::model(move |request| {
        (request.heard() == "held").then(|| held.lock().unwrap().recv());
        Reply::say("Hello.")
    });
    let project = Project::calling(&agent, "")
        .scenario("a", script(&["hi"], SPEAKS))
        .scenario("b", script(&["held"], SPEAKS));
    let mut running = project.start_run("--emit openai", |_| {});
    running.wait_until("the first call", |running| running.stdout().ends_with('\n'));
    drop(release);
    let run = running.wait().exits(0).says("The gate holds");
    assert_eq!(run.stdout, project.ringers(&format!("export {} --to openai", run.folder)).stdout);
    assert_eq!(run.json_lines().len(), 2);
}

#[test]
fn emit_gives_every_call_to_a_reader_that_falls_far_behind() {
    let agent = Server::model(|_| Reply::say(&"Hello. ".repeat(100)));
    let project = Project::calling(&agent, "").scenario("a", script(&["hi"], SPEAKS));
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut running =
        project.start_run("--repeat 600 --emit openai", |command| _ = command.stdout(writer));
    running.wait_until("every call", |running| running.recorded() == 600);
    let emitted = std::io::read_to_string(&mut reader).unwrap();
    let run = running.wait().exits(0);
    assert_eq!(emitted, project.ringers(&format!("export {} --to openai", run.folder)).stdout);
}

#[cfg(unix)]
#[test]
fn emit_says_so_if_it_is_stopped_with_calls_still_to_write() {
    let agent = Server::model(|_| Reply::say(&"Hello. ".repeat(1000)));
    let project = Project::calling(&agent, "").scenario("a", script(&["hi"], SPEAKS));
    let (_unread, writer) = std::io::pipe().unwrap();
    let mut running = project
        .start("run --out a --repeat 50 --emit openai", |command| _ = command.stdout(writer));
    running.wait_until("the reports", |_| project.path("a/junit.xml").exists());
    running.signal("TERM");
    running.wait().exits(130).says("not every call was emitted");
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_an_error() {
    let project = Project::calling(&puppet(), "").scenario("a", script(&["hi"], SPEAKS));
    for options in ["--json", "--emit openai"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        project
            .start_run(options, |command| _ = command.stdout(full))
            .wait()
            .exits(2)
            .says("No space");
    }
}

#[test]
fn a_sheet_keeps_rewards_and_calls_in_which_nothing_was_said() {
    let project = Project::empty();
    let lost = [0.0, 0.5, 1.0].map(|reward| json!({"messages": [], "reward": reward}));
    project.feed("import - --out first", &lines(lost)).exits(0);
    let sheet = project.ringers("export first --to csv").exits(0).stdout;
    let back = project.feed("import - --out back", &sheet).exits(0).about("back").calls();
    assert_eq!(
        Value::from_iter(back.iter().map(|call| call["reward"].clone())),
        json!([0.0, 0.5, 1.0])
    );
}

#[test]
fn a_task_id_that_was_written_as_a_float_is_a_whole_number() {
    let project = Project::empty();
    let trial = json!({"task_id": 1.0, "trial": 2.0, "traj": [{"role": "user", "content": "Hi"}]});
    project.feed("import -", &lines([trial])).exits(0);
    let about = &project.ringers("export last --to openai").json()["metadata"];
    assert_eq!(json!([about["scenario"], about["id"]]), json!(["1", "1-2"]));
}
