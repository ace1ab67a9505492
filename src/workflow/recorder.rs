//! Takes each finished call through masking, the checks, the record and the running totals.

use std::collections::HashMap;
use std::sync::Arc;

use super::emitter::Emitter;
use crate::agent::Routing;
use crate::project::Project;
use crate::record::{
    Access, Call, Event, FolderError, Journal, Manifest, Note, RunFolder, Stray, Tier, ToolCall,
};
use crate::report::metrics::Metrics;
use crate::schedule::Clock;
use crate::settings::Secrets;
use crate::stats::Tally;
use crate::tools::gateway::Directory;

pub struct Recorder<'a> {
    project: &'a Project,
    pub journal: Journal,
    /// By the exact checks alone, until the judge has had its pass.
    pub tally: Tally,
    seed: u64,
    pub metrics: Option<Arc<Metrics>>,
    pub emitter: Option<Emitter>,
    pub last_was_faultless: bool,
    has_late_requests: bool,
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
            emitter: None,
            last_was_faultless: false,
            has_late_requests: false,
            line: Vec::new(),
        }
    }

    /// Leaves the call as it was recorded.
    pub fn record(&mut self, call: &mut Call) -> Result<(), FolderError> {
        self.serialise(call);
        // Masked before grading, so that grading the record again gives the same result.
        if self.project.secrets.occur_in(str::from_utf8(&self.line).expect("JSON is UTF-8")) {
            mask(call, &self.project.secrets);
            self.serialise(call);
        }
        self.last_was_faultless = call.faults.is_empty();
        let checks = self.project.grading.checks(&call.scenario);
        let mut grade = checks.grade_exactly(call);
        self.tally.add(call, &grade);
        self.metrics.iter().for_each(|metrics| metrics.add(call, grade.verdict));
        let may_change = checks.has_slow()
            || call.lacks_words()
            || self.project.agent.routing == Routing::Gateway;
        let line = self.tally.verdicts.total() - 1;
        self.emitter.iter_mut().for_each(|emitter| emitter.emit(line, call, &grade, may_change));
        if checks.has_slow() {
            grade = checks.awaiting_the_rest(call, grade, self.seed);
        }
        self.journal.append_line(&self.line, &grade)
    }

    pub fn note(&mut self, note: &Note) -> Result<(), FolderError> {
        self.has_late_requests |= matches!(note, Note::Unmatched(Stray { session: Some(_), .. }));
        self.tally.note(note);
        self.metrics.iter().for_each(|metrics| metrics.note(note));
        self.journal.note(note)
    }

    pub fn note_strays(&mut self, gateway: &Directory, clock: Clock) -> Result<(), FolderError> {
        gateway.take_strays().into_iter().try_for_each(|mut stray| {
            self.secrets().mask_json(&mut stray.args);
            let name = self.secrets().mask(&stray.name).into();
            self.note(&Note::Unmatched(Stray { at_ms: clock.now_ms(), name, ..stray }))
        })
    }

    /// Writes the record again if there are `revised` calls, or requests that came after their call had ended.
    pub fn amend(
        &mut self,
        folder: &RunFolder,
        manifest: &Manifest,
        mut revised: HashMap<String, Call>,
    ) -> Result<(), FolderError> {
        if !self.has_late_requests && revised.is_empty() {
            return Ok(());
        }
        self.journal.start_over()?;
        let judge_tokens = std::mem::replace(&mut self.tally, Tally::new(manifest)).judge_tokens;
        (self.tally.judge_tokens, self.metrics) = (judge_tokens, None);
        let mut late = HashMap::<String, Vec<Stray>>::new();
        for note in folder.notes()? {
            match note? {
                Note::Unmatched(stray) if let Some(session) = stray.session.clone() => {
                    late.entry(session).or_default().push(stray);
                }
                other => self.note(&other)?,
            }
        }
        for call in folder.calls()? {
            let call = call?;
            let mut call = revised.remove(&call.id).unwrap_or(call);
            let strays = late.remove(&*call.session).into_iter().flatten();
            call.events.extend(strays.map(|stray| late_event(stray, call.started_ms)));
            self.record(&mut call)?;
        }
        late.into_values().flatten().try_for_each(|stray| self.note(&Note::Unmatched(stray)))?;
        self.journal.commit()
    }

    pub fn secrets(&self) -> &'a Secrets {
        &self.project.secrets
    }

    fn serialise(&mut self, call: &Call) {
        self.line.clear();
        serde_json::to_writer(&mut self.line, call).expect("string keys only");
    }
}

fn late_event(stray: Stray, started_ms: Option<f64>) -> Event {
    let Stray { at_ms, name, args, result, is_write, .. } = stray;
    let (access, tier) =
        if is_write { (Access::Write, Tier::Canned) } else { (Access::Read, Tier::Unmocked) };
    let at_ms = started_ms.map(|start| at_ms - start);
    Event::Tool(ToolCall {
        at_ms,
        result,
        ok: Some(is_write),
        ..ToolCall::new(name, args, access, tier)
    })
}

/// Masks what came from outside. Ids and field names stay whole, whatever a secret happens to spell.
pub fn mask(call: &mut Call, secrets: &Secrets) {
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
    call.goal.iter_mut().chain(&mut call.tags).for_each(text);
    call.rejected.iter_mut().for_each(|line| text(&mut line.text));
    call.crosstalk.iter_mut().flatten().for_each(|leak| text(&mut leak.text));
    call.state
        .values_mut()
        .chain(Arc::make_mut(&mut call.facts).values_mut())
        .chain(call.variables.values_mut())
        .for_each(|json| secrets.mask_json(json));
}
