//! Where a deployed agent is, and which other places it may send us to.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method};
use url::Url;

use super::Setup;
use crate::http::{
    HttpError, Origin, Response, Trust, WEBSOCKET, WebSocket, bearer, default_headers,
    mark_synthetic, read_server, request, request_target,
};
use crate::model::ModelError;
use crate::record::{Fault, FaultKind, Party};
use crate::settings::read_key;
use crate::settings::{Setting, Table};
use crate::template::{Escape, Headers, Names, Scope, Template};

/// A templated URL whose server is fixed.
pub struct Address {
    template: Template,
    pub server: Url,
    origin: Arc<Origin>,
}

impl Address {
    pub fn read(
        setting: Setting,
        names: &Names,
        schemes: &[&str],
        trust: Option<Trust>,
    ) -> Option<Self> {
        let (template, server) = Template::read_escaped(setting, names, Escape::Url)
            .zip(read_server(setting, schemes))?;
        Some(Self { template, origin: Origin::of(&server, trust), server })
    }

    pub fn place(&self, scope: &Scope) -> Result<Place, Fault> {
        let url = Url::parse(self.template.render(scope)?.trim())
            .ok()
            .filter(|url| request_target(url).is_some());
        let url = url.ok_or_else(|| {
            Fault::new(
                Party::Harness,
                FaultKind::Template,
                "the agent's URL is not valid once filled in",
            )
        })?;
        Ok(Place { url, origin: self.origin.clone() })
    }
}

/// A URL that we may go to.
pub struct Place {
    pub url: Url,
    origin: Arc<Origin>,
}

pub fn blame(error: HttpError) -> Fault {
    ModelError::from(error).blame(Party::Agent)
}

impl Place {
    pub async fn upgrade(self, headers: HeaderMap) -> Result<Box<WebSocket>, Fault> {
        self.origin.upgrade(&self.url, headers).await.map_err(blame)
    }

    /// Any status but success is the agent's fault.
    pub async fn ask(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, Fault> {
        let (mut all, target) = (default_headers(&self.url), request_target(&self.url));
        all.extend(headers);
        let request = request(method, target.unwrap_or_default(), all, body);
        let response = self.origin.clone().send(|| request.clone()).await.map_err(blame)?;
        if response.status.is_success() {
            return Ok(response);
        }
        Err(ModelError::from_response(response).await.blame(Party::Agent))
    }
}

pub struct Endpoint {
    pub address: Address,
    pub key: Option<String>,
    pub trust: Option<Trust>,
    headers: Headers,
    allowed_hosts: Vec<String>,
}

impl Endpoint {
    pub fn read(table: &mut Table, setup: &Setup, schemes: &[&str]) -> Option<Self> {
        Self::read_with(table, &setup.names.clone().with_env(), schemes)
    }

    pub fn read_with(table: &mut Table, names: &Names, schemes: &[&str]) -> Option<Self> {
        let (trust, key) = (Trust::read(table), table.read("api_key_env", read_key));
        let headers = table.get("headers").map_or_default(|headers| Headers::read(headers, names));
        let allowed_hosts = table.list("allow_hosts", Setting::text);
        let address = Address::read(
            table.need("url", "add the agent's address")?,
            names,
            schemes,
            trust.clone(),
        )?;
        Some(Self { address, key, trust, headers, allowed_hosts })
    }

    pub fn headers(&self, scope: &Scope) -> Result<HeaderMap, Fault> {
        let mut headers = HeaderMap::from_iter(self.key.as_deref().map(bearer));
        self.headers.render_into(&mut headers, scope)?;
        mark_synthetic(&mut headers, scope.session());
        Ok(headers)
    }

    /// Another URL on the agent's own server.
    pub fn beside(&self, url: Url) -> Place {
        Place { origin: Origin::of(&url, self.trust.clone()), url }
    }

    /// The socket that the agent has named, if the project allows its host: staging may name production.
    pub fn follow(&self, named: &str) -> Result<Place, Fault> {
        let url = Url::parse(named).ok().filter(|url| WEBSOCKET.contains(&url.scheme()));
        let url = url.ok_or_else(|| {
            Fault::new(Party::Agent, FaultKind::Garbled, "the agent named no WebSocket URL")
        })?;
        let host = url.host_str().unwrap_or_default();
        if self.address.server.host_str() != Some(host)
            && !self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
        {
            let message = format!(
                "the agent sent us to {host}, which is not its own host; if that is safe to call, add it to agent.allow_hosts"
            );
            return Err(Fault::new(Party::Harness, FaultKind::Refused, message));
        }
        Ok(self.beside(url))
    }
}
