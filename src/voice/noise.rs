//! Background noise, as loops whose level is 1.

use std::f32::consts::TAU;
use std::sync::{Arc, LazyLock};

use super::RATE;
use crate::seed::Seed;

type Loop = Arc<[f32]>;

#[derive(Clone)]
pub enum Noise {
    /// Only once a call needs it.
    Made(&'static LazyLock<Loop>),
    Recorded(Loop),
}

impl Noise {
    pub fn samples(&self) -> &[f32] {
        match self {
            Self::Made(samples) => samples,
            Self::Recorded(samples) => samples,
        }
    }
}

const LENGTH: usize = 10 * RATE as usize;
const TALKERS: u64 = 6;

pub static KINDS: [(&str, LazyLock<Loop>); 3] = [
    ("babble", LazyLock::new(|| levelled(babble()))),
    ("traffic", LazyLock::new(|| levelled(traffic()))),
    ("hum", LazyLock::new(|| levelled(hum()))),
];

pub fn levelled(samples: Vec<f32>) -> Loop {
    let level = (samples.iter().map(|sample| f64::from(sample * sample)).sum::<f64>()
        / samples.len() as f64)
        .sqrt();
    samples.into_iter().map(|sample| sample / level as f32).collect()
}

fn between(seed: Seed, low: f32, high: f32) -> f32 {
    low + (high - low) * seed.fraction() as f32
}

/// Of a wave at `hertz`, at this sample.
fn phase(hertz: f32, at: usize) -> f32 {
    TAU * (f64::from(hertz) * at as f64 / RATE as f64).fract() as f32
}

/// Mains, with the harmonics that a telephone lets through.
fn hum() -> Vec<f32> {
    let harmonics = [(180.0, 0.3), (300.0, 1.0), (420.0, 0.8), (540.0, 0.5), (660.0, 0.3)];
    (0..LENGTH)
        .map(|at| harmonics.iter().map(|(hertz, share)| phase(*hertz, at).sin() * share).sum())
        .collect()
}

/// A rumble that swells as things go by, less the bass that a telephone drops.
fn traffic() -> Vec<f32> {
    let seed = Seed::new(0).branch("traffic");
    let rumble = (0..LENGTH).scan((0.0, 0.0), |(low, bass), at| {
        *low = *low * 0.85 + between(seed.nth(at as u64), -1.0, 1.0);
        *bass += (*low - *bass) * 0.25;
        Some((*low - *bass) * (1.0 + 0.35 * phase(0.2, at).sin() + 0.2 * phase(0.7, at).sin()))
    });
    rumble.collect()
}

/// Several people's syllables. Each is a pitch's harmonics, loudest near two formants.
fn babble() -> Vec<f32> {
    let mut all = vec![0.0; LENGTH];
    for talker in (0..TALKERS).map(|nth| Seed::new(0).branch("babble").nth(nth)) {
        let (usual, mut start) = (between(talker, 100.0, 230.0), 0);
        while start < LENGTH {
            let draw = |name, low, high| between(talker.nth(start as u64).branch(name), low, high);
            let (length, pitch) =
                (draw("length", 1000.0, 2400.0) as usize, usual * draw("pitch", 0.85, 1.2));
            let formants =
                [(draw("first", 300.0, 800.0), 1.0), (draw("second", 900.0, 2400.0), 0.4)];
            for (formant, share) in formants {
                let nearest = (formant / pitch).round();
                for (harmonic, weight) in
                    [(nearest - 1.0, 0.4), (nearest, 1.0), (nearest + 1.0, 0.4)]
                {
                    for at in 0..length {
                        let swell = (TAU / 2.0 * at as f32 / length as f32).sin();
                        all[(start + at) % LENGTH] +=
                            share * weight * swell * phase(pitch * harmonic, at).sin();
                    }
                }
            }
            start += length + draw("pause", 0.0, 600.0) as usize;
        }
    }
    all
}
