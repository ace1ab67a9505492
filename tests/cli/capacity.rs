//! `ringers capacity`.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::exchanges::{answering_in, ms};
use crate::support::{Project, Reply, Server};

#[test]
fn the_search_finds_the_rate_at_which_the_agent_starts_refusing() {
    // It takes 30 requests a second, and lets a burst of 10 by.
    let allowance = Mutex::new((10.0, Instant::now()));
    let agent = Server::model(move |_| {
        let is_allowed = {
            let (left, since) = &mut *allowance.lock().unwrap();
            let earned = 30.0 * std::mem::replace(since, Instant::now()).elapsed().as_secs_f64();
            let held = f64::min(*left + earned, 10.0);
            *left = if held >= 1.0 { held - 1.0 } else { held };
            held >= 1.0
        };
        std::thread::sleep(Duration::from_millis(200));
        if is_allowed { Reply::say("Hello.") } else { Reply::http(429, "", "slow down") }
    });
    let project = Project::greeting(&agent, "");
    let found =
        project.ringers("capacity --rate 24/s --arrivals even --out search --json").exits(0).json();
    assert!((24.0..40.0).contains(&ms(&found, "rate")), "{found:#}");
    assert!(ms(&found, "broke_at") / ms(&found, "rate") < 1.07);
    assert!((0.19..0.4).contains(&(ms(&found, "calls_live") / ms(&found, "rate"))));
    assert!(found["broke_first"].to_string().contains("HTTP 429"));
    let mut steps = found["steps"].as_array().unwrap().iter();
    let answer = steps.rfind(|step| step["rate"] == found["rate"]).unwrap();
    assert!(ms(answer, "calls") > 7.0 * ms(&found, "rate"), "it is held for 8 s: {found:#}");
    assert_eq!(project.json("search/capacity.json"), found);
    project.ringers("show search/step-02").exits(0).says("96 calls");
}

#[test]
fn the_search_stops_at_its_ceiling_at_a_broken_agent_and_at_its_budget() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "");
    project
        .ringers("capacity --max-rate 10/s --out a")
        .exits(0)
        .says("Capacity: at least 10 calls a second");
    let steps = project.json("a/capacity.json")["steps"].take();
    assert!(
        (79.0..=81.0).contains(&ms(steps.as_array().unwrap().last().unwrap(), "calls")),
        "{steps:#}"
    );
    project.ringers("capacity --out a").exits(2).says("never overwritten");
    project
        .ringers("capacity --out b --set gate.first_p50=1ns")
        .exits(1)
        .says("At rest, this broke first")
        .says("first_p50");
    project.ringers("capacity --out c --max-tokens 100").exits(3).says("--max-tokens");
}

#[test]
fn a_rate_whose_queue_has_yet_to_reach_the_limit_does_not_hold() {
    // One request at a time, 20 a second. At 25 a second, the wait after 2 s is half the limit.
    let desk = Mutex::new(());
    let agent = Server::model(move |_| {
        let _turn = desk.lock().unwrap();
        std::thread::sleep(Duration::from_millis(50));
        Reply::say("Hello.")
    });
    let project = Project::greeting(&agent, "[gate]\nfirst_p95 = '1s'\nabort = true");
    let mut search = project.start("capacity --rate 25/s --arrivals even --out search", |_| {});
    search.wait_until("a fourth step", |_| project.path("search/step-03").exists());
    let found = project.json("search/capacity.json");
    assert!(found["rate"].is_null() && found["broke_at"] == 25.0, "{found:#}");
}
