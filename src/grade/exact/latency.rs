//! `kind = "latency"`: how long each of the agent's turns may take.

use super::{Applied, Context, Evidence, Finding, Rule};
use crate::record::{Measure, millis};
use crate::settings::Table;

struct Latency {
    measure: Measure,
    max_ms: f64,
}

pub fn read(table: &mut Table, _: &Context) -> Option<Box<dyn Rule>> {
    let measure =
        table.read("measure", |measure| measure.choice("measure")).unwrap_or(Measure::First);
    let max = table
        .need("max", "add the longest that a turn may take, as in max = \"2s\"")?
        .duration()?;
    Some(Box::new(Latency { measure, max_ms: millis(max) }))
}

impl Rule for Latency {
    fn apply(&self, evidence: &Evidence) -> Applied {
        if let Some((at, _)) = evidence.turns().find(|(_, turn)| turn.unanswered) {
            return Ok(Finding::fail("a turn went unanswered").at(at));
        }
        let is_first = matches!(self.measure, Measure::First);
        let what = if is_first { "to its first words" } else { "over its turn" };
        let timed = evidence.turns().filter_map(|(at, turn)| {
            Some((at, if is_first { turn.wait_ms() } else { turn.total_ms }?))
        });
        Ok(match timed.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((at, ms)) if ms > self.max_ms => Finding::fail(format!(
                "the agent took {ms:.0} ms {what}; the limit is {} ms",
                self.max_ms
            ))
            .at(at),
            Some((at, ms)) => evidence
                .if_whole(Finding::pass(format!("at most {} ms {what}", ms.ceil() as u64)).at(at)),
            None => Finding::not_applicable("no turn was timed"),
        })
    }
}
