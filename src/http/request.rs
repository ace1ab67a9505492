//! The parts that go into a request: its URL and our own headers.

use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri};
use url::{Position, Url};

use super::Trace;
use crate::settings::Setting;

pub const HTTP: &[&str] = &["http", "https"];
pub const WEBSOCKET: &[&str] = &["ws", "wss"];

pub const CALL_HEADER: &str = "x-ringers-call";

pub fn request(method: Method, target: Uri, headers: HeaderMap, body: Bytes) -> Request<Bytes> {
    let mut request = Request::new(body);
    (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (method, target, headers);
    request
}

pub fn bearer(key: &str) -> (HeaderName, HeaderValue) {
    let value = format!("Bearer {key}").try_into();
    (AUTHORIZATION, value.expect("a key is checked when it is read"))
}

pub fn http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| HTTP.contains(&url.scheme()))
}

/// Lets the user's systems keep test calls out of their production figures.
pub fn mark_synthetic(headers: &mut HeaderMap, session: &str) {
    const SYNTHETIC: HeaderName = HeaderName::from_static("x-ringers-synthetic");
    const CALL: HeaderName = HeaderName::from_static(CALL_HEADER);
    const TRACE: HeaderName = HeaderName::from_static("traceparent");
    headers.insert(SYNTHETIC, HeaderValue::from_static("true"));
    headers.insert(CALL, HeaderValue::from_str(session).expect("a session id is visible ASCII"));
    headers
        .entry(TRACE)
        .or_insert_with(|| Trace::of(session).parent().try_into().expect("hex digits"));
}

/// What every request to `url` carries.
pub fn default_headers(url: &Url) -> HeaderMap {
    let host = HeaderValue::from_str(&url[Position::BeforeHost..Position::BeforePath]);
    let agent = HeaderValue::from_static(concat!("ringers/", env!("CARGO_PKG_VERSION")));
    HeaderMap::from_iter([(HOST, host.expect("a parsed host is ASCII")), (USER_AGENT, agent)])
}

/// The path and query of `url`.
pub fn request_target(url: &Url) -> Option<Uri> {
    url[Position::BeforePath..Position::AfterQuery].parse().ok()
}

/// Checks `text`, which is all or the start of `setting`, and notes any key in its query.
pub fn read_url(setting: Setting, text: &str, schemes: &[&str]) -> Option<Url> {
    let parsed = Url::parse(text.trim()).ok();
    let Some(url) =
        parsed.filter(|url| schemes.contains(&url.scheme()) && request_target(url).is_some())
    else {
        return setting.reject(
            format!("this is not an {} URL", schemes.join(" or ")),
            format!("as in \"{}://127.0.0.1:8080/v1\"", schemes[0]),
        );
    };
    if url.password().is_some() || !url.username().is_empty() {
        return setting.reject(
            "a URL cannot hold a user name or password",
            "send them in `headers`, from the environment",
        );
    }
    setting.loader.secrets().add_from_query(url.query().unwrap_or_default());
    Some(url)
}

/// The part of a templated URL before any template, which must settle the host and port.
pub fn read_server(setting: Setting, schemes: &[&str]) -> Option<Url> {
    let text = setting.text()?;
    let fixed = text.split('{').next().unwrap_or_default();
    let past_the_host = fixed.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '?']));
    if fixed != text && !past_the_host {
        return setting.reject(
            "a template cannot choose the host",
            "write the scheme, host and first slash as plain text",
        );
    }
    read_url(setting, fixed, schemes)
}
