//! Watches a run: records calls as they finish, shows progress, and decides when to stop.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};

use super::recorder::Recorder;
use crate::record::{Call, FaultKind, FolderError, Manifest, Party, RunState};
use crate::report::Progress;
use crate::schedule::{Slot, Switchboard};

/// How often the record is flushed and the progress line drawn.
const TICK: Duration = Duration::from_millis(200);
const QUEUED_CALLS: usize = 256;
/// Calls after which an agent that has tools is expected to have used one.
const FIRST_CALLS: u64 = 3;

/// Leaves how the run ended in `manifest`.
pub async fn supervise(
    switchboard: Arc<Switchboard>,
    slots: impl Iterator<Item = Slot> + Send + 'static,
    recorder: &mut Recorder<'_>,
    manifest: &mut Manifest,
) -> Result<(), FolderError> {
    let planned = manifest.scenarios.values().map(|scenario| scenario.planned).sum();
    let mut progress = Progress::new(Some(planned));
    let (sender, mut finished) = mpsc::channel(QUEUED_CALLS);
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut interrupt = std::pin::pin!(tokio::signal::ctrl_c());
    let stop = || [&switchboard.close, &switchboard.stage.hang_up].map(|token| token.cancel());
    tokio::spawn(switchboard.clone().run(slots, sender));
    loop {
        let is_running = manifest.state == RunState::Running;
        tokio::select! {
            call = finished.recv() => {
                let Some(call) = call else { break };
                let call = recorder.record(call)?;
                if let Some(cause) = spoils_every_call(&call).filter(|_| is_running) {
                    (manifest.state, manifest.stopped_by) = (RunState::Aborted, Some(cause));
                    stop();
                }
                let first_calls_are_in = recorder.tally.verdicts.total() == FIRST_CALLS.min(planned);
                if first_calls_are_in && manifest.agent_has_tools && !switchboard.stage.toolbox.was_reached() {
                    progress.say(NO_TOOL_CALLS);
                }
            }
            _ = ticks.tick() => {
                recorder.journal.flush()?;
                progress.update(&recorder.tally, switchboard.live.load(Relaxed));
            }
            _ = &mut interrupt, if is_running => {
                manifest.state = RunState::Interrupted;
                stop();
            }
        }
    }
    if manifest.state == RunState::Running {
        manifest.state = RunState::Finished;
    }
    progress.finish(&recorder.tally);
    Ok(())
}

const NO_TOOL_CALLS: &str = "warning: the agent has tools, but no tool call has reached us in its first calls. \
    If it runs its tools itself, its writes are real: stop now with Ctrl-C. If it is a model, check that its server supports tools";

fn spoils_every_call(call: &Call) -> Option<String> {
    let fault = call
        .faults
        .iter()
        .find(|fault| (fault.whose, fault.kind) == (Party::Caller, FaultKind::Account))?;
    Some(format!("the caller's model refused our key or is out of credit: {}", fault.message))
}
