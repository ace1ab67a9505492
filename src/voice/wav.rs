//! WAV files, to and from telephone audio.

use std::io::Cursor;

use audio_codec_algorithms::decode_ulaw;
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};

use super::{RATE, SILENCE, Tape};

const RATES: std::ops::RangeInclusive<u32> = 4000..=192_000;
const CHUNK: usize = 1024;

/// `channel` picks one. Without it they are mixed.
pub fn decode(mut bytes: Vec<u8>, channel: Option<usize>) -> Result<Vec<i16>, String> {
    mend_length(&mut bytes);
    let unreadable = |error: hound::Error| {
        format!("it is not a WAV file of PCM or 32-bit float samples ({error})")
    };
    let reader = WavReader::new(&bytes[..]).map_err(unreadable)?;
    let WavSpec { channels, sample_rate, bits_per_sample, sample_format } = reader.spec();
    if !RATES.contains(&sample_rate) {
        return Err(format!("its rate of {sample_rate} Hz is not one that speech is recorded at"));
    }
    let scale = 2f32.powi(16 - i32::from(bits_per_sample));
    let all: Result<Vec<f32>, _> = match sample_format {
        SampleFormat::Int => {
            reader.into_samples::<i32>().map(|sample| Ok(sample? as f32 * scale)).collect()
        }
        SampleFormat::Float => {
            reader.into_samples::<f32>().map(|sample| Ok(sample? * 32768.0)).collect()
        }
    };
    let pick = |frame: &[f32]| {
        channel
            .and_then(|at| frame.get(at).copied())
            .unwrap_or_else(|| frame.iter().sum::<f32>() / frame.len() as f32)
    };
    let mono: Vec<_> = all.map_err(unreadable)?.chunks(channels.into()).map(pick).collect();
    Ok(resampled(mono, sample_rate)
        .map_err(|error| error.to_string())?
        .into_iter()
        .map(|sample| sample as i16)
        .collect())
}

/// A server that streams a file writes its header before it knows the length.
fn mend_length(bytes: &mut [u8]) {
    let Some(at) = memchr::memmem::find(bytes, b"data").map(|at| at + 4) else { return };
    let Some((length, rest)) = bytes[at..].split_first_chunk_mut() else { return };
    if !(1..=rest.len()).contains(&(u32::from_le_bytes(*length) as usize)) {
        *length = (rest.len() as u32).to_le_bytes();
    }
}

fn resampled(samples: Vec<f32>, rate: u32) -> Result<Vec<f32>, Box<dyn std::error::Error>> {
    if u64::from(rate) == RATE || samples.is_empty() {
        return Ok(samples);
    }
    let mut resampler = Fft::<f32>::new(rate as usize, RATE as usize, CHUNK, 1, FixedSync::Input)?;
    Ok(resampler
        .process_all(&InterleavedSlice::new(&samples, 1, samples.len())?, samples.len(), None)?
        .take_data())
}

/// `samples` take the channels in turn.
pub fn encode(channels: u16, samples: impl IntoIterator<Item = i16>) -> Vec<u8> {
    let spec = WavSpec {
        channels,
        sample_rate: RATE as u32,
        bits_per_sample: 16,
        sample_format: SampleFormat::Int,
    };
    let mut file = Cursor::new(Vec::new());
    let write = |mut writer: WavWriter<_>| {
        samples
            .into_iter()
            .try_for_each(|sample| writer.write_sample(sample))
            .and_then(|()| writer.finalize())
    };
    WavWriter::new(&mut file, spec).and_then(write).expect("writing to memory");
    file.into_inner()
}

/// The caller on the left, and the agent on the right.
pub fn encode_tape(tape: &Tape) -> Vec<u8> {
    let at = |position| {
        tape.each_ref().map(|track| decode_ulaw(*track.get::<usize>(position).unwrap_or(&SILENCE)))
    };
    encode(2, (0..tape[0].len().max(tape[1].len())).flat_map(at))
}
