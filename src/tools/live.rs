//! A read that goes to the user's real system.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::ToolOutcome;
use super::declaration::DeclaredRead;
use crate::http::{
    HTTP, HttpError, Origin, Pace, Trust, default_headers, mark_synthetic, read_server, request,
    request_target,
};
use crate::record::{Fault, FaultKind, Party};
use crate::settings::{Setting, units};
use crate::template::{Escape, Headers, JsonTemplate, Names, Scope, Template};

/// Many frameworks let a field of this name stand for the request's method.
const OVERRIDE: &str = "_method";
const DEFAULT_RATE: f64 = 10.0;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct LiveRead {
    origin: Arc<Origin>,
    method: Method,
    url: Template,
    fixed_headers: HeaderMap,
    headers: Headers,
    body: Option<JsonTemplate>,
    pace: Pace,
    timeout: Duration,
}

impl LiveRead {
    pub fn read(_: DeclaredRead, setting: Setting, names: &Names) -> Option<Self> {
        let names = names.clone().with_env();
        let mut table = setting.table()?;
        let url = table.need(
            "url",
            "add the address, as in url = \"https://api.example.com/fees/{{ args.zip }}\"",
        );
        let url = url.and_then(|url| {
            Template::read_escaped(url, &names, Escape::Url).zip(read_address(url))
        });
        let headers = table.get("headers").map(|headers| Headers::read(headers, &names));
        let body = table.read("body", |body| match JsonTemplate::read(body, &names)? {
            template if template.has(OVERRIDE) => {
                body.reject("`_method` could turn a live read into a write", "remove it")
            }
            template => Some(template),
        });
        let method = table.read("method", read_method);
        let rate = table.read("rate", |rate| rate.parse(units::rate)).unwrap_or(DEFAULT_RATE);
        let timeout = table.read("timeout", Setting::duration).unwrap_or(DEFAULT_TIMEOUT);

        let trust = Trust::read(&mut table);

        let (url, server) = url?;
        let mut fixed_headers = default_headers(&server);
        let json = HeaderValue::from_static("application/json");
        fixed_headers.extend(body.as_ref().map(|_| (CONTENT_TYPE, json)));
        fixed_headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*"));
        Some(Self {
            origin: Origin::of(&server, trust),
            method: method.unwrap_or(if body.is_some() { Method::POST } else { Method::GET }),
            url,
            fixed_headers,
            headers: headers.unwrap_or_default(),
            body,
            pace: Pace::new(rate, Duration::from_secs(setting.loader.machines.into())),
            timeout,
        })
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The request for the arguments in `scope`, or the error that the agent gets in its place.
    pub fn prepare(&self, scope: &Scope) -> Result<Request<Bytes>, ToolOutcome> {
        let url = self.url.render(scope)?;
        let address =
            Url::parse(url.trim()).ok().filter(|_| keeps_its_path(self.url.source(), &url));
        let target = address.as_ref().and_then(request_target);
        let target = target
            .ok_or_else(|| ToolOutcome::error("an argument is not valid in this tool's address"))?;
        let body = self.body.as_ref().map(|body| body.render(scope)).transpose()?;

        let in_query = address.iter().flat_map(Url::query_pairs).any(|(name, _)| name == OVERRIDE);
        if in_query || body.as_ref().is_some_and(|body| body.get(OVERRIDE).is_some()) {
            return Err(ToolOutcome::error("`_method` is not an argument of this tool"));
        }
        let mut headers = self.fixed_headers.clone();
        self.headers.render_into(&mut headers, scope)?;
        mark_synthetic(&mut headers, scope.session());
        let body = body.map_or_default(|body| body.to_string());
        Ok(request(self.method.clone(), target, headers, body.into()))
    }

    pub async fn send(self: Arc<Self>, request: Request<Bytes>) -> ToolOutcome {
        self.pace.take(1).await;
        let exchange = async {
            let mut response = self.origin.clone().send(|| request.clone()).await?;
            Ok::<_, HttpError>((response.status, response.bytes().await?))
        };
        let cause = match tokio::time::timeout(self.timeout, exchange).await {
            // "No such record" and "bad argument" are the system's answers to what the agent asked.
            Ok(Ok((status, body)))
                if matches!(status.as_u16(), 200..300 | 400 | 404 | 409 | 410 | 422) =>
            {
                let result = serde_json::from_slice(&body)
                    .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&body)));
                return match result {
                    Value::String(text) if !status.is_success() => {
                        ToolOutcome::error(format!("{status} {text}").trim())
                    }
                    result => {
                        ToolOutcome { ok: status.is_success(), ..ToolOutcome::success(result) }
                    }
                };
            }
            Ok(Ok((status, _))) if status.is_redirection() => {
                format!("HTTP {status}, and redirects are not followed")
            }
            Ok(Ok((status, _))) => format!("HTTP {status}"),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no reply within {:?}", self.timeout),
        };
        let message = format!("the live read at {} failed: {cause}", self.origin.name());
        Fault::new(Party::Harness, FaultKind::LiveRead, message).into()
    }
}

fn read_address(setting: Setting) -> Option<Url> {
    if setting.text()?.to_lowercase().contains("_method=") {
        return setting.reject(
            "`_method` could turn a live read into a write",
            "remove it, or mock this tool",
        );
    }
    read_server(setting, HTTP)
}

fn read_method(setting: Setting) -> Option<Method> {
    match setting.text()?.to_uppercase().as_str() {
        "GET" => Some(Method::GET),
        "POST" => Some(Method::POST),
        other => setting.reject(
            format!("a live read cannot use {other}"),
            "only GET and POST can be reads; mock this tool instead",
        ),
    }
}

/// Whether the values in `url` stay inside their own path segments.
///
/// They are percent-encoded, but many servers decode a path, some twice, before they route it.
fn keeps_its_path(template: &str, url: &str) -> bool {
    const DECODINGS: usize = 3;
    let path_of = |url: &str| url.trim().split(['?', '#']).next().unwrap_or_default().to_owned();
    let (written, sent) = (path_of(template), path_of(url));
    let decoded = (0..DECODINGS)
        .fold(sent.clone(), |path, _| percent_decode_str(&path).decode_utf8_lossy().into_owned());
    let segments = |path: &str| path.matches(['/', '\\']).count();
    let blanks = |path: &str| path.split('/').filter(|segment| segment.trim().is_empty()).count();
    let is_dots = |segment: &str| {
        matches!(segment.split([';', '?', '#']).next().map(str::trim), Some("." | ".."))
    };
    segments(&decoded) == segments(&sent) + written.to_uppercase().matches("%2F").count()
        && blanks(&decoded) <= blanks(&written)
        && !decoded.split('/').any(is_dots)
        && !decoded.contains(char::is_control)
}
