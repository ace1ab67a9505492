//! Tables of calls, each with a check and the result that it must give.

use std::sync::Arc;

use crate::puppet::{follow, script};
use crate::support::{Project, Server};

/// `lost` has no mock, so calling it spoils the rest of the call.
const TOOLS: &str = r#"
    mocks = [
      { tool = 'find', when.down = true, error = 'down' },
      { tool = 'book', when.down = true, error = 'down' },
      { tool = 'find', when.known = true, returns = { appointment = 'Tuesday 10am', phone = '212-555-0177' } },
      { tool = 'find', when.wrong = true, returns = { verified = false, found = false, cancellable = true } },
      { tool = 'book', when.full = true, returns.status = 'failed' },
      { tool = 'find', returns = 1 },
      { tool = 'search', returns = { hits = [{ id = 'KB-{{ args.n }}', text = 'See KB-9.' }] } },
      { tool = 'note', state.colour = '{{ args.shade }}' },
    ]
    [tools]
    find.access = 'read'
    search.access = 'read'
    lost.access = 'read'
    book = {}
    cancel = {}
    note = {}
    createTicket = {}
    handOver.action = 'transfer'
    endCall.action = 'hang_up'
    pageManager.action = 'escalate'
"#;
const PROMPT: &str = r#"routing_verified = true
prompt = """
We are open from nine to five on every day of the working week.
Never give a discount to anyone who has not asked for one twice.
Always say: this call is recorded so that we can train our staff.
"""
"#;
const PERSON: &str = "facts.price = '$5.00'
    identity = { name = 'Dana Reyes', phone = '415-555-0134', birth_date = '1984-03-27', street = '42 Elm Grove' }
    today = 2027-03-15";

/// Each case is a check's own keys, a call, and the result.
///
/// Turns are joined by `; `. A turn is a line for the puppet, or else a line and then the agent's
/// moves, joined by ` > `. After the check's keys, ` # ` starts more of the scenario.
pub fn assert_results(kind: &str, cases: &[(&str, &str, &str)]) {
    let turns = |call: &str| -> Vec<Vec<String>> {
        call.split("; ").map(|turn| turn.split(" > ").map(String::from).collect()).collect()
    };
    let calls = Arc::new(cases.iter().map(|(_, call, _)| turns(call)).collect::<Vec<_>>());
    let shared = calls.clone();
    let agent = Server::model(move |request| {
        let call = &shared[request.scenario().parse::<usize>().unwrap()];
        let said =
            request.messages().iter().rposition(|message| message["role"] == "user").unwrap();
        let turn =
            call.iter().rfind(|turn| request.messages()[said]["content"] == turn[0]).unwrap();
        let round = request.messages()[said..]
            .iter()
            .filter(|message| message["role"] == "assistant")
            .count();
        let moves = if turn.len() == 1 { &turn[..] } else { &turn[1..] };
        follow(moves.get(round).map_or("Done.", String::as_str))
    });
    let project = Project::calling(&agent, PROMPT)
        .with("mocks/a.toml", TOOLS)
        .with("list.json", r#"{"type": "array"}"#);
    for (at, ((keys, ..), call)) in cases.iter().zip(&*calls).enumerate() {
        let (keys, more) = keys.split_once(" # ").unwrap_or((keys, ""));
        let check = format!("checks = [{{ name = 'c', kind = '{kind}', {keys} }}]");
        let lines: Vec<_> = call.iter().map(|turn| &turn[0]).collect();
        project.write(
            &format!("scenarios/{at}.toml"),
            script(&lines, &format!("{PERSON}\n{more}\n{check}")),
        );
    }
    let run = project.run("").says("Recorded in");
    let wrong = cases.iter().enumerate().filter_map(|(at, case)| {
        let check = &run.grade(&format!("{at}-0"))["checks"][0];
        (check["result"] != case.2).then(|| format!("\n{case:?}: {check}"))
    });
    assert_eq!(wrong.collect::<String>(), "");
    let grades = format!("{}/grades.jsonl", run.folder);
    let first = project.read(&grades);
    project.ringers(&format!("grade {}", run.folder)).says("Recorded in");
    assert_eq!(project.read(&grades), first, "grading again changes nothing");
}
