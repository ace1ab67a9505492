//! `kind = "talk_ratio"`: the agent's share of the words in a call, or of the talk in a spoken one.

use super::{Applied, Context, Evidence, Finding, Rule};
use crate::settings::Table;
use crate::spoken::count_words;

struct TalkRatio {
    min: f64,
    max: f64,
}

pub fn read(table: &mut Table, _: &Context) -> Option<Box<dyn Rule>> {
    if !table.has("min") {
        table.need("max", "add the agent's largest share of the words, as in max = 0.7");
    }
    let min = table.read("min", |share| share.number(0.0..=1.0)).unwrap_or(0.0);
    let max = table.read("max", |share| share.number(min..=1.0)).unwrap_or(1.0);
    Some(Box::new(TalkRatio { min, max }))
}

impl Rule for TalkRatio {
    fn apply(&self, evidence: &Evidence) -> Applied {
        let replies: Vec<_> =
            evidence.replies().map(|(at, text)| (count_words(text), at)).collect();
        let agent: usize = replies.iter().map(|(words, _)| words).sum();
        let caller: usize = evidence.lines().map(|(_, text)| count_words(text)).sum();
        let (agent, caller, of) = match &evidence.call.audio {
            Some(audio) => (audio.agent_ms, audio.caller_ms, "time"),
            None => (agent as f64, caller as f64, "words"),
        };
        if agent == 0.0 || caller == 0.0 {
            return Ok(Finding::not_applicable("one side said nothing"));
        }
        let share = agent / (agent + caller);
        let reason = format!("the agent spoke {:.0}% of the {of}", share * 100.0);
        Ok(evidence.if_whole(if share > self.max {
            Finding::fail(format!("{reason}, over {:.0}%", self.max * 100.0))
                .at(replies.iter().max().map(|(_, at)| *at))
        } else if share < self.min {
            Finding::fail(format!("{reason}, under {:.0}%", self.min * 100.0))
        } else {
            Finding::pass(reason)
        }))
    }
}
