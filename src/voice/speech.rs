//! `[speech]`: the services that speak the caller's lines, and recognise the agent's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::{Clip, wav};
use crate::model::{ModelError, Service};
use crate::record::{Fault, FaultKind, Party};
use crate::settings::Setting;

const CACHE: &str = ".cache/speech";
const USUAL_POOL: u32 = 50;
const USUAL_KEEP: u32 = 20;

pub struct Speech {
    pub speak: Option<Service>,
    pub listen: Option<Service>,
    pub voices: Vec<String>,
    /// The identities that each scenario's trials go round.
    pub pool: u64,
    /// About how many of a load run's calls keep their audio.
    pub keep: u64,
    language: Option<String>,
    cache: PathBuf,
    /// Lines that were synthesised before the run, by their request.
    prepared: RwLock<HashMap<String, Arc<Clip>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Voice {
    pub name: String,
    pub speed: Value,
}

impl Default for Speech {
    fn default() -> Self {
        let (speak, listen, voices, language, cache, prepared) = Default::default();
        Self {
            speak,
            listen,
            voices,
            pool: USUAL_POOL.into(),
            keep: USUAL_KEEP.into(),
            language,
            cache,
            prepared,
        }
    }
}

fn fault(table: &str, error: &ModelError) -> Fault {
    Fault::new(Party::Harness, FaultKind::Speech, format!("speech.{table} failed: {error}"))
}

fn lacking(table: &str) -> Fault {
    Fault::new(Party::Harness, FaultKind::Speech, format!("there is no [speech.{table}]"))
}

impl Speech {
    pub fn read(setting: Setting) -> Option<Self> {
        let (mut table, mut speech) = (setting.table()?, Self::default());
        if let Some(mut speak) = table.read("speak", Setting::table) {
            speech.voices = speak
                .read("voices", |voices| voices.at_least_one(Setting::text))
                .unwrap_or_default();
            speech.speak = Service::read(&mut speak, "/audio/speech");
        }
        if let Some(mut listen) = table.read("listen", Setting::table) {
            speech.language = listen.read("language", Setting::text);
            speech.listen = Service::read(&mut listen, "/audio/transcriptions");
        }
        let mut count = |key, least, usual| {
            table.read(key, |count| count.count(least..=1_000_000)).unwrap_or(usual).into()
        };
        Some(Self {
            pool: count("pool", 1, USUAL_POOL),
            keep: count("keep", 0, USUAL_KEEP),
            cache: setting.loader.folder().join(CACHE),
            ..speech
        })
    }

    fn request(&self, text: &str, voice: &Voice) -> Result<(&Service, String), Fault> {
        let service = self.speak.as_ref().ok_or_else(|| lacking("speak"))?;
        let mut body = json!({"model": service.model, "input": text, "voice": voice.name, "speed": voice.speed, "response_format": "wav"});
        body.as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, field| !field.is_null()));
        Ok((service, body.to_string()))
    }

    /// Keeps the line in memory, so that no call waits for it.
    pub async fn prepare(&self, text: &str, voice: &Voice) -> Result<(), Fault> {
        let (clip, (_, request)) = (self.say(text, voice).await?, self.request(text, voice)?);
        self.prepared.write().insert(request, clip);
        Ok(())
    }

    pub async fn say(&self, text: &str, voice: &Voice) -> Result<Arc<Clip>, Fault> {
        let (service, request) = self.request(text, voice)?;
        if let Some(clip) = self.prepared.read().get(&request) {
            return Ok(clip.clone());
        }
        let name = hex::encode(
            &digest(&SHA256, [service.url(), request.clone()].concat().as_bytes()).as_ref()[..16],
        );
        let path = self.cache.join(name).with_extension("wav");
        let cached = path.clone();
        let cached = spawn_blocking(move || {
            Clip::new(&wav::decode(std::fs::read(cached).ok()?, None).ok()?).ok()
        });
        if let Ok(Some(clip)) = cached.await {
            return Ok(clip.into());
        }
        let audio = service
            .post("application/json", request.into())
            .await
            .map_err(|error| fault("speak", &error))?;
        let made = spawn_blocking(move || {
            let samples = wav::decode(audio.into(), None)?;
            // A folder that cannot be written to only costs the line again.
            Clip::new(&samples).inspect(|_| _ = store(&path, &wav::encode(1, samples)))
        });
        let made = made.await.unwrap_or_else(|error| Err(error.to_string()));
        made.map(Arc::new).map_err(|why| {
            fault(
                "speak",
                &ModelError::Garbled(format!("its audio for {text:?} cannot be played: {why}")),
            )
        })
    }

    pub async fn recognise(&self, samples: Vec<i16>) -> Result<String, Fault> {
        let service = self.listen.as_ref().ok_or_else(|| lacking("listen"))?;
        let boundary = format!("{:032x}", rand::random::<u128>());
        let part =
            |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
        let fields = [
            ("model", service.model.as_deref()),
            ("language", self.language.as_deref()),
            ("response_format", Some("json")),
        ];
        let fields: String = fields
            .iter()
            .filter_map(|(name, value)| Some(format!("{}\r\n\r\n{}\r\n", part(name), (*value)?)))
            .collect();
        let head = format!(
            "{fields}{}; filename=\"speech.wav\"\r\nContent-Type: audio/wav\r\n\r\n",
            part("file")
        );
        let body = [
            head.into_bytes(),
            wav::encode(1, samples),
            format!("\r\n--{boundary}--\r\n").into_bytes(),
        ]
        .concat();
        let reply =
            service.post(&format!("multipart/form-data; boundary={boundary}"), body.into()).await;
        let words = reply.and_then(|reply| {
            let text = serde_json::from_slice::<Value>(&reply)
                .ok()
                .and_then(|reply| Some(reply["text"].as_str()?.trim().to_owned()));
            text.ok_or_else(|| ModelError::unexpected(&String::from_utf8_lossy(&reply)))
        });
        words.map_err(|error| fault("listen", &error))
    }
}

/// Whole or not at all, though other calls and runs may be storing the same line.
fn store(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let draft = path.with_extension(format!("{:x}", rand::random::<u64>()));
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(&draft, bytes)?;
    std::fs::rename(draft, path)
}
