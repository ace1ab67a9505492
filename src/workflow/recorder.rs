//! Takes each finished call through masking, the checks, the record and the running totals.

use crate::project::Project;
use crate::record::{Call, Event, FolderError, Journal};
use crate::stats::Tally;

pub struct Recorder<'a> {
    project: &'a Project,
    pub journal: Journal,
    pub tally: Tally,
}

impl<'a> Recorder<'a> {
    pub fn new(project: &'a Project, journal: Journal) -> Self {
        Self { project, journal, tally: Tally::default() }
    }

    /// Gives the call back as it was recorded.
    pub fn record(&mut self, mut call: Call) -> Result<Call, FolderError> {
        let checks = &self.project.checks[&call.scenario];
        let mut line = to_line(&call);
        // Masked before grading, so that grading the record again gives the same result.
        if self.project.secrets.occur_in(&line) {
            mask(&mut call, self.project);
            line = to_line(&call);
        }
        let grade = checks.grade(&call);
        self.tally.add(&call, &grade);
        self.journal.append(&line, &grade)?;
        Ok(call)
    }
}

fn to_line(call: &Call) -> String {
    let mut line = Vec::with_capacity(8192);
    serde_json::to_writer(&mut line, call).expect("string keys only");
    String::from_utf8(line).expect("JSON is UTF-8")
}

/// Masks what came from outside. Ids and field names stay whole, whatever a secret happens to spell.
fn mask(call: &mut Call, project: &Project) {
    let secrets = &project.secrets;
    let text = |text: &mut String| *text = secrets.mask(text).into_owned();
    for event in &mut call.events {
        match event {
            Event::Caller(turn) => turn.text.iter_mut().for_each(text),
            Event::Agent(turn) => turn.text.iter_mut().for_each(text),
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
    call.state.values_mut().for_each(|json| secrets.mask_json(json));
}
