//! Serves `--metrics`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::routing::get;

use super::{Stop, listen, note};
use crate::report::metrics::{CONTENT_TYPE, Metrics};

pub fn serve(address: SocketAddr) -> Result<Arc<Metrics>, Stop> {
    let (listener, address) = listen(address)?;
    note(&format!("Metrics are at http://{address}/metrics"));
    let metrics = Arc::new(Metrics::new());
    let shared = metrics.clone();
    let page = get(async move || ([("content-type", CONTENT_TYPE)], shared.text()));
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/metrics", page)).into_future());
    Ok(metrics)
}
