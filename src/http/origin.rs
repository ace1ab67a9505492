//! One server and the connections kept open to it.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use http::Request;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;
use url::{Position, Url};

use super::connect::{Socket, Trust};
use super::connection::{Body, Connection, Fate};
use super::descriptors::Descriptor;
use super::{HttpError, Response, connect};

/// Under the five seconds after which common servers close an idle connection.
const LONGEST_IDLE: Duration = Duration::from_secs(4);
/// A server that closes after a reply has done so by now.
const TIME_TO_CLOSE: Duration = Duration::from_millis(50);

static ALL: Mutex<Vec<Weak<Origin>>> = Mutex::new(Vec::new());

/// A scheme, host and port. Requests carry only a path, so none can reach any other server.
pub struct Origin {
    url: Url,
    trust: Option<Trust>,
    /// Oldest first.
    idle: Mutex<VecDeque<(Instant, Box<Connection>)>>,
    /// It has closed a connection under us, as llama.cpp does after each stream.
    closes_unannounced: AtomicBool,
}

impl Origin {
    /// Endpoints on one server share connections, which halves the sockets that a run needs.
    pub fn of(url: &Url, trust: Option<Trust>) -> Arc<Self> {
        let mut all = ALL.lock();
        all.retain(|origin| origin.strong_count() > 0);
        let known = all.iter().filter_map(Weak::upgrade).find(|known| {
            known.url.origin() == url.origin() && trust.is_none() && known.trust.is_none()
        });
        known.unwrap_or_else(|| {
            let origin = Arc::new(Self {
                url: url.clone(),
                trust,
                idle: Mutex::default(),
                closes_unannounced: false.into(),
            });
            all.push(Arc::downgrade(&origin));
            origin
        })
    }

    pub fn name(&self) -> &str {
        &self.url[..Position::BeforePath]
    }

    pub fn host(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterHost]
    }

    /// Opens a connection for later use, and sends nothing.
    pub async fn connect(&self) -> Result<(), HttpError> {
        self.keep(self.open().await?);
        Ok(())
    }

    async fn open(&self) -> Result<Box<Connection>, HttpError> {
        let (socket, descriptor) = self.socket().await?;
        Connection::new(socket, descriptor).await
    }

    pub(super) async fn socket(&self) -> Result<(Socket, Descriptor), HttpError> {
        let descriptor = Descriptor::claim(|| {
            let all = ALL.lock();
            drop(all.iter().filter_map(Weak::upgrade).find_map(|origin| origin.pool().pop_front()));
        });
        Ok((connect::open(&self.url, self.trust.as_ref()).await?, descriptor))
    }

    /// `request` is called again only if the server provably never read the last one.
    pub async fn send(
        self: Arc<Self>,
        request: impl Fn() -> Request<Bytes>,
    ) -> Result<Response, HttpError> {
        let mut idle = self.take_idle();
        loop {
            let (mut connection, reused) = match idle.take() {
                Some(connection) => (connection, true),
                // Boxed, so that the far more common request on an open connection stays small.
                None => (Box::pin(self.open()).await?, false),
            };
            let sent = Instant::now();
            let mut failure = match connection.send(request().map(Body::new)).await {
                Ok(head) => return Ok(Response::new(head, sent, connection, self)),
                Err(failure) => failure,
            };
            let was_written = failure.take_message().is_none();
            let error = failure.into_error();
            let fate = match (reused, was_written) {
                _ if error.is_parse() => return Err(HttpError::Garbled(error)),
                (false, _) => Fate::Read,
                (true, false) => Fate::Unread,
                (true, true) => Box::pin(connection.fate(&error, sent.elapsed())).await,
            };
            if let Fate::Read = fate {
                return Err(HttpError::Dropped);
            }
            self.closes_unannounced.store(true, Relaxed);
            if let Fate::Unknown = fate {
                return Err(HttpError::Stale);
            }
        }
    }

    fn pool(&self) -> MutexGuard<'_, VecDeque<(Instant, Box<Connection>)>> {
        self.idle.lock()
    }

    fn take_idle(&self) -> Option<Box<Connection>> {
        loop {
            let (since, mut connection) = if self.closes_unannounced.load(Relaxed) {
                self.pool().pop_front_if(|(since, _)| since.elapsed() >= TIME_TO_CLOSE)?
            } else {
                self.pool().pop_back()?
            };
            if since.elapsed() < LONGEST_IDLE && connection.is_idle() {
                return Some(connection);
            }
        }
    }

    pub(super) fn keep(&self, connection: Box<Connection>) {
        let (mut pool, now) = (self.pool(), Instant::now());
        while pool.pop_front_if(|(since, _)| now - *since >= LONGEST_IDLE).is_some() {}
        pool.push_back((now, connection));
    }
}
