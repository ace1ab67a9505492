//! `kind = "command"`.

use serde_json::{Value, json};

use crate::puppet::{puppet, script};
use crate::support::Project;

/// It does as the caller's line says, and notes each start and end.
const GRADER: &str = r#"
echo start >> log
while read -r line; do
    id=${line#*'"id":"'}; id=${id%%'"'*}
    echo "looking at $id"
    echo '{"call": "another", "result": "pass"}'
    case $line in
    *'"text":"good"'*) echo "{\"call\": \"$id\", \"result\": \"pass\"}" ;;
    *'"text":"bad"'*) echo "{\"call\": \"$id\", \"result\": \"fail\", \"reason\": \"too curt\"}" ;;
    *'"text":"nameless"'*) echo '{"result": "pass"}' ;;
    *'"text":"dies"'*) exit 7 ;;
    esac
done
echo end >> log
"#;

fn project(lines: &[&str], more: &str) -> Project {
    let check = format!(
        "[[checks]]\nname = 'own'\nkind = 'command'\ncommand = '/bin/sh \"my grader.sh\"'\n{more}"
    );
    let project =
        Project::calling(&puppet(), "").with("my grader.sh", GRADER).with("checks/a.toml", check);
    lines.iter().enumerate().fold(project, |project, (at, line)| {
        project.scenario(&format!("s{at}"), script(&[line], ""))
    })
}

#[test]
fn one_process_grades_every_call_and_its_verdicts_count() {
    let project = project(&["good", "bad"], "");
    let run = project.run("--repeat 3").exits(1).says("own: too curt");
    assert_eq!(
        json!([run.summary()["verdicts"]["pass"], run.summary()["verdicts"]["fail"]]),
        json!([3, 3])
    );
    assert_eq!(project.read("log"), "start\nend\n");
    assert_eq!(
        project.ringers(&format!("grade {} --json", run.folder)).exits(1).json()["verdicts"],
        run.summary()["verdicts"]
    );
}

#[test]
fn a_grader_that_misbehaves_never_passes_a_call_and_is_started_again() {
    let project =
        project(&["dies", "good", "nameless", "good", "ignored", "good"], "timeout = '1s'");
    let run = project
        .run("--concurrency 1")
        .exits(3)
        .says("exit status: 7")
        .says("did not name the call")
        .says("did not answer in 1s");
    let verdicts = (0..6).map(|at| run.grade(&format!("s{at}-0"))["verdict"].take());
    assert_eq!(
        verdicts.collect::<Value>(),
        json!(["error", "pass", "error", "pass", "error", "pass"])
    );
    project.write(
        "checks/a.toml",
        "checks = [{ name = 'own', kind = 'command', command = ['./absent'] }]",
    );
    project
        .ringers(&format!("grade {}", run.folder))
        .exits(3)
        .says("cannot be started")
        .says("given up on");
}
