//! The part of a call that the agent can be held to.

use std::cell::OnceCell;
use std::cmp::Ordering;

use super::finding::Finding;
use crate::record::{AgentTurn, Call, Event, ToolCall};
use crate::spoken::Spoken;
use crate::template::Scope;

pub const SPOILED: &str = "the call was spoiled by a fault that is not the agent's";

pub const UNHEARD: &str = "the agent's speech in this call was not recognised";

/// Why nothing can be said of `call` by a check that reads all of it.
pub fn why_unfit(call: &Call) -> Option<&'static str> {
    call.first_outside_fault().map(|_| SPOILED).or(call.lacks_words().then_some(UNHEARD))
}

pub struct Evidence<'a> {
    pub call: &'a Call,
    /// Those before any fault that is not the agent's.
    pub events: &'a [Event],
    pub is_whole: bool,
    scope: OnceCell<Scope>,
    spoken: OnceCell<Vec<Spoken>>,
}

impl<'a> Evidence<'a> {
    pub fn new(call: &'a Call) -> Self {
        let spoiled_from = call.first_outside_fault().map(|fault| fault.after_events);
        let events = spoiled_from.and_then(|end| call.events.get(..end)).unwrap_or(&call.events);
        Self {
            call,
            events,
            is_whole: spoiled_from.is_none(),
            scope: OnceCell::new(),
            spoken: OnceCell::new(),
        }
    }

    pub fn scope(&self) -> &Scope {
        self.scope.get_or_init(|| Scope::of(self.call))
    }

    /// Each with its index among the events.
    pub fn tool_calls(&self) -> impl Iterator<Item = (usize, &'a ToolCall)> + Clone {
        self.events.iter().enumerate().filter_map(|(at, event)| Some((at, event.as_tool()?)))
    }

    /// The fixed history, and then the events before this one.
    pub fn before(
        &self,
        event: usize,
    ) -> impl DoubleEndedIterator<Item = &'a Event> + Clone + use<'a> {
        self.call.history.iter().chain(&self.events[..event])
    }

    pub fn lines(&self) -> impl Iterator<Item = (usize, &'a str)> {
        let events = self.events.iter().enumerate();
        events.filter_map(|(at, event)| Some((at, event.as_caller()?.text.as_deref()?)))
    }

    /// The turns in which the agent spoke.
    pub fn replies(&self) -> impl Iterator<Item = (usize, &'a str)> {
        self.turns().filter_map(|(at, turn)| {
            Some((at, turn.text.as_deref().filter(|text| !text.is_empty())?))
        })
    }

    /// As [`Self::replies`], each with its words.
    pub fn spoken_replies(&self) -> impl Iterator<Item = ((usize, &'a str), &Spoken)> {
        self.replies().zip(
            self.spoken.get_or_init(|| self.replies().map(|(_, text)| Spoken::new(text)).collect()),
        )
    }

    /// What the agent said between two events. A tool call cuts its turn's reply in two.
    pub fn replies_between(&self, from: Option<usize>, to: Option<usize>) -> Vec<(usize, &'a str)> {
        let point = |event: usize| {
            let turn = self.turns().map(|(at, _)| at).find(|at| *at >= event).unwrap_or(usize::MAX);
            (turn, self.events[event].as_tool().map_or(0, |tool| tool.after_chars))
        };
        let (from, to) = (from.map_or((0, 0), point), to.map_or((usize::MAX, 0), point));
        let parts = self.replies().filter_map(|(at, text)| {
            let offset = |(turn, chars): (usize, usize)| match turn.cmp(&at) {
                Ordering::Less => 0,
                Ordering::Equal => {
                    text.char_indices().nth(chars).map_or(text.len(), |(byte, _)| byte)
                }
                Ordering::Greater => text.len(),
            };
            Some((at, text.get(offset(from)..offset(to))?.trim()))
        });
        parts.filter(|(_, text)| !text.is_empty()).collect()
    }

    pub fn turns(&self) -> impl Iterator<Item = (usize, &'a AgentTurn)> {
        self.events.iter().enumerate().filter_map(|(at, event)| Some((at, event.as_agent()?)))
    }

    /// `finding`, if the rest of a call that was cut short could not have changed it.
    pub fn if_whole(&self, finding: Finding) -> Finding {
        if self.is_whole { finding } else { Finding::not_applicable(SPOILED) }
    }
}
