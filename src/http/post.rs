//! Sends JSON to a service of the user's, such as a collector.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use url::Url;

use super::{HttpError, Origin, default_headers, request, request_target};

const PATIENCE: Duration = Duration::from_secs(10);

/// Tries again while the service says that it is busy, or cannot be reached. Gives its reply.
pub async fn post(url: &Url, headers: &HeaderMap, body: Bytes) -> Result<Bytes, String> {
    let target = request_target(url).unwrap_or_default();
    let mut request = request(Method::POST, target, default_headers(url), body);
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    request.headers_mut().extend(headers.clone());
    let exchange = async || {
        let mut response = Origin::of(url, None).send(|| request.clone()).await?;
        Ok::<_, HttpError>((response.status, response.bytes().await?))
    };
    // With each failure, whether it may pass.
    let attempt = async || match tokio::time::timeout(PATIENCE, exchange()).await {
        Ok(Ok((status, reply))) if status.is_success() => Ok(reply),
        Ok(Ok((status, _))) => {
            Err((format!("it answered {status}"), matches!(status.as_u16(), 429 | 502..=504)))
        }
        Ok(Err(error)) => {
            Err((error.to_string(), matches!(error, HttpError::Unreachable(_) | HttpError::Stale)))
        }
        Err(_) => Err(("it did not answer in time".into(), false)),
    };
    let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(250));
    attempt.retry(pauses).when(|(_, may_pass)| *may_pass).await.map_err(|(why, _)| why)
}
