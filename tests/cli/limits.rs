//! Input past a stated limit is refused, under a cap on memory.

use std::fs::{self, File};

use serde_json::json;

use crate::puppet::{puppet, script};
use crate::support::Project;

const CAP: &str = "ulimit -v 1500000";

#[test]
fn a_template_that_would_take_gigabytes_is_an_error_of_its_call() {
    let growing = |step: &str| {
        format!(
            "{{% set ns = namespace(all=[1]) %}}{{% for _ in range(100000) %}}{{%- set ns.all = {step} -%}}{{% endfor %}}"
        )
    };
    let project = Project::calling(&puppet(), "");
    for (template, cause) in [
        ("{% for _ in range(100000) %}{{ 'x' * 1000000 }}{% endfor %}".into(), "over 8 MiB"),
        ("{{ [range(99999)] * 9999 }}".into(), "it gives over 8 MiB"),
        (growing("ns.all + ns.all"), "over 1000000 items"),
        (growing("[ns.all]"), "100 levels"),
        (growing("{'a': {'b': ns.all}}"), "100 levels"),
        (growing("[ns]") + "{{ ns }}", "could then hold itself"),
        (growing("ns.all ~ ns.all"), "million steps"),
    ] {
        project.write("scenarios/a.toml", script(&["hi"], &format!("facts.a = \"{template}\"")));
        project.run_limited(CAP, "").exits(3).says(cause);
        fs::remove_dir_all(project.path("limited")).unwrap();
    }
}

#[test]
fn the_limit_on_what_is_set_changes_no_value() {
    let line = "{% set ns = namespace(all=[]) %}{% for n in range(3) %}{% set ns.all = ns.all + [n] %}{% endfor %} \
        {%- set a, b = 'x %} =', {'k': {'j': 2}} -%} {% set c | replace('a', 'b') %}a{% endset %}\
        {{ ns.all }} {{ a }} {{ b.k.j }} {{ c }} {% raw %}{% set d = 1 %}{% endraw %}";
    let project = Project::calling(&puppet(), "").with("scenarios/a.toml", script(&[line], ""));
    let said = &project.run("").exits(0).calls()[0]["events"][0]["text"];
    assert_eq!(said, "[0,1,2] x %} = 2 b {% set d = 1 %}");
}

#[test]
fn a_mistake_in_a_set_is_found_as_it_was_written() {
    let project = Project::calling(&puppet(), "");
    for (line, cause) in [("{% set x = 1 + %}", "end of block"), ("{% set x = 1) + (2 %}", "`)`")] {
        project.write("scenarios/a.toml", script(&[line], ""));
        project.ringers("check").exits(2).says(cause);
    }
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    for (name, mebibytes, cause) in
        [("mocks/a.toml", 5, "over 4 MiB; keep"), ("data/a.json", 8 << 10, "over 64 MiB")]
    {
        let project = Project::calling(&puppet(), "").scenario("a", script(&["hi"], ""));
        project.write(name, "");
        File::create(project.path(name)).unwrap().set_len(mebibytes << 20).unwrap();
        project.run_limited(CAP, "").exits(2).says(&format!("{name}: it is {cause}"));
    }
}

#[test]
fn a_template_with_a_long_chain_of_operators_is_a_mistake() {
    let sum = |terms: usize| script(&[&format!("{{{{ 0{} }}}}", "+1".repeat(terms))], "");
    let project = Project::calling(&puppet(), "").with("scenarios/a.toml", sum(500));
    assert_eq!(project.run("").exits(0).calls()[0]["events"][0]["text"], "500");
    project.write("scenarios/a.toml", sum(20_000));
    project.ringers("check").exits(2).says("500 operators at most");
}

#[test]
fn an_import_of_one_endless_line_is_refused() {
    let project = Project::empty();
    File::create(project.path("a.jsonl")).unwrap().set_len(8 << 30).unwrap();
    project.ringers("import a.jsonl").exits(2).says("256 MiB at most");
}

#[test]
fn an_imported_call_that_is_too_large_is_left_out_and_the_rest_are_kept() {
    let huge = "x".repeat(32 << 20);
    let call = |text: &str| json!({"messages": [{"role": "user", "content": text}]});
    for text in [
        format!("{}\n{}\n", call("hi"), call(&huge)),
        format!("call,role,text\n1,user,hi\n2,user,{huge}"),
    ] {
        let project = Project::empty().with("calls", text);
        let import = project.ringers("import calls --out kept").about("kept");
        assert_eq!(import.exits(2).says("a call may be 32 MiB at most").calls().len(), 1);
    }
}
