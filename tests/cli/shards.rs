//! `--shard`, `--start-at` and `merge`.

use jiff::{SignedDuration, Timestamp};

use crate::exchanges::{answering_in, who_called};
use crate::support::Project;

#[test]
fn merged_shards_hold_exactly_the_calls_of_the_unsharded_run() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "")
        .scenario("c", "script = ['Hi.']\nweight = 2.5\nfacts.x.one_of = [1, 2, 3]");
    for (nth, load) in ["--repeat 7", "--calls 31", "--stage 200/s:300ms"].into_iter().enumerate() {
        let whole = project.run(&format!("{load} --seed 5")).exits(0);
        let shards = [2, 0, 1].map(|index| {
            project.run(&format!("{load} --seed 5 --shard {index}/3")).exits(0).folder
        });
        let out = format!("merged-{nth}");
        let merged = project
            .ringers(&format!("merge {} --out {out}", shards.join(" ")))
            .exits(0)
            .about(&out);
        assert_eq!(who_called(&merged.calls()), who_called(&whole.calls()));
        for figure in ["calls", "verdicts", "scenarios", "pass_k"] {
            assert_eq!(merged.summary()[figure], whole.summary()[figure], "{figure}");
        }
        assert_eq!(project.ringers(&format!("show {out} --json")).json(), merged.summary());
    }
}

#[test]
fn merge_refuses_strangers_and_repeats_and_reports_what_is_missing() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "");
    let run = |flags: &str| project.run(flags).exits(0).folder;
    let first = run("--calls 8 --seed 1 --shard 0/2");
    for (flags, message) in [
        ("--calls 8 --seed 2 --shard 1/2", "differ in the seed"),
        ("--calls 9 --seed 1 --shard 1/2", "differ in the load"),
        ("--calls 8 --seed 1 --shard 1/3", "the number of shards"),
        ("--calls 8 --seed 1 --shard 1/2 --set agent.model=x", "settings.agent.model"),
        ("--calls 8 --seed 1 --shard 1/2 --set gate.pass_rate=0", "differ in the gate"),
        ("--calls 8 --seed 1 --shard 0/2", "are both shard 0/2"),
        ("--calls 8 --seed 1", "is not a shard"),
    ] {
        project
            .ringers(&format!("merge {first} {} --out merged", run(flags)))
            .exits(2)
            .says(message);
    }
    project
        .ringers(&format!("merge {first} --out merged"))
        .exits(3)
        .says("these are missing: 1")
        .says("4 of 8 calls");
    project.ringers(&format!("merge {first} --out merged")).exits(2).says("never overwritten");
    assert_eq!(project.ringers("run --resume merged").exits(0).about("merged").calls().len(), 8);

    project.run("--shard 0/2").exits(2).says("--seed");
    project.run("--seed 1 --shard 2/2").exits(2).says("count from 0");
    project.run("--seed 1 --shard 0/2 --duration 1s").exits(2).says("fixed plan");
}

#[test]
fn shards_wait_for_their_start_and_their_live_calls_add_up() {
    let agent = answering_in(1200);
    let project = Project::greeting(&agent, "");
    let start = Timestamp::now() + SignedDuration::from_secs(2);
    let flags = |index| {
        format!("--calls 10 --concurrency 10 --seed 1 --start-at {start} --shard {index}/2")
    };
    let running = [0, 1].map(|index| project.start_run(&flags(index), |_| {}));
    let folders = running.map(|running| running.wait().exits(0).folder);
    let merged = project
        .ringers(&format!("merge {} --out merged", folders.join(" ")))
        .exits(0)
        .about("merged");
    assert!(
        project.json("merged/run.json")["started"].as_str().unwrap().parse::<Timestamp>().unwrap()
            >= start
    );
    assert_eq!(merged.summary()["load"]["peak_live"], 10);

    let late = project.run(&flags(1)).exits(0).says("--start-at has passed").folder;
    project
        .ringers(&format!("merge {} {late} --out apart", folders[0]))
        .exits(0)
        .says("The shards started up to");
}

#[test]
fn the_shard_is_read_from_kubernetes_or_slurm() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "");
    let run = |shard: &str, variables: &[(&str, &str)]| {
        project
            .start_run(&format!("--calls 9 --seed 1 --shard {shard}"), |command| {
                _ = command.envs(variables.to_vec())
            })
            .wait()
    };
    let slurm = |max| {
        [
            ("SLURM_ARRAY_TASK_ID", "3"),
            ("SLURM_ARRAY_TASK_MIN", "1"),
            ("SLURM_ARRAY_TASK_MAX", max),
            ("SLURM_ARRAY_TASK_COUNT", "4"),
        ]
    };
    run("auto", &slurm("4")).exits(0).says("shard 2/4");
    run("auto", &slurm("7")).exits(2).says("plain range");
    run("auto/3", &[("JOB_COMPLETION_INDEX", "1")]).exits(0).says("shard 1/3");
    run("auto", &[("JOB_COMPLETION_INDEX", "1")]).exits(2).says("how many shards");
    run("auto/3", &[]).exits(2).says("JOB_COMPLETION_INDEX");
}

#[test]
fn a_shard_that_is_given_no_calls_succeeds_quietly() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "").with("mocks/m.toml", "tools.book = {}");
    let run = project.run("--calls 1 --seed 1 --shard 1/2 --set gate.first_p95=1s").exits(0);
    assert_eq!(run.summary()["calls"]["planned"], 0);
    assert!(!run.stdout.contains("writes"), "{}", run.stdout);
}

#[test]
fn a_signal_while_waiting_to_start_leaves_no_run() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "");
    let start = Timestamp::now() + SignedDuration::from_secs(80);
    let mut running = project.start_run(&format!("--start-at {start}"), |_| {});
    running.wait_until("the wait", |running| running.stderr().contains("Waiting"));
    running.signal("TERM");
    let stopped = running.wait().exits(130).says("Stopped.");
    assert!(!project.path(&stopped.folder).exists());
}

#[test]
fn a_scenario_is_not_left_to_one_shard() {
    let project = Project::greeting(&answering_in(0), "");
    let summary = project.run("--repeat 20 --seed 1 --shard 0/2").exits(0).summary();
    assert_eq!(summary["calls"]["finished"], 20);
    assert!((5..=15).contains(&summary["scenarios"]["a"]["planned"].as_u64().unwrap()));
}
