//! `kind = "crosstalk"`: no other caller's details in this call. They are found as the call ends.

use super::{Applied, Context, Evidence, Finding, Rule};
use crate::record::{Event, Leak};
use crate::settings::{Setting, Table};
use crate::spoken::{Spoken, key, phone_key};

#[derive(Default)]
pub struct Crosstalk {
    /// The agent's own names and numbers, which a caller may happen to share.
    ignored: Vec<String>,
    is_off: bool,
}

pub fn read(table: &mut Table, _: &Context) -> Option<Box<dyn Rule>> {
    let ignored = table.list("ignore", Setting::text);
    let is_off = table.read("off", Setting::flag).unwrap_or(false);
    Some(Box::new(Crosstalk { ignored, is_off }))
}

impl Rule for Crosstalk {
    fn apply(&self, evidence: &Evidence) -> Applied {
        let Some(leaks) = evidence.call.crosstalk.as_ref().filter(|_| !self.is_off) else {
            return Ok(Finding::not_applicable(if self.is_off {
                "switched off"
            } else {
                "this call was not watched"
            }));
        };
        let is_ignored = |leak: &Leak| {
            let key = if leak.field == "phone" { phone_key } else { key };
            self.ignored
                .iter()
                .any(|own| Spoken::new(own).has(&key(&leak.text)) || key(own) == key(&leak.text))
        };
        // No fault of ours can hand the agent another caller's details, so the whole call counts.
        let Some(leak) = leaks.iter().find(|leak| !is_ignored(leak)) else {
            return Ok(evidence.if_whole(Finding::pass("no other caller's details")));
        };
        let act = match evidence.call.events.get(leak.event) {
            Some(Event::Tool(tool)) => format!("passed to {}", tool.name),
            _ => "said".into(),
        };
        let reason = format!(
            "the agent {act} \"{}\", the {} given by the caller of {}",
            leak.text, leak.field, leak.from
        );
        Ok(Finding::fail(reason).at(leak.event))
    }
}
