//! Which replies a `says` check looks at.

use std::error::Error;

use crate::grade::exact::pattern::Pattern;
use crate::grade::exact::{Context, Evidence};
use crate::record::{Event, ToolCall};
use crate::settings::{Setting, Table};

pub struct Scope {
    pub turn: Option<Turn>,
    after_line: Option<Pattern>,
    before_tool: Option<String>,
    after_tool: Option<String>,
    /// A check on every call counts replies from the start of a fixed history, and not from its end.
    counts_history: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Any,
    Every,
    /// From 1.
    Nth(usize),
    Last,
}

pub struct Replies<'a> {
    /// Each with its index among the events.
    pub all: Vec<(usize, &'a str)>,
    /// The rest of the call could have added none.
    pub is_complete: bool,
}

impl Scope {
    pub fn read(table: &mut Table, context: &Context) -> Self {
        let [before_tool, after_tool] = ["before_tool", "after_tool"]
            .map(|key| table.read(key, |tool| context.catalog.read_name(tool)));
        let after_line = table.read("after_line", |pattern| Pattern::read(pattern, context.names));
        let counts_history = context.is_shared && after_line.is_none() && after_tool.is_none();
        Self {
            turn: table.read("turn", read_turn),
            after_line,
            before_tool,
            after_tool,
            counts_history,
        }
    }

    pub fn names_a_tool(&self) -> bool {
        self.before_tool.is_some() || self.after_tool.is_some()
    }

    /// To follow the word "reply".
    pub fn describe(&self) -> String {
        let tools = [("after", &self.after_tool), ("before", &self.before_tool)];
        let tools = tools
            .into_iter()
            .filter_map(|(when, tool)| Some(format!(" {when} {}", tool.as_ref()?)));
        self.after_line.iter().map(|_| " to that line".into()).chain(tools).collect()
    }

    pub fn may_be_in_history(&self, evidence: &Evidence) -> bool {
        self.counts_history && evidence.call.history.iter().any(|event| event.as_agent().is_some())
    }

    /// The replies, or else why the check does not apply.
    ///
    /// Words that are `sought` must come before the first try of `before_tool`. Any other rule
    /// holds until that tool succeeds.
    pub fn replies<'a>(
        &self,
        evidence: &Evidence<'a>,
        sought: bool,
    ) -> Result<Result<Replies<'a>, String>, Box<dyn Error>> {
        let history = &evidence.call.history;
        let was_done = |tool: &str| {
            history
                .iter()
                .filter_map(Event::as_tool)
                .any(|call| call.name == tool && call.succeeded())
        };
        let first = |tool: &str, counts: fn(&ToolCall) -> bool| {
            evidence
                .tool_calls()
                .find(|(_, call)| call.name == tool && counts(call))
                .map(|(at, _)| at)
        };
        let (mut from, mut to) = (None, None);
        if let Some(tool) = self.after_tool.as_ref().filter(|tool| !was_done(tool)) {
            from = first(tool, ToolCall::succeeded);
            if from.is_none() {
                return Ok(Err(format!("{tool} never succeeded")));
            }
        }
        if let Some(tool) = &self.before_tool {
            to = first(tool, if sought { |_| true } else { ToolCall::succeeded });
            if was_done(tool) || (sought && to.is_none()) {
                return Ok(Err(format!("{tool} was not called in this call")));
            }
        }
        let mut all = evidence.replies_between(from, to);
        let mut is_complete = to.is_some_and(|to| evidence.turns().any(|(at, _)| at > to));
        if let Some(pattern) = &self.after_line {
            let regex = pattern.regex(evidence)?;
            let follows_it = |at: usize| {
                let line = evidence.before(at).rev().find_map(Event::as_caller);
                line.and_then(|line| line.text.as_deref()).is_some_and(|line| regex.is_match(line))
            };
            if !evidence.turns().any(|(at, _)| follows_it(at)) {
                return Ok(Err(format!("the agent had no turn after a line that matches {regex}")));
            }
            all.retain(|(at, _)| follows_it(*at));
        }
        match self.turn {
            Some(Turn::Nth(nth)) => {
                let past = history
                    .iter()
                    .filter(|event| self.counts_history && event.as_agent().is_some());
                all = nth
                    .checked_sub(1 + past.count())
                    .and_then(|nth| all.get(nth))
                    .copied()
                    .into_iter()
                    .collect();
                is_complete = true;
            }
            Some(Turn::Last) => all = all.pop().into_iter().collect(),
            _ => {}
        }
        Ok(Ok(Replies { all, is_complete }))
    }
}

fn read_turn(setting: Setting) -> Option<Turn> {
    Some(match setting.as_str() {
        Some("any") => Turn::Any,
        Some("every") => Turn::Every,
        Some("last") => Turn::Last,
        Some(_) => setting
            .reject("`turn` must be a number, \"any\", \"every\" or \"last\"", "as in turn = 1")?,
        None => Turn::Nth(setting.count(1..=10_000)? as usize),
    })
}
