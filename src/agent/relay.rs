//! `protocol = "conversation-relay"`: we play Twilio, from the signed webhook to the socket.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use ring::{digest, hmac};
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use url::form_urlencoded::Serializer;

use super::endpoint::{Address, Endpoint, Place, blame};
use super::socket::{self, Outbox, Talk};
use super::{Dialled, LineEvent, Protocol, Setup, Signal};
use crate::http::{HTTP, WEBSOCKET, WebSocket};
use crate::model::read_key;
use crate::record::{Event, Fault, FaultKind, Party};
use crate::settings::{Setting, Table};
use crate::template::Scope;

/// An agent may set `last` on a filler, and again on the answer.
const QUIET: Duration = Duration::from_secs(1);
/// Or it may never set it.
const IDLE: Duration = Duration::from_secs(3);
const ACCOUNT: &str = "AC00000000000000000000000000000000";
const CALLED: &str = "+18005550100";

struct Relay {
    endpoint: Endpoint,
    /// In place of the one in the TwiML.
    socket: Option<Address>,
    token: Option<String>,
    account: String,
    to: String,
    /// The webhook's and the socket's, as the agent sees them, if that is not as we do.
    signed_urls: [Option<String>; 2],
    quiet: Duration,
}

pub fn read(table: &mut Table, setup: &Setup) -> Option<Box<dyn Protocol>> {
    let endpoint = Endpoint::read(table, setup, &[HTTP, WEBSOCKET].concat());
    let trust = endpoint.as_ref().and_then(|endpoint| endpoint.trust.clone());
    Some(Box::new(Arc::new(Relay {
        socket: table.read("socket_url", |url| {
            Address::read(url, &setup.names.clone().with_env(), WEBSOCKET, trust)
        }),
        token: table.read("auth_token_env", read_key),
        account: table.read("account_sid", Setting::text).unwrap_or(ACCOUNT.into()),
        to: table.read("to", Setting::text).unwrap_or(CALLED.into()),
        signed_urls: ["signed_url", "signed_socket_url"].map(|key| table.read(key, Setting::text)),
        quiet: table.read("quiet", Setting::duration).unwrap_or(QUIET),
        endpoint: endpoint?,
    })))
}

impl Protocol for Arc<Relay> {
    fn credentials(&self) -> &'static str {
        "agent.auth_token_env and, if the agent is behind a proxy, agent.signed_url"
    }

    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        let hash = digest::digest(&digest::SHA256, scope.session().as_bytes());
        let id = format!(
            "{:032x}",
            u128::from_be_bytes(*hash.as_ref().first_chunk().expect("32 bytes"))
        );
        Ok(socket::dial(Some(format!("CA{id}")), self.clone().connect(scope.clone(), id)))
    }
}

impl Relay {
    async fn connect(
        self: Arc<Self>,
        scope: Scope,
        id: String,
    ) -> Result<(Box<WebSocket>, Call), Fault> {
        let (mut place, headers) =
            (self.endpoint.address.place(&scope)?, self.endpoint.headers(&scope)?);
        let (call_sid, from) = (format!("CA{id}"), scope.caller().dialling_number());
        let (mut parameters, mut greeting) = (Map::new(), String::new());
        if HTTP.contains(&place.url.scheme()) {
            let form = [
                ("AccountSid", &*self.account),
                ("CallSid", &call_sid),
                ("CallStatus", "ringing"),
                ("Direction", "inbound"),
                ("From", &from),
                ("To", &self.to),
            ];
            let twiml = Box::pin(self.ring(&place, headers.clone(), form.into())).await?;
            let named;
            (named, greeting, parameters) = read_twiml(&twiml)?;
            place = self
                .socket
                .as_ref()
                .map_or_else(|| self.endpoint.follow(&named), |socket| socket.place(&scope))?;
        }
        parameters.extend([
            ("ringers_call".into(), scope.session().into()),
            ("ringers_synthetic".into(), "true".into()),
        ]);
        let setup = json!({
            "type": "setup", "sessionId": format!("VX{id}"), "callSid": call_sid, "accountSid": self.account, "from": from, "to": self.to,
            "direction": "inbound", "callType": "PSTN", "callStatus": "RINGING", "customParameters": parameters,
        });
        let headers = self.signed(
            headers,
            self.signed_urls[1].as_deref().unwrap_or(place.url.as_str()),
            &BTreeMap::new(),
        );
        let call = Call {
            opening: Some((setup, greeting)),
            quiet: self.quiet,
            heard: String::new(),
            began: Instant::now(),
        };
        Ok((place.upgrade(headers).await?, call))
    }

    async fn ring(
        &self,
        webhook: &Place,
        headers: HeaderMap,
        form: BTreeMap<&str, &str>,
    ) -> Result<String, Fault> {
        let mut headers = self.signed(
            headers,
            self.signed_urls[0].as_deref().unwrap_or(webhook.url.as_str()),
            &form,
        );
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        let body = Serializer::new(String::new()).extend_pairs(form).finish();
        let reply =
            webhook.ask(Method::POST, headers, body.into()).await?.bytes().await.map_err(blame)?;
        Ok(encoding_rs::UTF_8.decode(&reply).0.into())
    }

    fn signed(&self, mut headers: HeaderMap, url: &str, form: &BTreeMap<&str, &str>) -> HeaderMap {
        if let Some(token) = &self.token {
            headers.insert(
                "x-twilio-signature",
                signature(token, url, form).parse().expect("base64 is ASCII"),
            );
        }
        headers
    }
}

fn signature(token: &str, url: &str, form: &BTreeMap<&str, &str>) -> String {
    let signed = form.iter().fold(url.to_owned(), |text, (name, value)| text + name + value);
    BASE64_STANDARD.encode(hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, token.as_bytes()),
        signed.as_bytes(),
    ))
}

/// The socket's URL, the greeting, and the parameters to hand back.
fn read_twiml(twiml: &str) -> Result<(String, String, Map<String, Value>), Fault> {
    let garbled = |why: String| {
        Fault::new(Party::Agent, FaultKind::Garbled, format!("the webhook's reply {why}"))
    };
    let document = roxmltree::Document::parse(twiml.trim())
        .map_err(|error| garbled(format!("is not TwiML: {error}")))?;
    let relay = document
        .descendants()
        .find(|node| node.has_tag_name("ConversationRelay"))
        .ok_or_else(|| garbled("has no <ConversationRelay>".into()))?;
    let said = document
        .descendants()
        .take_while(|node| *node != relay)
        .filter(|node| node.has_tag_name("Say"))
        .filter_map(|node| node.text());
    let parameters = relay
        .children()
        .filter_map(|node| Some((node.attribute("name")?.into(), node.attribute("value")?.into())));
    let greeting = said.chain(relay.attribute("welcomeGreeting")).collect::<Vec<_>>().join(" ");
    Ok((relay.attribute("url").unwrap_or_default().into(), greeting, parameters.collect()))
}

struct Call {
    opening: Option<(Value, String)>,
    quiet: Duration,
    /// The reply so far, and when it began.
    heard: String,
    began: Instant,
}

impl Talk for Call {
    fn open(&mut self, out: &mut Outbox) {
        let (setup, greeting) = self.opening.take().unwrap_or_default();
        out.frame(&setup);
        out.speech(&greeting);
        // Some agents greet over the socket instead.
        out.end_turn_after(self.quiet);
    }

    fn send(&mut self, signal: Signal, out: &mut Outbox) {
        let heard = std::mem::take(&mut self.heard);
        match signal {
            Signal::Say(line) => out.frame(&json!({"type": "prompt", "voicePrompt": line, "lang": "en-US", "last": true})),
            Signal::Interrupt => {
                out.frame(&json!({"type": "interrupt", "utteranceUntilInterrupt": heard, "durationUntilInterruptMs": self.began.elapsed().as_millis()}))
            }
            _ => out.end_turn(),
        }
    }

    fn receive(&mut self, frame: Value, out: &mut Outbox) {
        match frame["type"].as_str() {
            Some("text") => {
                let token = frame["token"].as_str().unwrap_or_default();
                if self.heard.is_empty() {
                    self.began = Instant::now();
                    out.sentence(token);
                } else {
                    out.speech(token);
                }
                self.heard += token;
                if frame["last"] == true {
                    self.heard.clear();
                }
                out.end_turn_after(if frame["last"] == true {
                    self.quiet
                } else {
                    IDLE.max(self.quiet)
                });
            }
            Some("end") => out.event(LineEvent::CallEnded {
                transferred: frame["handoffData"].as_str().is_some_and(|data| !data.is_empty()),
            }),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_match_those_of_twilios_own_library() {
        let form = [("From", "+15555550100"), ("CallSid", "CA1")].into();
        assert_eq!(
            signature("test", "https://agent.example/voice", &form),
            "7oJ5hZNPQtzcCBuA946iKHLWfkY="
        );
        assert_eq!(
            signature("test", "wss://agent.example/ws", &BTreeMap::new()),
            "4ufrRIRPSFh0wtpRJawe1RG49uI="
        );
    }
}
