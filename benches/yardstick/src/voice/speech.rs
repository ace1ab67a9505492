//! Stand-ins for OpenAI's speech services. Neither looks at the request.

use std::f64::consts::TAU;
use std::io::Cursor;
use std::sync::LazyLock;

use axum::Json;
use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use hound::{SampleFormat, WavSpec, WavWriter};
use serde_json::{Value, json};

use crate::script;

/// As OpenAI's service gives it.
const RATE: u32 = 24_000;
const LINE_SECONDS: u32 = 2;
/// A frame of 40 ms holds whole cycles of this, so it can be repeated.
const PITCH_HZ: f64 = 400.0;
const PEAK: f64 = 8_000.0;

/// It starts at a peak, so that its very first sample is loud.
pub fn tone(rate: u32, samples: u32) -> impl Iterator<Item = i16> {
    let step = TAU * PITCH_HZ / f64::from(rate);
    (0..samples).map(move |n| (PEAK * (step * f64::from(n)).cos()) as i16)
}

fn line() -> hound::Result<Vec<u8>> {
    let sample_format = SampleFormat::Int;
    let spec = WavSpec { channels: 1, sample_rate: RATE, bits_per_sample: 16, sample_format };
    let mut file = Cursor::new(Vec::new());
    let mut writer = WavWriter::new(&mut file, spec)?;
    tone(RATE, LINE_SECONDS * RATE).try_for_each(|sample| writer.write_sample(sample))?;
    writer.finalize()?;
    Ok(file.into_inner())
}

pub async fn speak(_body: Bytes) -> impl IntoResponse {
    static LINE: LazyLock<Vec<u8>> = LazyLock::new(|| line().expect("it is written to memory"));
    ([(CONTENT_TYPE, "audio/wav")], LINE.as_slice())
}

pub async fn listen(_body: Bytes) -> Json<Value> {
    Json(json!({"text": script::agent_line(1)}))
}
