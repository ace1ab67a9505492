//! Takes each finished call through masking, the checks, the record and the running totals.

use std::sync::Arc;

use crate::project::Project;
use crate::record::{Call, Event, FolderError, Journal, Manifest, Note};
use crate::report::metrics::Metrics;
use crate::settings::Secrets;
use crate::stats::Tally;

pub struct Recorder<'a> {
    project: &'a Project,
    pub journal: Journal,
    /// By the exact checks alone, until the judge has had its pass.
    pub tally: Tally,
    seed: u64,
    pub metrics: Option<Arc<Metrics>>,
    pub last_was_faultless: bool,
    line: Vec<u8>,
}

impl<'a> Recorder<'a> {
    pub fn new(project: &'a Project, manifest: &Manifest, journal: Journal) -> Self {
        Self {
            project,
            journal,
            tally: Tally::new(manifest),
            seed: manifest.seed,
            metrics: None,
            last_was_faultless: false,
            line: Vec::new(),
        }
    }

    /// Leaves the call as it was recorded.
    pub fn record(&mut self, call: &mut Call) -> Result<(), FolderError> {
        self.serialise(call);
        // Masked before grading, so that grading the record again gives the same result.
        if self.project.secrets.occur_in(str::from_utf8(&self.line).expect("JSON is UTF-8")) {
            mask(call, self.project);
            self.serialise(call);
        }
        self.last_was_faultless = call.faults.is_empty();
        let checks = self.project.grading.checks(&call.scenario);
        let mut grade = checks.grade_exactly(call);
        self.tally.add(call, &grade);
        self.metrics.iter().for_each(|metrics| metrics.add(call, grade.verdict));
        if checks.has_judged() {
            grade = checks.awaiting_judge(call, grade, self.seed);
        }
        self.journal.append_line(&self.line, &grade)
    }

    pub fn note(&mut self, note: &Note) -> Result<(), FolderError> {
        self.tally.note(note);
        self.metrics.iter().for_each(|metrics| metrics.note(note));
        self.journal.note(note)
    }

    pub fn secrets(&self) -> &'a Secrets {
        &self.project.secrets
    }

    fn serialise(&mut self, call: &Call) {
        self.line.clear();
        serde_json::to_writer(&mut self.line, call).expect("string keys only");
    }
}

/// Masks what came from outside. Ids and field names stay whole, whatever a secret happens to spell.
fn mask(call: &mut Call, project: &Project) {
    let secrets = &project.secrets;
    let text = |text: &mut String| *text = secrets.mask(text).into_owned();
    for event in call.history.iter_mut().chain(&mut call.events) {
        match event {
            Event::Caller(turn) => turn.text.iter_mut().for_each(text),
            Event::Agent(turn) => turn.text.iter_mut().chain(&mut turn.articles).for_each(text),
            Event::Tool(tool) => {
                text(&mut tool.name);
                [&mut tool.args, &mut tool.result]
                    .into_iter()
                    .for_each(|json| secrets.mask_json(json));
            }
        }
    }
    call.faults.iter_mut().for_each(|fault| text(&mut fault.message));
    call.rejected.iter_mut().for_each(|line| text(&mut line.text));
    call.crosstalk.iter_mut().flatten().for_each(|leak| text(&mut leak.text));
    call.state
        .values_mut()
        .chain(call.variables.values_mut())
        .for_each(|json| secrets.mask_json(json));
}
