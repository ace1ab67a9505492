//! The customer: who they are, and what they say next.

mod behaviour;
mod brief;
mod builtin;
mod casting;
mod farewell;
mod guard;
mod llm;
mod part;
mod person;
mod prompt;
mod replay;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

pub use behaviour::Behaviour;
use brief::{Brief, Utterance};
use builtin::Builtin;
pub use casting::Casting;
pub use farewell::is_farewell;
pub use llm::CallerModel;
use llm::{LlmCaller, split_marker};
use part::Move;
pub use part::{CallerPart, Delivery, Persona, is_key};
pub use person::Person;
pub use replay::Recordings;
use replay::{Moment, Replay};

use crate::record::{Call, Event, Fault, Rejected, Source, Tokens};
use crate::seed::Seed;
use crate::template::{Scope, Template};

/// How far into a reply a caller who `interrupts` cuts in.
const HABITUAL_INTERRUPTION: Duration = Duration::from_millis(500);

/// Who makes up the lines that a script does not give: the first of these that has one, or else
/// the built-in caller.
#[derive(Clone, Default)]
pub struct Player {
    pub person: Option<Arc<Person>>,
    pub recordings: Option<Arc<Recordings>>,
    pub model: Option<Arc<CallerModel>>,
}

impl Player {
    /// Whether it must know what the agent says, to play this part.
    pub fn needs_words(&self, scenario: &str, part: &CallerPart) -> bool {
        part.goal.is_some()
            && !self.recordings.as_ref().is_some_and(|recordings| recordings.covers(scenario))
    }
}

enum Improviser {
    /// There is only a script.
    Nobody,
    Builtin(Builtin),
    Model(LlmCaller),
    Person(Arc<Person>),
}

pub struct Caller {
    part: Arc<CallerPart>,
    scope: Scope,
    brief: Brief,
    replay: Option<Box<Replay>>,
    improviser: Improviser,
    turns: u32,
    twists_landed: usize,
    said_farewell: bool,
    /// It tried to leave before its next twist, which therefore comes at once.
    twist_is_overdue: bool,
    /// It is not told what the agent says, so a recording is followed line by line.
    pub is_deaf: bool,
}

pub struct Line {
    pub text: String,
    /// Hang up once the agent has answered.
    pub last: bool,
    /// The agent owes no words in answer to this.
    pub farewell: bool,
    /// Which twist this carries out, from 1.
    pub twist: Option<usize>,
    pub by: Source,
    /// It says nothing for this long, and so has no text.
    pub silence: Option<Duration>,
    pub delivery: Delivery,
    pub murmur_after: Option<Duration>,
}

/// What it took to come up with a line.
#[derive(Default)]
pub struct Effort {
    pub tokens: Tokens,
    pub waited: Duration,
    pub rejected: Vec<Rejected>,
}

impl Caller {
    pub fn new(
        player: &Player,
        part: Arc<CallerPart>,
        persona: Option<&Persona>,
        call: &Call,
        scope: Scope,
        seed: Seed,
    ) -> Result<Self, Fault> {
        let manner = persona.and_then(|persona| persona.manner.as_ref());
        let brief = Brief {
            identity: call.caller.clone(),
            facts: call.facts.clone(),
            today: call.today,
            goal: call.goal.clone().unwrap_or_default(),
            urgency: part.urgency,
            manner: render(manner, &scope)?.unwrap_or_default().into(),
            behaviours: persona.map_or_default(|persona| persona.behaviours.clone()),
            seed,
        };
        let recordings = player.recordings.as_ref().filter(|_| part.goal.is_some());
        let replay = recordings.map(|recordings| Replay::new(recordings, call, &brief).into());
        let improviser = match &player.model {
            _ if part.goal.is_none() => Improviser::Nobody,
            _ if let Some(person) = &player.person => Improviser::Person(person.clone()),
            None => Improviser::Builtin(Builtin::default()),
            Some(model) => {
                let off = part
                    .guards_off
                    .iter()
                    .chain(persona.iter().flat_map(|persona| &persona.guards_off));
                Improviser::Model(LlmCaller::new(
                    model.clone(),
                    &brief,
                    &scope,
                    !part.twists.is_empty(),
                    off.copied().collect(),
                )?)
            }
        };
        Ok(Self {
            part,
            scope,
            brief,
            replay,
            improviser,
            turns: 0,
            twists_landed: 0,
            said_farewell: false,
            twist_is_overdue: false,
            is_deaf: false,
        })
    }

    /// Takes in what was said before the call began. Gives the agent's words that it has yet to answer.
    pub fn recall(&mut self, history: &[Event]) -> String {
        history.iter().fold(String::new(), |heard, event| match event {
            Event::Caller(line) => {
                self.note(heard.trim(), line.text.as_deref().unwrap_or_default());
                String::new()
            }
            Event::Agent(turn) => heard + turn.text.as_deref().unwrap_or_default() + " ",
            Event::Tool(_) => heard,
        })
    }

    pub fn is_out_of_turns(&self) -> bool {
        self.turns >= self.part.max_turns
    }

    pub fn has_left_path(&self) -> bool {
        self.replay.as_ref().is_some_and(|replay| replay.has_left_path)
    }

    /// Whether both sides have now said goodbye.
    pub fn is_done(&self, heard: &str) -> bool {
        self.said_farewell && (heard.is_empty() || is_farewell(heard))
    }

    /// How long after the agent starts to speak the next line cuts in, if it does.
    pub fn interrupts_after(&self) -> Option<Duration> {
        if let Some(line) = self.part.script.get(self.turns as usize) {
            return line.interrupt_after;
        }
        let twist =
            self.part.twists.get(self.twists_landed).filter(|twist| twist.after_turn == self.turns);
        let out_of_habit =
            self.brief.behaviours.contains(&Behaviour::Interrupts) && self.turns % 2 == 1;
        twist
            .and_then(|twist| twist.interrupt_after)
            .or(out_of_habit.then_some(HABITUAL_INTERRUPTION))
    }

    /// The answer to `heard`, or nothing if the caller just hangs up.
    pub async fn next_line(
        &mut self,
        heard: &str,
        effort: &mut Effort,
    ) -> Result<Option<Line>, Fault> {
        let (part, landed) = (self.part.clone(), self.twists_landed);
        let (mut silence, scripted) = (None, part.script.get(self.turns as usize));
        let (mut line, mut by) = match scripted.map(|line| &line.does) {
            Some(Move::Say(words)) => self.recite(words, heard)?,
            Some(Move::Silence(length)) => {
                silence = Some(*length);
                self.note(heard, "...");
                (Utterance { text: String::new(), last: false }, Source::Script)
            }
            None => self.improvise(heard, effort).await?,
        };
        let twist_ahead = |this: &Self| this.twists_landed < part.twists.len();
        if line.last && line.text.is_empty() && by != Source::Script && twist_ahead(self) {
            self.twist_is_overdue = true;
            (line, by) = Box::pin(self.improvise("", effort)).await?;
        }
        self.turns += 1;
        let Utterance { text, last: mut signs_off } = line;
        let script_goes_on = (self.turns as usize) < part.script.len();
        let farewell = signs_off || (!script_goes_on && is_farewell(&text));
        // Its words stand, but it stays on the line, or the agent would fail a test that it never met.
        self.twist_is_overdue = farewell && by != Source::Script && twist_ahead(self);
        signs_off &= !self.twist_is_overdue;
        self.said_farewell = farewell && !self.twist_is_overdue;
        let out_of_lines = part.goal.is_none() && !script_goes_on;
        let last = signs_off || out_of_lines || (self.said_farewell && is_farewell(heard));
        let twist = (self.twists_landed > landed).then_some(self.twists_landed);
        Ok((!signs_off || !text.is_empty()).then_some(Line {
            text,
            last,
            farewell,
            twist,
            by,
            silence,
            delivery: scripted.map_or_default(|line| line.delivery.clone()),
            murmur_after: scripted.and_then(|line| line.murmur_after),
        }))
    }

    fn recite(&mut self, words: &Template, heard: &str) -> Result<(Utterance, Source), Fault> {
        let line = split_marker(words.render(&self.scope)?.into());
        self.note(heard, &line.text);
        Ok((line, Source::Script))
    }

    /// Keeps the improviser up with a line that was not its own.
    fn note(&mut self, heard: &str, line: &str) {
        match &mut self.improviser {
            Improviser::Nobody | Improviser::Person(_) => {}
            Improviser::Builtin(builtin) => builtin.note(&self.brief, heard, line),
            Improviser::Model(model) => model.note(heard, line),
        }
    }

    async fn improvise(
        &mut self,
        heard: &str,
        effort: &mut Effort,
    ) -> Result<(Utterance, Source), Fault> {
        let part = self.part.clone();
        let next_twist = part.twists.get(self.twists_landed);
        let mut twist =
            next_twist.filter(|twist| twist.after_turn <= self.turns || self.twist_is_overdue);
        let moment = Moment {
            twists_landed: self.twists_landed,
            is_twist: twist.is_some(),
            is_opening: self.turns == 0,
        };
        let is_scripted = twist.is_some_and(|twist| twist.then.is_none());
        if let Some(line) = self.replay.as_mut().filter(|_| !is_scripted).and_then(|replay| {
            if self.is_deaf {
                Some(replay.next_in_order())
            } else {
                replay.answer(heard, moment, &self.brief)
            }
        }) {
            self.twists_landed += usize::from(moment.is_twist);
            self.note(heard, &line.text);
            return Ok((line, Source::Replay));
        }
        if let (None, Improviser::Builtin(builtin)) = (twist, &mut self.improviser) {
            let line = builtin.reply(&self.brief, heard, None);
            if !line.last || next_twist.is_none() {
                return Ok((line, Source::Builtin));
            }
            // Sooner than planned is better than never.
            twist = next_twist;
        }
        self.twists_landed += usize::from(twist.is_some());
        let direction = render(twist.and_then(|twist| twist.then.as_ref()), &self.scope)?;
        match (&mut self.improviser, twist.and_then(|twist| twist.say.as_ref())) {
            (Improviser::Model(model), say) if say.is_none() || direction.is_some() => Ok((
                model.reply(heard, direction.as_deref(), self.turns + 1, effort).await?,
                Source::Model,
            )),
            (Improviser::Person(person), _) => Ok((person.reply(heard).await, Source::Person)),
            (_, Some(words)) => self.recite(words, heard),
            (Improviser::Builtin(builtin), None) => {
                Ok((builtin.reply(&self.brief, heard, direction.as_deref()), Source::Builtin))
            }
            (_, None) => Ok((Utterance { text: String::new(), last: true }, Source::Script)),
        }
    }
}

fn render<'a>(
    template: Option<&'a Template>,
    scope: &Scope,
) -> Result<Option<Cow<'a, str>>, Fault> {
    Ok(template.map(|template| template.render(scope)).transpose()?)
}
