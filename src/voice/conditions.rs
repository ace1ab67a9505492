//! How a persona sounds: its voice, and the line that it calls on.

use super::noise::{KINDS, Noise, levelled};
use super::{Clip, wav};
use crate::settings::{Setting, Table};

const USUAL_SNR: f64 = 15.0;

#[derive(Clone)]
pub struct Conditions {
    pub voice: Option<String>,
    pub speed: Option<f64>,
    /// It says "mm-hm" while the agent talks.
    pub murmurs: bool,
    /// With its level as a share of the speech's.
    pub(super) noise: Option<(Noise, f32)>,
    pub(super) packet_loss: f64,
    pub(super) volume: f32,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            voice: None,
            speed: None,
            murmurs: false,
            noise: None,
            packet_loss: 0.0,
            volume: 1.0,
        }
    }
}

impl Conditions {
    /// Makes the noise now, as doing so in a call would hold up every other.
    pub fn prepare(&self) {
        self.noise.iter().for_each(|(noise, _)| _ = noise.samples());
    }

    pub fn read(table: &mut Table) -> Self {
        let snr = table.read("snr", |decibels| decibels.number(-20.0..=60.0));
        if snr.is_some() {
            table.need(
                "noise",
                "say what the noise is: \"babble\", \"traffic\", \"hum\" or a WAV file",
            );
        }
        let share = 10f64.powf(-snr.unwrap_or(USUAL_SNR) / 20.0) as f32;
        Self {
            voice: table.read("voice", Setting::text),
            speed: table.read("speed", |speed| speed.number(0.25..=4.0)),
            murmurs: table.read("murmurs", Setting::flag).unwrap_or(false),
            noise: table.read("noise", read_noise).map(|noise| (noise, share)),
            packet_loss: table.read("packet_loss", |share| share.number(0.0..=0.9)).unwrap_or(0.0),
            volume: table.read("volume", |volume| volume.number(0.01..=2.0)).unwrap_or(1.0) as f32,
        }
    }
}

fn read_noise(setting: Setting) -> Option<Noise> {
    if !setting.text()?.contains('.') {
        let name = setting.name_among("noise", KINDS.iter().map(|(name, _)| *name))?;
        return KINDS.iter().find(|(known, _)| *known == name).map(|(_, made)| Noise::Made(made));
    }
    let samples = read_wav(setting, |samples| {
        samples
            .iter()
            .any(|sample| *sample != 0)
            .then_some(samples)
            .ok_or("it holds no sound".into())
    })?;
    Some(Noise::Recorded(levelled(samples.into_iter().map(f32::from).collect())))
}

fn read_wav<T>(setting: Setting, accept: impl FnOnce(Vec<i16>) -> Result<T, String>) -> Option<T> {
    let read = wav::decode(setting.file_bytes()?, None).and_then(accept);
    read.map_or_else(
        |why| {
            setting.reject(format!("cannot play this file: {why}"), "save it as a 16-bit PCM WAV")
        },
        Some,
    )
}

impl Clip {
    /// The file that `setting` names.
    pub fn read(setting: Setting) -> Option<Self> {
        read_wav(setting, |samples| Self::new(&samples))
    }
}
