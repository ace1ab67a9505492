//! `protocol = "media-streams"`: Twilio's socket for audio.

mod floor;
mod line;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use line::VoiceLine;
use serde_json::json;
use wire::Wire;

use super::twilio::{CREDENTIALS, Connected, Twilio, sid_of};
use super::{Dialled, Opening, Protocol, Setup};
use crate::record::{Event, Fault};
use crate::settings::{Setting, Table};
use crate::template::Scope;

/// Longer than the pause between two sentences.
const QUIET: Duration = Duration::from_secs(1);
const SHORTEST_QUIET: Duration = Duration::from_millis(100);
/// For an agent that may or may not greet, and has speech to make first.
const GREETING_WAIT: Duration = Duration::from_secs(3);

struct MediaStreams {
    twilio: Twilio,
    quiet: Duration,
    /// Absent if it is sure to greet.
    greeting_wait: Option<Duration>,
}

pub fn read(table: &mut Table, setup: &Setup) -> Option<Box<dyn Protocol>> {
    let quiet = table
        .read("quiet", |quiet| match quiet.duration()? {
            short if short < SHORTEST_QUIET => {
                quiet.reject("a pause between two words would end the turn", "write 100ms or more")
            }
            long => Some(long),
        })
        .unwrap_or(QUIET);
    let greeting_wait = match table.read("speaks_first", Setting::flag) {
        Some(greets) => (!greets).then_some(Duration::ZERO),
        None => Some(GREETING_WAIT),
    };
    Some(Box::new(Arc::new(MediaStreams {
        twilio: Twilio::read(table, setup)?,
        quiet,
        greeting_wait,
    })))
}

impl Protocol for Arc<MediaStreams> {
    fn is_spoken(&self) -> bool {
        true
    }

    fn credentials(&self) -> &'static str {
        CREDENTIALS
    }

    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        let (this, scope, id) = (self.clone(), scope.clone(), sid_of(scope));
        let known_as = [format!("CA{id}"), format!("MZ{id}")];
        let [call_sid, stream_sid] = known_as.clone();
        let connecting = async move {
            let Connected { socket, greeting, parameters } =
                this.twilio.connect(&scope, "Stream").await?;
            let call = json!({"accountSid": this.twilio.account, "callSid": call_sid});
            Ok((Wire::open(socket, stream_sid, call, parameters), greeting))
        };
        let line = VoiceLine::new(Box::pin(connecting), known_as, self.quiet, self.greeting_wait);
        Ok(Dialled { line: Box::new(line), opening: Opening::Greeting })
    }
}
