//! A voice agent over Twilio Media Streams.
//!
//! Its sockets have a thread of their own, which wakes once a millisecond and serves them all. That is
//! far cheaper than a wake-up for each frame, and the kernel's stamps still say when each one came.

mod call;
mod figures;
mod speech;
mod stamped;

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::post;
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use nix::sys::socket::{Backlog, listen, setsockopt, sockopt};

use crate::stats::Stats;
use call::{Call, Manner};
pub use figures::Figures;
use stamped::{Stamped, now};

const TICK: Duration = Duration::from_millis(1);
const LISTENER: Token = Token(0);
const MOST_EVENTS: usize = 16_384;

/// Starts the agent on a free port. Gives the routes of its webhook and of the speech services.
pub fn start(delay: Duration, stats: Arc<Stats>) -> io::Result<Router> {
    let mut listener = TcpListener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?;
    listen(&listener, Backlog::MAXCONN)?;
    // Accepted sockets inherit both.
    setsockopt(&listener, sockopt::ReceiveTimestamp, &true)?;
    setsockopt(&listener, sockopt::TcpNoDelay, &true)?;
    let twiml = format!(
        r#"<Response><Connect><Stream url="ws://{}/"/></Connect></Response>"#,
        listener.local_addr()?
    );
    let poll = Poll::new()?;
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    thread::spawn(move || {
        let Err(error) = serve(poll, &listener, &Manner::new(delay), &stats);
        eprintln!("the voice agent has stopped: {error}");
        std::process::exit(1);
    });
    Ok(Router::new()
        .route("/voice", post(async move || ([(CONTENT_TYPE, "text/xml")], twiml)))
        .route("/speech/v1/audio/speech", post(speech::speak))
        .route("/speech/v1/audio/transcriptions", post(speech::listen)))
}

fn serve(mut poll: Poll, listener: &TcpListener, manner: &Manner, stats: &Stats) -> io::Result<!> {
    let mut events = Events::with_capacity(MOST_EVENTS);
    let mut calls: HashMap<Token, Call> = HashMap::new();
    let (mut accepted, mut last_look) = (0, now());
    loop {
        let look = now();
        match poll.poll(&mut events, Some(Duration::ZERO)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            polled => polled?,
        }
        for event in &events {
            if let Some(call) = calls.get_mut(&event.token()) {
                call.listen(manner, last_look, event.is_read_closed());
            }
        }
        if events.iter().any(|event| event.token() == LISTENER) {
            while let Some(mut tcp) = accept(listener)? {
                accepted += 1;
                poll.registry().register(&mut tcp, Token(accepted), Interest::READABLE)?;
                calls.insert(Token(accepted), Call::new(Stamped::new(tcp)));
                stats.socket_opened();
            }
        }
        let time = now();
        calls.retain(|_, call| {
            call.speak(time);
            if call.is_over() {
                stats.lock().voice.add(call.figures());
                stats.socket_closed();
            }
            !call.is_over()
        });
        last_look = look;
        thread::sleep(TICK.saturating_sub(now().saturating_sub(look)));
    }
}

fn accept(listener: &TcpListener) -> io::Result<Option<TcpStream>> {
    match listener.accept() {
        Ok((tcp, _)) => Ok(Some(tcp)),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        Err(error) => Err(error),
    }
}
