//! How a run is going: one line that updates on a terminal, and plain lines anywhere else.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::text::{grouped, printable};
use crate::stats::Tally;

const BETWEEN_PLAIN_LINES: Duration = Duration::from_secs(5);

pub struct Progress {
    pub planned: Option<u64>,
    bar: Option<ProgressBar>,
    started: Instant,
    last_line: Instant,
    has_plain_lines: bool,
}

impl Progress {
    pub fn new(planned: Option<u64>, has_plain_lines: bool) -> Self {
        let style =
            || ProgressStyle::with_template("{spinner} {wide_msg}").expect("valid template");
        let bar =
            std::io::stderr().is_terminal().then(|| ProgressBar::new_spinner().with_style(style()));
        Self { planned, bar, started: Instant::now(), last_line: Instant::now(), has_plain_lines }
    }

    pub fn update(&mut self, tally: &Tally, live: u64) {
        match &self.bar {
            Some(bar) => {
                bar.set_message(self.line(tally, live));
                bar.tick();
            }
            None if self.has_plain_lines && self.last_line.elapsed() >= BETWEEN_PLAIN_LINES => {
                self.last_line = Instant::now();
                self.say(&self.line(tally, live));
            }
            None => {}
        }
    }

    pub fn finish(self, tally: &Tally) {
        match &self.bar {
            Some(bar) => bar.finish_and_clear(),
            None if self.has_plain_lines => self.say(&self.line(tally, 0)),
            None => {}
        }
    }

    /// A line on stderr that stays.
    pub fn say(&self, message: &str) {
        // A closed stderr is no reason to lose the run.
        let write = || _ = writeln!(std::io::stderr(), "{}", printable(message));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    fn line(&self, tally: &Tally, live: u64) -> String {
        let verdicts = tally.verdicts;
        let of = self.planned.map(|planned| format!("/{}", grouped(planned))).unwrap_or_default();
        let mut line = format!(
            "{}s: {}{of} calls done",
            self.started.elapsed().as_secs(),
            grouped(verdicts.total())
        );
        let counts = [
            (live, "live"),
            (verdicts.pass, "pass"),
            (verdicts.fail, "fail"),
            (verdicts.invalid, "invalid"),
            (verdicts.error, "error"),
            (tally.dropped(), "dropped"),
        ];
        line.extend(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!(", {} {what}", grouped(*count))),
        );
        line
    }
}
