//! One turn of the agent's: its words, and a clock that stops while it waits on our tools.

use std::time::Duration;

use tokio::time::Instant;

use crate::record::{AgentTurn, Sound, millis};

/// Speaking takes time, so a spoken turn has this long once it has begun.
const LONGEST_SPEECH: Duration = Duration::from_mins(5);

pub struct Turn {
    /// The end of the caller's turn. Absent when the agent speaks unprompted, which is not timed.
    start: Option<Instant>,
    opened: Instant,
    delivered: bool,
    text: String,
    /// When the first words came, and the agent's own time up to then.
    first: Option<(Instant, Duration)>,
    /// The agent's own time up to its latest words.
    last_words: Duration,
    longest_silence: Duration,
    tools: ToolWaits,
    pub articles: Vec<String>,
    /// The caller's line is still being spoken.
    pub awaits_caller: bool,
    voice: Option<Box<Voice>>,
}

/// The sound of a spoken turn so far.
struct Voice {
    from: Instant,
    /// Absent while it goes on.
    to: Option<Instant>,
    recognised_to: Instant,
}

/// Overlapping waits count once.
#[derive(Default)]
struct ToolWaits {
    open: usize,
    /// The start of the wait in progress, or else the end of the last.
    edge: Option<Instant>,
    closed: Duration,
}

/// How a turn came to its end.
#[derive(Clone, Copy, PartialEq)]
pub enum Closing {
    Finished,
    /// It ended the call, or followed the caller's farewell, so no words were owed.
    Excused,
    Interrupted,
    AgentFailed,
    /// The call was cut by something that is not the agent's fault.
    Abandoned,
}

impl Turn {
    pub fn timed(start: Instant) -> Self {
        Self { start: Some(start), ..Self::unprompted(start) }
    }

    pub fn unprompted(opened: Instant) -> Self {
        Self {
            start: None,
            opened,
            delivered: false,
            text: String::new(),
            first: None,
            last_words: Duration::ZERO,
            longest_silence: Duration::ZERO,
            tools: ToolWaits::default(),
            articles: Vec::new(),
            awaits_caller: false,
            voice: None,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn first_words_at(&self) -> Option<Instant> {
        self.first.map(|(at, _)| at)
    }

    /// When the agent's time runs out; never, while it waits on us.
    pub fn deadline(&self, timeout: Duration) -> Option<Instant> {
        let timeout = if self.voice.is_some() { timeout + LONGEST_SPEECH } else { timeout };
        (self.tools.open == 0 && !self.awaits_caller)
            .then(|| self.start.unwrap_or(self.opened) + timeout + self.tools.closed)
    }

    /// What we sent left at `at`. Returns whether that was the caller's line, not a tool's result.
    pub fn deliver(&mut self, at: Instant) -> bool {
        if let Some(edge) = self.tools.edge.filter(|_| self.tools.open == 0) {
            self.tools.closed += at - edge;
            self.tools.edge = Some(at.max(edge));
        }
        let is_line = !std::mem::replace(&mut self.delivered, true) && self.tools.edge.is_none();
        if is_line {
            self.start = self.start.and(Some(at));
        }
        is_line
    }

    pub fn hear(&mut self, words: &str, at: Instant) {
        let words = if self.text.is_empty() { words.trim_start() } else { words };
        self.text += words;
        if !words.trim_start().is_empty() {
            self.break_silence(at);
        }
    }

    fn break_silence(&mut self, at: Instant) {
        let own = self.own_time(at);
        self.first.get_or_insert((at, own));
        self.longest_silence = self.longest_silence.max(own.saturating_sub(self.last_words));
        self.last_words = own;
    }

    /// The clock starts from the caller's last sound, whatever the agent has done until then.
    pub fn caller_ended(&mut self, at: Instant) {
        (self.start, self.awaits_caller) = (Some(at), false);
        self.tools = ToolWaits {
            open: self.tools.open,
            edge: self.tools.edge.map(|_| at),
            closed: Duration::ZERO,
        };
    }

    pub fn sound_began(&mut self, at: Instant) {
        self.break_silence(at);
        self.voice
            .get_or_insert_with(|| Voice { from: at, to: None, recognised_to: at }.into())
            .to = None;
    }

    pub fn sound_paused(&mut self, at: Instant) {
        self.last_words = self.own_time(at);
        self.voice.iter_mut().for_each(|voice| voice.to = Some(at));
    }

    pub fn recognise(&mut self, words: &str, until: Instant) {
        self.text.extend([if self.text.is_empty() { "" } else { " " }, words]);
        self.voice.iter_mut().for_each(|voice| voice.recognised_to = until);
    }

    pub fn retract(&mut self, bytes: usize) {
        self.text.truncate(self.text.floor_char_boundary(self.text.len().saturating_sub(bytes)));
        if self.text.is_empty() {
            (self.first, self.last_words) = (None, Duration::ZERO);
        }
    }

    pub fn tool_asked(&mut self, at: Instant) {
        if self.tools.open == 0 {
            let earliest = self.tools.edge.or(self.start).unwrap_or(at);
            self.tools.edge = Some(at.max(earliest));
        }
        self.tools.open += 1;
    }

    pub fn tool_answered(&mut self, at: Instant) {
        if self.tools.open == 1 {
            self.tools.closed = self.tool_time(at);
            self.tools.edge = Some(at);
        }
        self.tools.open = self.tools.open.saturating_sub(1);
    }

    fn tool_time(&self, until: Instant) -> Duration {
        match self.tools.edge {
            Some(since) if self.tools.open > 0 => self.tools.closed + (until - since),
            Some(ended) => self.tools.closed.saturating_sub(ended - until),
            None => Duration::ZERO,
        }
    }

    fn own_time(&self, until: Instant) -> Duration {
        (until - self.start.unwrap_or(self.opened)).saturating_sub(self.tool_time(until))
    }

    pub fn close(mut self, closing: Closing, at: Instant, call_start: Instant) -> AgentTurn {
        use Closing::*;
        let start = self.start;
        let sound = self.voice.take().map(|voice| {
            let (to, since_start) =
                (voice.to.unwrap_or(at).max(voice.from), |at| millis(at - call_start));
            Box::new(Sound {
                from_ms: since_start(voice.from),
                to_ms: since_start(to),
                raw_ms: start
                    .and_then(|start| voice.from.checked_duration_since(start))
                    .map(millis),
                stop_ms: None,
                unheard_ms: (voice.recognised_to < to).then(|| since_start(voice.recognised_to)),
            })
        });
        // What follows a spoken turn's last sound is our wait to be sure of it.
        let at = sound
            .as_ref()
            .map_or(at, |sound| call_start + Duration::from_secs_f64(sound.to_ms / 1e3));
        let own = self.own_time(at);
        self.last_words = if sound.is_some() { own } else { self.last_words };
        let spoke_early = sound.as_ref().is_some_and(|sound| sound.raw_ms.is_none());
        let lacks_words =
            self.text.is_empty() && sound.as_ref().is_some_and(|sound| sound.unheard_ms.is_some());
        let timed = |time: Duration| start.map(|_| millis(time));
        let (spoke, owed_words) = (self.first.is_some(), matches!(closing, Finished | AgentFailed));
        let is_whole =
            closing == Finished || (closing == Excused && (spoke || self.tools.edge.is_some()));
        let silence = self.longest_silence.max(own.saturating_sub(self.last_words));
        AgentTurn {
            at_ms: Some(millis(self.first_words_at().unwrap_or(at) - call_start)),
            first_ms: self.first.and_then(|(_, own)| timed(own)).filter(|_| !spoke_early),
            total_ms: timed(own).filter(|_| is_whole),
            tool_ms: timed(self.tool_time(at)),
            silence_ms: timed(silence).filter(|_| spoke || owed_words || is_whole),
            articles: std::mem::take(&mut self.articles),
            unanswered: owed_words && !spoke,
            failed: closing == AgentFailed,
            interrupted: closing == Interrupted,
            sound,
            text: (!lacks_words).then(|| {
                self.text.truncate(self.text.trim_end().len());
                self.text
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_tool_waits_count_once_and_only_where_they_fall() {
        let zero = Instant::now();
        let at = |ms| zero + Duration::from_millis(ms);
        let mut turn = Turn::timed(at(0));
        turn.deliver(at(10));
        turn.tool_asked(at(110));
        turn.tool_asked(at(110));
        turn.tool_answered(at(210));
        turn.tool_answered(at(410));
        turn.deliver(at(415));
        turn.hear("One moment.", at(465));
        turn.tool_asked(at(500));
        turn.tool_answered(at(1500));
        turn.hear(" Done.", at(1700));
        let record = turn.close(Closing::Finished, at(1720), zero);
        assert_eq!(record.at_ms, Some(465.0));
        assert_eq!(record.first_ms, Some(150.0));
        assert_eq!(record.tool_ms, Some(1305.0));
        assert_eq!(record.total_ms, Some(405.0));
        assert_eq!(record.silence_ms, Some(235.0));
    }
}
