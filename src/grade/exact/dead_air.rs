//! `kind = "dead_air"`: the longest that the caller waited for a word, our tools' time left out.

use super::{Applied, Context, Evidence, Finding, Rule};
use crate::record::millis;
use crate::settings::Table;

struct DeadAir {
    max_ms: f64,
}

pub fn read(table: &mut Table, _: &Context) -> Option<Box<dyn Rule>> {
    let max =
        table.need("max", "add the longest silence allowed, as in max = \"5s\"")?.duration()?;
    Some(Box::new(DeadAir { max_ms: millis(max) }))
}

impl Rule for DeadAir {
    fn apply(&self, evidence: &Evidence) -> Applied {
        // A turn that failed is the agent's fault already, and is judged here by its length alone.
        if let Some((at, _)) = evidence.turns().find(|(_, turn)| turn.unanswered && !turn.failed) {
            return Ok(Finding::fail("the agent ended its turn without a word").at(at));
        }
        let silences = evidence.turns().filter_map(|(at, turn)| Some((at, turn.silence_ms?)));
        Ok(match silences.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((at, ms)) if ms > self.max_ms => {
                Finding::fail(format!("{ms:.0} ms of silence; the limit is {} ms", self.max_ms))
                    .at(at)
            }
            Some((_, ms)) => evidence
                .if_whole(Finding::pass(format!("at most {} ms of silence", ms.ceil() as u64))),
            None => Finding::not_applicable("no turn was timed"),
        })
    }
}
