//! A rule-based receptionist for a home-services firm, so that there is an agent to call with no key or model.

mod chat_completions;
mod deployed;
mod dialogue;
mod errand;
mod flaw;
mod hearing;
mod notes;
mod question;
mod receptionist;
#[cfg(test)]
mod whole_calls;

use axum::Router;
use axum::routing::post;
use axum::serve::Listener;
use url::Url;

/// Answers `POST /v1/chat/completions` until the future is dropped. Given a gateway for its tools, it answers sockets too.
pub async fn serve(
    listener: impl Listener<Addr = std::net::SocketAddr>,
    gateway: Option<Url>,
) -> std::io::Result<()> {
    let routes = Router::new().route("/v1/chat/completions", post(chat_completions::answer));
    axum::serve(listener, routes.merge(gateway.map_or_default(deployed::routes))).await
}
