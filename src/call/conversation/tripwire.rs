//! Stops every call at the first sign of a write that did not come to us.

use super::Conversation;
use crate::agent::Routing;
use crate::record::{Access, Event, Fault, FaultKind, Party, Tier};
use crate::spoken::claims::{Claim, claims_in};
use crate::tools::shows;

impl Conversation<'_> {
    /// The latest event is a tool call that the agent ran itself.
    pub(super) fn weigh_report(&mut self) {
        let tool = self.call.events.last().and_then(Event::as_tool);
        if let Some(tool) = tool.filter(|tool| {
            tool.access == Access::Write && self.venue.agent.routing != Routing::Sandboxed
        }) {
            self.trip(format!(
                "the agent reported the write {}, which did not come to Ringers and may have been real. Point that tool at Ringers, under that same name, or declare it a read if it is one",
                tool.name
            ));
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
