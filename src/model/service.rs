//! An OpenAI-compatible endpoint that takes one request at a time and holds no chat, such as a speech model's.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, Method, Request, Uri};

use super::{ModelError, Patience, read_endpoint, read_key};
use crate::http::{Origin, Trust, default_headers, request_target};
use crate::record::Call;
use crate::settings::{Setting, Table};
use crate::template::{Headers, Names, Scope};

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Service {
    pub model: Option<String>,
    origin: Arc<Origin>,
    target: Uri,
    headers: HeaderMap,
    timeout: Duration,
    patience: Patience,
}

impl Service {
    pub fn read(table: &mut Table, path: &str) -> Option<Self> {
        let (url, model) = (read_endpoint(table, path), table.read("model", Setting::text));
        let key = table.read("api_key_env", read_key);
        let own = table
            .get("headers")
            .map(|headers| Headers::read(headers, &Names::default().with_env()));
        let timeout = table.read("timeout", Setting::duration).unwrap_or(TIMEOUT);
        let (patience, trust, url) = (Patience::read(table), Trust::read(table), url?);
        let mut headers = default_headers(&url);
        headers.extend(
            key.and_then(|key| Some((AUTHORIZATION, format!("Bearer {key}").parse().ok()?))),
        );
        own.unwrap_or_default().render_into(&mut headers, &Scope::of(&Call::default())).ok()?;
        Some(Self {
            model,
            origin: Origin::of(&url, trust),
            target: request_target(&url)?,
            headers,
            timeout,
            patience,
        })
    }

    /// Less any query, which may hold a key.
    pub fn url(&self) -> String {
        format!("{}{}", self.origin.name(), self.target.path())
    }

    pub async fn connect(&self) -> Result<(), ModelError> {
        Ok(self.origin.connect().await?)
    }

    pub async fn post(&self, kind: &str, body: Bytes) -> Result<Bytes, ModelError> {
        let mut request = Request::new(body);
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (Method::POST, self.target.clone(), self.headers.clone());
        request.headers_mut().extend(kind.parse().ok().map(|kind| (CONTENT_TYPE, kind)));
        let request = &request;
        let attempt = || async move {
            let mut response = self.origin.clone().send(|| request.clone()).await?;
            let body = response.bytes().await?;
            if response.status.is_success() {
                return Ok(body);
            }
            Err(ModelError::from_status(
                response.status.as_u16(),
                &response.headers,
                &String::from_utf8_lossy(&body),
            ))
        };
        self.patience.persist((self.timeout, 0), &mut Duration::default(), attempt, |_| false).await
    }
}
