//! Requests to stop: Ctrl-C, and the SIGTERM that schedulers send.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

use super::{Exit, Stop};

#[cfg(unix)]
pub struct Signals(Signal, Signal);
#[cfg(windows)]
pub struct Signals(CtrlC, CtrlBreak);

impl Signals {
    /// From here on they no longer end the process.
    pub fn catch() -> Result<Self, Stop> {
        #[cfg(unix)]
        let caught = [SignalKind::interrupt(), SignalKind::terminate()].map(signal).into();
        #[cfg(windows)]
        let caught = (ctrl_c(), ctrl_break());
        let (first, second): (io::Result<_>, io::Result<_>) = caught;
        Ok(Self(first.map_err(Stop::no_verdict)?, second.map_err(Stop::no_verdict)?))
    }

    /// Gives up on `work` at a signal. A container's first process must: none would end it.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Stop> {
        tokio::select! {
            done = work => Ok(done),
            () = self.next() => Err(Stop { exit: Exit::Interrupted, message: "Stopped.".into() }),
        }
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
