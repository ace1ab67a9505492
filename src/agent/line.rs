//! An open line to an agent. It is duplex: signals go in and events come out at any time.

use std::task::{Context, Poll};

use serde_json::Value;
use tokio::time::Instant;

use crate::record::{Fault, Tokens};

pub struct Dialled {
    pub line: Box<dyn Line>,
    pub opening: Opening,
}

/// Who speaks first.
pub enum Opening {
    Caller,
    Agent,
    /// The agent, in fixed words that say nothing of its speed.
    Greeting,
}

pub trait Line: Send {
    fn send(&mut self, signal: Signal);

    /// The next event, stamped with when it was received.
    fn poll_event(&mut self, context: &mut Context) -> Poll<(Instant, LineEvent)>;
}

pub enum Signal<'a> {
    Say(&'a str),
    /// Stop the reply in progress. None of its events follow, but for the tokens that it used.
    Interrupt,
    ToolResult {
        ticket: usize,
        result: &'a Value,
    },
    HangUp,
}

pub enum LineEvent {
    /// What we last sent has left this machine. Time before that is ours, not the agent's.
    Delivered,
    Speech(String),
    /// This many bytes at the end of the speech so far were reasoning after all.
    Retracted(usize),
    TurnEnded,
    /// The agent waits for a [`Signal::ToolResult`] with this ticket.
    ToolAsked {
        ticket: usize,
        name: String,
        args: Value,
    },
    /// The agent ran a tool itself.
    ToolSeen {
        name: String,
        args: Value,
        result: Value,
    },
    TokensUsed(Tokens),
    CallEnded {
        transferred: bool,
    },
    Fault(Fault),
}
