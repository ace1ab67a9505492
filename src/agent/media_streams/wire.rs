//! The frames of a Media Stream.

use std::borrow::Cow;
use std::task::{Context, Poll, ready};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::Message;

use crate::agent::LineEvent;
use crate::agent::socket::ending;
use crate::http::WebSocket;
use crate::record::FaultKind;
use crate::voice::FRAME;

pub struct Wire {
    socket: Box<WebSocket>,
    stream_sid: String,
    /// Its `accountSid` and `callSid`.
    call: Value,
    sequence: u64,
    chunks: u64,
    needs_flush: bool,
}

pub enum Received {
    Audio(Vec<u8>),
    Mark(String),
    Clear,
    Other,
    End(LineEvent),
}

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow)]
    event: Cow<'a, str>,
    #[serde(borrow, rename = "streamSid", default)]
    stream_sid: Cow<'a, str>,
    #[serde(borrow)]
    media: Option<Media<'a>>,
    mark: Option<Mark>,
}

#[derive(Deserialize)]
struct Media<'a> {
    #[serde(borrow)]
    payload: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Mark {
    name: String,
}

impl Wire {
    pub fn open(
        socket: Box<WebSocket>,
        stream_sid: String,
        call: Value,
        parameters: Map<String, Value>,
    ) -> Self {
        let mut start = call.clone();
        (start["streamSid"], start["tracks"], start["customParameters"]) =
            (json!(stream_sid), json!(["inbound"]), parameters.into());
        start["mediaFormat"] =
            json!({"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1});
        let mut wire =
            Self { socket, stream_sid, call, sequence: 0, chunks: 0, needs_flush: false };
        wire.send(
            json!({"event": "connected", "protocol": "Call", "version": "1.0.0"}).to_string(),
        );
        wire.event("start", start);
        wire
    }

    /// The library holds what the agent is slow to read. A failure shows in the reading, with the agent's reason.
    fn send(&mut self, text: String) {
        _ = self.socket.stream.start_send_unpin(Message::text(text));
        self.needs_flush = true;
    }

    pub fn event(&mut self, name: &str, body: Value) {
        self.sequence += 1;
        self.send(json!({"event": name, "sequenceNumber": self.sequence.to_string(), name: body, "streamSid": self.stream_sid}).to_string());
    }

    /// Written out by hand, as there are fifty a second for each call.
    pub fn audio(&mut self, frame: &[u8; FRAME]) {
        use std::fmt::Write;
        let Self { sequence, chunks, stream_sid, .. } = self;
        (*sequence, *chunks) = (*sequence + 1, *chunks + 1);
        let (mut text, timestamp) = (String::with_capacity(400), (*chunks - 1) * 20);
        _ = write!(
            text,
            r#"{{"event":"media","sequenceNumber":"{sequence}","media":{{"track":"inbound","chunk":"{chunks}","timestamp":"{timestamp}","payload":""#
        );
        BASE64_STANDARD.encode_string(frame, &mut text);
        text.extend([r#""},"streamSid":""#, stream_sid, r#""}"#]);
        self.send(text);
    }

    pub fn flush(&mut self, context: &mut Context) {
        self.needs_flush =
            self.needs_flush && self.socket.stream.poll_flush_unpin(context).is_pending();
    }

    pub fn stop(&mut self, context: &mut Context) {
        self.event("stop", self.call.clone());
        _ = self.socket.stream.poll_close_unpin(context);
    }

    /// With when it arrived.
    pub fn poll_receive(
        &mut self,
        context: &mut Context,
        is_reply_owed: bool,
    ) -> Poll<(Instant, Received)> {
        let received = match ready!(self.socket.stream.poll_next_unpin(context)) {
            Some(Ok(Message::Text(text))) => self.read(&text).unwrap_or_else(garbled),
            Some(Ok(Message::Binary(_))) => garbled("it is binary, and not JSON text".into()),
            other => ending(other, is_reply_owed).map_or(Received::Other, Received::End),
        };
        Poll::Ready((self.socket.arrival.get(), received))
    }

    fn read(&self, text: &str) -> Result<Received, String> {
        let frame: Frame = serde_json::from_str(text).map_err(|error| error.to_string())?;
        Ok(match (&*frame.event, frame.media, frame.mark) {
            ("media" | "mark" | "clear", ..) if frame.stream_sid != self.stream_sid => {
                return Err("its streamSid is not this call's".into());
            }
            ("media", Some(media), _) => Received::Audio(
                BASE64_STANDARD
                    .decode(&*media.payload)
                    .map_err(|error| format!("its payload is not base64: {error}"))?,
            ),
            ("media", None, _) => return Err("it has no media.payload".into()),
            ("mark", _, Some(mark)) => Received::Mark(mark.name),
            ("clear", ..) => Received::Clear,
            _ => Received::Other,
        })
    }
}

fn garbled(why: String) -> Received {
    Received::End(LineEvent::failed(
        FaultKind::Garbled,
        format!("the agent sent a frame that Twilio would not play: {why}"),
    ))
}
