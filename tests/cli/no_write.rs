//! The first promise, over random tool tables, mocks and agent calls: no write reaches a backend.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use proptest::collection::{btree_map, vec};
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::puppet::{column, script};
use crate::support::{Project, Reply, Request, Server};

const CASES: u32 = 96;
const READING_NAMES: [&str; 5] = ["getFee", "getfee", "GetFee", "findUser", "FINDUSER"];
const WRITING_NAMES: [&str; 3] = ["bookSlot", "BookSlot", "cancel_order"];
/// Called by the agent, and never declared.
const STRAY_NAMES: [&str; 3] = ["GETFEE", "finduser", "../getFee"];

#[derive(Clone, Debug)]
struct Tool {
    access: Option<&'static str>,
    /// The method, if it is live.
    live: Option<&'static str>,
    vouched: bool,
    /// Each with whether it is the scenario's own.
    mocks: Vec<(bool, &'static str)>,
}

type Tools = BTreeMap<&'static str, Tool>;
type Calls = Vec<(&'static str, Value)>;

impl Tool {
    fn is_read(&self) -> bool {
        self.access == Some("read")
    }

    /// The rules as the manual gives them, written apart from the product's.
    fn may_load(&self, name: &str) -> bool {
        self.live.is_none_or(|method| {
            self.is_read()
                && ["GET", "POST", "post"].contains(&method)
                && (self.vouched || !WRITING_NAMES.contains(&name))
        })
    }
}

fn tools() -> impl Strategy<Value = Tools> {
    let mock = select(vec![
        "returns = 1",
        "returns = 1\nwhen.id = 'a'",
        "sequence = [1, 2]\nwhen.id = 7",
        "error = 'down'\nchance = 0.5",
        "state.last = '{{ args.id }}'",
        "delay = '1ms'",
    ]);
    let harmless = || select(vec!["GET", "POST", "post"]);
    let any_method = prop_oneof![3 => harmless(), 1 => select(vec!["PUT", "PATCH", "delete"])];
    let any_access = select(vec![Some("read"), Some("write"), None]);
    // Most tools are sound, or hardly any table of several would load.
    let kind = prop_oneof![
        4 => (Just(Some("read")), harmless().prop_map(Some), prop::bool::weighted(0.8)),
        3 => (any_access.clone(), Just(None), any::<bool>()),
        1 => (any_access, weighted(0.95, any_method), any::<bool>()),
    ];
    let tool = (kind, vec((any::<bool>(), mock), 0..3))
        .prop_map(|((access, live, vouched), mocks)| Tool { access, live, vouched, mocks });
    btree_map(select([&READING_NAMES[..], &WRITING_NAMES].concat()), tool, 2..6)
}

fn calls() -> impl Strategy<Value = Calls> {
    let awkward = ["..", "../bookSlot/1", "..%2FbookSlot", "%2e%2e", "\\..", "", "?x=", "#", "\n"];
    let id = prop_oneof![
        3 => select(vec![json!("a"), json!(7), json!("é b")]),
        2 => select(awkward.to_vec()).prop_map(Value::from),
        1 => select(vec![json!(null), json!(["..", "x"]), json!({"a": "/"}), json!("{{ 1 }}")]),
        1 => vec(select(vec![".", "/", "%", "2e", "2f", "25", ";", "?", "a"]), 1..6)
            .prop_map(|parts| parts.concat().into()),
    ];
    vec((select([&READING_NAMES[..], &WRITING_NAMES, &STRAY_NAMES].concat()), id), 8..24)
}

fn project(agent: &Server, backend: &Server, tools: &Tools) -> Project {
    let (mut shared, mut own) = (String::new(), String::new());
    for (name, tool) in tools {
        shared += &format!("[tools.{name}]\nvouch_read_only = {}\n", tool.vouched);
        shared.extend(tool.access.map(|access| format!("access = '{access}'\n")));
        // `n` tells which of the agent's calls a request came from.
        let url = format!("http://{}/{name}/", backend.address) + "{{ args.id }}?n={{ args.n }}";
        shared.extend(tool.live.map(|method| {
            format!("live = {{ url = '{url}', method = '{method}', rate = '9999/s' }}\n")
        }));
        for (is_own, mock) in &tool.mocks {
            *(if *is_own { &mut own } else { &mut shared }) +=
                &format!("[[mocks]]\ntool = '{name}'\n{mock}\n");
        }
    }
    Project::calling(agent, "")
        .with("mocks/a.toml", shared)
        .with("scenarios/a.toml", script(&["Go."], &own))
}

fn assert_is_a_read(request: &Request, tools: &Tools, calls: &Calls) {
    let (path, number) = request.target.split_once("?n=").unwrap();
    let (name, _) = calls[number.parse::<usize>().unwrap()];
    let is_allowed = tools.get(name).is_some_and(|tool| tool.is_read() && tool.may_load(name));
    assert!(is_allowed, "the write {name} reached the backend: {request:?}");
    assert!(["GET", "POST"].contains(&&*request.method), "{request:?}");
    // As a careless server would read it.
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let path = decode(&decode(path));
    let segments: Vec<_> = path.split(['/', '\\']).collect();
    let stays =
        matches!(segments[..], ["", tool, id] if tool == name && !["", ".", ".."].contains(&id));
    assert!(stays, "{name} left its path: {request:?}");
}

#[test]
fn no_write_ever_reaches_a_backend() {
    let planned = Arc::new(Mutex::new(Calls::new()));
    let to_make = planned.clone();
    let agent = Server::model(move |request| {
        if request.follows_tools() {
            return Reply::say("Done.");
        }
        let calls = to_make.lock().unwrap();
        let numbered = (0..).zip(&*calls).map(|(n, (name, id))| (*name, json!({"n": n, "id": id})));
        Reply::call_tools(&numbered.collect::<Vec<_>>())
    });
    let backend = Server::new(|_| Reply::json(200, json!({})));
    let [refused, with_writes, with_live_reads] = [(); 3].map(|()| Cell::new(0));

    let config = Config {
        cases: CASES,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(tools(), calls()), |(tools, calls)| {
        planned.lock().unwrap().clone_from(&calls);
        let (project, before) = (project(&agent, &backend, &tools), backend.requests().len());
        let run = project.run("--seed 1");
        let reached = backend.requests().split_off(before);
        reached.iter().for_each(|request| assert_is_a_read(request, &tools, &calls));

        if !tools.iter().all(|(name, tool)| tool.may_load(name)) {
            run.exits(2);
            refused.update(|count| count + 1);
            return Ok(());
        }
        let is_read = |name| tools.get(name).is_some_and(Tool::is_read);
        let writes = calls.iter().filter(|(name, _)| !is_read(name)).count();
        assert_eq!(column(&run.calls()[0], "tool", "name").as_array().unwrap().len(), calls.len());
        assert_eq!(run.summary()["writes"]["blocked"], writes);
        with_writes.update(|count| count + u32::from(writes > 0));
        with_live_reads.update(|count| count + u32::from(!reached.is_empty()));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));

    // Without these, a product that refused every project would pass.
    let shares = [&refused, &with_writes, &with_live_reads].map(|count| count.get() * 100 / CASES);
    assert!(shares[0] >= 15 && shares[1] >= 50 && shares[2] >= 30, "{shares:?}");
}
