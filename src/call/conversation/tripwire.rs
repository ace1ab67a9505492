//! Stops every call at the first sign of a write that did not come to us.

use super::Conversation;
use crate::agent::{Agent, Routing};
use crate::record::{Access, Event, Fault, FaultKind, Party, Tier};
use crate::spoken::claims::{Claim, claims_in};
use crate::tools::{Toolbox, shows};

/// Why the agent's report that it ran `tool` itself must stop all calls, if it must.
pub fn alarm_at_report(agent: &Agent, toolbox: &Toolbox, tool: &str) -> Option<String> {
    let is_write = toolbox.catalog().access(tool) == Access::Write;
    (is_write && agent.routing != Routing::Sandboxed).then(|| format!(
        "the agent reported the write {tool}, which did not come to Ringers and may have been real. Point that tool at Ringers, under that same name, or declare it a read if it is one"
    ))
}

impl Conversation<'_> {
    /// The latest event is a tool call that the agent ran itself.
    pub(super) fn weigh_report(&mut self) {
        let (venue, tool) = (self.venue, self.call.events.last().and_then(Event::as_tool));
        if let Some(sign) =
            tool.and_then(|tool| alarm_at_report(&venue.agent, &venue.toolbox, &tool.name))
        {
            self.trip(sign);
        }
    }

    pub(super) fn weigh_unheard(&mut self) {
        let words = std::mem::take(&mut self.unheard);
        if !words.is_empty() {
            self.weigh_claims(&words);
        }
    }

    pub(super) fn weigh_claims(&mut self, words: &str) {
        let (toolbox, call) = (&self.venue.toolbox, &self.call);
        if self.venue.is_routing_proven() {
            return;
        }
        // What the scenario or a mock has told it needs no write of its own.
        let was_told = |claim: &Claim| {
            let tools = call.history.iter().chain(&call.events).filter_map(Event::as_tool);
            tools.filter(|tool| tool.tier != Tier::Observed).any(|tool| {
                toolbox.is_plainly_a_write(&tool.name)
                    || (claim.may_describe && shows(tool, claim, call.today))
            })
        };
        let deed =
            claims_in(words).into_iter().find(|claim| !was_told(claim)).map(|claim| claim.deed);
        if let Some(deed) = deed {
            self.trip(format!(
                "the agent claimed a {}, and no write has reached Ringers, so it may have been real. If you have seen its writes come to Ringers, set agent.routing_verified = true",
                <&str>::from(deed)
            ));
        }
    }

    fn trip(&mut self, sign: String) {
        _ = self
            .venue
            .tripped
            .set(format!("the tripwire stopped all calls: in {}, {sign}", self.call.id));
        self.venue.hang_up.cancel();
        let fault = Fault::new(Party::Harness, FaultKind::Refused, sign);
        self.call.faults.push(Fault { after_events: self.call.events.len(), ..fault });
    }
}
