//! Running totals over spoken calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::latency::Latencies;
use super::summary::Verdicts;
use super::{Percentiles, Rate};
use crate::record::{Audio, Call, Event, Verdict};

pub struct VoiceTally {
    pub raw: Latencies,
    stops: Latencies,
    figures: VoiceFigures,
}

#[derive(Clone, Default, Serialize)]
pub struct VoiceFigures {
    /// From the caller's last sound to the agent's first, tool time included.
    pub raw_ms: Percentiles,
    /// From the first sound of a caller who cut in, to the agent's last.
    pub stop_ms: Percentiles,
    pub longest_dead_air_ms: f64,
    /// The agent's share of the time that either side spoke.
    pub talk_ratio: Option<f64>,
    pub calls: u64,
    pub calls_kept: u64,
    pub calls_recognised: u64,
    /// Of those, which are the only calls that checks on words apply to.
    pub recognised_pass_rate: Rate,
    #[serde(skip)]
    recognised: BTreeMap<Arc<str>, Verdicts>,
    /// Over all calls.
    pub totals: Audio,
}

impl VoiceFigures {
    /// Of the recognised calls of some scenarios.
    pub(super) fn recognised_rate(&self, counts: impl Fn(&str) -> bool) -> Rate {
        let mut all = Verdicts::default();
        self.recognised
            .iter()
            .filter(|(id, _)| counts(id))
            .for_each(|(_, verdicts)| all.absorb(*verdicts));
        all.rate()
    }
}

impl VoiceTally {
    pub fn new() -> Self {
        Self { raw: Latencies::new(4), stops: Latencies::new(3), figures: VoiceFigures::default() }
    }

    pub fn add(&mut self, call: &Call, audio: &Audio, verdict: Verdict) {
        if !call.lacks_words() {
            *self.figures.recognised.entry(call.scenario.clone()).or_default() += verdict;
        }
        let figures = &mut self.figures;
        for turn in call.events.iter().filter_map(Event::as_agent) {
            self.raw.add(turn.wait_ms(), turn.unanswered);
            self.stops.add(turn.sound.as_ref().and_then(|sound| sound.stop_ms), false);
            figures.longest_dead_air_ms =
                figures.longest_dead_air_ms.max(turn.silence_ms.unwrap_or(0.0));
        }
        figures.calls += 1;
        figures.calls_kept += u64::from(audio.is_kept);
        figures.calls_recognised += u64::from(!call.lacks_words());
        let all = &mut figures.totals;
        all.caller_ms += audio.caller_ms;
        all.agent_ms += audio.agent_ms;
        all.overlap_ms += audio.overlap_ms;
        all.talk_overs += audio.talk_overs;
        all.murmurs += audio.murmurs;
        all.murmurs_heeded += audio.murmurs_heeded;
        all.false_stops += audio.false_stops;
        all.speak_ms += audio.speak_ms.round();
        all.listen_ms += audio.listen_ms;
        all.frames += audio.frames;
        all.late_frames += audio.late_frames;
        all.latest_frame_ms = all.latest_frame_ms.max(audio.latest_frame_ms);
        all.is_kept |= audio.is_kept;
    }

    pub fn figures(&self) -> VoiceFigures {
        let Audio { agent_ms, caller_ms, .. } = self.figures.totals;
        let talk_ratio = Some(agent_ms / (agent_ms + caller_ms)).filter(|share| share.is_finite());
        VoiceFigures {
            raw_ms: self.raw.percentiles(),
            stop_ms: self.stops.percentiles(),
            talk_ratio,
            recognised_pass_rate: self.figures.recognised_rate(|_| true),
            ..self.figures.clone()
        }
    }
}
