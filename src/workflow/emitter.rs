//! `run --emit`: each call to stdout as it ends. A slow reader must not hold up the calls, so a thread writes.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};

use tokio::task::{JoinHandle, spawn_blocking};

use super::export::is_sound;
use super::unless_reader_left;
use crate::exchange::Exporter;
use crate::record::{Call, Grade, RunFolder, Verdict};

const QUEUED_CALLS: usize = 256;

pub struct Emitter {
    exporter: Arc<Exporter>,
    queue: SyncSender<(Call, Grade)>,
    writing: JoinHandle<io::Result<()>>,
    /// The line of the record at which the reader fell behind. The rest wait there until the run ends.
    behind_from: Option<u64>,
    pub has_withheld_passes: bool,
}

impl Emitter {
    pub fn start(exporter: Exporter) -> Self {
        let ((queue, calls), exporter) = (sync_channel(QUEUED_CALLS), Arc::new(exporter));
        let own = exporter.clone();
        let writing = spawn_blocking(move || {
            write(own.writer.head)?;
            calls.into_iter().try_for_each(|(call, grade)| write(&own.write(&call, &grade)))
        });
        Self { exporter, queue, writing, behind_from: None, has_withheld_passes: false }
    }

    /// A call whose grade `may_change` has not passed yet.
    pub fn emit(&mut self, line: u64, call: &Call, grade: &Grade, may_change: bool) {
        if self.behind_from.is_some() || !is_sound(grade.verdict) {
            return;
        }
        let is_provisional = may_change && grade.verdict == Verdict::Pass;
        self.has_withheld_passes |= is_provisional;
        let verdict = if is_provisional { Verdict::Ungraded } else { grade.verdict };
        let queued = self.queue.try_send((call.clone(), Grade { verdict, ..grade.clone() }));
        self.behind_from = matches!(queued, Err(TrySendError::Full(_))).then_some(line);
    }

    /// Once the record is whole. Ends when all has been written, or the reader has gone.
    pub async fn finish(self, folder: RunFolder) -> io::Result<()> {
        let Self { exporter, queue, writing, behind_from, .. } = self;
        drop(queue);
        let rest = move || {
            let Some(line) = behind_from else { return Ok(()) };
            folder.graded_calls().map_err(io::Error::other)?.skip(line as usize).try_for_each(
                |graded| {
                    let (call, grade) = graded.map_err(io::Error::other)?;
                    if is_sound(grade.verdict) {
                        write(&exporter.write(&call, &grade))
                    } else {
                        Ok(())
                    }
                },
            )
        };
        let all = async {
            writing.await??;
            spawn_blocking(rest).await?
        };
        unless_reader_left(all.await)
    }
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}
