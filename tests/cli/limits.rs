//! Input past a stated limit is refused, under a cap on memory.

use std::fs::File;

use crate::puppet::{puppet, script};
use crate::support::Project;

const CAP: &str = "ulimit -v 3000000";

#[test]
fn a_template_that_would_print_gigabytes_is_an_error_of_its_call() {
    let line = "{% for _ in range(100000) %}{{ 'x' * 1000000 }}{% endfor %}";
    let scenario = format!("script = [\"{line}\"]");
    let project = Project::calling(&puppet(), "").with("scenarios/a.toml", scenario);
    project.run_limited(CAP, "").exits(3).says("it gives over 64 MiB");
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
