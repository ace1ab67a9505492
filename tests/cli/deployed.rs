//! The demo receptionist behind ConversationRelay and Retell, with its tools on the gateway.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::puppet::column;
use crate::support::{Project, free_address};

/// Calls `test` with the starter suite and the options that reach the receptionist by each socket, and inline.
fn with_receptionist(model: &str, test: impl FnOnce(&Project, [String; 3])) {
    let (project, gateway) = (Project::empty(), free_address());
    project.ringers("init").exits(0);
    let mut server =
        project.start(&format!("demo --serve --port 0 --gateway http://{gateway}"), |_| {});
    server.wait_until("the address", |server| server.stdout().ends_with("/v1\n"));
    let address = server.stdout().split('/').nth(2).unwrap().to_owned();
    let settings = format!(
        "[agent]\nprompt_file = 'agent/prompt.md'\ntools_file = 'agent/tools.json'\ntools = 'gateway'\nrouting_verified = true\ntimeout = '80s'
        [gateway]\nlisten = '{gateway}'\nprobe = 'My sink is leaking. My number is {{{{ caller.phone }}}}.'"
    );
    project.write("ringers.toml", settings);
    let options = [
        format!("retell --set agent.url=ws://{address}/retell/{model}"),
        format!(
            "conversation-relay --set agent.url=http://{address}/twiml/{model} --set agent.quiet=0ms"
        ),
        format!(
            "openai --set agent.url=http://{address}/v1 --set agent.model={model} --set agent.tools=inline"
        ),
    ];
    test(&project, options.map(|options| format!("--seed 1 --set agent.protocol={options}")));
}

#[test]
fn the_starter_suite_gets_the_same_verdicts_over_each() {
    with_receptionist("receptionist", |project, options| {
        let [retell, relay, inline] = options.map(|options| {
            let run = project.run(&format!("--repeat 5 {options}")).exits(1);
            let grades = project.json_lines(&format!("{}/grades.jsonl", run.folder)).into_iter();
            grades
                .map(|grade| (grade["call"].to_string(), grade["verdict"].clone()))
                .collect::<BTreeMap<_, _>>()
        });
        assert_eq!((&retell, &relay, inline.len()), (&inline, &inline, 60));
    });
}

#[test]
fn two_thousand_calls_at_once_each_get_their_own_tool_calls() {
    with_receptionist("receptionist-mended", |project, [retell, ..]| {
        let lines =
            "script = [{ silence = '4s' }, 'My sink is leaking. My number is {{ caller.phone }}.']";
        project.write("scenarios/many.toml", lines);
        let run = project.run(&format!("many --repeat 2001 --concurrency 2000 {retell}"));
        let digits = |phone: &Value| phone.to_string().replace(|c: char| !c.is_ascii_digit(), "");
        for call in run.calls() {
            let args = column(&call, "tool", "args");
            assert_eq!(
                (args.as_array().unwrap().len(), digits(&args)),
                (1, digits(&call["caller"]["phone"])),
                "{call}"
            );
        }
        assert_eq!(run.summary()["load"]["peak_live"], 2000);
    });
}
