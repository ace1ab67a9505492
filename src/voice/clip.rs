//! Something that a caller says, and where its sound begins and ends.

use std::ops::Range;

use super::{BLOCK, level};

/// Sound is within 30 dB of the loudest part, and well above the recording's own hiss.
const BELOW_LOUDEST: f32 = 32.0;
const ABOVE_HISS: f32 = 3.0;
const FAINTEST: f32 = 50.0;
/// What is kept of the quiet before and after, where a soft consonant may be.
const LEAD: usize = 2 * BLOCK;
const TAIL: usize = 15 * BLOCK;

pub struct Clip {
    pub(super) samples: Vec<i16>,
    pub sound: Range<usize>,
    /// Of its sound, pauses left out.
    pub(super) level: f32,
}

impl Clip {
    pub fn new(samples: &[i16]) -> Result<Self, String> {
        let levels: Vec<_> =
            samples.chunks(BLOCK).map(|block| level(block.iter().copied())).collect();
        let mut ranked = levels.clone();
        ranked.sort_by(f32::total_cmp);
        let [hiss, loudest] = [ranked.len() / 10, ranked.len().saturating_sub(1)]
            .map(|rank| ranked.get(rank).copied().unwrap_or(0.0));
        let least =
            (loudest / BELOW_LOUDEST).max((hiss * ABOVE_HISS).min(loudest / 8.0)).max(FAINTEST);
        let sounding = || levels.iter().enumerate().filter(|(_, level)| **level >= least);
        let ((first, _), (last, _)) =
            sounding().next().zip(sounding().next_back()).ok_or("it holds no sound")?;
        let (start, end) = (first * BLOCK, samples.len().min((last + 1) * BLOCK));
        let from = start.saturating_sub(LEAD);
        Ok(Self {
            samples: samples[from..samples.len().min(end + TAIL)].into(),
            sound: start - from..end - from,
            level: (sounding().map(|(_, level)| level * level).sum::<f32>()
                / sounding().count() as f32)
                .sqrt(),
        })
    }

    pub fn samples(&self) -> &[i16] {
        &self.samples
    }
}
