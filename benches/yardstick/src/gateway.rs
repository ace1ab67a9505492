//! Calls tools on Ringers' gateway, as an agent that runs its own tools would.

use std::error::Error;

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request, header};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;

const CALL: &str = "x-ringers-call";
const LONGEST_RESULT: usize = 1 << 20;

pub struct Gateway {
    port: u16,
    client: Client<HttpConnector, Body>,
}

impl Gateway {
    pub fn new(port: u16) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Self { port, client: Client::builder(TokioExecutor::new()).build(connector) }
    }

    /// Gives the tool's result. `received` are the headers of the request that names the call.
    pub async fn call(
        &self,
        name: &str,
        arguments: &'static str,
        received: &HeaderMap,
    ) -> Result<String, Box<dyn Error + Send + Sync>> {
        let request = Request::post(format!("http://127.0.0.1:{}/tools/{name}", self.port))
            .header(header::CONTENT_TYPE, "application/json")
            .header(CALL, received.get(CALL).ok_or("the request has no X-Ringers-Call")?)
            .body(Body::from(arguments))?;
        let (head, body) = self.client.request(request).await?.into_parts();
        let result: Value =
            serde_json::from_slice(&to_bytes(Body::new(body), LONGEST_RESULT).await?)?;
        // A tool's error comes with status 200.
        if !head.status.is_success() || !result["error"].is_null() {
            return Err(format!("{} {result}", head.status).into());
        }
        Ok(result.to_string())
    }
}
