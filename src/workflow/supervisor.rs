//! Watches a run: records calls as they finish, shows progress, and decides when to stop.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval_at, sleep};

use super::recorder::Recorder;
use super::signals::Signals;
use super::vitals::Pulse;
use crate::record::{Call, FolderError, Halt, HaltCause, Manifest, Note, RunState};
use crate::report::{Progress, plural};
use crate::schedule::{News, Slot, Switchboard};
use crate::stats::plain_breach;

/// How often the record is flushed and the progress line drawn.
const TICK: Duration = Duration::from_millis(200);
const SECOND: Duration = Duration::from_secs(1);
const QUEUED_NEWS: usize = 256;
/// Calls after which an agent that has tools is expected to have used one.
const FIRST_CALLS: u64 = 3;

const NO_TOOL_CALLS: &str = "warning: the agent has tools, but no tool call has reached us in its first calls. \
    If it runs its tools itself, its writes are real: stop now with Ctrl-C, twice. If it is a model, check that its server supports tools";
const OUT_OF_BUDGET: &str = "the run stopped so as not to pass its --max-cost or --max-tokens; to go on, resume it with a higher one";

pub struct Supervisor<'a, 'p> {
    pub switchboard: Arc<Switchboard>,
    pub recorder: &'a mut Recorder<'p>,
    /// Is left saying why the run stopped, if it stopped early.
    pub manifest: &'a mut Manifest,
    pub progress: Progress,
    /// How long live calls have to finish once the run is stopped.
    pub grace: Duration,
    pub is_first_run: bool,
}

impl Supervisor<'_, '_> {
    pub async fn watch(
        mut self,
        slots: impl Iterator<Item = Slot> + Send + 'static,
        signals: &mut Signals,
    ) -> Result<(), FolderError> {
        let board = self.switchboard.clone();
        // If the record fails, no call goes on unrecorded.
        let _hang_up_on_return = board.venue.hang_up.drop_guard_ref();
        let [mut ticks, mut seconds] = [TICK, SECOND].map(|period| {
            let mut ticks = interval_at(board.clock.start + period, period);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
            ticks
        });
        let grace = self.grace;
        let mut grace_ends = pin!(async {
            board.close.cancelled().await;
            sleep(grace).await;
            board.venue.hang_up.cancel();
            std::future::pending().await
        });
        let (mut pulse, mut news, mut signalled) = (Pulse::start(), Vec::new(), false);
        let (sender, mut receiver) = mpsc::channel(QUEUED_NEWS);
        tokio::spawn(board.clone().run(slots, sender));
        loop {
            tokio::select! {
                count = receiver.recv_many(&mut news, QUEUED_NEWS) => {
                    if count == 0 {
                        break;
                    }
                    news.drain(..).try_for_each(|news| self.take(news))?;
                }
                _ = ticks.tick() => {
                    self.note_unmatched()?;
                    self.recorder.journal.flush()?;
                    self.progress.update(&self.recorder.tally, board.gauges.live());
                    self.weigh_gate();
                }
                _ = seconds.tick() => self.recorder.note(&Note::Vitals(pulse.read(&board)))?,
                () = signals.next() => self.interrupt(std::mem::replace(&mut signalled, true)),
                () = &mut grace_ends => {}
            }
        }
        self.recorder.note(&Note::Vitals(pulse.read(&board)))?;
        if board.venue.budget.as_ref().is_some_and(|budget| budget.ran_out()) {
            self.halt(HaltCause::Budget, OUT_OF_BUDGET.into());
        }
        self.note_unmatched()?;
        self.progress.finish(&self.recorder.tally);
        Ok(())
    }

    fn take(&mut self, news: News) -> Result<(), FolderError> {
        match news {
            News::Dropped(dropped) => self.recorder.note(&Note::Dropped(dropped)),
            News::Finished(mut call) => {
                self.recorder.record(&mut call).map(|()| self.react_to(&call))
            }
        }
    }

    fn note_unmatched(&mut self) -> Result<(), FolderError> {
        let Switchboard { venue, clock, .. } = &*self.switchboard;
        venue.gateway.as_ref().map_or(Ok(()), |gateway| self.recorder.note_strays(gateway, *clock))
    }

    fn react_to(&mut self, call: &Call) {
        if let Some(fault) = call.faults.iter().find(|fault| fault.spoils_every_call()) {
            let message = format!(
                "the caller's model refused our key or is out of credit: {}",
                fault.message
            );
            self.halt(HaltCause::CallerAccount, message);
            self.switchboard.venue.hang_up.cancel();
        }
        let first_calls = self.progress.planned.unwrap_or(FIRST_CALLS).min(FIRST_CALLS);
        if self.recorder.tally.verdicts.total() == first_calls
            && self.is_first_run
            && self.manifest.agent_has_tools
            && !self.switchboard.venue.toolbox.was_reached()
        {
            self.progress.say(NO_TOOL_CALLS);
        }
    }

    fn weigh_gate(&mut self) {
        if self.manifest.gate.abort
            && self.manifest.state == RunState::Running
            && let Some(breach) = plain_breach(&self.recorder.tally, &self.manifest.gate)
        {
            self.progress.say(&format!("Stopping, as {breach}"));
            self.halt(HaltCause::Gate, format!("gate.abort stopped the run, as {breach}"));
        }
    }

    fn halt(&mut self, cause: HaltCause, message: String) {
        if self.manifest.state == RunState::Running {
            (self.manifest.state, self.manifest.stopped_by) =
                (RunState::Aborted, Some(Halt { cause, message }));
        }
        self.switchboard.close.cancel();
    }

    fn interrupt(&mut self, is_second_time: bool) {
        self.manifest.state = RunState::Interrupted;
        if is_second_time {
            return self.switchboard.venue.hang_up.cancel();
        }
        self.switchboard.close.cancel();
        let live = plural(self.switchboard.gauges.live(), "live call");
        self.progress.say(&format!(
            "Stopping: waiting up to {:?} for {live}. Ctrl-C again stops at once.",
            self.grace
        ));
    }
}
