//! Serves `--metrics`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::routing::get;

use super::{Stop, note};
use crate::report::metrics::{CONTENT_TYPE, Metrics};

pub async fn serve(address: SocketAddr) -> Result<Arc<Metrics>, Stop> {
    let cannot = |error| Stop::bad_input(format!("cannot serve metrics at {address}: {error}"));
    let listener = tokio::net::TcpListener::bind(address).await.map_err(cannot)?;
    note(&format!("Metrics are at http://{}/metrics", listener.local_addr().map_err(cannot)?));
    let metrics = Arc::new(Metrics::new());
    let shared = metrics.clone();
    let page = get(async move || ([("content-type", CONTENT_TYPE)], shared.text()));
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/metrics", page)).into_future());
    Ok(metrics)
}
