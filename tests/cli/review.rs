//! The server behind `review`. Its page is tested in a browser.

use std::net::SocketAddr;

use serde_json::json;

use crate::exchanges::SPEAKS;
use crate::puppet::{puppet, script};
use crate::support::{Project, ask};

#[test]
fn only_the_token_can_label_and_promote_and_calibrate_reads_the_labels() {
    let project = Project::calling(&puppet(), "").scenario("a", script(&["mute"], SPEAKS));
    project.ringers("run --repeat 2").exits(1);
    project.ringers("calibrate last").exits(2).says("no labels yet");
    let mut serving = project.start("review last", |_| {});
    serving.wait_until("the address", |serving| serving.stdout().ends_with("/\n"));
    let url = serving.stdout().split_once("http://").unwrap().1.trim().to_owned();
    let (address, token) = url.split_once('/').unwrap();
    let address: SocketAddr = address.parse().unwrap();
    let label = |token: &str, call, label| {
        ask(
            address,
            &format!("POST /{token}labels"),
            "",
            &json!({"call": call, "check": "speaks", "label": label}),
        )
        .0
    };
    assert_eq!(
        [
            ask(address, "GET /wrong/", "", &json!({})).0,
            label("wrong/", "a-0", json!("pass")),
            label(token, "a-9", json!("pass"))
        ],
        [404, 404, 400]
    );
    for (call, given) in [
        ("a-0", json!("pass")),
        ("a-1", json!("pass")),
        ("a-0", json!("fail")),
        ("a-1", json!(null)),
    ] {
        assert_eq!(label(token, call, given), 200);
    }
    let promote = || ask(address, &format!("POST /{token}promote"), "", &json!({"call": "a-1"})).0;
    assert_eq!([promote(), promote()], [200, 400]);
    drop(serving);
    assert!(project.read("scenarios/regression-a-1.toml").contains("speaks"));
    project.ringers("calibrate last").exits(0).says("100%");
}
