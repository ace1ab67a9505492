//! The run folder that `monitor` adds to.

use std::path::PathBuf;

use jiff::Timestamp;

use super::alarm::{Alarm, Pace};
use super::intake::Delivery;
use crate::grade::Grading;
use crate::record::{
    Call, FolderError, Grade, Invocation, Journal, Manifest, Note, RunFolder, RunState,
};
use crate::stats::{Summary, Tally};
use crate::workflow::ledger::{Ledger, mask_incoming};
use crate::workflow::{Stop, begin_write_up, note};

pub struct Record {
    pub folder: RunFolder,
    pub journal: Journal,
    pub ledger: Ledger,
    /// Of the calls that have their grades.
    pub tally: Tally,
    pub is_report_stale: bool,
}

impl Record {
    /// Also gives the calls at the end of the folder that were never graded.
    pub fn open(
        path: PathBuf,
        invocation: Invocation,
        grading: &Grading,
        alarm: &Alarm,
    ) -> Result<(Self, Vec<Call>), Stop> {
        if RunFolder::check_free(&path).is_ok() {
            RunFolder::create(
                &path,
                &Manifest::unplanned(invocation.clone(), "production".into()),
            )?;
        }
        let folder = RunFolder::open(&path)?;
        let manifest = folder.manifest()?;
        if !manifest.is_imported() {
            return Err(Stop::bad_input(format!(
                "{} holds test calls, to which production calls are never added; choose another folder",
                path.display()
            )));
        }
        let mut today = manifest.clone();
        grading.sign(&mut today);
        let digests = |manifest: &Manifest| {
            manifest.scenarios.values().map(|plan| plan.digests.clone()).collect::<Vec<_>>()
        };
        if digests(&manifest) != digests(&today) {
            note(&format!(
                "warning: the checks have changed, and earlier calls keep their grades; `ringers grade` applies these to all of {}",
                path.display()
            ));
        }
        let (journal, tally) = (folder.rewrite()?, Tally::new(&manifest));
        let ledger = Ledger::new(Manifest { invocation, state: RunState::Running, ..manifest });
        let mut this = Self { folder, journal, ledger, tally, is_report_stale: true };
        let ungraded = this.carry_over(alarm)?;
        this.save_manifest(grading)?;
        Ok((this, ungraded))
    }

    /// Copies the record, less any torn line.
    fn carry_over(&mut self, alarm: &Alarm) -> Result<Vec<Call>, FolderError> {
        let (mut grades, mut ungraded) = (self.folder.grades()?, Vec::new());
        for call in self.folder.calls()? {
            let call = call?;
            self.ledger.recall(&call);
            self.journal.append_call(&call)?;
            match grades
                .next()
                .transpose()?
                .filter(|grade| ungraded.is_empty() && grade.call == call.id)
            {
                Some(grade) => {
                    _ = [Pace::Exact, Pace::Slow].map(|pace| alarm.count(&call, &grade, pace));
                    self.add_grade(&call, &grade);
                }
                None => ungraded.push(call),
            }
        }
        self.folder.notes()?.try_for_each(|note| self.note(&note?))?;
        self.tally.judge_tokens = self.folder.judge_tokens()?;
        self.journal.commit().map(|()| ungraded)
    }

    pub fn add_grade(&mut self, call: &Call, grade: &Grade) {
        self.tally.add(call, grade);
        self.journal.append_grade(grade);
        self.is_report_stale = true;
    }

    pub fn note(&mut self, note: &Note) -> Result<(), FolderError> {
        self.tally.note(note);
        self.is_report_stale = true;
        self.journal.note(note)
    }

    /// The work of writing one as of now.
    pub fn report(
        &mut self,
    ) -> Result<impl FnOnce() -> Result<Summary, FolderError> + Send + use<>, FolderError> {
        self.is_report_stale = false;
        self.journal.sync()?;
        begin_write_up(&self.folder, &self.ledger.manifest, &self.tally)
    }

    /// Gives the calls that are new. Every sender has its receipt by then.
    pub fn store(
        &mut self,
        batch: &mut Vec<Delivery>,
        grading: &Grading,
    ) -> Result<Vec<Call>, FolderError> {
        let (mut calls, mut receipts) = (Vec::new(), Vec::new());
        for Delivery { mut incoming, receipt } in batch.drain(..) {
            let id = incoming.call.id.clone();
            incoming.call.began.get_or_insert_with(Timestamp::now);
            mask_incoming(&mut incoming, &grading.secrets);
            let admitted =
                (!incoming.call.synthetic).then(|| self.ledger.admit(incoming)).transpose();
            let outcome = admitted.map(|admitted| match admitted {
                None => (id, "synthetic"),
                Some(None) => (id, "repeat"),
                Some(Some(call)) => (calls.push_mut(call).id.clone(), "recorded"),
            });
            receipts.push((receipt, outcome));
        }
        self.save_manifest(grading)?;
        calls.iter().try_for_each(|call| self.journal.append_call(call))?;
        self.journal.sync()?;
        receipts.into_iter().for_each(|(receipt, outcome)| _ = receipt.send(outcome));
        Ok(calls)
    }

    fn save_manifest(&mut self, grading: &Grading) -> Result<(), FolderError> {
        if std::mem::take(&mut self.ledger.is_amended) {
            grading.sign(&mut self.ledger.manifest);
            self.folder.write_manifest(&self.ledger.manifest)?;
        }
        Ok(())
    }
}
