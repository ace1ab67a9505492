//! The agent's side of the line: a queue that plays in real time, and where there is speech in it.

use std::collections::VecDeque;

use audio_codec_algorithms::decode_ulaw;

use super::{BLOCK, SILENCE, level, samples_in_ms};

/// Sounds that are closer than this are one stretch of speech.
const JOIN: u64 = samples_in_ms(200);
/// Less sound than this is a click.
const SHORTEST: u64 = samples_in_ms(60);
/// Speech is 10 dB over the noise. It is never under -45 dBFS, and all over -27 dBFS is speech.
const OVER_NOISE: f32 = 3.0;
const THRESHOLDS: (f32, f32) = (180.0, 1500.0);
/// The noise is taken to be this loud until a quieter moment has been heard.
const FIRST_NOISE: f32 = 330.0;
/// Digital silence says nothing of the comfort noise that may come after it.
const DEAD: f32 = 16.0;
/// The noise is the quietest block of the last two spans of this many.
const NOISE_BLOCKS: u32 = 100;

pub enum Edge {
    Began(u64),
    Ended(u64),
}

struct Stretch {
    start: u64,
    end: u64,
    sound: u64,
    has_begun: bool,
    /// It was cleared, so nothing joins it.
    is_cut: bool,
}

pub struct Playback {
    /// Where the queued audio runs out.
    end: u64,
    stretches: VecDeque<Stretch>,
    marks: VecDeque<(u64, String)>,
    quietest: [f32; 2],
    blocks: u32,
    /// All that was played, and is yet to be.
    pub track: Option<Vec<u8>>,
}

impl Playback {
    pub fn new() -> Self {
        let (stretches, marks) = Default::default();
        Self { end: 0, stretches, marks, quietest: [FIRST_NOISE; 2], blocks: 0, track: None }
    }

    /// Samples that wait to be played.
    pub fn backlog(&self, now: u64) -> u64 {
        self.end.saturating_sub(now)
    }

    pub fn push(&mut self, audio: &[u8], now: u64) {
        self.end = self.end.max(now);
        if let Some(track) = &mut self.track {
            track.resize(self.end as usize, SILENCE);
            track.extend(audio);
        }
        for block in audio.chunks(BLOCK) {
            let (start, length) = (self.end, block.len() as u64);
            self.end += length;
            if !self.is_speech(block) {
                continue;
            }
            match self.stretches.back_mut().filter(|last| !last.is_cut && start < last.end + JOIN) {
                Some(last) => (last.end, last.sound) = (self.end, last.sound + length),
                None => self.stretches.push_back(Stretch {
                    start,
                    end: self.end,
                    sound: length,
                    has_begun: false,
                    is_cut: false,
                }),
            }
        }
    }

    fn is_speech(&mut self, block: &[u8]) -> bool {
        let level = level(block.iter().map(|byte| decode_ulaw(*byte)));
        let noise = self.quietest[0].min(self.quietest[1]);
        if level > DEAD && block.len() >= BLOCK / 2 {
            self.blocks += 1;
            self.quietest = match self.quietest {
                [_, latest] if self.blocks.is_multiple_of(NOISE_BLOCKS) => [latest, level],
                [earlier, latest] => [earlier, latest.min(level)],
            };
        }
        level >= (noise * OVER_NOISE).clamp(THRESHOLDS.0, THRESHOLDS.1)
    }

    /// Drops what has not been played. Every mark is then due.
    pub fn clear(&mut self, now: u64) {
        self.end = self.end.min(now);
        self.track.iter_mut().for_each(|track| track.truncate(now as usize));
        self.stretches.retain(|stretch| stretch.start < now || stretch.has_begun);
        for stretch in &mut self.stretches {
            (stretch.end, stretch.is_cut) = (stretch.end.min(now).max(stretch.start), true);
        }
        self.marks.iter_mut().for_each(|(due, _)| *due = 0);
    }

    pub fn mark(&mut self, name: String) {
        self.marks.push_back((self.end, name));
    }

    /// One whose audio has been played.
    pub fn next_mark(&mut self, now: u64) -> Option<String> {
        self.marks.pop_front_if(|(due, _)| *due <= now).map(|(_, name)| name)
    }

    /// An edge is known a little after it has been played.
    pub fn next_edge(&mut self, now: u64) -> Option<Edge> {
        loop {
            let first = self.stretches.front_mut()?;
            if !first.has_begun && first.sound >= SHORTEST {
                first.has_begun = first.start <= now;
                return first.has_begun.then_some(Edge::Began(first.start));
            }
            let over = self
                .stretches
                .pop_front_if(|first| now >= first.end + if first.is_cut { 0 } else { JOIN })?;
            if over.has_begun {
                return Some(Edge::Ended(over.end));
            }
        }
    }

    /// How far the stretch that has begun is known to go.
    pub fn sounding_until(&self) -> Option<u64> {
        self.stretches.front().filter(|first| first.has_begun).map(|first| first.end)
    }

    pub fn has_speech_to_play(&self) -> bool {
        !self.stretches.is_empty()
    }
}
