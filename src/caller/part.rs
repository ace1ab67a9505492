//! The caller's side of a scenario, and the personas that can play it.

use std::sync::Arc;
use std::time::Duration;

use super::behaviour::Behaviour;
use super::brief::Urgency;
use super::guard::Guard;
use crate::settings::{Setting, Table};
use crate::template::{Names, Template};
use crate::voice::{Clip, Conditions};

const DEFAULT_MAX_TURNS: u32 = 20;
const MOST_TURNS: u32 = 1000;

pub struct Persona {
    pub id: Arc<str>,
    pub(super) manner: Option<Template>,
    pub(super) behaviours: Vec<Behaviour>,
    pub(super) guards_off: Vec<Guard>,
    pub conditions: Conditions,
}

impl Persona {
    pub fn read(id: &str, table: &mut Table) -> Self {
        Self {
            id: id.into(),
            manner: table.read("manner", |manner| Template::read(manner, &Names::of_call())),
            behaviours: table.list("behaviours", |behaviour| behaviour.choice("behaviour")),
            guards_off: Guard::read_off(table),
            conditions: Conditions::read(table),
        }
    }
}

pub struct CallerPart {
    /// With none, the caller hangs up when the script runs out.
    pub goal: Option<Template>,
    pub max_turns: u32,
    pub(super) urgency: Urgency,
    pub(super) script: Vec<ScriptLine>,
    /// In the order of their turns.
    pub(super) twists: Vec<Twist>,
    pub(super) guards_off: Vec<Guard>,
}

pub(super) enum Move {
    Say(Template),
    Silence(Duration),
}

/// How a line goes over a spoken protocol. Over any other, it is its text.
#[derive(Clone, Default)]
pub enum Delivery {
    #[default]
    Synthesised,
    Recorded(Arc<Clip>),
    Keys,
}

pub(super) struct ScriptLine {
    pub does: Move,
    pub delivery: Delivery,
    /// Say "mm-hm" this long after the agent starts its answer.
    pub murmur_after: Option<Duration>,
    /// Cut in this long after the agent starts to speak.
    pub interrupt_after: Option<Duration>,
}

pub(super) struct Twist {
    pub after_turn: u32,
    /// A direction to the caller.
    pub then: Option<Template>,
    /// Exact words, for when there is no direction or no model to follow it.
    pub say: Option<Template>,
    pub interrupt_after: Option<Duration>,
}

impl CallerPart {
    /// A caller needs nothing to say if the agent `is_owed_a_turn` by the scenario's history.
    pub fn read(scenario: &mut Table, names: &Names, is_owed_a_turn: bool) -> Self {
        let script = scenario.list("script", |line| ScriptLine::read(line, names));
        let scripted = scenario.get("script").map_or(0, |lines| lines.items().len()) as u32;
        if scripted == 0 && !is_owed_a_turn {
            scenario.need("goal", "say what the caller wants, or give it a `script`");
        }
        let goal = scenario.read("goal", |goal| read_words(goal, names));
        let max_turns =
            scenario.read("max_turns", |turns| turns.count(scripted.max(1)..=MOST_TURNS));
        let max_turns = max_turns.unwrap_or(DEFAULT_MAX_TURNS.max(scripted));

        let (has_goal, mut taken) = (scenario.has("goal"), Vec::new());
        let mut twists = scenario.list("twists", |setting| {
            let twist = Twist::read(setting, names)?;
            let (turn, message) = (twist.after_turn, "this twist would never land");
            if !has_goal {
                setting.reject(
                    message,
                    "the call ends with its script; add a `goal`, or put the line in the script",
                )
            } else if turn < scripted {
                setting.reject(
                    message,
                    format!("the script takes the first {scripted} turns; raise `after_turn`"),
                )
            } else if turn >= max_turns {
                setting.reject(
                    message,
                    format!("the call ends after {max_turns} turns; raise `max_turns`"),
                )
            } else if taken.contains(&turn) {
                setting.reject(message, format!("another twist already comes after turn {turn}"))
            } else {
                taken.push(turn);
                Some(twist)
            }
        });
        twists.sort_by_key(|twist| twist.after_turn);
        let urgency =
            scenario.read("urgency", |urgency| urgency.choice("urgency")).unwrap_or_default();
        Self { goal, max_turns, urgency, script, twists, guards_off: Guard::read_off(scenario) }
    }

    /// Says these lines, and hangs up.
    pub fn reciting(lines: &[Template]) -> Self {
        let script = lines.iter().cloned().map(ScriptLine::saying).collect();
        Self {
            goal: None,
            max_turns: MOST_TURNS,
            urgency: Urgency::default(),
            script,
            twists: Vec::new(),
            guards_off: Vec::new(),
        }
    }

    /// With every line left to whoever plays it.
    pub fn unscripted(goal: Option<Template>) -> Self {
        Self {
            goal: goal.or(Some(Template::plain("Whatever the person wants."))),
            ..Self::reciting(&[])
        }
    }

    /// Whether a spoken call would need words turned into sound.
    pub fn needs_synthesis(&self) -> bool {
        let needs_it = |line: &ScriptLine| {
            line.murmur_after.is_some()
                || matches!((&line.does, &line.delivery), (Move::Say(_), Delivery::Synthesised))
        };
        self.goal.is_some() || self.script.iter().any(needs_it)
    }

    pub fn twist_count(&self) -> usize {
        self.twists.len()
    }
}

impl ScriptLine {
    fn read(setting: Setting, names: &Names) -> Option<Self> {
        if !setting.is_table() {
            return Some(Self::saying(read_words(setting, names)?));
        }
        let mut table = setting.table()?;
        if table.has("silence") {
            return Some(Self::doing(Move::Silence(table.read("silence", Setting::duration)?)));
        }
        let [interrupt_after, murmur_after] =
            ["interrupt_after", "murmur_after"].map(|key| table.read(key, Setting::duration));
        let (words, delivery) = if let Some(keys) = table.get("press") {
            let is_valid = |keys: &str| !keys.is_empty() && keys.chars().all(is_key);
            let keys = Template::read(keys, names).filter(|template| {
                is_valid(&template.outline())
                    || keys.reject("these are not keys", "write digits, * and #").unwrap_or(false)
            });
            (keys, Delivery::Keys)
        } else {
            let clip = table.read("audio", Clip::read).map(Arc::new);
            let words = table
                .need("say", "add the words that are spoken, or a `silence`, or keys to `press`");
            (read_words(words?, names), clip.map_or(Delivery::Synthesised, Delivery::Recorded))
        };
        Some(Self { does: Move::Say(words?), delivery, interrupt_after, murmur_after })
    }

    fn saying(words: Template) -> Self {
        Self::doing(Move::Say(words))
    }

    fn doing(does: Move) -> Self {
        Self { does, delivery: Delivery::Synthesised, interrupt_after: None, murmur_after: None }
    }
}

impl Twist {
    fn read(setting: Setting, names: &Names) -> Option<Self> {
        let mut table = setting.table()?;
        let after_turn = table
            .need("after_turn", "say how many turns the caller takes first, as in after_turn = 3");
        if !table.has("say") {
            table.need("then", "say what the caller does, or give exact words in `say`");
        }
        let [then, say] =
            ["then", "say"].map(|key| table.read(key, |words| read_words(words, names)));
        let interrupt_after = table.read("interrupt_after", Setting::duration);
        Some(Self { after_turn: after_turn?.count(0..=MOST_TURNS)?, then, say, interrupt_after })
    }
}

/// Whether a keypad has it.
pub fn is_key(key: char) -> bool {
    key.is_ascii_digit() || "*#".contains(key)
}

fn read_words(setting: Setting, names: &Names) -> Option<Template> {
    if setting.text()?.trim().is_empty() {
        return setting
            .reject(format!("`{}` is blank", setting.key), "write something, or remove it");
    }
    Template::read(setting, names)
}
