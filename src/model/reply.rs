//! A model's reply as it arrives, whether streamed or whole.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use encoding_rs::UTF_8;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use http::Request;
use sse_stream::Sse;
use tokio::time::Instant;

use super::assembly::Assembly;
use super::dialect::Dialect;
use super::{Completion, Model, ModelError, ToolRun};
use crate::http::{Arrival, Events, HttpError, Origin, drain};
use crate::record::Tokens;

pub enum Piece {
    /// The request left at this time.
    Sent(Instant),
    Text(String),
    ToolRun(Box<ToolRun>),
    /// All the text so far was reasoning after all.
    Retracted,
    Done(Completion),
}

/// Dropping it hangs up on the model.
pub struct Reply {
    dialect: &'static dyn Dialect,
    state: State,
    assembly: Assembly,
    /// Bytes of text handed out.
    given: usize,
    items_seen: usize,
    request_bytes: usize,
    timing: Option<Timing>,
}

struct Timing {
    sent: Instant,
    arrival: Arrival,
}

enum State {
    Waiting(BoxFuture<'static, Result<(Timing, Body), ModelError>>),
    Reading(Body),
    Complete,
}

enum Body {
    Whole(Bytes),
    Streamed(Events),
}

impl Reply {
    pub(super) fn new(
        model: &Model,
        request_bytes: usize,
        request: impl Fn() -> Request<Bytes> + Send + 'static,
    ) -> Self {
        Self {
            dialect: model.dialect,
            state: State::Waiting(begin(model.origin.clone(), request).boxed()),
            assembly: Assembly::default(),
            given: 0,
            items_seen: 0,
            request_bytes,
            timing: None,
        }
    }

    /// The reply is over after [`Piece::Done`] or an error.
    pub fn poll_piece(&mut self, context: &mut Context) -> Poll<Result<Piece, ModelError>> {
        loop {
            if std::mem::take(&mut self.assembly.retracted) && std::mem::take(&mut self.given) > 0 {
                return Poll::Ready(Ok(Piece::Retracted));
            }
            if self.assembly.completion.text.len() > self.given {
                let text = self.assembly.completion.text[self.given..].to_owned();
                self.given += text.len();
                return Poll::Ready(Ok(Piece::Text(text)));
            }
            // At once, since the reply may be cut off before its end.
            if let Some(tool) = self.next_tool() {
                return Poll::Ready(Ok(Piece::ToolRun(tool.into())));
            }
            match &mut self.state {
                State::Waiting(beginning) => {
                    let (timing, body) = ready!(beginning.poll_unpin(context))?;
                    let sent = self.timing.insert(timing).sent;
                    self.state = State::Reading(body);
                    return Poll::Ready(Ok(Piece::Sent(sent)));
                }
                State::Reading(Body::Whole(bytes)) => {
                    let (json, _) = UTF_8.decode_with_bom_removal(bytes);
                    self.dialect.absorb_whole(&mut self.assembly, &json)?;
                    self.complete();
                }
                State::Reading(Body::Streamed(events)) => {
                    let event = ready!(events.poll_next_unpin(context));
                    self.take_event(event.transpose().map_err(Into::into))?;
                }
                State::Complete => {
                    let completion = std::mem::take(&mut self.assembly).finish(self.request_bytes);
                    return Poll::Ready(Ok(Piece::Done(completion)));
                }
            }
        }
    }

    /// One that has been read, and that no [`Piece::ToolRun`] has given yet.
    pub fn next_tool(&mut self) -> Option<ToolRun> {
        let items = self.assembly.closed_items();
        (self.items_seen + 1..=items.len()).find_map(|end| {
            self.items_seen = end;
            ToolRun::told_by(&items[..end])
        })
    }

    /// When the bytes behind the latest piece reached this machine.
    pub fn arrived(&self) -> Instant {
        self.timing
            .as_ref()
            .map_or_else(Instant::now, |timing| timing.arrival.get().max(timing.sent))
    }

    /// The text handed out so far.
    pub fn text(&self) -> &str {
        self.assembly.completion.text.get(..self.given).unwrap_or_default()
    }

    /// Hangs up, and gives what the reply has cost so far.
    pub fn abandon(self) -> Tokens {
        self.assembly.finish(self.request_bytes).tokens
    }

    pub async fn completion(mut self) -> Result<Completion, ModelError> {
        loop {
            if let Piece::Done(completion) = poll_fn(|context| self.poll_piece(context)).await? {
                return Ok(completion);
            }
        }
    }

    fn take_event(&mut self, event: Result<Option<Sse>, ModelError>) -> Result<(), ModelError> {
        match event {
            Ok(Some(Sse { event: name, data, .. })) => {
                match data.as_deref().map_or("", str::trim) {
                    "[DONE]" => {
                        self.assembly.check_protocol()?;
                        self.complete();
                    }
                    data if name.as_deref() == Some("error") => {
                        return Err(ModelError::from_event(data));
                    }
                    // Keep-alives have no data, or a name of their own and any data.
                    data if data.is_empty() || (name.is_some() && !data.starts_with('{')) => {}
                    data => {
                        self.dialect.absorb_event(&mut self.assembly, data)?;
                        if self.assembly.is_over {
                            self.complete();
                        }
                    }
                }
            }
            Ok(None) | Err(ModelError::Http(HttpError::Dropped)) if self.assembly.finished => {
                self.complete()
            }
            Ok(None) => return self.assembly.check_protocol().and(Err(HttpError::Dropped.into())),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn complete(&mut self) {
        self.assembly.release_held();
        if let State::Reading(Body::Streamed(events)) =
            std::mem::replace(&mut self.state, State::Complete)
        {
            drain(events);
        }
    }
}

async fn begin(
    origin: Arc<Origin>,
    request: impl Fn() -> Request<Bytes>,
) -> Result<(Timing, Body), ModelError> {
    let mut response = origin.send(request).await?;
    let timing = Timing { sent: response.sent, arrival: response.arrival.clone() };
    if !response.status.is_success() {
        return Err(ModelError::from_response(response).await);
    }
    // Some servers stream when not asked to, and some do not when asked.
    Ok(match response.is_event_stream() {
        true => (timing, Body::Streamed(response.events())),
        false => (timing, Body::Whole(response.bytes().await?)),
    })
}
