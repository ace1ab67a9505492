//! An OpenAI-compatible endpoint that holds no chat, such as a speech model's.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Method, Uri};

use super::{ModelError, Patience, read_endpoint};
use crate::http::{Origin, Trust, bearer, default_headers, request, request_target};
use crate::record::Call;
use crate::settings::{Setting, Table, read_key};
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
        let own = table.get("headers").map_or(Some(HeaderMap::new()), |setting| {
            let (templates, mut headers) =
                (Headers::read(setting, &Names::default().with_env()), HeaderMap::new());
            let rendered = templates.render_into(&mut headers, &Scope::of(&Call::default()));
            setting
                .loader
                .accept(rendered.map_err(|error| setting.place().error(error.to_string())))?;
            Some(headers)
        });
        let timeout = table.read("timeout", Setting::duration).unwrap_or(TIMEOUT);
        let (patience, trust, url) = (Patience::read(table), Trust::read(table), url?);
        let mut headers = default_headers(&url);
        headers.extend(key.as_deref().map(bearer));
        headers.extend(own?);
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
        let mut request = request(Method::POST, self.target.clone(), self.headers.clone(), body);
        request.headers_mut().extend(kind.parse().ok().map(|kind| (CONTENT_TYPE, kind)));
        let request = &request;
        let attempt = || async move {
            let mut response = self.origin.clone().send(|| request.clone()).await?;
            match response.status.is_success() {
                true => Ok(response.bytes().await?),
                false => Err(ModelError::from_response(response).await),
            }
        };
        self.patience.persist((self.timeout, 0), &mut Duration::default(), attempt, |_| false).await
    }
}
