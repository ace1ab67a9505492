//! The conversation loop. It waits on the agent, the caller, tools and deadlines together.

mod speaking;
mod tools;
pub(super) mod tripwire;
mod voice;

use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use speaking::Thought;
use tokio::task::coop::has_budget_remaining;
use tokio::time::{Instant, sleep_until};
use tools::{Asker, Tools};
use voice::Voice;

use super::crosstalk::Details;
use super::turn::{Closing, Turn};
use super::{PlannedCall, Venue, end_by};
use crate::agent::{Line, LineEvent, Opening, Signal};
use crate::caller::{Caller, is_farewell};
use crate::record::{Call, End, Event, Fault, FaultKind, Party, Usage, millis};
use crate::seed::Seed;
use crate::template::Scope;
use crate::tools::Resolver;
use crate::voice::Mouth;

const MOST_UNHEARD: usize = 64 << 10;

type Step = ControlFlow<End>;

pub struct Conversation<'a> {
    venue: &'a Venue,
    call: Box<Call>,
    details: Details,
    pause_seed: Seed,
    start: Instant,
    line: Box<dyn Line>,
    resolver: Resolver,
    /// The caller, unless it is away in `thinking`.
    caller: Option<Box<Caller>>,
    thinking: Option<BoxFuture<'static, Thought>>,
    /// Finished replies that the caller has yet to answer.
    unanswered_speech: String,
    /// The caller began to think while the agent spoke.
    cuts_in: bool,
    turn: Option<Turn>,
    /// Where the caller's latest line is in the record.
    last_line: Option<usize>,
    after_farewell: bool,
    /// How the call ends once the agent has had this turn.
    ending: Option<End>,
    tools: Tools,
    /// Set once the caller has gone, while trailing tool calls and words may yet come.
    lingering: Option<(End, Instant)>,
    /// Speech that was cut off, which may still tell of a write.
    unheard: String,
    voice: Option<Box<Voice>>,
}

impl<'a> Conversation<'a> {
    /// Dials the agent, or gives the record of a call that could not start.
    pub fn begin(venue: &'a Venue, planned: PlannedCall) -> Result<Box<Self>, Box<Call>> {
        let (start, PlannedCall { mut call, part, persona, mocks, seed }) =
            (Instant::now(), planned);
        (call.twists_missed, call.duration_ms) = (part.twist_count(), Some(0.0));
        if !call.faults.is_empty() {
            return Err(call);
        }
        let (scope, needs_words) =
            (Scope::of(&call), venue.player.needs_words(&call.scenario, &part));
        let caller = Caller::new(
            &venue.player,
            part,
            persona.as_deref(),
            &call,
            scope.clone(),
            seed.branch("caller"),
        );
        let (mut caller, mut dialled) = match caller
            .and_then(|caller| Ok((caller, venue.agent.protocol.dial(&scope, &call.history)?)))
        {
            Ok(both) => both,
            Err(fault) => {
                call.end = end_by(&fault);
                call.faults.push(fault);
                return Err(call);
            }
        };
        let voice = venue.studio.as_ref().zip(dialled.line.spoken()).map(|(studio, line)| {
            let (booth, listens) =
                (studio.booth(&call, persona.as_deref()), studio.listens(venue, needs_words));
            let mouth = Mouth::new(booth.conditions.clone(), seed.branch("line"));
            line.tune(mouth, studio.keeps(&call), listens.then(|| studio.speech.clone()));
            caller.is_deaf = !needs_words && (!listens || studio.is_under_load);
            Voice::new(booth).into()
        });
        let unanswered_speech = caller.recall(&call.history);
        let mut this = Box::new(Self {
            venue,
            details: Details::of(&call.caller),
            tools: Tools::new(venue, &call),
            call,
            pause_seed: seed.branch("pauses"),
            start,
            line: dialled.line,
            resolver: Resolver::new(venue.toolbox.clone(), mocks, scope, seed.branch("faults")),
            caller: Some(caller.into()),
            thinking: None,
            unanswered_speech,
            cuts_in: false,
            turn: None,
            last_line: None,
            after_farewell: false,
            ending: None,
            lingering: None,
            unheard: String::new(),
            voice,
        });
        match dialled.opening {
            Opening::Caller => this.think(),
            Opening::Agent => this.turn = Some(Turn::timed(start)),
            Opening::Greeting => this.turn = Some(Turn::unprompted(start)),
        }
        Ok(this)
    }

    pub async fn hold(mut self: Box<Self>) -> Box<Call> {
        let mut alarm = pin!(sleep_until(self.start + self.venue.agent.timeout));
        let mut hung_up = pin!(self.venue.hang_up.cancelled());
        let end = poll_fn(|context| {
            loop {
                let step = match self.poll_parties(context) {
                    Poll::Ready(step) => step,
                    Poll::Pending if hung_up.as_mut().poll(context).is_ready() => self.cut(),
                    Poll::Pending => {
                        let Some(due) = self.next_alarm() else { return Poll::Pending };
                        if alarm.deadline() != due {
                            alarm.as_mut().reset(due);
                        }
                        // An agent that floods the line uses up the task's turn, and no timer would fire.
                        if has_budget_remaining() || Instant::now() < due {
                            std::task::ready!(alarm.as_mut().poll(context));
                        }
                        self.on_alarm(due)
                    }
                };
                if let Break(end) = step
                    && !self.lingers(end)
                {
                    return Poll::Ready(end);
                }
            }
        })
        .await;
        self.line.send(Signal::HangUp);
        self.finish_tools();
        self.weigh_unheard();
        let tape = self.finish_voice();
        let Self { venue, mut call, details, resolver, start, .. } = *self;
        (call.end, call.state, call.duration_ms) =
            (end, resolver.into_state(), Some(millis(start.elapsed())));
        call.crosstalk = Some(venue.watch.review(&call, details));
        if let Some((studio, tape)) = venue.studio.as_ref().zip(tape) {
            Box::pin(studio.store(&mut call, tape)).await;
        }
        call
    }

    /// Whether the line stays open a moment more, now that the call has come to `end`.
    fn lingers(&mut self, end: End) -> bool {
        let lingers = self.lingering.is_none()
            && !self.venue.linger.is_zero()
            && matches!(end, End::CallerHungUp | End::MaxTurns);
        if lingers {
            (self.ending, self.thinking, self.lingering) =
                (Some(end), None, Some((end, Instant::now() + self.venue.linger)));
        }
        lingers
    }

    /// How the call has ended, if it only lingers and the agent is not speaking.
    fn has_ended(&self) -> Option<(End, Instant)> {
        self.lingering.filter(|_| self.turn.is_none())
    }

    fn poll_parties(&mut self, context: &mut Context) -> Poll<Step> {
        // The agent first, so that nothing of ours comes between its words and their stamp.
        if let Poll::Ready((at, event)) = self.line.poll_event(context) {
            return Poll::Ready(self.on_event(event, at));
        }
        if let Some(step) = self.poll_tools(context) {
            return step;
        }
        let Some(thinking) = &mut self.thinking else { return Poll::Pending };
        thinking.poll_unpin(context).map(|thought| self.on_thought(thought))
    }

    fn on_event(&mut self, event: LineEvent, at: Instant) -> Step {
        if let (Some((end, _)), LineEvent::Fault(_) | LineEvent::CallEnded { .. }) =
            (self.has_ended(), &event)
        {
            return Break(end);
        }
        match event {
            LineEvent::Delivered => {
                let is_line = self.turn.as_mut().is_some_and(|turn| turn.deliver(at));
                if let Some(Event::Caller(line)) =
                    self.last_line.filter(|_| is_line).map(|at| &mut self.call.events[at])
                {
                    line.at_ms = Some(millis(at - self.start));
                }
            }
            LineEvent::Speech(words) => self.turn_at(at).hear(&words, at),
            LineEvent::Retracted(bytes) => self.turn_at(at).retract(bytes),
            LineEvent::Unheard(words) => {
                self.unheard.extend((self.unheard.len() < MOST_UNHEARD).then_some(words))
            }
            LineEvent::Heard(heard) => self.on_heard(heard, at),
            LineEvent::TurnEnded => return self.on_turn_ended(at),
            LineEvent::Listening => {
                self.turn.take_if(|turn| turn.text().is_empty());
                return self.on_turn_ended(at);
            }
            LineEvent::KnownAs(id) => self.tools.add_id(id),
            LineEvent::Variables(variables) => self.call.variables.extend(variables),
            LineEvent::Article(article) => self.turn_at(at).articles.push(article),
            LineEvent::ToolAsked { ticket, name, args } => {
                return self.on_tool_asked(Asker::Line(ticket), name, args, at);
            }
            LineEvent::ToolSeen { name, args, result } => self.on_tool_seen(name, args, result, at),
            LineEvent::ToolEnded(tool) => self.on_tool_ended(&tool.name, &tool.args, &tool.result),
            LineEvent::TokensUsed(agent) => return self.spend(Usage { agent, ..Usage::default() }),
            LineEvent::CallEnded { transferred } => return self.agent_ends_call(transferred, at),
            LineEvent::Fault(fault) => return self.fail(fault, at),
        }
        Continue(())
    }

    fn spend(&mut self, usage: Usage) -> Step {
        self.call.usage += usage;
        if self.venue.budget.as_ref().is_some_and(|budget| !budget.spend(usage)) {
            self.venue.hang_up.cancel();
            return self.cut();
        }
        Continue(())
    }

    fn cut(&mut self) -> Step {
        if let Some((end, _)) = self.has_ended() {
            return Break(end);
        }
        self.fail(
            Fault::new(Party::Harness, FaultKind::Interrupted, "the run was stopped"),
            Instant::now(),
        )
    }

    fn turn_at(&mut self, at: Instant) -> &mut Turn {
        self.turn.get_or_insert_with(|| Turn::unprompted(at))
    }

    fn close_turn(&mut self, closing: Closing, at: Instant) {
        self.settle_reports();
        self.weigh_unheard();
        if let Some(turn) = self.turn.take() {
            self.weigh_claims(turn.text());
            self.call.events.push(Event::Agent(turn.close(closing, at, self.start)));
        }
    }

    fn on_turn_ended(&mut self, at: Instant) -> Step {
        if let Some(transferred) = self.tools.is_parting() {
            return self.agent_ends_call(transferred, at);
        }
        // A caller who is about to cut in has heard all that it is going to.
        if let Some(turn) = self.turn.as_ref().filter(|_| self.thinking.is_none() || !self.cuts_in)
        {
            let gap = if self.unanswered_speech.is_empty() { "" } else { " " };
            self.unanswered_speech.extend([gap, turn.text().trim_end()]);
        }
        self.close_turn(if self.after_farewell { Closing::Excused } else { Closing::Finished }, at);
        if let Some(line) = self.take_held_line() {
            return self.say(line);
        }
        match (self.ending, &self.caller) {
            (Some(end), _) => return Break(end),
            (None, Some(caller)) if caller.is_done(&self.unanswered_speech) => {
                return Break(End::CallerHungUp);
            }
            (None, Some(caller)) if caller.is_out_of_turns() => return Break(End::MaxTurns),
            _ => self.think(),
        }
        Continue(())
    }

    fn agent_ends_call(&mut self, transferred: bool, at: Instant) -> Step {
        self.close_turn(Closing::Excused, at);
        Break(if transferred { End::Transferred } else { End::AgentHungUp })
    }

    fn next_alarm(&self) -> Option<Instant> {
        if let Some((_, due)) = self.has_ended() {
            return self.tools.is_idle().then_some(due);
        }
        self.turn
            .as_ref()?
            .deadline(self.venue.agent.timeout)
            .into_iter()
            .chain(self.interruption_due())
            .chain(self.tools.parting_due())
            .min()
    }

    fn on_alarm(&mut self, due: Instant) -> Step {
        let now = Instant::now();
        if let Some((end, _)) = self.has_ended() {
            return Break(end);
        } else if let Some(transferred) =
            self.tools.is_parting().filter(|_| self.tools.parting_due() == Some(due))
        {
            return self.agent_ends_call(transferred, now);
        } else if self.interruption_due() == Some(due) {
            self.think();
            return Continue(());
        }
        // "Yes, do it" may be a caller's last words, but only a goodbye excuses a hang.
        let said_goodbye =
            self.call.lines().last().and_then(|line| line.text.as_deref()).is_some_and(is_farewell);
        if self.after_farewell
            && said_goodbye
            && self.turn.as_ref().is_some_and(|turn| turn.text().is_empty())
        {
            self.close_turn(Closing::Abandoned, now);
            return Break(End::CallerHungUp);
        }
        let message =
            format!("the agent did not finish its turn within {:?}", self.venue.agent.timeout);
        self.fail(Fault::new(Party::Agent, FaultKind::Timeout, message), now)
    }

    fn fail(&mut self, fault: Fault, at: Instant) -> Step {
        self.close_turn(
            if fault.whose == Party::Agent { Closing::AgentFailed } else { Closing::Abandoned },
            at,
        );
        let end = end_by(&fault);
        self.call.faults.push(Fault { after_events: self.call.events.len(), ..fault });
        Break(end)
    }
}
