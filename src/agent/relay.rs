//! `protocol = "conversation-relay"`: Twilio's socket for text.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::socket::{self, Outbox, Talk};
use super::twilio::{CREDENTIALS, Connected, Twilio, sid_of};
use super::{Dialled, LineEvent, Protocol, Setup, Signal};
use crate::record::{Event, Fault};
use crate::settings::{Setting, Table};
use crate::template::Scope;

/// An agent may set `last` on a filler, and again on the answer.
const QUIET: Duration = Duration::from_secs(1);
/// Or it may never set it.
const IDLE: Duration = Duration::from_secs(3);

struct Relay {
    twilio: Twilio,
    quiet: Duration,
}

pub fn read(table: &mut Table, setup: &Setup) -> Option<Box<dyn Protocol>> {
    let quiet = table.read("quiet", Setting::duration).unwrap_or(QUIET);
    Some(Box::new(Arc::new(Relay { twilio: Twilio::read(table, setup)?, quiet })))
}

impl Protocol for Arc<Relay> {
    fn credentials(&self) -> &'static str {
        CREDENTIALS
    }

    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        let (this, scope, id) = (self.clone(), scope.clone(), sid_of(scope));
        Ok(socket::dial(Some(format!("CA{id}")), async move {
            let Connected { socket, greeting, parameters } =
                this.twilio.connect(&scope, "ConversationRelay").await?;
            let setup = json!({
                "type": "setup", "sessionId": format!("VX{id}"), "callSid": format!("CA{id}"), "accountSid": this.twilio.account,
                "from": scope.caller().dialling_number(), "to": this.twilio.to,
                "direction": "inbound", "callType": "PSTN", "callStatus": "RINGING", "customParameters": parameters,
            });
            Ok((
                socket,
                Call {
                    opening: Some((setup, greeting)),
                    quiet: this.quiet,
                    heard: String::new(),
                    began: Instant::now(),
                },
            ))
        }))
    }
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
