//! Why a request to a model failed, and what that means for the run.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::http::{HttpError, Response};
use crate::record::{Fault, FaultKind, Party};

/// A server's own words are quoted up to this many characters.
const LONGEST_QUOTE: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("{0}")]
    Refused(Box<Refusal>),
    #[error("{0}")]
    Garbled(String),
    #[error("no complete reply within {0:?}")]
    Timeout(Duration),
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {message}", status.map_or("error in the reply".into(), |status| format!("HTTP {status}")))]
pub struct Refusal {
    /// Absent for an error that came with status 200 and no number of its own.
    status: Option<u16>,
    message: String,
    /// The error's `type`, `code` and `param`.
    labels: String,
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
}

impl Refusal {
    fn new(status: Option<u16>, error: &Value) -> Self {
        let message = error["message"].as_str().or(error.as_str());
        let message = quote(&message.map_or_else(|| error.to_string(), str::to_owned));
        let labels =
            ["type", "code", "param"].map(|key| error[key].as_str().unwrap_or_default()).join(" ");
        Self { status, message, labels, retry_after: None, should_retry: None }
    }

    fn is_about_the_account(&self) -> bool {
        const LABELS: [&str; 7] = [
            "billing_error",
            "authentication_error",
            "insufficient_quota",
            "credit_balance",
            "spend_limit",
            "usage_limit",
            "invalid_api_key",
        ];
        match self.status {
            Some(401 | 402) => true,
            // OpenRouter also answers 403 to one flagged message.
            Some(403) => !self.message.contains("flagged"),
            _ => {
                LABELS.iter().any(|label| self.labels.contains(label))
                    || self.message.contains("credit balance is too low")
            }
        }
    }
}

impl ModelError {
    /// Of one whose status is not a success.
    pub async fn from_response(mut response: Response) -> Self {
        let body = response.bytes().await.unwrap_or_default();
        let (status, headers, body) =
            (response.status.as_u16(), &response.headers, &String::from_utf8_lossy(&body));
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let mut refusal = Refusal::new(Some(status), &error_in(body));
        if let Some(location) = header("location") {
            refusal.message =
                format!("redirects to {}, and redirects are not followed", quote(location));
        }
        refusal.should_retry = header("x-should-retry").and_then(|flag| flag.parse().ok());
        let seconds = |text: &str| text.trim().parse::<f64>().ok();
        let until = |date: &str| {
            let date = jiff::fmt::rfc2822::parse(date).ok()?;
            Some(date.timestamp().duration_since(Timestamp::now()).as_secs_f64())
        };
        let wait = (header("retry-after-ms").and_then(seconds).map(|ms| ms / 1e3)).or_else(|| {
            header("retry-after").and_then(|text| seconds(text).or_else(|| until(text)))
        });
        refusal.retry_after = wait.and_then(|wait| Duration::try_from_secs_f64(wait).ok());
        Self::Refused(refusal.into())
    }

    /// An error object that came with status 200.
    pub(super) fn in_band(error: &Value) -> Self {
        let status = error["code"].as_u64().and_then(|code| code.try_into().ok());
        Self::Refused(Refusal::new(status, error).into())
    }

    pub(super) fn from_event(data: &str) -> Self {
        Self::in_band(&error_in(data))
    }

    pub fn unexpected(body: &str) -> Self {
        Self::Garbled(format!("the reply is not in the protocol's format: {}", quote(body)))
    }

    fn refusal(&self) -> Option<&Refusal> {
        if let Self::Refused(refusal) = self { Some(refusal) } else { None }
    }

    /// What the server said of a request that it found malformed.
    pub(super) fn complaint(&self) -> Option<String> {
        let refusal = self.refusal().filter(|refusal| matches!(refusal.status, Some(400 | 422)))?;
        Some(format!("{} {}", refusal.message, refusal.labels))
    }

    /// Whether the server is well, and refused this request for what it held.
    pub fn is_about_the_request(&self) -> bool {
        self.refusal().is_some_and(|refusal| matches!(refusal.status, Some(400 | 413 | 422)))
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        self.refusal()?.retry_after
    }

    /// Whether the same request might work next time.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Refused(refusal) if refusal.is_about_the_account() => false,
            Self::Refused(refusal) => refusal
                .should_retry
                .unwrap_or(matches!(refusal.status, None | Some(408 | 409 | 429 | 500..))),
            Self::Garbled(_)
            | Self::Http(
                HttpError::Garbled(_)
                | HttpError::Unreadable(_)
                | HttpError::TooLarge
                | HttpError::NoUpgrade(_),
            ) => false,
            Self::Http(_) | Self::Timeout(_) => true,
        }
    }

    pub fn kind(&self) -> FaultKind {
        match self {
            Self::Http(error) => error.kind(),
            Self::Refused(refusal) if refusal.is_about_the_account() => FaultKind::Account,
            Self::Refused(_) => FaultKind::Refused,
            Self::Garbled(_) => FaultKind::Garbled,
            Self::Timeout(_) => FaultKind::Timeout,
        }
    }

    /// As a fault of `party`, unless it was ours.
    pub fn blame(&self, party: Party) -> Fault {
        let is_ours = matches!(self, Self::Http(error) if error.is_our_fault());
        Fault::new(if is_ours { Party::Harness } else { party }, self.kind(), self.to_string())
    }

    /// Which setting in `[table]` to look at.
    pub(super) fn advice(&self, table: &str) -> String {
        let refusal = self.refusal();
        let names_the_model =
            refusal.is_some_and(|refusal| refusal.message.to_lowercase().contains("model"));
        match (self.kind(), refusal.and_then(|refusal| refusal.status)) {
            (FaultKind::Account, Some(401 | 403)) => {
                format!("check the key that {table}.api_key_env names")
            }
            (FaultKind::Account, _) => "check the account's key, credit and limits".into(),
            (FaultKind::Unreachable, _) if self.to_string().contains("certificate") => format!(
                "check the host in {table}.url, and that this machine trusts the certificate's issuer; \
                 on Linux, SSL_CERT_FILE can name a file of roots"
            ),
            (FaultKind::Unreachable, _) => {
                format!("check {table}.url, and that the server is running")
            }
            _ if self.is_passing() => "the server is failing or overloaded".into(),
            _ if names_the_model => format!("check {table}.model"),
            (_, Some(400 | 422)) => format!("check the settings in [{table}]"),
            _ => format!("check {table}.url; it usually ends in /v1"),
        }
    }
}

/// The error object in a body, which may be wrapped in a list or be plain text.
fn error_in(body: &str) -> Value {
    let parsed = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
    let whole = parsed.get(0).unwrap_or(&parsed);
    whole.get("error").or(whole.get("detail")).unwrap_or(whole).clone()
}

/// Cuts between words, so that no part of an echoed key is left for masking to miss.
fn quote(text: &str) -> String {
    let text = text.trim();
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => {
            format!("{}…", text[..end].rsplit_once([' ', '"']).map_or("", |(kept, _)| kept))
        }
        None if text.is_empty() => "(empty)".into(),
        None => text.into(),
    }
}
