//! The platforms that can tell `monitor` of a call, and how each proves that it is the sender.

use std::time::Duration;

use http::HeaderMap;
use jiff::Timestamp;
use ring::hmac;
use serde_json::Value;

use super::incoming::NO_TURNS;
use super::values::moment;
use super::{Incoming, Reader, elevenlabs, retell, vapi};

pub static PLATFORMS: [&Platform; 3] = [&retell::PLATFORM, &vapi::PLATFORM, &elevenlabs::PLATFORM];

pub struct Platform {
    pub(super) reader: &'static Reader,
    /// The key in `[monitor]` that names its secret.
    pub setting: &'static str,
    /// Takes the secret, the headers and the body.
    pub is_signed: fn(&str, &HeaderMap, &[u8]) -> bool,
    pub(super) tells_of_an_end: fn(&Value) -> bool,
}

impl Platform {
    pub fn name(&self) -> &'static str {
        self.reader.name
    }

    /// Nothing, for another kind of event or a call in which nobody spoke.
    pub fn read(&self, body: &[u8]) -> Result<Option<Incoming>, String> {
        let event =
            serde_json::from_slice(body).map_err(|error| format!("not valid JSON: {error}"))?;
        if !(self.tells_of_an_end)(&event) {
            return Ok(None);
        }
        match (self.reader.read)(&event, &Value::Null).and_then(Incoming::finish) {
            Err(why) if why == NO_TURNS => Ok(None),
            read => read.map(Some),
        }
    }
}

/// A header that gives a time and an HMAC-SHA256, as in `t=1700000000,v0=3fa9…`.
pub(super) struct Stamp<'a> {
    pub time: &'a str,
    digest: Vec<u8>,
}

impl<'a> Stamp<'a> {
    pub fn read(headers: &'a HeaderMap, name: &str, keys: [&str; 2]) -> Option<Self> {
        let header = headers.get(name)?.to_str().ok()?;
        let [time, digest] = keys.map(|key| {
            header.split(',').find_map(|part| part.trim().strip_prefix(key)?.strip_prefix('='))
        });
        Some(Self { time: time?, digest: hex::decode(digest?).ok()? })
    }

    /// An old one is refused, or whoever saw it could send it again.
    pub fn holds(&self, secret: &str, lifetime: Duration, signed: &[&[u8]]) -> bool {
        let age = moment(&self.time.into())
            .map(|time| Timestamp::now().duration_since(time).unsigned_abs());
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        age.is_some_and(|age| age <= lifetime)
            && hmac::verify(&key, &signed.concat(), &self.digest).is_ok()
    }
}
