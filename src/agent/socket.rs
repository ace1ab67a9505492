//! A line over a WebSocket. A protocol says what the frames mean, and this does the rest.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde_json::Value;
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::endpoint::blame;
use super::mapping::message;
use super::{Dialled, Line, LineEvent, Opening, Signal};
use crate::http::{HttpError, WebSocket};
use crate::json::{plain, unwrapped};
use crate::record::{Fault, FaultKind};
use crate::spoken::filler::ends_in_filler;

/// How long an agent that had seemed done has to go on, once a tool has answered it.
const AFTER_TOOL: Duration = Duration::from_secs(3);
/// The same, once it has said "One moment."
pub const AFTER_FILLER: Duration = Duration::from_secs(10);
/// Bytes of speech that are enough to hold a filler.
const LAST_WORDS: usize = 160;
/// How long an agent that may or may not greet has to begin.
pub const GREETING_WAIT: Duration = Duration::from_secs(2);
/// What an agent may say in one turn, which is as much as in one reply over HTTP.
const MOST_SPEECH: usize = 8 << 20;

/// One call's side of a protocol.
pub trait Talk: Send + 'static {
    fn open(&mut self, out: &mut Outbox);

    fn send(&mut self, signal: Signal, out: &mut Outbox);

    /// A frame that is plain text comes as a string.
    fn receive(&mut self, frame: Value, out: &mut Outbox);

    /// Called every [`Outbox::heartbeat`].
    fn beat(&mut self, _: &mut Outbox) {}
}

pub struct Outbox {
    frames: VecDeque<String>,
    events: VecDeque<(Instant, LineEvent)>,
    /// When what is being handled happened.
    now: Instant,
    /// When the turn ends if nothing more comes, and when it is then taken to have ended.
    quiet: Option<(Instant, Instant)>,
    spoken: usize,
    /// The end of the turn so far, unless it has been waited on already.
    last_words: String,
    /// The caller has spoken, so that a turn with no words is a silence.
    is_owed: bool,
    /// Tools that the agent is running itself: its id for each, the name and the arguments.
    running: Vec<(Value, String, Value)>,
    pub heartbeat: Option<Duration>,
}

impl Outbox {
    pub fn frame(&mut self, frame: &Value) {
        self.frames.push_back(plain(frame).into());
    }

    pub fn event(&mut self, event: LineEvent) {
        match &event {
            LineEvent::Speech(words) => {
                self.spoken += words.len();
                let kept = &mut self.last_words;
                *kept += &words[words.ceil_char_boundary(words.len().saturating_sub(LAST_WORDS))..];
                kept.drain(..kept.ceil_char_boundary(kept.len().saturating_sub(LAST_WORDS)));
            }
            LineEvent::TurnEnded | LineEvent::Listening => {
                (self.quiet, self.spoken, self.is_owed) = (None, 0, false);
                self.last_words.clear();
            }
            LineEvent::ToolAsked { .. } => self.quiet = None,
            _ => {}
        }
        let event = if self.spoken > MOST_SPEECH {
            LineEvent::Fault(blame(HttpError::TooLarge))
        } else {
            event
        };
        self.events.push_back((self.now, event));
    }

    pub fn tool_begun(&mut self, id: &Value, name: &Value, args: &Value) {
        self.running.push((
            id.clone(),
            name.as_str().unwrap_or("(unnamed)").into(),
            unwrapped(args),
        ));
    }

    pub fn tool_withdrawn(&mut self, id: &Value) {
        self.running.retain(|(own, ..)| own != id);
    }

    /// Reports the tool with this id, or with none every one that is running. Gives whether there was any.
    pub fn tool_ended(&mut self, id: Option<&Value>, result: &Value) -> bool {
        let ended: Vec<_> =
            self.running.extract_if(.., |(own, ..)| id.is_none_or(|id| id == own)).collect();
        ended.iter().for_each(|(_, name, args)| self.event(LineEvent::seen(name, args, result)));
        !ended.is_empty()
    }

    pub fn speech(&mut self, words: &str) {
        if !words.is_empty() {
            self.event(LineEvent::Speech(words.into()));
        }
    }

    /// A whole message, which must not run into the last.
    pub fn sentence(&mut self, words: &str) {
        self.speech(&if self.spoken > 0 && !words.is_empty() {
            format!(" {words}")
        } else {
            words.into()
        });
    }

    pub fn end_turn(&mut self) {
        self.event(if self.spoken > 0 || self.is_owed {
            LineEvent::TurnEnded
        } else {
            LineEvent::Listening
        });
    }

    /// Ends the turn as of now, unless this is called again within `quiet`.
    pub fn end_turn_after(&mut self, quiet: Duration) {
        if quiet.is_zero() {
            self.end_turn()
        } else {
            self.quiet = Some((self.now + quiet, self.now))
        }
    }

    /// More is on its way, however long that takes.
    pub fn keep_turn(&mut self) {
        self.quiet = None;
    }
}

type Connected<T> = Result<(Box<WebSocket>, T), Fault>;

struct SocketLine<T> {
    connecting: Option<BoxFuture<'static, Connected<T>>>,
    open: Option<(Box<WebSocket>, T)>,
    out: Outbox,
    needs_flush: bool,
    tools_open: usize,
    next_beat: Option<Instant>,
    alarm: Pin<Box<Sleep>>,
}

/// `known_as` is an id that the agent's side will use for the call.
pub fn dial<T: Talk>(
    known_as: Option<String>,
    connecting: impl Future<Output = Connected<T>> + Send + 'static,
) -> Dialled {
    let now = Instant::now();
    let events = known_as.map(|id| (now, LineEvent::KnownAs(id))).into_iter().collect();
    let out = Outbox {
        frames: VecDeque::new(),
        events,
        now,
        quiet: None,
        spoken: 0,
        last_words: String::new(),
        is_owed: false,
        running: Vec::new(),
        heartbeat: None,
    };
    let (connecting, alarm) = (Some(connecting.boxed()), Box::pin(sleep_until(now)));
    let line = SocketLine {
        connecting,
        open: None,
        out,
        needs_flush: false,
        tools_open: 0,
        next_beat: None,
        alarm,
    };
    // Connecting is not timed, and so neither is what the agent says first.
    Dialled { line: Box::new(line), opening: Opening::Greeting }
}

impl<T: Talk> SocketLine<T> {
    fn write(&mut self, context: &mut Context) -> Poll<Result<(), Error>> {
        let Some((socket, _)) = &mut self.open else { return Poll::Pending };
        while !self.out.frames.is_empty() {
            ready!(socket.stream.poll_ready_unpin(context))?;
            socket
                .stream
                .start_send_unpin(Message::text(self.out.frames.pop_front().unwrap_or_default()))?;
            self.needs_flush = true;
        }
        if self.needs_flush {
            ready!(socket.stream.poll_flush_unpin(context))?;
            self.needs_flush = false;
        }
        Poll::Ready(Ok(()))
    }

    /// Does one thing, if there is one to do.
    fn advance(&mut self, context: &mut Context) -> Poll<()> {
        if let Some(connecting) = &mut self.connecting {
            let connected = ready!(connecting.poll_unpin(context));
            (self.connecting, self.out.now) = (None, Instant::now());
            match connected {
                Ok(open) => self.open.insert(open).1.open(&mut self.out),
                Err(fault) => self.out.event(LineEvent::Fault(fault)),
            }
            return Poll::Ready(());
        }
        // A failed write shows in the reading, with the agent's reason if it gave one.
        _ = self.write(context);
        let Some((socket, talk)) = &mut self.open else { return Poll::Pending };
        if let Poll::Ready(received) = socket.stream.poll_next_unpin(context) {
            self.out.now = socket.arrival.get().max(self.out.now);
            // Audio is not text.
            if let Some(Ok(frame @ (Message::Text(_) | Message::Binary(_)))) = &received {
                frame
                    .to_text()
                    .into_iter()
                    .for_each(|text| talk.receive(message(text), &mut self.out));
            }
            let Some(end) = ending(received, self.out.is_owed && self.out.quiet.is_none()) else {
                return Poll::Ready(());
            };
            self.open = None;
            self.out.event(end);
            return Poll::Ready(());
        }
        self.next_beat = self.next_beat.or(self.out.heartbeat.map(|period| self.out.now + period));
        let quiet = self.out.quiet.filter(|_| self.tools_open == 0);
        let Some(due) = quiet.map(|(due, _)| due).into_iter().chain(self.next_beat).min() else {
            return Poll::Pending;
        };
        if self.alarm.deadline() != due {
            self.alarm.as_mut().reset(due);
        }
        ready!(self.alarm.poll_unpin(context));
        match quiet.filter(|(ends, _)| *ends == due) {
            Some((_, ended)) if ends_in_filler(&std::mem::take(&mut self.out.last_words)) => {
                self.out.quiet = Some((ended + AFTER_FILLER, ended));
            }
            Some((_, ended)) => {
                self.out.now = ended;
                self.out.end_turn();
            }
            None => {
                self.next_beat = self.out.heartbeat.map(|period| Instant::now() + period);
                talk.beat(&mut self.out);
            }
        }
        Poll::Ready(())
    }
}

/// What has ended the socket, if anything has. The library answers pings.
pub fn ending(received: Option<Result<Message, Error>>, is_reply_owed: bool) -> Option<LineEvent> {
    Some(match received {
        // A server that goes away may do so between turns, but not with a reply owed.
        Some(Ok(Message::Close(Some(close))))
            if close.code != CloseCode::Normal
                && (close.code != CloseCode::Away || is_reply_owed) =>
        {
            LineEvent::failed(
                FaultKind::Dropped,
                format!("the agent closed the socket with code {}: {}", close.code, close.reason),
            )
        }
        Some(Ok(Message::Close(_))) => LineEvent::CallEnded { transferred: false },
        Some(Ok(_)) => return None,
        Some(Err(Error::Capacity(_))) => LineEvent::Fault(blame(HttpError::TooLarge)),
        Some(Err(error)) => {
            LineEvent::failed(FaultKind::Dropped, format!("the socket broke: {error}"))
        }
        None => LineEvent::Fault(blame(HttpError::Dropped)),
    })
}

impl<T: Talk> Line for SocketLine<T> {
    fn send(&mut self, signal: Signal) {
        let (Some((socket, talk)), out) = (&mut self.open, &mut self.out) else { return };
        out.now = Instant::now();
        match signal {
            Signal::ToolElsewhere { is_open } => {
                self.tools_open =
                    if is_open { self.tools_open + 1 } else { self.tools_open.saturating_sub(1) };
                out.quiet = out.quiet.map(|(due, _)| (due.max(out.now + AFTER_TOOL), out.now));
            }
            Signal::HangUp => {
                _ = socket.stream.poll_close_unpin(&mut Context::from_waker(Waker::noop()))
            }
            signal => {
                (out.quiet, out.is_owed) = (None, !matches!(signal, Signal::Silence));
                if !matches!(signal, Signal::ToolResult { .. }) {
                    out.spoken = 0;
                }
                if matches!(signal, Signal::Interrupt) {
                    out.events.retain(|(_, event)| {
                        !matches!(event, LineEvent::Speech(_) | LineEvent::TurnEnded)
                    });
                }
                talk.send(signal, out);
            }
        }
    }

    fn take_running_tools(&mut self) -> Vec<(String, Value)> {
        self.out.running.drain(..).map(|(_, name, args)| (name, args)).collect()
    }

    fn poll_event(&mut self, context: &mut Context) -> Poll<(Instant, LineEvent)> {
        loop {
            if let Some(event) = self.out.events.pop_front() {
                return Poll::Ready(event);
            }
            ready!(self.advance(context));
        }
    }
}
