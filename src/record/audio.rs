//! What a spoken call adds to its record. Times are milliseconds on the audio's own timeline.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::call::is_default;
use super::folder::at;
use super::{AgentTurn, Call, Event, FolderError, RunFolder};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Audio {
    /// Whether the run folder has its WAV file.
    pub is_kept: bool,
    /// How long each side spoke, and both at once.
    pub caller_ms: f64,
    pub agent_ms: f64,
    pub overlap_ms: f64,
    /// Times that the agent began to speak while the caller was speaking.
    pub talk_overs: u64,
    /// Times that the caller said "mm-hm", and that the agent then cleared its audio.
    pub murmurs: u64,
    pub murmurs_heeded: u64,
    /// Times that it cleared its own speech while the caller was silent, as it does if it takes noise for a voice.
    pub false_stops: u64,
    /// The time that our own services took, to speak and to recognise.
    pub speak_ms: f64,
    pub listen_ms: f64,
    /// Those that we sent, and those that left over 5 ms after their time.
    pub frames: u64,
    pub late_frames: u64,
    pub latest_frame_ms: f64,
}

/// The sound of one of the agent's turns. Its text, if it has any, is recognised speech.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sound {
    pub from_ms: f64,
    pub to_ms: f64,
    /// From the caller's last sound to `from_ms`, tool time included.
    pub raw_ms: Option<f64>,
    /// From the first sound of a caller who cut in, to `to_ms`.
    #[serde(skip_serializing_if = "is_default")]
    pub stop_ms: Option<f64>,
    /// Where the part begins that has not been recognised.
    #[serde(skip_serializing_if = "is_default")]
    pub unheard_ms: Option<f64>,
}

impl AgentTurn {
    /// The wait for its first words that a gate goes by. On a spoken line, tool time is in it.
    pub fn wait_ms(&self) -> Option<f64> {
        self.sound.as_ref().map_or(self.first_ms, |sound| sound.raw_ms)
    }
}

impl Call {
    /// Whether the agent said something of which the record has only the sound.
    pub fn lacks_words(&self) -> bool {
        let mut sounds = self.events.iter().filter_map(|event| event.as_agent()?.sound.as_ref());
        self.audio.is_some() && sounds.any(|sound| sound.unheard_ms.is_some())
    }

    /// Recognised words have no times, so each tool call is put among them by how much of the sound came before it.
    pub fn place_tools_in_speech(&mut self) {
        let mut turn = None;
        for event in self.events.iter_mut().rev() {
            match event {
                Event::Agent(AgentTurn { sound: Some(sound), text: Some(text), .. }) => {
                    turn = Some((sound.from_ms, sound.to_ms, &**text))
                }
                Event::Tool(tool) if let Some(((from, to, text), at)) = turn.zip(tool.at_ms) => {
                    let chars = text.chars().count();
                    let cut = (((at - from) / (to - from)).clamp(0.0, 1.0) * chars as f64) as usize;
                    let starts =
                        text.chars().enumerate().filter(|(_, c)| *c == ' ').map(|(at, _)| at);
                    tool.after_chars =
                        starts.chain([chars]).take_while(|start| *start <= cut).last().unwrap_or(0);
                }
                _ => turn = None,
            }
        }
    }
}

impl RunFolder {
    fn audio_of(&self, call: &str) -> PathBuf {
        self.path().join("audio").join(format!("{call}.wav"))
    }

    pub fn write_audio(&self, call: &str, wav: &[u8]) -> Result<(), FolderError> {
        let path = self.audio_of(call);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, wav))
            .map_err(at(&path))
    }

    /// Nothing for an id that would lead out of the folder.
    pub fn audio_file(&self, call: &str) -> Option<PathBuf> {
        (!call.contains(['/', '\\'])).then(|| self.audio_of(call))
    }

    /// Nothing, if it was not kept.
    pub fn read_audio(&self, call: &str) -> Option<Vec<u8>> {
        fs::read(self.audio_file(call)?).ok()
    }
}
