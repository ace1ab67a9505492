//! `kind = "talk_over"`: how often the agent begins to speak while the caller is speaking.

use super::{Applied, Context, Evidence, Finding, Rule};
use crate::grade::evidence::SPOILED;
use crate::settings::Table;

struct TalkOver {
    max: u64,
}

pub fn read(table: &mut Table, _: &Context) -> Option<Box<dyn Rule>> {
    Some(Box::new(TalkOver {
        max: table.read("max", |times| times.count(0..=1000)).unwrap_or(0).into(),
    }))
}

impl Rule for TalkOver {
    fn apply(&self, evidence: &Evidence) -> Applied {
        let Some(audio) = evidence.call.audio.as_ref().filter(|_| evidence.is_whole) else {
            return Ok(Finding::not_applicable(if evidence.is_whole {
                "the call was not spoken"
            } else {
                SPOILED
            }));
        };
        let reason = format!(
            "times that the agent began over the caller: {}; the limit is {}",
            audio.talk_overs, self.max
        );
        Ok(if audio.talk_overs > self.max { Finding::fail(reason) } else { Finding::pass(reason) })
    }
}
