//! What spoken calls need of a run: who is listened to, whose audio is kept, and the sound of each line.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{PlannedCall, Venue};
use crate::caller::{Caller, Delivery, Effort, Line, Persona, Player};
use crate::record::{Call, Fault, FaultKind, Party, RunFolder};
use crate::template::Scope;
use crate::voice::{Clip, Conditions, Speech, Tape, Voice, wav};

/// Some voices spell "mm-hm" out.
const MURMUR: &str = "Uh-huh.";
const HABITUAL_MURMUR: Duration = Duration::from_millis(1500);

pub struct Studio {
    pub speech: Arc<Speech>,
    /// Recognition is kept out of every call that can do without it.
    pub is_under_load: bool,
    /// Where audio goes, and for one trial in how many.
    pub archive: Option<(RunFolder, u64)>,
}

/// One call's voice.
pub struct Booth {
    speech: Arc<Speech>,
    voice: Voice,
    pub conditions: Conditions,
}

/// The sound of one line. Keys that are pressed have none.
#[derive(Default)]
pub struct Take {
    pub clip: Option<Arc<Clip>>,
    pub murmur: Option<(Arc<Clip>, Duration)>,
    pub took: Duration,
}

impl Studio {
    pub(super) fn booth(&self, call: &Call, persona: Option<&Persona>) -> Booth {
        let conditions = persona.map_or_default(|persona| persona.conditions.clone());
        let voice = Voice { name: call.caller.voice.clone(), speed: conditions.speed.into() };
        Booth { speech: self.speech.clone(), voice, conditions }
    }

    /// Until the routing is proven, the tripwire needs the agent's words, whatever the load.
    pub(super) fn listens(&self, venue: &Venue, caller_needs_words: bool) -> bool {
        self.speech.listen.is_some()
            && (!self.is_under_load || caller_needs_words || !venue.is_routing_proven())
    }

    pub(super) fn keeps(&self, call: &Call) -> bool {
        self.archive.as_ref().is_some_and(|(_, one_in)| {
            (call.trial + u64::from(call.repeat.unwrap_or(0))).is_multiple_of(*one_in)
        })
    }

    pub(super) async fn store(&self, call: &mut Call, tape: Tape) {
        let (Some((folder, _)), id) = (self.archive.clone(), call.id.clone()) else { return };
        let stored = tokio::task::spawn_blocking(move || {
            folder.write_audio(&id, &wav::encode_tape(&tape)).map_err(|error| error.to_string())
        });
        match stored.await.unwrap_or_else(|error| Err(error.to_string())) {
            Ok(()) => call.audio.iter_mut().for_each(|audio| audio.is_kept = true),
            Err(why) => {
                let fault = Fault::new(
                    Party::Harness,
                    FaultKind::Resources,
                    format!("its audio cannot be kept: {why}"),
                );
                call.faults.push(Fault { after_events: call.events.len(), ..fault });
            }
        }
    }

    /// All that a caller will need synthesised, if it is one that goes on whatever the agent says.
    pub async fn rehearse(&self, player: &Player, planned: PlannedCall) -> Vec<(String, Voice)> {
        let PlannedCall { call, part, persona, seed, .. } = planned;
        let (booth, mut texts) = (self.booth(&call, persona.as_deref()), Vec::new());
        booth.conditions.prepare();
        if !player.needs_words(&call.scenario, &part)
            && let Ok(mut caller) = Caller::new(
                player,
                part,
                persona.as_deref(),
                &call,
                Scope::of(&call),
                seed.branch("caller"),
            )
        {
            caller.is_deaf = true;
            while !caller.is_out_of_turns()
                && let Ok(Some(line)) = caller.next_line("", &mut Effort::default()).await
            {
                texts.extend(booth.murmurs_after(&line).map(|_| MURMUR.into()));
                texts.extend(
                    (matches!(line.delivery, Delivery::Synthesised) && line.silence.is_none())
                        .then_some(line.text),
                );
                if line.last {
                    break;
                }
            }
        }
        texts.into_iter().map(|text| (text, booth.voice.clone())).collect()
    }
}

impl Booth {
    fn murmurs_after(&self, line: &Line) -> Option<Duration> {
        line.murmur_after.or(self.conditions.murmurs.then_some(HABITUAL_MURMUR))
    }

    pub async fn record(&self, line: &Line) -> Result<Take, Fault> {
        let (since, mut take) = (Instant::now(), Take::default());
        take.clip = match &line.delivery {
            _ if line.silence.is_some() => return Ok(take),
            Delivery::Synthesised => Some(self.speech.say(&line.text, &self.voice).await?),
            Delivery::Recorded(clip) => Some(clip.clone()),
            Delivery::Keys => None,
        };
        if let Some(after) = self.murmurs_after(line) {
            take.murmur = Some((self.speech.say(MURMUR, &self.voice).await?, after));
        }
        Ok(Take { took: since.elapsed(), ..take })
    }
}
