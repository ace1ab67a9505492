//! Fetches a list of tools: a document, or else what an MCP server lists. It calls none of them.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use serde_json::{Value, json};
use url::Url;

use super::drafting::draft;
use super::gateway::MCP_VERSIONS;
use crate::http::{HttpError, Origin, default_headers, request, request_target};

const MOST_PAGES: usize = 100;

/// JSON or YAML.
pub fn parse(bytes: &[u8]) -> Result<Value, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    serde_json::from_str(&text)
        .or_else(|_| serde_norway::from_str(&text))
        .map_err(|error| format!("it is neither JSON nor YAML: {error}"))
}

pub async fn fetch(url: &Url, headers: HeaderMap) -> Result<Value, String> {
    let mut server = Server { url, headers: default_headers(url), complaint: None };
    server.headers.extend(headers);
    let document = server
        .send(Method::GET, Bytes::new(), "application/json, application/yaml")
        .await
        .map_err(|error| error.to_string())?;
    if draft(&document).is_some() {
        return Ok(document);
    }
    let tools = server.list().await.map_err(|error| error.to_string())?;
    server.complaint.filter(|_| draft(&tools).is_none()).map_or(Ok(tools), Err)
}

struct Server<'a> {
    url: &'a Url,
    headers: HeaderMap,
    /// Its latest refusal.
    complaint: Option<String>,
}

impl Server<'_> {
    async fn list(&mut self) -> Result<Value, HttpError> {
        let client = json!({"name": "ringers", "version": env!("CARGO_PKG_VERSION")});
        let hello = self.call("initialize", json!({"protocolVersion": MCP_VERSIONS[1], "capabilities": {}, "clientInfo": client})).await?;
        let agreed = hello["protocolVersion"].as_str();
        let version = agreed.unwrap_or(MCP_VERSIONS[0]);
        version
            .parse()
            .into_iter()
            .for_each(|version| _ = self.headers.insert("mcp-protocol-version", version));
        let mut params = json!({});
        if agreed.is_some() {
            self.call("notifications/initialized", json!({})).await?;
        } else {
            params["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientInfo": client, "io.modelcontextprotocol/clientCapabilities": {}});
        }
        let mut tools = Vec::new();
        for _ in 0..MOST_PAGES {
            let page = self.call("tools/list", params.clone()).await?;
            tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params["cursor"] = cursor.into();
        }
        Ok(tools.into())
    }

    async fn call(&mut self, method: &'static str, params: Value) -> Result<Value, HttpError> {
        let mut request = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.starts_with("notifications/") {
            request["id"] = 1.into();
        }
        self.headers.insert("mcp-method", HeaderValue::from_static(method));
        self.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let reply = self
            .send(Method::POST, request.to_string().into(), "application/json, text/event-stream")
            .await?;
        if let Some(message) = reply["error"]["message"].as_str() {
            self.complaint = Some(format!("it answered {method} with: {message}"));
        }
        Ok(reply.get("result").cloned().unwrap_or_default())
    }

    /// Null for a reply that is no document.
    async fn send(
        &mut self,
        method: Method,
        body: Bytes,
        accept: &'static str,
    ) -> Result<Value, HttpError> {
        self.headers.insert(ACCEPT, HeaderValue::from_static(accept));
        let target = request_target(self.url).unwrap_or_default();
        let request = request(method.clone(), target, self.headers.clone(), body);
        let mut response = Origin::of(self.url, None).send(|| request.clone()).await?;
        if !response.status.is_success() {
            let help =
                matches!(response.status.as_u16(), 401 | 403).then_some("; --header sends a key");
            self.complaint =
                Some(format!("it answered {}{}", response.status, help.unwrap_or_default()));
        }
        // A server may name a session even as it refuses the GET.
        if let Some(id) =
            response.headers.get("mcp-session-id").filter(|_| response.status.is_success())
        {
            self.headers.insert("mcp-session-id", id.clone());
        }
        if !response.is_event_stream() {
            return Ok(parse(&response.bytes().await?).unwrap_or_default());
        } else if method == Method::GET {
            return Ok(Value::Null);
        }
        let events = response
            .events()
            .flat_map(|event| stream::iter(event.ok().and_then(|event| event.data)));
        let mut answers = events.flat_map(|data| {
            stream::iter(
                serde_json::from_str::<Value>(&data).ok().filter(|message| message["id"] == 1),
            )
        });
        Ok(answers.next().await.unwrap_or_default())
    }
}
