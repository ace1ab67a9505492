//! The example program's protocol and check, added from outside the crate.

#[path = "../docs/examples/own_ringers/brief.rs"]
mod brief;
#[path = "../docs/examples/own_ringers/plain_lines.rs"]
mod plain_lines;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::ExitCode;
use std::{fs, thread};

use serde_json::{Value, json};

#[test]
fn an_added_protocol_and_check_place_and_grade_calls() {
    let agent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = agent.local_addr().unwrap();
    thread::spawn(move || {
        for socket in agent.incoming().flatten() {
            for line in BufReader::new(&socket).lines().map_while(Result::ok) {
                _ = writeln!(&socket, "You said {}", line.split_once(' ').unwrap().1);
            }
        }
    });
    let project = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(project.path().join(name), text).unwrap();
    let scenario = |line: &str, key: &str| {
        format!("script = ['{line}']\nchecks = [{{ name = 'short', kind = 'brief', {key} = 3 }}]")
    };
    fs::create_dir(project.path().join("scenarios")).unwrap();
    write(
        "ringers.toml",
        &format!("[agent]\nprotocol = 'plain-lines'\naddress = '{address}'\ntools = 'sandboxed'"),
    );
    write("scenarios/a.toml", &scenario("Hello", "max_words"));
    write("scenarios/b.toml", &scenario("Hello out there", "max_word"));

    ringers::add_protocol::<plain_lines::PlainLines>();
    ringers::add_check::<brief::Brief>();
    let out = project.path().join("out");
    let run = || {
        ringers::cli::run([
            "ringers",
            "run",
            "-C",
            project.path().to_str().unwrap(),
            "--concurrency",
            "1",
            "--out",
            out.to_str().unwrap(),
        ])
    };
    assert_eq!(run(), ExitCode::from(2));
    write("scenarios/b.toml", &scenario("Hello out there", "max_words"));
    assert_eq!(run(), ExitCode::from(1));

    let grades = fs::read_to_string(out.join("grades.jsonl")).unwrap();
    let found = grades.lines().map(|line| {
        let grade: Value = serde_json::from_str(line).unwrap();
        let check =
            grade["checks"].as_array().unwrap().iter().find(|check| check["name"] == "short");
        json!([grade["call"], grade["verdict"], check.unwrap()["reason"]])
    });
    assert_eq!(
        Value::from_iter(found),
        json!([
            ["a-0", "pass", "the longest reply had 3 words"],
            ["b-0", "fail", "the longest reply had 5 words"]
        ])
    );
}
