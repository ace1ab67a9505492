//! Loading a project, and choosing what to run from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::puppet::{column, puppet, script};
use crate::support::{Project, Reply, Server};

const HELLO: &str = "script = ['Hello.']\n";

/// A file, its text, the line at fault, the message, and the help.
#[rustfmt::skip]
const MISTAKES: &[(&str, &str, usize, &str, &str)] = &[
    ("scenarios/key.toml", "goal = 'x'\nmax_turn = 3", 2, "unknown key `max_turn`", "did you mean `max_turns`?"),
    ("scenarios/persona.toml", "goal = 'x'\n\npersonas = ['clam']", 3, "unknown persona `clam`", "did you mean `calm`?"),
    ("scenarios/field.toml", "goal = 'I am {{ caller.nmae }}'", 1, "unknown template name `caller.nmae`", "did you mean `name`?"),
    ("scenarios/root.toml", "goal = '{{ zip }}'", 1, "unknown template name `zip`", "did you mean `caller.zip`?"),
    ("scenarios/fact.toml", "goal = '{{ facts.ages }}'\nfacts.age = 9", 1, "unknown template name `facts.ages`", "did you mean `age`?"),
    ("scenarios/args.toml", "goal = '{{ args.zip }}'", 1, "unknown template name `args.zip`", "the choices are"),
    ("scenarios/env.toml", "goal = '{{ env.HOME }}'", 1, "unknown template name `env.HOME`", "the choices are"),
    ("scenarios/braces.toml", "goal = '{{ caller.name'", 1, "bad template", "{% raw %}"),
    ("scenarios/filter.toml", "goal = '{{ caller.name | uper }}'", 1, "unknown filter or test `uper`", "built-in"),
    ("scenarios/later-filter.toml", "goal = '{{ today | add_days(1) | dat(\"%A\") }}'", 1, "unknown filter or test `dat`", "`date`"),
    ("scenarios/branch-filter.toml", "goal = '{% if caller.zip %}{{ caller.name | uper }}{% endif %}'", 1, "unknown filter or test `uper`", "built-in"),
    ("scenarios/test.toml", "goal = '{{ 1 if today is not defnied }}'", 1, "unknown filter or test `defnied`", "built-in"),
    ("scenarios/no-goal.toml", "tags = ['a']", 1, "`goal` is missing", "give it a `script`"),
    ("scenarios/type.toml", "goal = 'x'\nmax_turns = 'six'", 2, "must be a whole number", "as in max_turns = 1"),
    ("scenarios/choice.toml", "goal = 'x'\nurgency = 'urgnet'", 2, "unknown urgency", "did you mean `urgent`?"),
    ("scenarios/quotes.toml", "tags = []\ngoal = “x”", 2, "not valid TOML", "straight quotes"),
    ("scenarios/space.toml", "goal\u{a0}= 'x'", 1, "not valid TOML", "no-break space"),
    ("scenarios/one-of.toml", "goal = 'x'\nfacts.a = { oneof = [1] }", 2, "unknown key `oneof`", "did you mean `one_of`?"),
    ("scenarios/date.toml", "goal = 'x'\ntoday = '01/02/2027'", 2, "cannot read `today`", "year-month-day"),
    ("scenarios/csv.toml", "goal = 'x'\nidentity.csv = 'gone.csv'", 2, "cannot read gone.csv", "gone.csv"),
    ("personas/odd.toml", "behaviours = ['angyr']", 1, "unknown behaviour", "did you mean `angry`?"),
    ("mocks/tool.toml", "[[mocks]]\ntool = 'findcustomer'\nreturns = 1", 2, "unknown tool `findcustomer`", "did you mean `findCustomer`?"),
    ("mocks/delay.toml", "[[mocks]]\ntool = 'findCustomer'\ndelay = 200", 3, "cannot read `delay`", "with its unit"),
    ("mocks/chance.toml", "[[mocks]]\ntool = 'findCustomer'\nreturns = 1\nchance = 0.5", 4, "there is no `error`", "add error"),
    ("mocks/state.toml", "[[mocks]]\ntool = 'findCustomer'\nreturns = '{{ state.slot }}'", 3, "unknown template name `state.slot`", "none is defined"),
    ("mocks/twice.toml", "\n[tools.findCustomer]", 2, "declared twice", "mocks/a.toml:1"),
    ("checks/tool.toml", "[[checks]]\nname = 'a'\nkind = 'tool'\ntool = 'findCustomers'", 4, "unknown tool `findCustomers`", "did you mean `findCustomer`?"),
    ("checks/regex.toml", "[[checks]]\nname = 'b'\nkind = 'says'\nnever = '(oops'", 4, "bad regular expression", "unclosed group"),
    ("checks/boundary.toml", "[[checks]]\nname = 'c'\nkind = 'says'\nnever = \"\\bno\\b\"", 4, "backspace", "single quotes"),
    ("checks/kind.toml", "[[checks]]\nname = 'd'\nkind = 'dead-air'\nmax = '1s'", 3, "unknown kind of check", "did you mean `dead_air`?"),
];

#[test]
fn every_mistake_is_shown_at_once_and_nothing_is_requested() {
    // `requests` leaves preflights out, and those must not be sent either.
    let reached = Arc::new(AtomicBool::new(false));
    let flag = reached.clone();
    let agent = Server::new(move |_| {
        flag.store(true, Relaxed);
        Reply::say("OK")
    });
    let project = Project::calling(&agent, "modle = 'x'")
        .with("personas/calm.toml", "manner = 'Calm.'")
        .with("mocks/a.toml", "[tools.findCustomer]\naccess = 'read'");
    MISTAKES.iter().for_each(|(file, text, ..)| project.write(file, text));

    let run = project.run("").exits(2).says("ringers.toml:4").says("did you mean `model`?");
    for (file, text, line, message, help) in MISTAKES {
        let place = format!("--> {file}:{line}:");
        let shown = run.stderr.split("\n\n").find(|problem| problem.contains(&place));
        let shown = shown.unwrap_or_else(|| panic!("no {place} in:\n{}", run.stderr));
        for part in [message, help, text.lines().nth(line - 1).unwrap()] {
            assert!(shown.contains(part), "no {part:?} in:\n{shown}");
        }
    }
    assert!(run.stdout.is_empty() && !project.path(&run.folder).exists());
    run.says(&format!("{} mistakes", MISTAKES.len() + 1));
    assert!(!reached.load(Relaxed));
}

#[test]
fn a_project_that_lacks_an_essential_is_told_which() {
    Project::empty().ringers("check").exits(2).says("ringers init");
    for (settings, message) in [
        ("", "`agent` is missing"),
        ("agent.tools = 'inline'", "`url` is missing"),
        ("agent.url = 'http://127.0.0.1/v1'", "`tools` is missing"),
        ("agent = { url = '127.0.0.1/v1', tools = 'inline' }", "not an http or https URL"),
    ] {
        let project = Project::empty().with("ringers.toml", settings);
        project.ringers("check").exits(2).says(message).says("has no scenario");
    }
}

#[test]
fn a_file_that_does_not_parse_causes_no_false_alarm_elsewhere() {
    let uses_both = "personas = ['calm']\n[[mocks]]\ntool = 'find'\nreturns = 1";
    let project = Project::calling(&puppet(), "")
        .with("mocks/a.toml", "[tools.find")
        .with("personas/calm.toml", "manner = ")
        .with("scenarios/a.toml", script(&["Hi"], uses_both));
    project.ringers("check").exits(2).says("2 mistakes");
}

#[test]
fn text_that_only_looks_like_a_filter_is_left_alone() {
    let line =
        r#"a|b is c {{ "d|e }} is f" | upper }}{# {{ g|h }} #} {% raw %}{{ i|j }}{% endraw %}"#;
    let project = Project::calling(&puppet(), "").with("scenarios/a.toml", script(&[line], ""));
    let call = &project.run("").exits(0).calls()[0];
    assert_eq!(column(call, "caller", "text")[0], "a|b is c D|E }} IS F {{ i|j }}");
}

#[test]
fn a_file_that_will_not_be_read_earns_a_warning() {
    let project = Project::calling(&puppet(), "")
        .with("scenarios/a.toml", HELLO)
        .with("scenarios/b.toml.txt", HELLO)
        .with("scenarios/._a.toml", [0xff, 0]);
    let check = project.ringers("check --json").exits(0).says("b.toml.txt is not read").json();
    assert_eq!((&check["scenarios"], &check["warnings"]), (&json!(["a"]), &json!(1)));
}

#[test]
fn set_is_laid_over_the_profile_and_the_profile_over_the_file() {
    let agent = puppet();
    let settings = "model = 'base'\ntemperature = 1\n[profiles.staging.agent]\nmodel = 'staged'";
    let project = Project::calling(&agent, settings).with("scenarios/a.toml", HELLO);
    for (options, model, temperature) in [
        ("", "base", 1.0),
        ("--profile staging", "staged", 1.0),
        ("--set agent.model=org/m:4.1 --profile staging", "org/m:4.1", 1.0),
        ("--set agent.temperature=2 --set agent.temperature=0.5", "base", 0.5),
        ("--set agent.model=4.10", "4.10", 1.0),
    ] {
        project.run(options).exits(0);
        let body = agent.requests().pop().unwrap().body;
        assert_eq!((&body["model"], &body["temperature"]), (&json!(model), &json!(temperature)));
    }
    for (options, message) in [
        ("--profile stagin", "did you mean `staging`?"),
        ("--set agent.modle=x", "did you mean `model`?"),
        ("--set agent.model", "expected key=value"),
        ("--set agent.timeout=5", "with its unit"),
    ] {
        project.run(options).exits(2).says(message);
    }
}

#[test]
fn a_profile_that_is_not_in_use_needs_no_key_but_must_be_spelt_right() {
    let project = |line: &str| {
        Project::calling(&puppet(), &format!("[profiles.prod.agent]\n{line}"))
            .with("scenarios/a.toml", HELLO)
    };
    let keyed = project("api_key_env = 'PROD_KEY'");
    keyed.ringers("check").exits(0);
    keyed.ringers("check --profile prod").exits(2).says("`PROD_KEY` is not set");
    project("modle = 'x'").ringers("check").exits(2).says("ringers.toml:5");
}

#[test]
fn the_environment_outranks_dotenv_which_is_found_beside_the_project() {
    let agent = puppet();
    let settings = Project::calling(&agent, "api_key_env = 'KEY'").read("ringers.toml");
    let project = Project::empty()
        .with("sub/ringers.toml", settings)
        .with("sub/scenarios/a.toml", HELLO)
        .with("sub/.env", "# keys\nexport KEY=\"from-the-file\"\n");
    for (set, sent) in [("", "Bearer from-the-file"), ("from-the-shell", "Bearer from-the-shell")] {
        project.start_run("-C sub", |command| _ = command.env("KEY", set)).wait().exits(0);
        assert_eq!(agent.requests().pop().unwrap().headers["authorization"], sent);
    }
}

#[test]
fn files_mean_the_same_however_windows_saves_them() {
    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    }
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for encode in encodings {
        let agent = puppet();
        let more = "api_key_env = 'KEY'\nprompt_file = 'agent\\p.md'\ntools_file = 't.json'\n";
        let project = Project::calling(&agent, more);
        for (file, text) in [
            ("ringers.toml", project.read("ringers.toml").as_str()),
            (".env", "KEY=open-sesame\n"),
            ("agent/p.md", "Café\nrules\n"),
            ("t.json", "[{\"name\": \"find\"}]\n"),
            ("data/towns.json", "[\"Zürich\"]\n"),
            ("people.csv", "name\nZoë Roy\n"),
            ("mocks/a.toml", "[[mocks]]\ntool = 'find'\nreturns = '{{ data.towns[0] }}'\n"),
            (
                "scenarios/a.toml",
                "script = ['''{{ caller.name }}\né''', 'call find']\nidentity.csv = 'people.csv'\n",
            ),
        ] {
            project.write(file, encode(text));
        }
        let call = &project.run("").exits(0).calls()[0];
        assert_eq!(column(call, "caller", "text")[0], "Zoë Roy\né");
        assert_eq!(column(call, "tool", "result"), json!(["Zürich"]));
        let request = &agent.requests()[0];
        assert_eq!(request.messages()[0]["content"], "Café\nrules");
        assert_eq!(request.headers["authorization"], "Bearer open-sesame");
    }
}

#[test]
fn a_file_that_is_not_text_is_refused_by_name() {
    let project = Project::calling(&puppet(), "").with("scenarios/a.toml", b"goal = 'caf\xe9'");
    project.ringers("check").exits(2).says("scenarios/a.toml is not UTF-8");
}

#[test]
fn deep_nesting_is_a_mistake_and_not_a_crash() {
    let nested = format!("{}1{}", "[".repeat(5000), "]".repeat(5000));
    let project = Project::calling(&puppet(), "")
        .with("data/a.json", &nested)
        .with("scenarios/a.toml", format!("goal = 'x'\nfacts.a = {nested}"))
        .with("scenarios/b.toml", format!("goal = '{{{{ {nested} }}}}'"));
    project.ringers("check").exits(2).says("3 mistakes");
}

#[test]
fn names_tags_and_ids_choose_the_calls() {
    let project = Project::calling(&puppet(), "")
        .with("scenarios/book.toml", format!("{HELLO}tags = ['smoke', 'sales']"))
        .with("scenarios/gas-2.toml", format!("{HELLO}tags = ['safety']"))
        .with("scenarios/other.toml", HELLO);
    for (options, ids) in [
        ("", "book-0 gas-2-0 other-0"),
        ("other book book", "book-0 other-0"),
        ("scenarios/book.toml --repeat 2", "book-0 book-1"),
        ("--tag smoke --tag safety", "book-0 gas-2-0"),
        ("book other --tag sales", "book-0"),
        ("--call gas-2-7 --call book-3 --call book-3", "book-3 gas-2-7"),
    ] {
        let calls = project.run(options).exits(0).calls();
        let placed: Vec<_> = calls.iter().map(|call| call["id"].as_str().unwrap()).collect();
        assert_eq!(placed.join(" "), ids, "{options}");
    }
    for (options, message) in [
        ("boko", "did you mean `book`?"),
        ("--tag smok", "did you mean `smoke`?"),
        ("other --tag smoke", "none of the named scenarios"),
        ("--call book", "as in book-0"),
        ("--call book-0 --calls 2", "cannot be used with"),
        ("--repeat 0", "--repeat"),
        ("--caller llm", "add a [caller] table"),
    ] {
        project.run(options).exits(2).says(message);
    }
}

#[test]
fn a_mistake_in_many_files_is_shown_once_with_each_place() {
    let project = Project::calling(&puppet(), "");
    (0..4).for_each(|at| project.write(&format!("scenarios/{at}.toml"), "goal = 'x'\ncolour = 1"));
    let check = project.ringers("check").exits(2).says("4 mistakes");
    assert_eq!(check.stderr.matches("unknown key").count(), 1);
    check.says("also at scenarios/1.toml:2, scenarios/2.toml:2");
}

#[test]
fn check_names_the_reads_that_nothing_answers() {
    let mocks = "tools.a.access = 'read'\ntools.b.access = 'read'\ntools.c.access = 'read'
        mocks = [{ tool = 'a', returns = 1 }]";
    let project = Project::calling(&puppet(), "")
        .with("mocks/a.toml", mocks)
        .with("scenarios/a.toml", "goal = 'x'\nmocks = [{ tool = 'b', returns = 1 }]");
    project.ringers("check").exits(0).says("will be an `error`: c\n");
}

#[cfg(target_os = "linux")]
#[test]
fn two_files_cannot_have_one_id() {
    let project = Project::calling(&puppet(), "")
        .with("scenarios/a.toml", "goal = 'x'")
        .with("scenarios/a.TOML", "goal = 'y'");
    project.ringers("check").exits(2).says("two files in scenarios/ are named `a`");
}
