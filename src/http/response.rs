//! A reply's head, and its body as a stream of bounded size.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use http::{HeaderMap, StatusCode};
use hyper::body::{Body, Incoming};
use tokio::time::Instant;

use super::connection::Connection;
use super::{Arrival, HttpError, LARGEST_REPLY_MIB, Origin};

/// Reading it to the end frees the connection for reuse. Dropping it sooner hangs up.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// When the request was written, which is after any connecting.
    pub sent: Instant,
    pub arrival: Arrival,
    body: Incoming,
    received: usize,
    connection: Option<Box<Connection>>,
    origin: Arc<Origin>,
}

impl Response {
    pub(super) fn new(
        response: http::Response<Incoming>,
        sent: Instant,
        connection: Box<Connection>,
        origin: Arc<Origin>,
    ) -> Self {
        let (head, body) = response.into_parts();
        Self {
            status: head.status,
            headers: head.headers,
            sent,
            arrival: connection.arrival.clone(),
            body,
            received: 0,
            connection: Some(connection),
            origin,
        }
    }

    pub async fn bytes(&mut self) -> Result<Bytes, HttpError> {
        // Most bodies come in one piece, which needs no copying.
        let Some(first) = self.try_next().await? else { return Ok(Bytes::new()) };
        let Some(second) = self.try_next().await? else { return Ok(first) };
        let mut all = [first, second].concat();
        while let Some(more) = self.try_next().await? {
            all.extend_from_slice(&more);
        }
        Ok(all.into())
    }
}

impl Stream for Response {
    type Item = Result<Bytes, HttpError>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        while let Some(connection) = &mut this.connection {
            let mut frame = Pin::new(&mut this.body).poll_frame(context);
            if frame.is_pending() {
                connection.drive(context);
                frame = Pin::new(&mut this.body).poll_frame(context);
            }
            match ready!(frame).map(|frame| frame.map(|frame| frame.into_data())) {
                Some(Ok(Ok(data))) => {
                    this.received += data.len();
                    let fits = this.received <= LARGEST_REPLY_MIB << 20;
                    return Poll::Ready(Some(if fits {
                        Ok(data)
                    } else {
                        Err(HttpError::TooLarge)
                    }));
                }
                Some(Ok(Err(_trailers))) => {}
                Some(Err(_)) => {
                    this.connection = None;
                    return Poll::Ready(Some(Err(HttpError::Dropped)));
                }
                None => this.connection.take().into_iter().for_each(|done| this.origin.keep(done)),
            }
        }
        Poll::Ready(None)
    }
}
