//! What the voice agent measured, of its callers and of itself.

use serde::Serialize;

pub const LATE_MS: f32 = 5.0;

#[derive(Clone, Default, Serialize)]
pub struct Figures {
    pub frames: u64,
    /// Those with no stamp that is surely their own. They are neither late nor on time.
    pub untimed_frames: u64,
    pub late_frames: u64,
    pub latest_frame_ms: f32,
    pub agent_frames: u64,
    pub late_agent_frames: u64,
    /// From the caller's last voiced sample to the sending of each answer.
    #[serde(skip)]
    pub delays_ms: Vec<f32>,
}

impl Figures {
    pub fn add(&mut self, call: Self) {
        self.frames += call.frames;
        self.untimed_frames += call.untimed_frames;
        self.late_frames += call.late_frames;
        self.latest_frame_ms = self.latest_frame_ms.max(call.latest_frame_ms);
        self.agent_frames += call.agent_frames;
        self.late_agent_frames += call.late_agent_frames;
        self.delays_ms.extend(call.delays_ms);
    }
}
