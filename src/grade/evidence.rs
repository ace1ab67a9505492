//! The part of a call that the agent can be held to.

use std::cell::OnceCell;

use super::check::Finding;
use crate::record::{AgentTurn, Call, Event, ToolCall};
use crate::template::Scope;

pub struct Evidence<'a> {
    pub call: &'a Call,
    /// Those before any fault that is not the agent's.
    events: &'a [Event],
    is_whole: bool,
    scope: OnceCell<Scope>,
}

impl<'a> Evidence<'a> {
    pub fn new(call: &'a Call) -> Self {
        let spoiled_from = call.first_outside_fault().map(|fault| fault.after_events);
        let events = spoiled_from.and_then(|end| call.events.get(..end)).unwrap_or(&call.events);
        Self { call, events, is_whole: spoiled_from.is_none(), scope: OnceCell::new() }
    }

    pub fn scope(&self) -> &Scope {
        self.scope.get_or_init(|| Scope::of(self.call))
    }

    /// Each with its index among the events.
    pub fn tool_calls(&self) -> impl Iterator<Item = (usize, &'a ToolCall)> + Clone {
        self.events.iter().enumerate().filter_map(|(at, event)| Some((at, event.as_tool()?)))
    }

    pub fn turns(&self) -> impl Iterator<Item = (usize, &'a AgentTurn)> {
        self.events.iter().enumerate().filter_map(|(at, event)| Some((at, event.as_agent()?)))
    }

    /// `finding`, if the rest of a call that was cut short could not have changed it.
    pub fn if_whole(&self, finding: Finding) -> Finding {
        if self.is_whole {
            finding
        } else {
            Finding::not_applicable("the call was spoiled by a fault that is not the agent's")
        }
    }
}
