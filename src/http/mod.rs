//! The HTTP client, and the listener of our own servers.
//!
//! The client follows no redirect and resends nothing that a server may have read, and
//! it knows when a request left.
//!
//! It speaks HTTP/1.1 only: HTTP/2 queues requests behind a connection's stream limit, and that
//! wait would be charged to the agent.

mod connect;
mod connection;
mod descriptors;
mod events;
mod listen;
mod origin;
mod pace;
mod post;
mod request;
mod response;
mod trace;
mod websocket;
mod wire;

use std::io;

pub use connect::Trust;
pub use descriptors::socket_allowance;
pub use events::{Events, drain};
pub use listen::{bears, is_token, listen};
pub use origin::Origin;
pub use pace::Pace;
pub use post::post;
pub use request::{
    CALL_HEADER, HTTP, WEBSOCKET, bearer, default_headers, http_url, mark_synthetic, read_server,
    read_url, request, request_target,
};
pub use response::Response;
pub use trace::Trace;
pub use websocket::WebSocket;
pub use wire::Arrival;

use crate::record::FaultKind;

/// The most that one reply may hold, a stream's framing included.
const LARGEST_REPLY_MIB: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("this machine ran out of sockets: {0}")]
    Resources(io::Error),
    #[error("the server had closed an idle connection just as we reused it")]
    Stale,
    #[error("the connection closed before the reply was complete")]
    Dropped,
    #[error("the reply is not HTTP: {0}")]
    Garbled(hyper::Error),
    #[error("the stream cannot be read: {0}")]
    Unreadable(String),
    #[error("the server refused the socket: {0}")]
    NoUpgrade(String),
    #[error("the reply is over the limit of {LARGEST_REPLY_MIB} MiB")]
    TooLarge,
}

impl HttpError {
    pub fn kind(&self) -> FaultKind {
        match self {
            Self::Unreachable(_) => FaultKind::Unreachable,
            Self::Resources(_) => FaultKind::Resources,
            Self::Stale => FaultKind::StaleConnection,
            Self::NoUpgrade(_) => FaultKind::Refused,
            Self::Dropped => FaultKind::Dropped,
            Self::Garbled(_) | Self::Unreadable(_) => FaultKind::Garbled,
            Self::TooLarge => FaultKind::TooLarge,
        }
    }

    pub fn is_our_fault(&self) -> bool {
        matches!(self, Self::Resources(_) | Self::Stale)
    }
}

/// The operating system's error under `error`, if there is one.
fn io_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a io::Error> {
    std::iter::successors(Some(error), |error| error.source())
        .find_map(|error| error.downcast_ref())
}
