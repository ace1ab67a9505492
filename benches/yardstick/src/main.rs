//! A reference chat agent with known behaviour and known delays.

mod gateway;
mod script;
mod socket;
mod stats;
mod tls;
mod voice;
mod whole;
mod wire;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use axum::routing::{any, get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use clap::Parser;
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};

use gateway::Gateway;
use stats::Stats;
use tls::TlsListener;
use wire::{BadRequest, ChatRequest, Role};

/// A reference chat agent with known behaviour and known delays. Listens on 127.0.0.1 only.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// Port to listen on (0 picks a free one)
    #[arg(long, default_value_t = 8700)]
    port: u16,
    /// Agent delay before the first token
    #[arg(long, default_value_t = 0)]
    ttft_ms: u32,
    /// Agent delay between tokens (a non-streamed reply waits for all of them)
    #[arg(long, default_value_t = 0)]
    token_ms: u32,
    /// Delay of the caller model
    #[arg(long, default_value_t = 0)]
    caller_ms: u32,
    /// Freeze all agent replies this many seconds after the first agent request
    #[arg(long, requires = "stall_for_s", value_parser = seconds)]
    stall_at_s: Option<Duration>,
    /// Length of the freeze in seconds
    #[arg(long, requires = "stall_at_s", value_parser = seconds)]
    stall_for_s: Option<Duration>,
    /// Serve at most this many agent requests at once; the rest queue in order
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    capacity: Option<u32>,
    /// Serve https with a new self-signed certificate, written to this file for clients to trust
    #[arg(long, value_name = "PEM")]
    self_signed: Option<PathBuf>,
    /// Have /agent/plain call its tools on the gateway at this port of 127.0.0.1
    #[arg(long, value_name = "PORT")]
    gateway_port: Option<u16>,
    /// Also serve a Media Streams agent, and stand-ins for the speech services
    #[arg(long)]
    voice: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(s @ 0.0..=86_400.0) => Ok(Duration::from_secs_f64(s)),
        _ => Err("expected seconds from 0 to 86400"),
    }
}

struct App {
    args: Args,
    stats: Arc<Stats>,
    slots: Option<Arc<Semaphore>>,
    gateway: Option<Gateway>,
}

impl App {
    /// Counts a turn whose reply is sent whole, and waits until that is due.
    async fn think(&self, turn: usize) {
        let arrived = Instant::now();
        let visit = self.stats.agent_request(arrived, turn == 1, false);
        wait_until(arrived + millis(self.args.ttft_ms)).await;
        visit.first_token();
    }

    /// Waits out the freeze, if one is in force now.
    async fn thaw(&self, first_request: Instant) {
        if let (Some(at), Some(length)) = (self.args.stall_at_s, self.args.stall_for_s) {
            let start = first_request + at;
            if Instant::now() >= start {
                wait_until(start + length).await;
            }
        }
    }
}

fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}

/// Skips the timer, and its 1 ms rounding, when the deadline has passed.
async fn wait_until(deadline: Instant) {
    if deadline > Instant::now() {
        sleep_until(deadline).await;
    }
}

async fn agent(State(app): State<Arc<App>>, body: Bytes) -> Result<Response, BadRequest> {
    let arrived = Instant::now();
    let request = ChatRequest::parse(&body)?;
    let opens = request.count(Role::User) == 1 && request.count(Role::Tool) == 0;
    let answers_tool = request.messages.last().is_some_and(|m| m.role == Role::Tool);
    let visit = app.stats.agent_request(arrived, opens, answers_tool);
    let slot = match &app.slots {
        Some(slots) => slots.clone().acquire_owned().await.ok(),
        None => None,
    };
    let first_token = Instant::now() + millis(app.args.ttft_ms);
    // The closure owns `visit` and `slot`, so both last until the reply ends or the client leaves.
    let held = Arc::new((app, visit, slot));
    let pace = move |token: u32| {
        let held = held.clone();
        async move {
            let (app, visit, _slot) = &*held;
            wait_until(first_token + millis(app.args.token_ms) * token).await;
            app.thaw(visit.first_request).await;
            if token == 0 {
                visit.first_token();
            }
        }
    };
    Ok(wire::respond(&request, script::agent(&request), pace).await)
}

async fn caller(State(app): State<Arc<App>>, body: Bytes) -> Result<Response, BadRequest> {
    let ready = Instant::now() + millis(app.args.caller_ms);
    let request = ChatRequest::parse(&body)?;
    app.stats.lock().caller_requests += 1;
    Ok(wire::respond(&request, script::caller(&request), move |_| wait_until(ready)).await)
}

async fn backend(State(app): State<Arc<App>>, uri: Uri, _body: Bytes) -> Json<Value> {
    let path = uri.path().to_owned();
    *app.stats.lock().backend_hits.entry(path).or_default() += 1;
    Json(json!({"source": "real-backend"}))
}

async fn report(State(app): State<Arc<App>>) -> Json<Value> {
    Json(app.stats.report())
}

async fn reset(State(app): State<Arc<App>>) -> Json<Value> {
    app.stats.reset();
    Json(app.stats.report())
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let args = Args::parse();
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, args.port)))?;
    let listener = socket.listen(65_535)?;
    let acceptor = args.self_signed.as_deref().map(tls::self_signed).transpose()?;
    let scheme = if acceptor.is_some() { "https" } else { "http" };
    println!("listening on {scheme}://{}", listener.local_addr()?);

    let stats = Arc::new(Stats::default());
    let voice =
        args.voice.then(|| voice::start(millis(args.ttft_ms), stats.clone())).transpose()?;
    let app = App {
        slots: args.capacity.map(|n| Arc::new(Semaphore::new(n as usize))),
        gateway: args.gateway_port.map(Gateway::new),
        stats: stats.clone(),
        args,
    };
    let router = Router::new()
        .route("/agent/v1/chat/completions", post(agent))
        .route("/agent/v1/responses", post(whole::responses))
        .route("/agent/v1/messages", post(whole::anthropic))
        .route("/agent/plain", post(whole::plain))
        .route("/socket/{dialect}", get(socket::accept))
        .route("/socket/{dialect}/{call}", get(socket::accept))
        .route("/caller/v1/chat/completions", post(caller))
        .route("/backend/", any(backend))
        .route("/backend/{*path}", any(backend))
        .route("/stats", get(report))
        .route("/stats/reset", post(reset))
        .with_state(Arc::new(app))
        .merge(voice.unwrap_or_default());
    let listener = listener.tap_io(move |tcp| {
        // Fails only if the client is already gone.
        let _ = tcp.set_nodelay(true);
        stats.lock().connections += 1;
    });
    match acceptor {
        Some(acceptor) => axum::serve(TlsListener::new(listener, acceptor), router).await,
        None => axum::serve(listener, router).await,
    }
}
