//! A conversation's tool calls: those that we answer, however they come, and those only reported.

use std::ops::ControlFlow::Continue;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Conversation, Step};
use crate::agent::{Routing, Signal};
use crate::call::Venue;
use crate::json::unwrapped;
use crate::record::{Call, Event, Fault, FaultKind, Party, Tier, ToolCall, ToolGap, millis};
use crate::tools::gateway::{Extension, ToolRequest};
use crate::tools::{Action, Timing, ToolOutcome};

/// How long an agent on the gateway may go on speaking once its tool has ended the call.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub struct Tools {
    extension: Option<Box<Extension>>,
    waiting: Option<FuturesUnordered<BoxFuture<'static, (Ask, ToolOutcome)>>>,
    /// Set by a tool that ends the call, with the latest that it does.
    parting: Option<(Action, Instant)>,
    /// What the agent has said this turn that it ran. It may say so before it asks us.
    reported: Vec<ToolCall>,
    /// The tools that the gateway has answered, and that no report has been matched to.
    unreported: Vec<String>,
    /// Since the caller last spoke.
    pub asked: u32,
}

pub enum Asker {
    /// With the line's ticket.
    Line(usize),
    Gateway(oneshot::Sender<ToolOutcome>),
}

/// A tool call that is being answered.
struct Ask {
    asker: Asker,
    event: usize,
    at: Instant,
    action: Option<Action>,
}

impl Tools {
    pub fn new(venue: &Venue, call: &Call) -> Self {
        let extension = venue
            .gateway
            .as_ref()
            .map(|directory| directory.open(&call.session, &call.caller).into());
        Self {
            extension,
            waiting: None,
            parting: None,
            reported: Vec::new(),
            unreported: Vec::new(),
            asked: 0,
        }
    }

    pub fn add_id(&mut self, id: String) {
        if let Some(extension) = &mut self.extension {
            extension.add_id(id);
        }
    }

    /// If a tool has ended the call, whether that was by a transfer.
    pub fn is_parting(&self) -> Option<bool> {
        self.parting.map(|(action, _)| action == Action::Transfer)
    }

    /// The other tools are answered first.
    pub fn parting_due(&self) -> Option<Instant> {
        self.parting.filter(|_| self.is_idle()).map(|(_, due)| due)
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.as_ref().is_none_or(FuturesUnordered::is_empty)
    }
}

impl Conversation<'_> {
    /// Gives nothing if the caller is free to speak.
    pub(super) fn poll_tools(&mut self, context: &mut Context) -> Option<Poll<Step>> {
        if let Some(Poll::Ready(request)) =
            self.tools.extension.as_mut().map(|extension| extension.poll_request(context))
        {
            return Some(Poll::Ready(self.on_request(*request)));
        }
        // A caller who cuts in waits for the tools, whose results the agent is owed.
        if let Some(waiting) = self.tools.waiting.as_mut().filter(|waiting| !waiting.is_empty()) {
            return Some(waiting.poll_next_unpin(context).map(|answered| {
                answered.into_iter().for_each(|(ask, outcome)| self.answer(ask, outcome));
                Continue(())
            }));
        }
        let ((action, due), now) = (self.tools.parting?, Instant::now());
        let is_over = due <= now || self.turn.is_none();
        Some(if is_over {
            Poll::Ready(self.agent_ends_call(action == Action::Transfer, now))
        } else {
            Poll::Pending
        })
    }

    fn on_request(&mut self, ToolRequest { name, args, at, reply }: ToolRequest) -> Step {
        self.line.send(Signal::ToolElsewhere { is_open: true });
        self.tools.unreported.push(name.clone());
        self.on_tool_asked(Asker::Gateway(reply), name, args, at)
    }

    pub(super) fn on_tool_asked(
        &mut self,
        asker: Asker,
        name: String,
        args: Value,
        at: Instant,
    ) -> Step {
        // A request to the gateway between turns is no promise of words.
        if self.turn.is_some() || matches!(asker, Asker::Line(_)) {
            self.turn_at(at).tool_asked(at);
        }
        let answer = self.resolver.resolve(&name, &args);
        let ask = Ask { asker, event: self.call.events.len(), at, action: answer.action };
        let tool = self.placed(ToolCall::new(name, args, answer.access, answer.tier), at);
        self.call.events.push(Event::Tool(tool));
        match answer.outcome {
            Timing::Now(outcome) => self.answer(ask, outcome),
            Timing::Later(outcome) => self
                .tools
                .waiting
                .get_or_insert_default()
                .push(outcome.map(|outcome| (ask, outcome)).boxed()),
        }
        // The clock stops while we answer, so no timeout would end a loop.
        self.tools.asked += 1;
        let most = self.venue.agent.most_tool_calls;
        if self.tools.asked == most + 1 {
            let message = format!(
                "over {most} tool calls in one turn; raise agent.max_tool_rounds to allow more"
            );
            return self.fail(Fault::new(Party::Agent, FaultKind::ToolLoop, message), at);
        }
        Continue(())
    }

    fn placed(&self, tool: ToolCall, at: Instant) -> ToolCall {
        let after_chars = self.turn.as_ref().map_or(0, |turn| turn.text().chars().count());
        ToolCall { at_ms: Some(millis(at - self.start)), after_chars, ..tool }
    }

    fn answer(&mut self, ask: Ask, outcome: ToolOutcome) {
        let action = ask.action.filter(|_| outcome.ok);
        match (ask.asker, action) {
            // The caller is gone, so the agent gets no chance to say more.
            (Asker::Line(_), Some(action)) => self.tools.parting = Some((action, Instant::now())),
            (Asker::Line(ticket), None) => {
                self.line.send(Signal::ToolResult { ticket, result: &outcome.result })
            }
            // Its words come another way than its request, and may be behind it.
            (Asker::Gateway(reply), _) => {
                _ = reply.send(outcome.clone());
                self.line.send(Signal::ToolElsewhere { is_open: false });
                self.tools.parting = action
                    .map(|action| (action, Instant::now() + LAST_WORDS))
                    .or(self.tools.parting);
            }
        }
        let (ToolOutcome { result, ok, injected, fault }, now) = (outcome, Instant::now());
        self.turn.iter_mut().for_each(|turn| turn.tool_answered(now));
        if let Event::Tool(tool) = &mut self.call.events[ask.event] {
            tool.injected = injected;
            (tool.result, tool.ok, tool.wait_ms) = (result, Some(ok), Some(millis(now - ask.at)));
        }
        // Asking was the agent's own doing; only what comes after is spoiled.
        self.call.faults.extend(fault.map(|fault| Fault { after_events: ask.event + 1, ..fault }));
    }

    pub(super) fn on_tool_seen(&mut self, name: String, args: Value, result: Value, at: Instant) {
        let access = self.resolver.access(&name);
        self.tools.reported.push(
            self.placed(
                ToolCall { result, ..ToolCall::new(name, args, access, Tier::Observed) },
                at,
            ),
        );
        if self.tools.extension.is_none() {
            self.settle_reports();
        }
    }

    pub(super) fn on_tool_ended(&mut self, name: &str, args: &Value, result: &Value) {
        let recorded = self.call.events.iter_mut().filter_map(|event| match event {
            Event::Tool(tool) if tool.tier == Tier::Observed => Some(tool),
            _ => None,
        });
        let begun = recorded
            .chain(&mut self.tools.reported)
            .rfind(|tool| tool.name == name && tool.args == *args && tool.result.is_null());
        if let Some(tool) = begun {
            tool.result = unwrapped(result);
        }
    }

    /// Records the reported tool calls that we did not answer.
    pub(super) fn settle_reports(&mut self) {
        for tool in std::mem::take(&mut self.tools.reported) {
            let Tools { extension, unreported, .. } = &mut self.tools;
            if let Some(answered) = unreported.iter().position(|name| *name == tool.name) {
                unreported.swap_remove(answered);
            } else if !extension
                .as_ref()
                .is_some_and(|extension| extension.may_have_missed(Some(&tool.name)))
            {
                self.call.events.push(Event::Tool(tool));
                self.weigh_report();
            }
        }
    }

    pub(super) fn finish_tools(&mut self) {
        let late: Vec<_> =
            self.tools.extension.iter_mut().flat_map(|extension| extension.close()).collect();
        for (name, args) in self.line.take_running_tools() {
            self.on_tool_seen(name, args, Value::Null, Instant::now());
        }
        late.into_iter().for_each(|request| _ = self.on_request(*request));
        self.settle_reports();
        let (agent, events) = (&self.venue.agent, &self.call.events);
        self.call.tool_gap = match &self.tools.extension {
            Some(extension) => extension.may_have_missed(None).then_some(ToolGap::Unmatched),
            None => {
                let is_blind = agent.routing == Routing::Sandboxed && !agent.reports_tools;
                (is_blind && events.iter().all(|event| event.as_tool().is_none()))
                    .then_some(ToolGap::Unreported)
            }
        };
    }
}
