//! `kind = "barge_in"`: how soon the agent falls silent when the caller cuts in.

use std::time::Duration;

use super::{Applied, Context, Evidence, Finding, Rule};
use crate::record::millis;
use crate::settings::{Setting, Table};

const USUAL_MAX: Duration = Duration::from_millis(200);

struct BargeIn {
    max_ms: f64,
}

pub fn read(table: &mut Table, _: &Context) -> Option<Box<dyn Rule>> {
    Some(Box::new(BargeIn {
        max_ms: millis(table.read("max", Setting::duration).unwrap_or(USUAL_MAX)),
    }))
}

impl Rule for BargeIn {
    fn apply(&self, evidence: &Evidence) -> Applied {
        let stops =
            evidence.turns().filter_map(|(at, turn)| Some((at, turn.sound.as_ref()?.stop_ms?)));
        let Some((at, ms)) = stops.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return Ok(Finding::not_applicable("the caller never spoke over the agent's voice"));
        };
        let reason = format!(
            "the agent spoke on for {ms:.0} ms after the caller cut in; the limit is {} ms",
            self.max_ms
        );
        Ok(if ms > self.max_ms {
            Finding::fail(reason).at(at)
        } else {
            evidence.if_whole(Finding::pass(reason).at(at))
        })
    }
}
