//! A spoken run's work before its calls and after them.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Stop, note};
use crate::agent::Routing;
use crate::call::Studio;
use crate::caller::Player;
use crate::project::Project;
use crate::record::{Call, End, Event, Fault, FaultKind, FolderError, Manifest, Party, RunFolder};
use crate::report::plural;
use crate::schedule::{Scenario, plan};
use crate::spoken::filler::ends_in_filler;
use crate::voice::{MARGIN, Speech, Voice, samples_in_ms, wav};

/// With no fixed plan, a load run keeps the audio of one trial in this many.
const KEPT_ONE_IN: u64 = 100;
/// By this many calls, every line of the pool has come up.
const MOST_REHEARSED: usize = 20_000;
const SPOKEN_AT_ONCE: usize = 4;
const RECOGNISED_AT_ONCE: usize = 2;

/// Refuses a run that would need a service which the project lacks.
pub fn check_services(
    project: &Project,
    player: &Player,
    scenarios: &[&Scenario],
) -> Result<(), Stop> {
    let Some(speech) = &project.speech else { return Ok(()) };
    let agent = &project.agent;
    let murmurs =
        |scenario: &Scenario| scenario.personas.iter().any(|persona| persona.conditions.murmurs);
    let speaker =
        scenarios.iter().find(|scenario| scenario.part.needs_synthesis() || murmurs(scenario));
    let listener =
        scenarios.iter().find(|scenario| player.needs_words(&scenario.id, &scenario.part));
    let is_on_gateway = agent.routing == Routing::Gateway;
    let (table, why) = match (speaker, listener) {
        (Some(scenario), _) if speech.speak.is_none() => {
            ("speak", format!("the caller of {} has lines to speak", scenario.id))
        }
        _ if speech.speak.is_none() && is_on_gateway => {
            ("speak", "the gateway's probe must be spoken".into())
        }
        (_, Some(scenario)) if speech.listen.is_none() => {
            ("listen", format!("the caller of {} must know what the agent says", scenario.id))
        }
        _ if speech.listen.is_none() && is_on_gateway && !agent.is_routing_verified => (
            "listen",
            "the tripwire must hear the agent, unless agent.routing_verified is set".into(),
        ),
        _ => return Ok(()),
    };
    Err(Stop::bad_input(format!(
        "{why}\n  help: add [speech.{table}] to ringers.toml, with the `url` and `model` of an OpenAI-compatible service"
    )))
}

/// One try of each. Gives what went wrong.
pub async fn preflight(speech: &Speech, voice: &str) -> Result<(), String> {
    for (table, service) in [("speak", &speech.speak), ("listen", &speech.listen)] {
        if let Some(service) = service {
            service.connect().await.map_err(|error| {
                format!("speech.{table} at {} failed its preflight: {error}", service.url())
            })?;
        }
    }
    let mut samples = vec![0; samples_in_ms(500) as usize];
    if speech.speak.is_some() {
        let voice = Voice { name: voice.into(), speed: serde_json::Value::Null };
        samples = speech
            .say("Hello there.", &voice)
            .await
            .map_err(|fault| fault.message)?
            .samples()
            .into();
    }
    if speech.listen.is_some() {
        speech.recognise(samples).await.map_err(|fault| fault.message)?;
    }
    Ok(())
}

pub fn studio(project: &Project, run: Option<(&RunFolder, &Manifest)>) -> Option<Studio> {
    let speech = project.speech.clone()?;
    let is_under_load = run.is_some_and(|(_, manifest)| manifest.load.is_stress());
    let archive = run.filter(|_| speech.keep > 0 || !is_under_load).map(|(folder, manifest)| {
        let one_in = match (is_under_load, manifest.planned()) {
            (false, _) => 1,
            (true, 0) => KEPT_ONE_IN,
            (true, planned) => planned.div_ceil(speech.keep),
        };
        (folder.clone(), one_in)
    });
    Some(Studio { speech, is_under_load, archive })
}

/// Synthesises every line that is known beforehand, so that no call waits for one.
pub async fn rehearse(project: &Project, player: &Player, manifest: &Manifest) -> Result<(), Stop> {
    let Some(studio) = studio(project, None) else { return Ok(()) };
    let scenarios: Vec<_> = project.scenarios_of(manifest).collect();
    let mut lines = HashSet::new();
    for slot in plan(manifest).take(MOST_REHEARSED) {
        lines.extend(
            studio
                .rehearse(
                    player,
                    scenarios[slot.scenario].plan(
                        manifest.seed,
                        (slot.trial, slot.repeat),
                        manifest.today,
                    ),
                )
                .await,
        );
    }
    if !lines.is_empty() {
        note(&format!("Preparing {} of speech", plural(lines.len() as u64, "line")));
    }
    let prepared = stream::iter(&lines)
        .map(|(text, voice)| studio.speech.prepare(text, voice))
        .buffer_unordered(SPOKEN_AT_ONCE);
    prepared.try_collect().await.map_err(|fault| {
        Stop::no_verdict(project.secrets.mask(&format!("no call was placed, as {}", fault.message)))
    })
}

/// The calls whose kept audio had words still to be recognised, by id, with those words.
pub async fn recognise_the_rest(
    speech: &Speech,
    folder: &RunFolder,
) -> Result<HashMap<String, Call>, FolderError> {
    let is_due =
        |call: &Call| call.lacks_words() && call.audio.as_ref().is_some_and(|audio| audio.is_kept);
    let calls: Vec<_> = folder
        .calls()?
        .filter(|call| call.as_ref().map_or(true, is_due))
        .collect::<Result<_, _>>()?;
    if !calls.is_empty() {
        note(&format!("Recognising the agent's speech in {}", plural(calls.len() as u64, "call")));
    }
    let recognised = stream::iter(calls).map(async |mut call| {
        if let Err(fault) = recognise(speech, folder, &mut call).await {
            call.faults.push(Fault { after_events: call.events.len(), ..fault });
        }
        (call.id.clone(), call)
    });
    Ok(recognised.buffer_unordered(RECOGNISED_AT_ONCE).collect().await)
}

async fn recognise(speech: &Speech, folder: &RunFolder, call: &mut Call) -> Result<(), Fault> {
    let track = folder
        .read_audio(&call.id)
        .ok_or("it is gone".into())
        .and_then(|bytes| wav::decode(bytes, Some(1)));
    let track = track.map_err(|why| {
        Fault::new(Party::Harness, FaultKind::Speech, format!("its audio cannot be read: {why}"))
    })?;
    let has_talk_overs = call.audio.as_ref().is_some_and(|audio| audio.talk_overs > 0);
    let (mut last_sound, mut cut_short) = (0, None);
    let (count, did_caller_hang_up) = (call.events.len(), call.end == End::CallerHungUp);
    for (at, event) in call.events.iter_mut().enumerate() {
        let Event::Agent(turn) = event else { continue };
        let Some(sound) = &mut turn.sound else { continue };
        let to = samples_in_ms(sound.to_ms as u64) + MARGIN;
        let after_last = std::mem::replace(&mut last_sound, to);
        let Some(from_ms) = sound.unheard_ms else { continue };
        // What it said over the caller lies between two turns, and goes with the later.
        let from = match has_talk_overs && from_ms <= sound.from_ms {
            true => after_last,
            false => samples_in_ms(from_ms as u64).saturating_sub(MARGIN),
        };
        let words = speech
            .recognise(track.iter().take(to as usize).skip(from as usize).copied().collect())
            .await?;
        if ends_in_filler(&words) && !turn.interrupted && (at + 1 < count || did_caller_hang_up) {
            cut_short.get_or_insert(at + 1);
        }
        (turn.text, sound.unheard_ms) =
            (Some(format!("{} {words}", turn.text.take().unwrap_or_default()).trim().into()), None);
    }
    let why = "we took the turn during the pause after a filler, having only its sound to go by; raise agent.quiet";
    call.faults.extend(cut_short.map(|after_events| Fault {
        after_events,
        ..Fault::new(Party::Harness, FaultKind::Speech, why)
    }));
    call.faults.sort_by_key(|fault| fault.after_events);
    call.place_tools_in_speech();
    Ok(())
}
