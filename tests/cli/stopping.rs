//! Signals, kills and full disks, and resuming after them.

use std::fs::OpenOptions;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::exchanges::{answering_in, hold, ms, who_called};
use crate::support::{Project, Reply, Server};

#[test]
fn the_first_signal_lets_live_calls_finish_and_resume_places_the_rest() {
    for signal in ["INT", "TERM"] {
        let agent = answering_in(150);
        let project = Project::greeting(&agent, "");
        let mut running =
            project.start_run("--calls 60 --concurrency 3 --seed 1 --set agent.model=m", |_| {});
        running.wait_until("calls", |running| running.recorded() > 0);
        running.signal(signal);
        let stopped = running.wait().exits(130).says("(interrupted)");
        let (folder, placed) = (&stopped.folder, stopped.calls().len());
        assert!(
            placed < 60
                && stopped
                    .stdout
                    .contains(&format!("ringers run --set 'agent.model=m' --resume {folder}")),
            "{}",
            stopped.stdout
        );
        assert_eq!(
            (agent.requests().len(), &stopped.summary()["verdicts"]["pass"]),
            (placed, &placed.into())
        );

        let resumed = project
            .ringers(&format!("run --resume {folder} --concurrency 30"))
            .exits(0)
            .about(folder);
        assert_eq!(
            (agent.requests().len(), &resumed.summary()["verdicts"]["pass"]),
            (60, &60.into())
        );
        assert_eq!(resumed.summary()["latency"]["first_ms"]["count"], 60);
        let whole = project.run("--calls 60 --concurrency 60 --seed 1").calls();
        assert_eq!(who_called(&resumed.calls()), who_called(&whole));
    }
}

#[test]
fn calls_cut_by_a_second_signal_or_the_grace_period_are_kept_and_placed_again() {
    for (flags, signals) in [("--grace 80s", 2), ("--grace 100ms", 1)] {
        let hangs = Arc::new(AtomicBool::new(true));
        let shared = hangs.clone();
        let agent = Server::model(move |_| {
            if shared.load(SeqCst) { Reply::script(hold) } else { Reply::say("Hello.") }
        });
        let project = Project::greeting(&agent, "timeout = '10m'");
        let mut running = project.start_run(&format!("--calls 6 --concurrency 4 {flags}"), |_| {});
        running.wait_until("four calls", |_| agent.requests().len() == 4);
        for _ in 0..signals {
            running.signal("INT");
            running.wait_until("the notice", |running| running.stderr().contains("4 live calls"));
        }
        let stopped = running.wait().exits(130);
        assert_eq!(
            (&stopped.summary()["ends"]["interrupted"], &stopped.summary()["verdicts"]["error"]),
            (&4.into(), &4.into())
        );

        hangs.store(false, SeqCst);
        let folder = &stopped.folder;
        let resumed = project.ringers(&format!("run --resume {folder}")).exits(0).about(folder);
        assert_eq!((resumed.calls().len(), &resumed.summary()["verdicts"]["pass"]), (6, &6.into()));
        assert_eq!(project.json_lines(&format!("{folder}/cut.jsonl")).len(), 4);
    }
}

#[test]
fn a_killed_run_with_a_torn_line_opens_and_resumes_on_its_own_schedule() {
    let agent = answering_in(20);
    let project = Project::greeting(&agent, "");
    let mut running = project.start_run("--rate 30/s --duration 3s --arrivals even", |_| {});
    running.wait_until("calls", |running| running.recorded() > 0);
    let folder = &running.folder.clone();
    project.ringers(&format!("run --resume {folder}")).exits(2).says("still writing");
    running.signal("KILL");
    let kept = running.recorded();
    drop(running);
    for name in ["calls", "grades", "load"] {
        let mut file = OpenOptions::new()
            .append(true)
            .open(project.path(&format!("{folder}/{name}.jsonl")))
            .unwrap();
        file.write_all(b"{\"id\":\"a-9\",\"text\":\"caf\xc3").unwrap();
    }
    project
        .ringers(&format!("show {folder}"))
        .exits(0)
        .says(&format!("{kept} of 90 calls"))
        .says("killed");

    let resumed = project.ringers(&format!("run --resume {folder}")).exits(0).about(folder);
    let mut due: Vec<_> =
        resumed.calls().iter().map(|call| (ms(call, "planned_ms") * 0.03).round() as u64).collect();
    due.sort();
    assert_eq!(due, Vec::from_iter(0..90));
    let requests = agent.requests().len();
    project.ringers(&format!("run --resume {folder}")).exits(0).says("0 missing calls");
    assert_eq!(agent.requests().len(), requests);
}

#[test]
fn a_disk_that_fills_stops_the_run_and_loses_nothing_written() {
    let agent = answering_in(0);
    let project = Project::greeting(&agent, "");
    // With the signal ignored, a write past the limit fails as it does on a full disk.
    project
        .run_limited("trap '' XFSZ; ulimit -f 40", "--calls 200")
        .exits(3)
        .says("cannot be recorded")
        .says("--resume limited");
    let kept = project.ringers("show limited --json").exits(0).json()["calls"]["finished"]
        .as_u64()
        .unwrap();
    assert!((1..200).contains(&kept));
    let resumed = project.ringers("run --resume limited").exits(0).about("limited");
    assert_eq!((resumed.calls().len(), &resumed.summary()["verdicts"]["pass"]), (200, &200.into()));
}

#[test]
fn resume_refuses_a_changed_project_or_a_run_with_no_fixed_plan() {
    let agent = answering_in(0);
    let project =
        Project::greeting(&agent, "prompt_file = 'prompt.md'").with("prompt.md", "Be kind.");
    let resume =
        |folder: &str, flags: &str| project.ringers(&format!("run --resume {folder} {flags}"));
    resume(&project.run("--duration 100ms").folder, "").exits(2).says("no fixed plan");

    let folder = project.run("").exits(0).folder;
    resume(&folder, "--set agent.model=other").exits(2).says("changed, at settings.agent.model");
    resume(&folder, "--seed 3").exits(2);
    project.write("scenarios/a.toml", "# Only a comment is new.\nscript = ['Hi.']");
    resume(&folder, "").exits(0);
    project.write("prompt.md", "Be curt.");
    resume(&folder, "").exits(2).says("the project has changed");
}
