//! `talk`.

use serde_json::json;

use crate::puppet::{column, puppet, script};
use crate::support::Project;

#[test]
fn a_typed_call_is_recorded_with_its_writes_blocked() {
    let checks = "checks = [{ name = 'none', kind = 'tool', tool = 'book', times = 0 }]";
    let project = Project::calling(&puppet(), "")
        .with("mocks/a.toml", "tools.book = {}")
        .scenario("a", script(&["never said"], checks));
    let typed = "{{ 7*7 }}\r\n\ncall book\n";
    let talk = project
        .feed("talk --out one", typed)
        .exits(0)
        .says("agent: {{ 7*7 }}")
        .says("write blocked")
        .about("one");
    let call = &talk.calls()[0];
    assert_eq!(
        json!([
            call["id"],
            call["end"],
            column(call, "caller", "text"),
            column(call, "caller", "by")[0]
        ]),
        json!(["talk-0", "caller_hung_up", ["{{ 7*7 }}", "call book"], "person"])
    );
    talk.says(&format!("you are {}", call["caller"]["name"].as_str().unwrap()));
    project.feed("talk a", typed).exits(1).says("^ fails none");
    project.ringers("promote one talk-0").exits(0);
}
