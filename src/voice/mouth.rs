//! The caller's side of the line, a frame at a time: its words, and all that the line does to them.

use std::sync::Arc;

use audio_codec_algorithms::encode_ulaw;

use super::{Clip, Conditions, FRAME, SILENCE};
use crate::seed::Seed;

/// Over noise, speech is brought to this level, 20 dB under full scale, so that the ratio is as stated.
const SPEECH_LEVEL: f32 = 3277.0;

pub struct Mouth {
    conditions: Conditions,
    seed: Seed,
    frames: u64,
    /// With how much of it has been played.
    playing: Option<(Arc<Clip>, usize)>,
}

impl Mouth {
    pub fn new(conditions: Conditions, seed: Seed) -> Self {
        Self { conditions, seed, frames: 0, playing: None }
    }

    /// From the next frame on, in place of any other.
    pub fn play(&mut self, clip: Arc<Clip>) {
        self.playing = Some((clip, 0));
    }

    /// In mu-law. A lost one is silent, as the network would fill it.
    pub fn frame(&mut self) -> [u8; FRAME] {
        let Conditions { noise, packet_loss, volume, .. } = &self.conditions;
        self.frames += 1;
        self.playing.take_if(|(clip, done)| *done >= clip.samples.len());
        if self.playing.is_none() && noise.is_none() {
            return [SILENCE; FRAME];
        }
        let mut mixed = [0f32; FRAME];
        if let Some((clip, done)) = &mut self.playing {
            let gain = if noise.is_some() { SPEECH_LEVEL / clip.level } else { 1.0 };
            mixed
                .iter_mut()
                .zip(&clip.samples[*done..])
                .for_each(|(out, sample)| *out = f32::from(*sample) * gain);
            *done += FRAME;
        }
        if let Some((noise, share)) = noise {
            let samples = noise.samples();
            let from = (self.seed.below(samples.len() as u64) + self.frames * FRAME as u64)
                as usize
                % samples.len();
            let endless = samples[from..].iter().chain(samples.iter().cycle());
            mixed
                .iter_mut()
                .zip(endless)
                .for_each(|(out, sample)| *out += sample * share * SPEECH_LEVEL);
        }
        if self.seed.nth(self.frames).fraction() < *packet_loss {
            return [SILENCE; FRAME];
        }
        mixed.map(|sample| encode_ulaw((sample * volume) as i16))
    }
}
