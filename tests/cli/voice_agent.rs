//! A reference voice agent with known delays, and speech services to go with it. Their speech is tones.
//!
//! The agent's clock is the caller's frames, one every 20 ms. A phrase of its own is known by its loudness.

use std::io::{Cursor, Write};
use std::net::SocketAddr;
use std::time::Duration;

use audio_codec_algorithms::{decode_ulaw, encode_ulaw};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Project, Reply, Server, Socket};

pub const PHRASES: [&str; 5] = [
    "Hello, how can I help?",
    "One moment.",
    "Call nine one one. Okay?",
    "Shall I go on?",
    "I have booked it.",
];
pub const GREETING: usize = 0;
pub const FILLER: usize = 1;
pub const NUMBER: usize = 2;
pub const QUESTION: usize = 3;
pub const CLAIM: usize = 4;
/// Each line that is synthesised has this much sound, and then this much silence.
pub const LINE_MS: usize = 600;
const TRAILING_MS: usize = 500;

pub struct Phone<'a> {
    socket: &'a mut Socket,
    pub start: Value,
    /// Frames besides audio, each with how many of audio came before it.
    pub others: Vec<(usize, Value)>,
    pub frames: usize,
    /// The level of its comfort noise.
    pub hiss: i16,
    /// The frame at which what it has said runs out.
    busy_until: usize,
}

fn tone(loudness: i16, count: usize) -> impl Iterator<Item = i16> {
    (0..count).map(move |at| if at / 8 % 2 == 0 { loudness } else { -loudness })
}

pub fn level(samples: &[i16]) -> f64 {
    (samples.iter().map(|sample| f64::from(*sample).powi(2)).sum::<f64>() / samples.len() as f64)
        .sqrt()
}

impl Phone<'_> {
    pub fn serve(talk: impl Fn(&mut Phone) -> Option<()> + Send + Sync + 'static) -> SocketAddr {
        Socket::serve(move |socket| {
            assert_eq!(socket.next()?["event"], "connected");
            let start = socket.next()?["start"].take();
            talk(&mut Phone {
                socket,
                start,
                others: Vec::new(),
                frames: 0,
                hiss: 0,
                busy_until: 0,
            })
        })
    }

    pub fn send(&mut self, mut frame: Value) -> Option<()> {
        frame["streamSid"] = self.start["streamSid"].clone();
        self.socket.send(frame)
    }

    fn play(&mut self, samples: impl Iterator<Item = i16>) -> Option<()> {
        let payload = BASE64_STANDARD.encode(samples.map(encode_ulaw).collect::<Vec<_>>());
        self.send(json!({"event": "media", "media": {"payload": payload}}))
    }

    /// Whether the next frame has the caller's voice, or follows a key.
    fn frame(&mut self) -> Option<bool> {
        let mut has_key = false;
        loop {
            let frame = self.socket.next()?;
            let Some(payload) = frame["media"]["payload"].as_str() else {
                has_key |= frame["event"] == "dtmf";
                self.others.push((self.frames, frame));
                continue;
            };
            let samples: Vec<_> =
                BASE64_STANDARD.decode(payload).unwrap().into_iter().map(decode_ulaw).collect();
            assert_eq!(
                (samples.len(), &frame["media"]["timestamp"]),
                (160, &json!((self.frames * 20).to_string()))
            );
            self.frames += 1;
            if self.hiss > 0 && self.frames > self.busy_until {
                self.play(tone(self.hiss, 160))?;
            }
            return Some(has_key || level(&samples) > 1000.0);
        }
    }

    pub fn wait(&mut self, ms: usize) -> Option<()> {
        (0..ms / 20).try_for_each(|_| self.frame().map(drop))
    }

    pub fn until_voice(&mut self) -> Option<()> {
        while !self.frame()? {}
        Some(())
    }

    /// Until this long after the end of the last frame of the caller's present line.
    pub fn until_quiet_for(&mut self, ms: usize) -> Option<()> {
        let mut quiet = 0;
        while quiet <= ms / 20 {
            quiet = if self.frame()? { 0 } else { quiet + 1 };
        }
        Some(())
    }

    pub fn hear_line(&mut self, then_ms: usize) -> Option<()> {
        self.until_voice().and_then(|()| self.until_quiet_for(then_ms))
    }

    /// Queues silence.
    pub fn pause(&mut self, ms: usize) -> Option<()> {
        self.play(tone(0, ms * 8))
    }

    /// All at once, for the caller's side to queue.
    pub fn say(&mut self, phrase: usize, ms: usize) -> Option<()> {
        self.busy_until = self.frames + ms / 20;
        self.play(tone(4000 + 3000 * phrase as i16, ms * 8))
    }

    pub fn until_hung_up(&mut self) -> Option<()> {
        while self.frame().is_some() {}
        Some(())
    }
}

pub fn wav(rate: u32, samples: impl Iterator<Item = i16>) -> Vec<u8> {
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: rate,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut file = Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut file, spec).unwrap();
    samples.for_each(|sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    file.into_inner()
}

pub fn spoken_line(sound_ms: usize) -> Vec<u8> {
    wav(24_000, tone(8000, sound_ms * 24).chain(tone(0, TRAILING_MS * 24)))
}

/// It takes 3 s over a line that holds "slowly".
pub fn speech_services() -> Server {
    Server::new(|request| {
        if let Some(line) = request.body["input"].as_str() {
            std::thread::sleep(Duration::from_secs(if line.contains("slowly") { 3 } else { 0 }));
            let mut audio = spoken_line(if line == "Uh-huh." { 200 } else { LINE_MS });
            // As a server that streams leaves it.
            audio[40..44].fill(0xff);
            let head = format!(
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                audio.len()
            );
            return Reply::script(move |socket| {
                socket.write_all(&[head.into_bytes(), audio].concat())
            });
        }
        let start = request.bytes.windows(4).position(|bytes| bytes == b"RIFF").unwrap();
        let samples: Vec<i16> = hound::WavReader::new(&request.bytes[start..])
            .unwrap()
            .into_samples()
            .flatten()
            .collect();
        let peaks = samples
            .iter()
            .map(|sample| (sample.unsigned_abs() as usize).saturating_sub(2500))
            .filter(|peak| *peak > 0);
        let mut phrases: Vec<_> =
            peaks.map(|peak| PHRASES.get(peak / 3000).copied().unwrap_or_default()).collect();
        phrases.dedup();
        Reply::json(200, json!({"text": phrases.join(" ")}))
    })
}

impl Project {
    /// `more` continues the `[agent]` table.
    pub fn phoning(url: &str, services: &Server, more: &str) -> Self {
        let service = format!("url = '{}'\nmodel = 'm'\nretries = 0", services.url());
        let settings = format!(
            "[speech.speak]\n{service}\nvoices = ['ann', 'bo']\n[speech.listen]\n{service}\n[agent]\nprotocol = 'media-streams'\nurl = '{url}'\n{more}"
        );
        Self::empty().with("ringers.toml", settings)
    }

    /// The caller's samples, and the agent's.
    pub fn tracks(&self, folder: &str, call: &str) -> [Vec<i16>; 2] {
        let file =
            hound::WavReader::open(self.path(&format!("{folder}/audio/{call}.wav"))).unwrap();
        let both: Vec<i16> = file.into_samples().flatten().collect();
        [0, 1].map(|channel| both.iter().skip(channel).step_by(2).copied().collect())
    }
}
