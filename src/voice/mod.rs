//! Telephone audio: 8,000 samples a second, in one channel. A position in it is a count of samples.

mod clip;
mod conditions;
mod mouth;
mod noise;
mod playback;
mod speech;
pub mod wav;

use std::time::Duration;

pub use clip::Clip;
pub use conditions::Conditions;
pub use mouth::Mouth;
pub use playback::{Edge, Playback};
pub use speech::{Speech, Voice};

pub const RATE: u64 = 8000;
/// 20 ms.
pub const FRAME: usize = 160;
/// In mu-law.
pub const SILENCE: u8 = 0xff;
/// How much goes to be recognised on each side of some speech, for its soft edges.
pub const MARGIN: u64 = samples_in_ms(200);
/// Levels are measured over 10 ms.
const BLOCK: usize = 80;

pub const fn samples(time: Duration) -> u64 {
    (time.as_micros() / 125) as u64
}

pub const fn samples_in_ms(ms: u64) -> u64 {
    ms * RATE / 1000
}

pub const fn time(samples: u64) -> Duration {
    Duration::from_micros(samples * 125)
}

/// The root of the mean square.
fn level(samples: impl ExactSizeIterator<Item = i16>) -> f32 {
    let count = samples.len().max(1) as f32;
    (samples.map(|sample| i64::from(sample).pow(2)).sum::<i64>() as f32 / count).sqrt()
}

/// Both sides of a call in mu-law, from its start: the caller's, and then the agent's.
pub type Tape = [Vec<u8>; 2];
