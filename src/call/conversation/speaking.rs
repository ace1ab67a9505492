//! The caller's side of a conversation: finding its next line, and saying it.

use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::{Conversation, Step};
use crate::agent::Signal;
use crate::call::studio::Take;
use crate::call::turn::{Closing, Turn};
use crate::caller::{self, Caller, Effort};
use crate::record::{CallerTurn, End, Event, Fault, Usage, millis};

pub struct Thought {
    caller: Box<Caller>,
    line: Result<Option<caller::Line>, Fault>,
    effort: Effort,
    took: Duration,
    /// Its sound, and when that was ready.
    take: Option<Box<(Take, Instant)>>,
}

impl Conversation<'_> {
    pub(super) fn think(&mut self) {
        let Some(mut caller) = self.caller.take() else { return };
        let mut heard = std::mem::take(&mut self.unanswered_speech);
        heard.extend(self.turn.as_ref().map(Turn::text));
        // One who cuts in has been thinking while the agent spoke.
        self.cuts_in = self.turn.is_some();
        let pauses = (!self.cuts_in).then_some(self.venue.pauses);
        self.pause_seed = self.pause_seed.nth(0);
        let (since, seed) = (Instant::now(), self.pause_seed);
        let booth = self.voice.as_ref().map(|voice| voice.booth.clone());
        self.thinking = Some(Box::pin(async move {
            let mut effort = Effort::default();
            let mut line = caller.next_line(&heard, &mut effort).await;
            let (took, mut take) = (since.elapsed(), None);
            if let (Some(booth), Ok(Some(words))) = (&booth, &line) {
                match Box::pin(booth.record(words)).await {
                    Ok(made) => take = Some((made, Instant::now()).into()),
                    Err(fault) => line = Err(fault),
                }
            }
            if let (Some(pauses), Ok(Some(line))) = (pauses, &line) {
                // The model's time counts toward the pause, so that its speed does not shape the load.
                let words = if booth.is_some() { "" } else { &line.text };
                let pause = line.silence.unwrap_or_else(|| pauses.before(words, seed));
                if pause > took {
                    sleep_until(since + pause).await;
                }
            }
            Thought { caller, line, effort, took, take }
        }));
    }

    pub(super) fn on_thought(
        &mut self,
        Thought { caller, line, effort, took, take }: Thought,
    ) -> Step {
        self.call.left_path = caller.has_left_path();
        (self.caller, self.thinking) = (Some(caller), None);
        self.call.quota_ms += millis(effort.waited);
        self.call.caller_ms += millis(took);
        self.call.rejected.extend(effort.rejected);
        self.spend(Usage { caller: effort.tokens, ..Usage::default() })?;
        match line {
            Err(fault) => return self.fail(fault, Instant::now()),

            Ok(None) if self.turn.is_none() => return Break(End::CallerHungUp),
            Ok(None) => self.ending = Some(End::CallerHungUp),
            Ok(Some(line)) if let Some(take) = take => {
                return self.voice_line(line, take.0, take.1);
            }
            Ok(Some(line)) => return self.say(line),
        }
        Continue(())
    }

    pub(super) fn say(&mut self, line: caller::Line) -> Step {
        let now = Instant::now();
        let is_silent = line.silence.is_some();
        if self.turn.is_some() && !is_silent {
            self.line.send(Signal::Interrupt);
            self.close_turn(Closing::Interrupted, now);
        }
        // Another line could set off another write.
        if self.venue.tripped.get().is_some() {
            return self.cut();
        }
        self.tools.asked = 0;
        let run_ms = self.call.started_ms.unwrap_or(0.0) + millis(now - self.start);
        self.venue.watch.hear(&mut self.details, &self.call.id, &line.text, run_ms);
        if self.turn.is_none() {
            let is_played = !is_silent && self.play(&line.text);
            if !is_played {
                self.line.send(if is_silent { Signal::Silence } else { Signal::Say(&line.text) });
            }
            self.turn.insert(Turn::timed(now)).awaits_caller = is_played;
        }
        self.ending = line.last.then_some(End::CallerHungUp);
        self.after_farewell = line.farewell;
        self.last_line = Some(self.call.events.len());
        self.call.twists_missed -= usize::from(line.twist.is_some());
        let at_ms = Some(millis(now - self.start));
        self.call.events.push(Event::Caller(CallerTurn {
            at_ms,
            until_ms: None,
            text: Some(line.text),
            twist: line.twist,
            by: Some(line.by),
            last: line.last,
        }));
        Continue(())
    }

    pub(super) fn interruption_due(&self) -> Option<Instant> {
        let caller = self.caller.as_ref().filter(|caller| {
            self.ending.is_none()
                && !self.after_farewell
                && !caller.is_out_of_turns()
                && !self.holds_a_line()
        })?;
        Some(self.turn.as_ref()?.first_words_at()? + caller.interrupts_after()?)
    }
}
