//! A line that carries sound. It sends a frame every 20 ms, and plays the agent's audio against the same clock.

use std::collections::VecDeque;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use audio_codec_algorithms::decode_ulaw;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::time::{Instant, Sleep, sleep_until};

use super::floor::Floor;
use super::wire::{Received, Wire};
use crate::agent::{Heard, Line, LineEvent, Signal, SpokenLine};
use crate::record::{Audio, Fault, FaultKind, millis};
use crate::seed::Seed;
use crate::voice::{
    Clip, Conditions, FRAME, MARGIN, Mouth, Playback, SILENCE, Speech, Tape, samples,
    samples_in_ms, time,
};

const LATE: Duration = Duration::from_millis(5);
const BETWEEN_KEYS: u64 = samples_in_ms(160);
const MOST_QUEUED_MINUTES: u64 = 10;
/// A `clear` this soon after "mm-hm" began was caused by it.
const HEEDS_WITHIN: u64 = samples_in_ms(1500);

type Connecting = BoxFuture<'static, Result<(Wire, String), Fault>>;
type Words = BoxFuture<'static, Result<String, Fault>>;
/// With when it began, and where its audio ends.
type Recognising = (Words, Instant, u64);

pub struct VoiceLine {
    connecting: Option<Connecting>,
    wire: Option<Wire>,
    /// Position 0.
    origin: Instant,
    greeting_wait: Option<Duration>,
    /// Where the next frame starts, which is when it is sent.
    next_frame: u64,
    alarm: Pin<Box<Sleep>>,
    mouth: Mouth,
    /// What is to happen as the caller's frames pass these positions, in order.
    cues: VecDeque<(u64, Cue)>,
    murmur: Option<(Arc<Clip>, u64)>,
    murmured: Option<u64>,
    playback: Playback,
    floor: Floor,
    track: Option<Vec<u8>>,
    recogniser: Option<Arc<Speech>>,
    recognising: Option<Recognising>,
    /// The words of a reply that was cut into.
    overhearing: Option<Words>,
    /// The agent has hung up, and its last words are still to be heard.
    ending: Option<LineEvent>,
}

enum Cue {
    Tell(Heard),
    Key(char),
}

impl VoiceLine {
    pub fn new(
        connecting: Connecting,
        known_as: [String; 2],
        quiet: Duration,
        greeting_wait: Option<Duration>,
    ) -> Self {
        let (origin, mut floor) = (Instant::now(), Floor::new(samples(quiet)));
        floor.events.extend(known_as.map(|id| (0, LineEvent::KnownAs(id))));
        Self {
            connecting: Some(connecting),
            wire: None,
            origin,
            greeting_wait,
            next_frame: 0,
            alarm: Box::pin(sleep_until(origin)),
            mouth: Mouth::new(Conditions::default(), Seed::new(0)),
            cues: VecDeque::new(),
            murmur: None,
            murmured: None,
            playback: Playback::new(),
            floor,
            track: None,
            recogniser: None,
            recognising: None,
            overhearing: None,
            ending: None,
        }
    }

    fn position(&self, at: Instant) -> u64 {
        samples(at - self.origin)
    }

    fn now(&self) -> u64 {
        self.position(Instant::now())
    }

    fn tell(&mut self, event: LineEvent) {
        self.floor.events.push_back((self.now(), event));
    }

    /// Does one thing, if there is one to do. What has arrived comes before the clock, which would take it for silence.
    fn advance(&mut self, context: &mut Context) -> Poll<()> {
        if let Some(connecting) = &mut self.connecting {
            let connected = ready!(connecting.poll_unpin(context));
            self.connecting = None;
            match connected {
                Ok(open) => self.start(open),
                Err(fault) => self.tell(LineEvent::Fault(fault)),
            }
            return Poll::Ready(());
        }
        if let Some(wire) = &mut self.wire {
            wire.flush(context);
            if let Poll::Ready((at, received)) =
                wire.poll_receive(context, self.floor.is_reply_owed())
            {
                self.receive(received, self.position(at));
                return Poll::Ready(());
            }
        } else if self.ending.is_none() {
            return Poll::Pending;
        }
        if let Some(Poll::Ready(words)) =
            self.overhearing.as_mut().map(|words| words.poll_unpin(context))
        {
            self.overhearing = None;
            self.tell(words.map_or_else(LineEvent::Fault, LineEvent::Unheard));
            return Poll::Ready(());
        }
        // After those, so that no turn ends with earlier words unheard.
        if let Some((words, since, until)) = &mut self.recognising
            && self.overhearing.is_none()
            && let Poll::Ready(words) = words.poll_unpin(context)
        {
            self.floor.audio.listen_ms += millis(since.elapsed());
            match words {
                Ok(words) => self.floor.recognised(words, *until),
                Err(fault) => self.tell(LineEvent::Fault(fault)),
            }
            self.recognising = None;
            return Poll::Ready(());
        }
        ready!(self.alarm.poll_unpin(context));
        self.tick();
        Poll::Ready(())
    }

    fn start(&mut self, (wire, greeting): (Wire, String)) {
        // Calls that start together must not all send at the same instant.
        self.next_frame = self.now() + rand::random_range(0..FRAME as u64);
        self.alarm.as_mut().reset(self.origin + time(self.next_frame));
        self.floor.greeting_ends = self.greeting_wait.map(|wait| self.next_frame + samples(wait));
        self.wire = Some(wire);
        if !greeting.is_empty() {
            self.tell(LineEvent::Speech(greeting));
        }
    }

    fn receive(&mut self, received: Received, at: u64) {
        match received {
            Received::Audio(_)
                if self.playback.backlog(at) > samples_in_ms(MOST_QUEUED_MINUTES * 60_000) =>
            {
                self.wire = None;
                self.tell(LineEvent::failed(
                    FaultKind::TooLarge,
                    format!("the agent queued over {MOST_QUEUED_MINUTES} minutes of audio"),
                ));
            }
            Received::Audio(audio) => self.playback.push(&audio, at),
            Received::Mark(name) => self.playback.mark(name),
            Received::Clear => {
                let is_playing = self.playback.backlog(at) > 0;
                if self.murmured.take().is_some_and(|began| at < began + HEEDS_WITHIN) {
                    self.floor.audio.murmurs_heeded += 1;
                } else if is_playing && self.floor.replying_since().is_some() {
                    self.floor.audio.false_stops += 1;
                }
                self.playback.clear(at);
                self.floor.cleared(is_playing.then_some(at));
            }
            Received::Other => {}
            Received::End(end) => {
                self.wire = None;
                if matches!(end, LineEvent::Fault(_)) {
                    self.tell(end)
                } else {
                    self.ending = Some(end)
                }
            }
        }
        self.echo_marks(at);
    }

    fn echo_marks(&mut self, now: u64) {
        while let Some((wire, name)) = self.wire.as_mut().zip(self.playback.next_mark(now)) {
            wire.event("mark", json!({"name": name}));
        }
    }

    fn tick(&mut self) {
        let now = self.now();
        self.send_frame(now.saturating_sub(self.next_frame));
        self.alarm.as_mut().reset(self.origin + time(self.next_frame));
        self.echo_marks(now);
        // While we catch up, the agent has yet to be sent what it would answer.
        let now = now.min(self.next_frame);
        while let Some(edge) = self.playback.next_edge(now) {
            self.floor.hear(edge);
        }
        let is_over = self.ending.is_some() && !self.playback.has_speech_to_play();
        if self.recogniser.is_some() {
            if let Some(part) = self.floor.cut_off.take_if(|_| self.overhearing.is_none()) {
                self.overhearing = self.recognise(&part);
            }
            if let Some(part) = self.floor.take_unheard(if is_over { u64::MAX } else { now }) {
                self.recognising =
                    self.recognise(&part).map(|words| (words, Instant::now(), part.end));
            }
        }
        match self
            .ending
            .take_if(|_| is_over && self.recognising.is_none() && self.overhearing.is_none())
        {
            Some(end) => self.tell(end),
            None if self.ending.is_none() => self.floor.tick(now, self.playback.sounding_until()),
            None => {}
        }
        let is_talking = self.playback.sounding_until() > Some(now);
        let since = self.floor.replying_since().filter(|_| is_talking);
        if let Some((clip, _)) =
            self.murmur.take_if(|(_, after)| since.is_some_and(|since| now >= since + *after))
        {
            self.mouth.play(clip);
            (self.murmured, self.floor.audio.murmurs) = (Some(now), self.floor.audio.murmurs + 1);
        }
    }

    /// A frame that is `late` takes its cues with it, so that our delay is not charged to the agent.
    fn send_frame(&mut self, late: u64) {
        let (start, frame) = (self.next_frame, self.mouth.frame());
        self.next_frame += FRAME as u64;
        let Some(wire) = &mut self.wire else { return };
        wire.audio(&frame);
        if let Some(track) = &mut self.track {
            track.resize(start as usize, SILENCE);
            track.extend(frame);
        }
        let audio = &mut self.floor.audio;
        (audio.frames, audio.late_frames) =
            (audio.frames + 1, audio.late_frames + u64::from(time(late) > LATE));
        audio.latest_frame_ms = audio.latest_frame_ms.max(millis(time(late)));
        while let Some((at, cue)) = self.cues.pop_front_if(|(at, _)| *at < self.next_frame) {
            match cue {
                Cue::Key(key) => {
                    wire.event("dtmf", json!({"track": "inbound_track", "digit": key}))
                }
                Cue::Tell(heard) => self.floor.caller_reaches(heard, at + late),
            }
        }
    }

    fn recognise(&self, part: &Range<u64>) -> Option<Words> {
        let speech = self.recogniser.clone()?;
        let track = self.playback.track.iter().flatten().take((part.end + MARGIN) as usize);
        let audio = track
            .skip(part.start.saturating_sub(MARGIN) as usize)
            .map(|byte| decode_ulaw(*byte))
            .collect();
        Some(async move { speech.recognise(audio).await }.boxed())
    }

    /// `sound` counts from the next frame, and ends with its last sample.
    fn take_turn(&mut self, sound: Range<u64>, keys: impl Iterator<Item = (u64, Cue)>) {
        let (first, last) = (self.next_frame + sound.start, self.next_frame + sound.end);
        let next_frame = self.next_frame;
        self.cues = [(first, Cue::Tell(Heard::CallerBegan))].into();
        self.cues.extend(
            keys.map(|(at, key)| (next_frame + at, key))
                .chain([(last, Cue::Tell(Heard::CallerEnded))]),
        );
        (self.recognising, self.murmur, self.murmured) = (None, None, None);
        self.floor.caller_speaks(first..last);
    }
}

impl Line for VoiceLine {
    fn send(&mut self, signal: Signal) {
        match signal {
            Signal::Silence => self.floor.caller_passes(self.now()),
            Signal::ToolElsewhere { is_open } => self.floor.tool(is_open, self.now()),
            Signal::Interrupt => self
                .floor
                .events
                .retain(|(_, event)| !matches!(event, LineEvent::TurnEnded | LineEvent::Heard(_))),
            Signal::HangUp => self
                .wire
                .iter_mut()
                .for_each(|wire| wire.stop(&mut Context::from_waker(Waker::noop()))),
            Signal::Say(_) | Signal::ToolResult { .. } => {}
        }
    }

    fn poll_event(&mut self, context: &mut Context) -> Poll<(Instant, LineEvent)> {
        loop {
            if let Some((at, event)) = self.floor.events.pop_front() {
                return Poll::Ready((self.origin + time(at), event));
            }
            ready!(self.advance(context));
        }
    }

    fn spoken(&mut self) -> Option<&mut dyn SpokenLine> {
        Some(self)
    }
}

impl SpokenLine for VoiceLine {
    fn tune(&mut self, mouth: Mouth, keeps_tape: bool, recogniser: Option<Arc<Speech>>) {
        self.playback.track = (keeps_tape || recogniser.is_some()).then(Vec::new);
        (self.mouth, self.track, self.recogniser) = (mouth, keeps_tape.then(Vec::new), recogniser);
    }

    fn play(&mut self, clip: Arc<Clip>) {
        self.take_turn(clip.sound.start as u64..clip.sound.end as u64 - 1, std::iter::empty());
        self.mouth.play(clip);
    }

    fn press(&mut self, keys: &str) {
        let last = (keys.len() as u64).saturating_sub(1) * BETWEEN_KEYS;
        self.take_turn(
            0..last,
            (0..).zip(keys.chars()).map(|(nth, key)| (nth * BETWEEN_KEYS, Cue::Key(key))),
        );
    }

    fn murmur(&mut self, clip: Arc<Clip>, after: Duration) {
        self.murmur = Some((clip, samples(after)));
    }

    fn finish(&mut self) -> (Audio, Option<Tape>) {
        let now = self.now();
        self.playback.clear(now);
        self.playback.sounding_until().into_iter().for_each(|end| self.floor.ended(end));
        (
            std::mem::take(&mut self.floor.audio),
            self.track.take().zip(self.playback.track.take()).map(Tape::from),
        )
    }
}
