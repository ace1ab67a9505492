//! One call: it times the caller's frames, and answers each line with a tone.

use std::io::ErrorKind::WouldBlock;
use std::mem;
use std::time::Duration;

use audio_codec_algorithms::{decode_ulaw, encode_ulaw};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::json;
use tungstenite::handshake::server::{NoCallback, ServerHandshake};
use tungstenite::handshake::{HandshakeError, MidHandshake};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, Message, Utf8Bytes, WebSocket};

use super::figures::{Figures, LATE_MS};
use super::speech::tone;
use super::stamped::{Stamped, now};

const RATE: u32 = 8_000;
const SAMPLE: Duration = Duration::from_micros(125);
const CALLER_FRAME: Duration = Duration::from_millis(20);
const AGENT_FRAME_SAMPLES: u32 = 320;
const ANSWER_FRAMES: u32 = 75;
/// About -36 dBFS.
const FAINTEST_VOICE: u16 = 500;
/// The library zeroes this much before every read.
const READ_BUFFER: usize = 2048;

/// How every call is answered.
pub struct Manner {
    delay: Duration,
    payload: String,
}

impl Manner {
    pub fn new(delay: Duration) -> Self {
        let frame: Vec<_> = tone(RATE, AGENT_FRAME_SAMPLES).map(encode_ulaw).collect();
        Self { delay, payload: BASE64_STANDARD.encode(frame) }
    }
}

#[derive(Deserialize)]
struct Frame<'a> {
    event: &'a str,
    #[serde(rename = "streamSid")]
    stream_sid: Option<&'a str>,
    #[serde(borrow)]
    media: Option<Media<'a>>,
}

#[derive(Deserialize)]
struct Media<'a> {
    timestamp: &'a str,
    payload: &'a str,
}

enum Socket {
    Opening(Box<MidHandshake<ServerHandshake<Stamped, NoCallback>>>),
    Open(Box<WebSocket<Stamped>>),
    Closed,
}

type Handshake = Result<WebSocket<Stamped>, HandshakeError<ServerHandshake<Stamped, NoCallback>>>;

impl From<Handshake> for Socket {
    fn from(handshake: Handshake) -> Self {
        match handshake {
            Ok(socket) => Self::Open(socket.into()),
            Err(HandshakeError::Interrupted(rest)) => Self::Opening(rest.into()),
            Err(HandshakeError::Failure(_)) => Self::Closed,
        }
    }
}

struct Answer {
    last_voice: Duration,
    due: Duration,
    frames_sent: u32,
}

pub struct Call {
    socket: Socket,
    /// Every frame of an answer is this one.
    tone: Utf8Bytes,
    answer: Option<Answer>,
    began: Duration,
    /// Each frame's arrival, from `began`, less its `timestamp`.
    offsets_ms: Vec<f32>,
    figures: Figures,
}

impl Call {
    pub fn new(stream: Stamped) -> Self {
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER);
        Self {
            socket: tungstenite::accept_with_config(stream, Some(config)).into(),
            tone: Utf8Bytes::default(),
            answer: None,
            began: now(),
            offsets_ms: Vec::new(),
            figures: Figures::default(),
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.socket, Socket::Closed)
    }

    /// Reads all that has come since `last_look`. `is_last` says that the caller has closed its side.
    pub fn listen(&mut self, manner: &Manner, last_look: Duration, is_last: bool) {
        self.socket = match mem::replace(&mut self.socket, Socket::Closed) {
            Socket::Opening(mut rest) => {
                rest.get_mut().get_mut().is_drained = false;
                rest.handshake().into()
            }
            Socket::Open(mut socket) => {
                socket.get_mut().is_drained = false;
                let is_sound = self.read(&mut socket, manner, last_look).is_some();
                if is_sound { Socket::Open(socket) } else { Socket::Closed }
            }
            Socket::Closed => Socket::Closed,
        };
        if is_last {
            self.socket = Socket::Closed;
        }
    }

    /// Gives nothing if the socket has ended or broken, which is the client's to report.
    fn read(
        &mut self,
        socket: &mut WebSocket<Stamped>,
        manner: &Manner,
        last_look: Duration,
    ) -> Option<()> {
        loop {
            let text = match socket.read() {
                Ok(Message::Text(text)) => text,
                Ok(_) => continue,
                Err(error) => return would_block(&error).then_some(()),
            };
            let frame: Frame = serde_json::from_str(&text).ok()?;
            if let Some(media) = frame.media {
                self.hear(&media, socket.get_ref().arrival, manner, last_look)?;
            } else if frame.event == "start" {
                let (sid, media) = (frame.stream_sid?, json!({"payload": manner.payload}));
                let frame = json!({"event": "media", "streamSid": sid, "media": media});
                self.tone = frame.to_string().into();
            }
        }
    }

    fn hear(
        &mut self,
        media: &Media,
        stamp: Option<Duration>,
        manner: &Manner,
        last_look: Duration,
    ) -> Option<()> {
        self.figures.frames += 1;
        // If we were away for as long as a frame, this may be the stamp of a later one.
        match stamp.filter(|at| *at < last_look + CALLER_FRAME) {
            Some(at) => {
                let since_ms = (at.as_secs_f64() - self.began.as_secs_f64()) * 1e3;
                self.offsets_ms.push((since_ms - media.timestamp.parse::<f64>().ok()?) as f32);
            }
            None => self.figures.untimed_frames += 1,
        }
        let audio = BASE64_STANDARD.decode(media.payload).ok()?;
        let is_voiced = |byte: &u8| decode_ulaw(*byte).unsigned_abs() >= FAINTEST_VOICE;
        // Most frames are plain silence, which is far quicker to rule out.
        if audio.iter().fold(0xFF, |all, byte| all & byte) != 0xFF
            && let Some(last) = audio.iter().rposition(is_voiced)
        {
            let last_voice = stamp.unwrap_or_else(now) + SAMPLE * last as u32;
            self.answer =
                Some(Answer { last_voice, due: last_voice + manner.delay, frames_sent: 0 });
        }
        Some(())
    }

    /// Sends the next frame of the answer, if it is due by `time`.
    pub fn speak(&mut self, time: Duration) {
        let Some(answer) = self.answer.as_mut().filter(|answer| answer.due <= time) else { return };
        let Socket::Open(socket) = &mut self.socket else { return };
        let sent = now();
        let ms_since = |at| sent.saturating_sub(at).as_secs_f32() * 1e3;
        if answer.frames_sent == 0 {
            self.figures.delays_ms.push(ms_since(answer.last_voice));
        }
        self.figures.agent_frames += 1;
        self.figures.late_agent_frames += u64::from(ms_since(answer.due) > LATE_MS);
        answer.frames_sent += 1;
        answer.due += SAMPLE * AGENT_FRAME_SAMPLES;
        self.answer.take_if(|answer| answer.frames_sent == ANSWER_FRAMES);
        // The library keeps what the socket has no room for, and sends it with the next frame.
        if socket.send(Message::Text(self.tone.clone())).is_err_and(|error| !would_block(&error)) {
            self.socket = Socket::Closed;
        }
    }

    /// We cannot know when the caller's clock began, so its earliest frame is taken to be on time.
    pub fn figures(&mut self) -> Figures {
        let best = self.offsets_ms.iter().copied().fold(f32::INFINITY, f32::min);
        let lateness = || self.offsets_ms.iter().map(|offset| offset - best);
        Figures {
            late_frames: lateness().filter(|ms| *ms > LATE_MS).count() as u64,
            latest_frame_ms: lateness().fold(0.0, f32::max),
            ..mem::take(&mut self.figures)
        }
    }
}

fn would_block(error: &Error) -> bool {
    matches!(error, Error::Io(error) if error.kind() == WouldBlock)
}
