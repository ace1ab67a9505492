//! One connection, driven by whichever call is using it. With no task of its own, nothing stands
//! between the socket and the call's clock.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use bytes::Bytes;
use http::Request;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1};
use hyper_util::rt::TokioIo;
use tokio::io::Interest;

use super::connect::{Socket, wire};
use super::descriptors::Descriptor;
use super::{Arrival, HttpError, io_cause};

/// Time for a reset to come back from a distant server.
const ROUND_TRIP: Duration = Duration::from_millis(250);

pub type Body = Full<Bytes>;

/// Of a request on a connection that closed with no reply.
pub enum Fate {
    /// The server had already closed when it arrived.
    Unread,
    /// Reset at once, which a server does both when it closes on an unread request and when it dies.
    Unknown,
    Read,
}

pub struct Connection {
    pub arrival: Arrival,
    sender: http1::SendRequest<Body>,
    driver: Option<http1::Connection<TokioIo<Socket>, Body>>,
    /// The socket, once the driver has finished with it.
    closed: Option<Socket>,
    _descriptor: Descriptor,
}

impl Connection {
    pub async fn new(socket: Socket, descriptor: Descriptor) -> Result<Box<Self>, HttpError> {
        let arrival = wire(&socket).arrival.clone();
        let (sender, driver) =
            http1::handshake(TokioIo::new(socket)).await.map_err(HttpError::Garbled)?;
        Ok(Box::new(Self {
            arrival,
            sender,
            driver: Some(driver),
            closed: None,
            _descriptor: descriptor,
        }))
    }

    pub fn drive(&mut self, context: &mut Context) {
        if self
            .driver
            .as_mut()
            .is_some_and(|driver| driver.poll_without_shutdown(context).is_ready())
        {
            // Its error, if any, has gone to the request or the body.
            self.closed = self.driver.take().map(|driver| driver.into_parts().io.into_inner());
        }
    }

    /// Whether it can take a request, as far as we have heard.
    pub fn is_idle(&mut self) -> bool {
        self.drive(&mut Context::from_waker(Waker::noop()));
        self.driver.is_some() && self.sender.is_ready()
    }

    pub async fn send(
        &mut self,
        request: Request<Body>,
    ) -> Result<http::Response<Incoming>, Box<TrySendError<Request<Body>>>> {
        let mut response = pin!(self.sender.try_send_request(request));
        poll_fn(|context| {
            self.drive(context);
            response.as_mut().poll(context).map_err(Box::new)
        })
        .await
    }

    /// What became of the request that failed with `error` after `waited`.
    ///
    /// TCP answers unread data with a reset. A server that read it and then hung up sends none.
    pub async fn fate(&mut self, error: &hyper::Error, waited: Duration) -> Fate {
        match (io_cause(error).map(io::Error::kind), &self.closed) {
            // A reset that follows an orderly close.
            (Some(ErrorKind::BrokenPipe), _) => Fate::Unread,
            (Some(ErrorKind::ConnectionReset), _) if waited <= ROUND_TRIP => Fate::Unknown,
            (Some(ErrorKind::ConnectionReset), _) | (_, None) => Fate::Read,
            (_, Some(socket)) => {
                let tcp = &wire(socket).tcp;
                _ = tokio::time::timeout(ROUND_TRIP, tcp.ready(Interest::ERROR)).await;
                if matches!(tcp.take_error(), Ok(Some(_))) { Fate::Unread } else { Fate::Read }
            }
        }
    }
}
