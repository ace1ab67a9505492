//! `run --emit`: each call to stdout as it ends. A slow reader must not hold up the calls, so a thread writes.

use std::io::Write;
use std::sync::mpsc;

use tokio::task::{JoinHandle, spawn_blocking};

use super::export::is_sound;
use crate::exchange::Exporter;
use crate::record::{Call, Grade, Verdict};

pub struct Emitter(mpsc::Sender<(Call, Grade)>);

impl Emitter {
    /// The task ends once the emitter is dropped and all has been written.
    pub fn start(exporter: Exporter) -> (Self, JoinHandle<()>) {
        let (sender, calls) = mpsc::channel();
        let writing = spawn_blocking(move || {
            let texts = calls.into_iter().map(|(call, grade)| exporter.write(&call, &grade));
            // If the reader has gone, the run goes on and the record has the calls.
            _ = [exporter.writer.head.into()].into_iter().chain(texts).try_for_each(|text| {
                let mut stdout = std::io::stdout().lock();
                stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
            });
        });
        (Self(sender), writing)
    }

    /// A call whose grade `may_change` has not passed yet.
    pub fn emit(&self, call: &Call, grade: &Grade, may_change: bool) {
        if is_sound(grade.verdict) {
            let verdict = if may_change && grade.verdict == Verdict::Pass {
                Verdict::Ungraded
            } else {
                grade.verdict
            };
            _ = self.0.send((call.clone(), Grade { verdict, ..grade.clone() }));
        }
    }
}
