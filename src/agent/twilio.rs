//! We play Twilio, from the signed webhook to the socket that its TwiML names.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use ring::{digest, hmac};
use serde_json::{Map, Value};
use url::form_urlencoded::Serializer;

use super::Setup;
use super::endpoint::{Address, Endpoint, Place, blame};
use crate::http::{HTTP, WEBSOCKET, WebSocket};
use crate::record::{Fault, FaultKind, Party};
use crate::settings::read_key;
use crate::settings::{Setting, Table};
use crate::template::Scope;

pub const CREDENTIALS: &str =
    "agent.auth_token_env and, if the agent is behind a proxy, agent.signed_url";
const ACCOUNT: &str = "AC00000000000000000000000000000000";
const CALLED: &str = "+18005550100";

pub struct Twilio {
    endpoint: Endpoint,
    /// In place of the one in the TwiML.
    socket: Option<Address>,
    token: Option<String>,
    pub account: String,
    pub to: String,
    /// The webhook's and the socket's, as the agent sees them, if that is not as we do.
    signed_urls: [Option<String>; 2],
}

pub struct Connected {
    pub socket: Box<WebSocket>,
    /// What the TwiML has Twilio say first.
    pub greeting: String,
    pub parameters: Map<String, Value>,
}

/// What follows the two letters of each of a call's SIDs.
pub fn sid_of(scope: &Scope) -> String {
    hex::encode(&digest::digest(&digest::SHA256, scope.session().as_bytes()).as_ref()[..16])
}

impl Twilio {
    pub fn read(table: &mut Table, setup: &Setup) -> Option<Self> {
        let endpoint = Endpoint::read(table, setup, &[HTTP, WEBSOCKET].concat());
        let trust = endpoint.as_ref().and_then(|endpoint| endpoint.trust.clone());
        Some(Self {
            socket: table.read("socket_url", |url| {
                Address::read(url, &setup.names.clone().with_env(), WEBSOCKET, trust)
            }),
            token: table.read("auth_token_env", read_key),
            account: table.read("account_sid", Setting::text).unwrap_or(ACCOUNT.into()),
            to: table.read("to", Setting::text).unwrap_or(CALLED.into()),
            signed_urls: ["signed_url", "signed_socket_url"]
                .map(|key| table.read(key, Setting::text)),
            endpoint: endpoint?,
        })
    }

    /// `noun` is the TwiML element that names the socket.
    pub async fn connect(&self, scope: &Scope, noun: &str) -> Result<Connected, Fault> {
        let (mut place, headers) =
            (self.endpoint.address.place(scope)?, self.endpoint.headers(scope)?);
        let (mut parameters, mut greeting) = (Map::new(), String::new());
        if HTTP.contains(&place.url.scheme()) {
            let (call_sid, from) =
                (format!("CA{}", sid_of(scope)), scope.caller().dialling_number());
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
            (named, greeting, parameters) = read_twiml(&twiml, noun)?;
            place = self
                .socket
                .as_ref()
                .map_or_else(|| self.endpoint.follow(&named), |socket| socket.place(scope))?;
        }
        parameters.extend([
            ("ringers_call".into(), scope.session().into()),
            ("ringers_synthetic".into(), "true".into()),
        ]);
        let headers = self.signed(
            headers,
            self.signed_urls[1].as_deref().unwrap_or(place.url.as_str()),
            &BTreeMap::new(),
        );
        Ok(Connected { socket: place.upgrade(headers).await?, greeting, parameters })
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
fn read_twiml(twiml: &str, noun: &str) -> Result<(String, String, Map<String, Value>), Fault> {
    let garbled = |why: String| {
        Fault::new(Party::Agent, FaultKind::Garbled, format!("the webhook's reply {why}"))
    };
    let document = roxmltree::Document::parse(twiml.trim())
        .map_err(|error| garbled(format!("is not TwiML: {error}")))?;
    let relay = document
        .descendants()
        .find(|node| node.has_tag_name(noun))
        .ok_or_else(|| garbled(format!("has no <{noun}>")))?;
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
