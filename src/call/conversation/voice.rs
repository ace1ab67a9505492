//! What a conversation does besides, when its line carries sound.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{Conversation, Step};
use crate::agent::Heard;
use crate::call::studio::{Booth, Take};
use crate::caller::{self, is_key};
use crate::record::{Event, Fault, FaultKind, Party, millis};
use crate::voice::Tape;

pub struct Voice {
    pub booth: Arc<Booth>,
    /// The sound of the line that is about to be said.
    pub take: Take,
    speak: Duration,
    /// A line that waits for the agent, which spoke again while the caller thought.
    held: Option<caller::Line>,
    /// When the agent tired of waiting, and how many events there were by then.
    prompted: Option<(Instant, usize)>,
}

impl Voice {
    pub fn new(booth: Booth) -> Self {
        let (take, speak, held, prompted) = Default::default();
        Self { booth: booth.into(), take, speak, held, prompted }
    }
}

impl Conversation<'_> {
    pub(super) fn on_heard(&mut self, heard: Heard, at: Instant) {
        let at_ms = millis(at - self.start);
        let line = self.last_line.map(|line| &mut self.call.events[line]);
        match (heard, line) {
            (Heard::CallerBegan, Some(Event::Caller(line))) => line.at_ms = Some(at_ms),
            (Heard::CallerEnded, Some(Event::Caller(line))) => {
                line.until_ms = Some(at_ms);
                self.turn.iter_mut().for_each(|turn| turn.caller_ended(at));
            }
            (Heard::CallerBegan | Heard::CallerEnded, _) => {}
            (Heard::AgentBegan, _) => self.turn_at(at).sound_began(at),
            (Heard::AgentPaused, _) => self.turn.iter_mut().for_each(|turn| turn.sound_paused(at)),
            (Heard::Words(words), _) => {
                self.turn.iter_mut().for_each(|turn| turn.recognise(&words, at))
            }
            (Heard::Prompted, _) => self
                .voice
                .iter_mut()
                .for_each(|voice| _ = voice.prompted.get_or_insert((at, self.call.events.len()))),
            (Heard::Stopped(after), _) => {
                let mut turns = self.call.events.iter_mut().filter_map(|event| {
                    if let Event::Agent(turn) = event { Some(turn) } else { None }
                });
                if let Some(sound) =
                    turns.rfind(|turn| turn.interrupted).and_then(|turn| turn.sound.as_mut())
                {
                    sound.unheard_ms =
                        sound.unheard_ms.or((at_ms > sound.to_ms + 1.0).then_some(sound.to_ms));
                    (sound.to_ms, sound.stop_ms) = (at_ms.max(sound.from_ms), after.map(millis));
                }
            }
        }
    }

    /// Says a line that was `ready` at that time, once it is the caller's turn.
    pub(super) fn voice_line(&mut self, line: caller::Line, take: Take, ready: Instant) -> Step {
        let voice = self.voice.as_mut().expect("only a spoken call has takes");
        voice.speak += take.took;
        voice.take = take;
        if let Some((_, after_events)) = voice.prompted.take().filter(|(at, _)| *at < ready) {
            let message = "the agent spoke again while we were still recognising its words, or finding and speaking ours. \
                Use quicker services, or fewer calls at once. If it had only paused, raise agent.quiet. On a noisy line, it may have answered the noise";
            let step =
                self.fail(Fault::new(Party::Harness, FaultKind::Speech, message), Instant::now());
            self.call
                .faults
                .last_mut()
                .into_iter()
                .for_each(|fault| fault.after_events = after_events);
            return step;
        }
        if self.turn.is_some() && !self.cuts_in && line.silence.is_none() {
            voice.held = Some(line);
            return Continue(());
        }
        self.say(line)
    }

    pub(super) fn take_held_line(&mut self) -> Option<caller::Line> {
        self.voice.as_mut()?.held.take()
    }

    pub(super) fn holds_a_line(&self) -> bool {
        self.voice.as_ref().is_some_and(|voice| voice.held.is_some())
    }

    /// Gives whether the line carries sound.
    pub(super) fn play(&mut self, text: &str) -> bool {
        let Some((voice, line)) = self.voice.as_mut().zip(self.line.spoken()) else { return false };
        let Take { clip, murmur, .. } = std::mem::take(&mut voice.take);
        match clip {
            Some(clip) => line.play(clip),
            None => line.press(&text.replace(|key| !is_key(key), "")),
        }
        murmur.into_iter().for_each(|(clip, after)| line.murmur(clip, after));
        voice.prompted = None;
        true
    }

    pub(super) fn finish_voice(&mut self) -> Option<Tape> {
        let (voice, line) = self.voice.as_ref().zip(self.line.spoken())?;
        let (mut audio, tape) = line.finish();
        audio.speak_ms = millis(voice.speak);
        for total in
            [&mut audio.caller_ms, &mut audio.agent_ms, &mut audio.overlap_ms, &mut audio.listen_ms]
        {
            *total = total.round();
        }
        self.call.audio = Some(audio.into());
        self.call.place_tools_in_speech();
        tape
    }
}
