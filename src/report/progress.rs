//! How a run is going: one line that updates on a terminal, and plain lines anywhere else.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::text::{grouped, printable};
use crate::stats::Tally;

const BETWEEN_PLAIN_LINES: Duration = Duration::from_secs(5);

struct Status {
    bar: Option<ProgressBar>,
    started: Instant,
    last_line: Instant,
    has_plain_lines: bool,
}

impl Status {
    fn new(has_plain_lines: bool) -> Self {
        let style =
            || ProgressStyle::with_template("{spinner} {wide_msg}").expect("valid template");
        let bar =
            std::io::stderr().is_terminal().then(|| ProgressBar::new_spinner().with_style(style()));
        Self { bar, started: Instant::now(), last_line: Instant::now(), has_plain_lines }
    }

    fn update(&mut self, line: impl FnOnce() -> String) {
        match &self.bar {
            Some(bar) => {
                bar.set_message(self.timed(line()));
                bar.tick();
            }
            None if self.has_plain_lines && self.last_line.elapsed() >= BETWEEN_PLAIN_LINES => {
                self.last_line = Instant::now();
                self.say(&self.timed(line()));
            }
            None => {}
        }
    }

    fn timed(&self, line: String) -> String {
        format!("{}s: {line}", self.started.elapsed().as_secs())
    }

    fn say(&self, message: &str) {
        // A closed stderr is no reason to lose the run.
        let write = || _ = writeln!(std::io::stderr(), "{}", printable(message));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

pub struct Progress {
    pub planned: Option<u64>,
    /// The judge has yet to see the calls that have passed so far.
    pub awaits_judge: bool,
    status: Status,
}

impl Progress {
    pub fn new(planned: Option<u64>, has_plain_lines: bool) -> Self {
        Self { planned, awaits_judge: false, status: Status::new(has_plain_lines) }
    }

    /// For when the terminal is someone's to type in.
    pub fn hide(&mut self) {
        (self.status.bar, self.status.has_plain_lines) = (None, false);
    }

    pub fn update(&mut self, tally: &Tally, live: u64) {
        self.status.update(|| calls_line((self.planned, self.awaits_judge), tally, live));
    }

    pub fn finish(self, tally: &Tally) {
        if self.status.bar.is_none() && self.status.has_plain_lines {
            self.say(&self.status.timed(calls_line((self.planned, self.awaits_judge), tally, 0)));
        }
    }

    /// A line on stderr that stays.
    pub fn say(&self, message: &str) {
        self.status.say(message);
    }
}

fn calls_line((planned, awaits_judge): (Option<u64>, bool), tally: &Tally, live: u64) -> String {
    let verdicts = tally.verdicts;
    let of = planned.map_or_default(|planned| format!("/{}", grouped(planned)));
    let counts = [
        (live, "live"),
        (verdicts.pass, if awaits_judge { "yet to grade" } else { "pass" }),
        (verdicts.fail, "fail"),
        (verdicts.invalid, "invalid"),
        (verdicts.error, "error"),
        (tally.dropped(), "dropped"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts: String =
        counts.map(|(count, what)| format!(", {} {what}", grouped(*count))).collect();
    format!("{}{of} calls done{counts}", grouped(verdicts.total()))
}

pub struct JudgeProgress(Status, u64);

impl JudgeProgress {
    pub fn new() -> Self {
        let mut status = Status::new(true);
        status.update(|| "grading".into());
        Self(status, 0)
    }

    pub fn count_one(&mut self) {
        self.1 += 1;
        self.0.update(|| format!("{} judged", super::plural(self.1, "call")));
    }
}
