//! `calibrate`.

use serde_json::json;

use crate::judges::{POLITE, vote};
use crate::support::{Project, Reply, Server};

/// Ten calls that the judge passes, the last of them narrowly, and ten that it fails.
fn graded() -> Project {
    let judge = Server::model(|request| match (request.cue("is"), request.vote_number()) {
        ("broken", _) => Reply::say(""),
        ("bad", _) | ("close", 0) => vote("no"),
        _ => vote("yes"),
    });
    let project = ["good", "close", "bad", "broken"]
        .iter()
        .fold(Project::judged_by(&judge, "votes = 3"), |project, name| {
            project.asking(name, &format!("is:{name}"), POLITE)
        });
    project.ringers("run --repeat 10 --out run").exits(3);
    project
}

fn rows(wrong: usize) -> Vec<[String; 3]> {
    let passed = (0..9)
        .map(|trial| format!("good-{trial}"))
        .chain(["close-0".into()])
        .map(|call| (call, "pass"));
    let failed =
        (0..10).map(|trial| (format!("bad-{trial}"), if trial < wrong { "pass" } else { "fail" }));
    passed.chain(failed).map(|(call, label)| [call, "j".into(), label.into()]).collect()
}

fn csv(rows: &[[String; 3]]) -> String {
    rows.iter().fold("call,check,label\n".to_owned(), |text, row| text + &row.join(",") + "\n")
}

#[test]
fn agreement_kappa_confusion_and_stability_match_those_worked_by_hand() {
    let project = graded();
    project.write("labels.csv", csv(&rows(4)));
    let shown =
        project.ringers("calibrate run --labels labels.csv").exits(0).says("j is not ready");
    shown
        .says("Agreement 80%")
        .says("kappa 0.60")
        .says("bad-3: labelled pass, graded fail\n    Because no.");
    let found = &project.ringers("calibrate run --labels labels.csv --json").json()["checks"]["j"];
    assert_eq!(found["confusion"], json!({"pass": {"pass": 10, "fail": 4}, "fail": {"fail": 6}}));
    assert_eq!(
        (&found["stability"], found["disagreements"].as_array().unwrap().len()),
        (&json!(0.95), 4)
    );

    project.write("labels.csv", csv(&rows(3)));
    project.ringers("calibrate run --labels labels.csv").exits(0).says("j is ready");
    project.write("labels.csv", csv(&rows(3)) + "broken-0,j,pass");
    project
        .ringers("calibrate run --labels labels.csv")
        .says("j is not ready")
        .says("graded error");
}

#[test]
fn labels_are_read_as_people_save_them_or_refused_with_the_cause() {
    let (project, clean) = (graded(), csv(&rows(4)));
    let calibrate = |contents: &[u8]| {
        project.write("labels", contents);
        project.ringers("calibrate run --labels labels --json")
    };
    let expected = calibrate(clean.as_bytes()).exits(0).json()["checks"].take();
    let lines = rows(4).into_iter().map(|[call, check, label]| {
        json!({"Call": call, "check": check, "label": label == "pass"}).to_string()
    });
    let utf16 = format!("\u{feff}{}", clean.replace(',', "\t"));
    for contents in [
        format!(
            "\u{feff}My labels\r\n\r\n{}",
            clean
                .replace('\n', " \r\n")
                .replace(',', ";")
                .replace("pass", "PASS")
                .replace("call;", "Call ID;")
        )
        .into(),
        format!("{clean},,\ngood-9,j,\ngood-0,j,yes").into(),
        lines.collect::<Vec<_>>().join("\n\n").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    ] {
        assert_eq!(calibrate(&contents).exits(0).json()["checks"], expected);
    }
    for (contents, message) in [
        (format!("{clean}good-0,j,fail"), "line 2 gives this call and check another label"),
        (format!("{clean}good-9,j,maybe"), "unknown label `maybe`"),
        (format!("{clean}good-99,j,pass"), "labels:22"),
        (format!("{clean}good-9,jj,pass"), "not graded by a check named `jj`"),
        (clean.replace(",label", ",verdict"), "one column named `label`"),
        ("call,check,label".into(), "holds no labels"),
        ("{\"call\": 1}".into(), "this lacks"),
    ] {
        calibrate(contents.as_bytes()).exits(2).says(message);
    }
}
