//! A rule-based receptionist for a home-services firm, so that there is an agent to call with no key or model.

mod chat_completions;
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
use axum::serve::ListenerExt;

/// Answers `POST /v1/chat/completions` until the future is dropped.
pub async fn serve(listener: tokio::net::TcpListener) -> std::io::Result<()> {
    let listener = listener.tap_io(|connection| {
        // A socket that refuses the option is slower, but still works.
        let _ = connection.set_nodelay(true);
    });
    let routes = Router::new().route("/v1/chat/completions", post(chat_completions::answer));
    axum::serve(listener, routes).await
}
