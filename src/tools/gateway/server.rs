//! The gateway's front door. Whatever comes in is answered from here, and nothing is passed on.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::to_bytes;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use axum::{Json, Router};
use http::header::{CONTENT_TYPE, ORIGIN};
use http::request::Parts;
use http::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use tokio_util::task::AbortOnDropHandle;
use url::{Host, Url, form_urlencoded};

use super::directory::{Clues, Directory};
use super::{GatewaySettings, mcp, platforms};
use crate::http::{CALL_HEADER, bears};
use crate::settings::{MASK, names_a_credential};
use crate::tools::Toolbox;

/// An agent's key for its real backend is no argument, and must not reach the record.
const CREDENTIALS: [&str; 5] = ["apikey", "accesstoken", "authtoken", "clientsecret", "secret"];
const LARGEST_BODY: usize = 1 << 20;

/// It stops when this is dropped.
pub struct Serving {
    pub address: SocketAddr,
    pub directory: Arc<Directory>,
    _task: AbortOnDropHandle<io::Result<()>>,
}

pub(super) struct Door {
    pub directory: Arc<Directory>,
    pub toolbox: Arc<Toolbox>,
    token: Option<String>,
}

pub fn serve(settings: &GatewaySettings, toolbox: Arc<Toolbox>) -> io::Result<Serving> {
    let listener = crate::http::listen(settings.listen)?;
    let (address, directory) = (listener.local_addr()?, Arc::new(Directory::new(toolbox.clone())));
    let door =
        Arc::new(Door { directory: directory.clone(), toolbox, token: settings.token.clone() });
    let router = Router::new().fallback(async move |request| door.answer(request).await);
    let _task = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));
    Ok(Serving { address, directory, _task })
}

fn refuse(status: StatusCode, why: &str) -> Response {
    (status, Json(json!({"error": why}))).into_response()
}

pub(super) fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}

impl Door {
    async fn answer(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        if head.headers.get(ORIGIN).is_some_and(|origin| !origin.to_str().is_ok_and(is_loopback)) {
            return refuse(
                StatusCode::FORBIDDEN,
                "a web page from elsewhere may not call the gateway",
            );
        }
        if self.token.as_ref().is_some_and(|token| !bears(&head.headers, token)) {
            return refuse(
                StatusCode::UNAUTHORIZED,
                "send the gateway's token as Authorization: Bearer",
            );
        }
        let Ok(body) = to_bytes(body, LARGEST_BODY).await else {
            return refuse(StatusCode::PAYLOAD_TOO_LARGE, "the body is over the limit of 1 MiB");
        };
        let mut query = form(head.uri.query().unwrap_or_default().as_bytes());
        query.retain(|name, _| {
            !CREDENTIALS.contains(&&*name.to_lowercase().replace(['-', '_'], ""))
        });
        let named = query.shift_remove("call").and_then(|id| id.as_str().map(String::from));
        let headers = |names: &[&str]| {
            names
                .iter()
                .filter_map(|name| header(&head, name))
                .map(String::from)
                .collect::<Vec<_>>()
        };
        let mut clues =
            Clues { ours: headers(&[CALL_HEADER]), theirs: headers(&["x-call-id", "x-chat-id"]) };
        clues.ours.extend(named);
        let (parsed, kind) = (serde_json::from_slice(&body), header(&head, CONTENT_TYPE.as_str()));
        let is_broken =
            parsed.is_err() && !body.is_empty() && kind.is_some_and(|kind| kind.contains("json"));
        let body = match parsed {
            Ok(json) => json,
            Err(_) if body.is_empty() || kind.is_some_and(|kind| kind.contains("urlencoded")) => {
                form(&body).into()
            }
            Err(_) => Value::from(String::from_utf8_lossy(&body)),
        };

        let (path, own) = (
            head.uri.path(),
            self.toolbox.catalog().routes.find(head.method.as_str(), head.uri.path()),
        );
        let relative = path.trim_prefix('/');
        let (first, rest) = relative.split_once('/').unwrap_or((relative, ""));
        let is_unknown = own.is_none() && first != "tools";
        let rest = percent_decode_str(rest.trim_end_matches('/')).decode_utf8_lossy().into_owned();
        let is_post = head.method == Method::POST;
        let ((name, in_path), is_rest) = match (own, first) {
            (Some(own), _) => (own, true),
            (_, "mcp") if rest.is_empty() => return mcp::answer(self, &head, body, clues).await,
            (_, "vapi") if is_broken && rest.is_empty() => {
                return refuse(
                    StatusCode::BAD_REQUEST,
                    "the body is not valid JSON, or is too deep",
                );
            }
            (_, "vapi") if is_post && rest.is_empty() => {
                return Json(platforms::vapi(self, &body, clues).await).into_response();
            }
            (_, "retell") if is_post => {
                return Json(platforms::retell(self, rest, body, clues).await).into_response();
            }
            (_, "tools") if !rest.is_empty() => ((rest, Map::new()), false),
            // Nobody has declared it, so it is a write.
            _ => ((format!("{} {path}", head.method), Map::new()), true),
        };
        let mut args: Value = match body {
            Value::Object(fields) => query.into_iter().chain(fields).chain(in_path).collect(),
            other if is_rest && !is_broken => {
                query.into_iter().chain([("body".into(), other)]).chain(in_path).collect()
            }
            malformed => malformed,
        };
        // It may be the agent logging in to its backend.
        let fields = args.as_object_mut().filter(|_| is_unknown).into_iter().flatten();
        fields
            .filter(|(name, _)| names_a_credential(name))
            .for_each(|(_, value)| *value = MASK.into());
        let outcome = self.directory.ask(name, args, &clues).await;
        // Platforms hide the body of an error from the model. A REST client goes by the status.
        let status = match (outcome.ok || !is_rest, outcome.injected || outcome.fault.is_some()) {
            (true, _) => StatusCode::OK,
            (false, true) => StatusCode::SERVICE_UNAVAILABLE,
            (false, false) if is_broken => StatusCode::BAD_REQUEST,
            (false, false) => StatusCode::NOT_FOUND,
        };
        (status, Json(outcome.result)).into_response()
    }
}

/// A name that comes more than once has a list.
fn form(bytes: &[u8]) -> Map<String, Value> {
    let mut fields = Map::new();
    for (name, value) in form_urlencoded::parse(bytes) {
        match fields.entry(name).or_insert(Value::Null) {
            Value::Array(values) => values.push(value.into()),
            new @ Value::Null => *new = value.into(),
            first => *first = json!([first.take(), value]),
        }
    }
    fields
}

fn is_loopback(origin: &str) -> bool {
    Url::parse(origin).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(Host::Domain("localhost")),
    })
}
