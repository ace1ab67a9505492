//! Where `monitor` gets its calls: standard input, or platforms' webhooks.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use axum::{Json, Router};
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::exchange::webhook::{PLATFORMS, Platform};
use crate::exchange::{Incoming, source};
use crate::workflow::{Stop, listen, note};

const LARGEST_BODY: usize = 16 << 20;
/// Lines that may be read before the first of them is on disk.
const READ_AHEAD: usize = 64;

pub struct Delivery {
    pub incoming: Incoming,
    /// Is told the call's id and what became of it, once that is on disk.
    pub receipt: oneshot::Sender<Receipt>,
}

pub type Receipt = Result<(String, &'static str), String>;

/// Until the input ends. `unread` counts the lines that could not be read.
pub fn read_stdin(
    deliveries: mpsc::Sender<Delivery>,
    unread: Arc<AtomicU64>,
) -> std::thread::JoinHandle<()> {
    let (sender, receipts) =
        std::sync::mpsc::sync_channel::<(usize, oneshot::Receiver<Receipt>)>(READ_AHEAD);
    std::thread::spawn(move || {
        let (mut input, mut line) = (source::decoded(std::io::stdin()), Vec::new());
        for number in 1.. {
            line.clear();
            let (records, is_last) = match source::next_line(&mut input, &mut line) {
                Ok(false) => return,
                Ok(true) => (source::read_line(line.trim_ascii_end(), number, None), false),
                Err(error) => (vec![(number, Err(error.to_string()))], true),
            };
            for (_, read) in records {
                let (receipt, awaited) = oneshot::channel();
                match read {
                    Ok(incoming) => _ = deliveries.blocking_send(Delivery { incoming, receipt }),
                    Err(why) => _ = receipt.send(Err(why)),
                }
                _ = sender.send((number, awaited));
            }
            if is_last {
                return;
            }
        }
    });
    std::thread::spawn(move || {
        for (number, receipt) in receipts
            .into_iter()
            .filter_map(|(number, awaited)| Some((number, awaited.blocking_recv().ok()?)))
        {
            match receipt {
                Ok((call, status)) => {
                    _ = writeln!(
                        std::io::stdout(),
                        "{}",
                        json!({"line": number, "call": call, "status": status})
                    )
                }
                Err(why) => {
                    unread.fetch_add(1, Relaxed);
                    note(&format!("error: line {number}: {why}"));
                }
            }
        }
    })
}

pub fn serve(
    address: SocketAddr,
    senders: Vec<(&'static Platform, String)>,
    deliveries: mpsc::Sender<Delivery>,
) -> Result<(), Stop> {
    if senders.is_empty() {
        let settings = PLATFORMS.map(|platform| platform.setting).join(", ");
        return Err(Stop::bad_input(format!(
            "--listen takes only signed webhooks\n  help: name a secret in [monitor], with one of {settings}"
        )));
    }
    let ((listener, address), mut routes) = (listen(address)?, Router::new());
    for (platform, secret) in senders {
        note(&format!("Taking webhooks at http://{address}/{}", platform.name()));
        let deliveries = deliveries.clone();
        let answer = async move |headers: HeaderMap, body: Bytes| {
            let (status, reply) = match (platform.is_signed)(&secret, &headers, &body) {
                true => deliver(platform, &body, &deliveries).await,
                false => (
                    StatusCode::UNAUTHORIZED,
                    json!({"error": "the signature is missing, wrong or too old"}),
                ),
            };
            reply["error"].as_str().into_iter().for_each(|why| {
                note(&format!("error: a webhook to /{} was refused: {why}", platform.name()))
            });
            (status, Json(reply))
        };
        routes = routes.route(&format!("/{}", platform.name()), post(answer));
    }
    tokio::spawn(
        axum::serve(listener, routes.layer(DefaultBodyLimit::max(LARGEST_BODY))).into_future(),
    );
    Ok(())
}

async fn deliver(
    platform: &Platform,
    body: &[u8],
    deliveries: &mpsc::Sender<Delivery>,
) -> (StatusCode, Value) {
    let (receipt, awaited) = oneshot::channel();
    match platform.read(body) {
        Ok(None) => return (StatusCode::OK, json!({"status": "ignored"})),
        Ok(Some(incoming)) => _ = deliveries.send(Delivery { incoming, receipt }).await,
        Err(why) => _ = receipt.send(Err(why)),
    }
    match awaited.await {
        Ok(Ok((call, status))) => (StatusCode::OK, json!({"call": call, "status": status})),
        Ok(Err(why)) => (StatusCode::BAD_REQUEST, json!({"error": why})),
        Err(_) => (
            StatusCode::SERVICE_UNAVAILABLE,
            json!({"error": "the call is not on disk; send it again"}),
        ),
    }
}
