//! An open line to an agent. It is duplex: signals go in and events come out at any time.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::Instant;

use crate::json::unwrapped;
use crate::model::ToolRun;
use crate::record::{Audio, Fault, FaultKind, Party, Tokens};
use crate::voice::{Clip, Mouth, Speech, Tape};

/// A line that has just been opened.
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

/// One call to an agent. Ringers sends it signals and polls it for events, and drops it when the call is over.
pub trait Line: Send {
    /// Must not block.
    fn send(&mut self, signal: Signal);

    /// The next event, stamped with when it was received.
    fn poll_event(&mut self, context: &mut Context) -> Poll<(Instant, LineEvent)>;

    /// The name and arguments of each tool that the agent has said it began, and not that it ended.
    fn take_running_tools(&mut self) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// Only for a spoken protocol.
    #[doc(hidden)]
    fn spoken(&mut self) -> Option<&mut dyn SpokenLine> {
        None
    }
}

/// What a line that carries sound takes in place of [`Signal::Say`].
pub trait SpokenLine {
    /// Before anything else. With `recogniser`, it has each turn's words before it ends the turn.
    fn tune(&mut self, mouth: Mouth, keeps_tape: bool, recogniser: Option<Arc<Speech>>);

    fn play(&mut self, clip: Arc<Clip>);

    fn press(&mut self, keys: &str);

    /// Plays `clip` this far into the agent's next turn, without taking the turn.
    fn murmur(&mut self, clip: Arc<Clip>, after: Duration);

    fn finish(&mut self) -> (Audio, Option<Tape>);
}

/// What a line that carries sound gives in place of [`LineEvent::Speech`].
pub enum Heard {
    /// The caller's first sound has left, or its last.
    CallerBegan,
    CallerEnded,
    AgentBegan,
    AgentPaused,
    /// The agent's words up to this event's time.
    Words(String),
    /// The turn that the caller cut into has ended, this long after the caller's first sound.
    Stopped(Option<Duration>),
    /// The agent has spoken again, long after it had left the turn to the caller.
    Prompted,
}

/// What the caller's side does.
#[non_exhaustive]
pub enum Signal<'a> {
    Say(&'a str),
    /// Stop the reply in progress. None of its events follow, but for the tokens that it used.
    Interrupt,
    ToolResult {
        ticket: usize,
        result: &'a Value,
    },
    /// The caller has let its turn go by. The line answers with a turn, or with [`LineEvent::Listening`].
    Silence,
    /// A tool call has reached the gateway, or been answered there, so the agent is not done.
    ToolElsewhere {
        is_open: bool,
    },
    HangUp,
}

/// What the agent's side does. A turn is any speech and tool calls, then [`Self::TurnEnded`].
#[non_exhaustive]
pub enum LineEvent {
    /// What we last sent has left this machine. Time before that is ours, not the agent's.
    Delivered,
    Speech(String),
    /// This many bytes at the end of the speech so far were reasoning after all.
    Retracted(usize),
    /// Words of a reply that the caller cut off, which it does not hear.
    Unheard(String),
    #[doc(hidden)]
    Heard(Heard),
    TurnEnded,
    /// The agent has nothing to say for now, and owes nothing.
    Listening,
    /// Another id under which the agent's side knows this call.
    KnownAs(String),
    /// What the agent says that it has captured.
    Variables(Map<String, Value>),
    /// A knowledge article that it says it has retrieved.
    Article(String),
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
    /// The result of a tool that was seen as it began.
    #[doc(hidden)]
    ToolEnded(Box<ToolRun>),
    TokensUsed(Tokens),
    CallEnded {
        transferred: bool,
    },
    Fault(Fault),
}

impl LineEvent {
    /// Arguments may come as an object or as JSON text.
    pub(super) fn seen(name: &str, args: &Value, result: &Value) -> Self {
        Self::ToolSeen { name: name.into(), args: unwrapped(args), result: unwrapped(result) }
    }

    pub(super) fn hosted(tool: ToolRun) -> Self {
        match tool.is_sequel {
            true => Self::ToolEnded(tool.into()),
            false => Self::seen(&tool.name, &tool.args, &tool.result),
        }
    }

    pub(super) fn failed(kind: FaultKind, message: impl Into<String>) -> Self {
        Self::Fault(Fault::new(Party::Agent, kind, message))
    }
}
