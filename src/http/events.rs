//! A reply's body as server-sent events, or as lines.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{BoxStream, once};
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt};
use http::header::CONTENT_TYPE;
use sse_stream::{Sse, SseByteStream};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;

use super::{HttpError, Response};

/// How long a server has to end its stream, after its last word, for the connection to be kept.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

pub type Events = BoxStream<'static, Result<Sse, HttpError>>;

impl Response {
    pub fn is_event_stream(&self) -> bool {
        const KIND: &[u8] = b"text/event-stream";
        let kind =
            self.headers.get(CONTENT_TYPE).and_then(|kind| kind.as_bytes().get(..KIND.len()));
        kind.is_some_and(|kind| kind.eq_ignore_ascii_case(KIND))
    }

    pub fn events(self) -> Events {
        // The parser drops a last event that no blank line follows.
        let ended = self.chain(once(std::future::ready(Ok(Bytes::from_static(b"\n\n")))));
        let events = SseByteStream::new(ended).map_err(|error| match error {
            sse_stream::Error::Body(cause) => unwrapped(cause),
            other => unwrapped(other.into()),
        });
        events.boxed()
    }

    pub fn lines(self) -> BoxStream<'static, Result<String, HttpError>> {
        let bytes = StreamReader::new(self.map_err(std::io::Error::other));
        let lines = FramedRead::new(bytes, LinesCodec::new()).map_err(|error| match error {
            LinesCodecError::Io(error) => {
                error.downcast().unwrap_or_else(|other| unwrapped(other.into()))
            }
            other => unwrapped(other.into()),
        });
        lines.boxed()
    }
}

fn unwrapped(error: Box<dyn Error + Send + Sync>) -> HttpError {
    error.downcast().map_or_else(|other| HttpError::Unreadable(other.to_string()), |own| *own)
}

/// Reading to the end frees the connection, but the turn need not wait for it.
pub fn drain(rest: impl Stream + Send + Unpin + 'static) {
    let mut drained = rest.count();
    if (&mut drained).now_or_never().is_none() {
        tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, drained));
    }
}
