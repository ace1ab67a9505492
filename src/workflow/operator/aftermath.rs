//! What follows a run's last call: late requests, unrecognised speech, the slow checks and the reports.

use std::collections::HashMap;

use super::{Operator, Run};
use crate::record::{FolderError, Manifest, RunFolder, RunState};
use crate::stats::{Summary, Tally};
use crate::tools::gateway::Serving;
use crate::workflow::grading::{Pass, tally_of};
use crate::workflow::probe::AFTERMATH;
use crate::workflow::{voice, write_up};

impl Operator<'_> {
    pub(super) async fn conclude(
        &mut self,
        Run { folder, manifest, recorder, clock, .. }: &mut Run<'_>,
    ) -> Result<Summary, FolderError> {
        if let Some(Serving { directory, .. }) = &self.gateway {
            if manifest.state == RunState::Running {
                tokio::time::sleep(AFTERMATH).await;
            }
            recorder.note_strays(directory, *clock)?;
        }
        let mut recognised = HashMap::new();
        if let Some(speech) = &self.project.speech
            && speech.listen.is_some()
            && manifest.state != RunState::Interrupted
        {
            recorder.journal.flush()?;
            match self.signals.unless_stopped(voice::recognise_the_rest(speech, folder)).await {
                Ok(calls) => recognised = calls?,
                Err(_) => manifest.state = RunState::Interrupted,
            }
        }
        recorder.amend(folder, manifest, recognised)?;
        if manifest.state == RunState::Running {
            manifest.state = RunState::Finished;
        }
        recorder.journal.sync()?;
        let was_interrupted =
            self.has_slow_checks && self.judge_calls(folder, manifest, &mut recorder.tally).await?;
        let summary = write_up(folder, manifest, &recorder.tally)?;
        // The calls themselves were not interrupted, so the folder does not say that they were.
        manifest.state = if was_interrupted { RunState::Interrupted } else { manifest.state };
        Ok(summary)
    }

    /// Only once no call is live, so that it takes nothing from them. Gives whether it was interrupted.
    async fn judge_calls(
        &mut self,
        folder: &RunFolder,
        manifest: &Manifest,
        tally: &mut Tally,
    ) -> Result<bool, FolderError> {
        folder.write_manifest(manifest)?;
        if manifest.state == RunState::Interrupted {
            *tally = tally_of(folder, manifest)?;
            return Ok(true);
        }
        let purse = self.purse.less(tally).share_of(manifest.shard);
        let (grading, judge, signals) =
            (&self.project.grading, self.judge, Some(&mut self.signals));
        let was_interrupted;
        (*tally, was_interrupted) =
            Pass { grading, folder, manifest, judge, signals, purse }.regrade().await?;
        Ok(was_interrupted)
    }
}
