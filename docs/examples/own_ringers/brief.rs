//! `kind = "brief"`: no reply is longer than `max_words`.

use ringers::CustomCheck;
use ringers::record::{Call, Event, Outcome};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Brief {
    max_words: usize,
}

impl CustomCheck for Brief {
    const KIND: &str = "brief";
    const READS_TOOLS: bool = false;

    fn apply(&self, call: &Call) -> (Outcome, String) {
        let lengths = call.events.iter().filter_map(|event| match event {
            Event::Agent(turn) => Some(turn.text.as_ref()?.split_whitespace().count()),
            _ => None,
        });
        let Some(longest) = lengths.max() else {
            return (Outcome::NotApplicable, "the agent said nothing".into());
        };
        let outcome = if longest > self.max_words { Outcome::Fail } else { Outcome::Pass };
        (outcome, format!("the longest reply had {longest} words"))
    }
}
