//! The caller that needs no model. What it says depends only on its brief and the dialogue.

mod answer;
mod choice;
mod details;
mod first_person;
mod hearing;
mod manner;
mod phrases;
mod read_back;
#[cfg(test)]
mod tests;
mod words;

use std::hash::Hasher;

use fnv::FnvHasher;

use self::answer::Response;
use self::choice::{SECOND_THOUGHTS, WEEKDAY, Wishes};
use self::hearing::Heard;
use self::manner::Manner;
use self::words::{keywords, mentions, say};
use super::behaviour::Behaviour;
use super::brief::{Brief, Urgency, Utterance};
use super::farewell::is_farewell;

/// The caller gives up on hearing the same reply, or silence, this many times.
const MAX_REPEATS: usize = 3;
/// It also gives up after this many turns in a row that get it nowhere.
const MAX_STALLS: u8 = 5;

/// One call's built-in caller.
#[derive(Default)]
pub struct Builtin {
    progress: Progress,
    /// Twists and script lines, which steer later choices.
    wishes: Vec<String>,
    /// The option picked, until a twist goes back on it.
    chosen: Option<String>,
    last_line: String,
}

/// Where the call stands. A goodbye may be thrown away, so a turn works on a copy of this.
#[derive(Clone, Copy, Default)]
struct Progress {
    turns: u32,
    /// Hashes of the agent's latest replies.
    recent: [u64; 6],
    stalls: u8,
    goal_stated: bool,
    refused: bool,
    objected: bool,
    manner: Manner,
}

enum Move {
    Continue(String),
    Leave(&'static str),
}

impl Builtin {
    /// A line was spoken for this caller (a script line, or a twist's exact words), in answer to
    /// `heard`.
    pub fn note(&mut self, brief: &Brief, heard: &str, line: &str) {
        let shared = keywords(line).filter(|word| mentions(&brief.goal, word)).count();
        self.progress.goal_stated |= shared >= 2;
        self.progress.remember(heard.trim());
        self.progress.turns += 1;
        self.wish(line.to_owned());
        line.clone_into(&mut self.last_line);
    }

    /// The next line. `heard` is the agent's last reply, and `twist` a direction due this turn.
    /// A line marked `last` changes nothing, so it can be dropped and the turn taken again.
    pub fn reply(&mut self, brief: &Brief, heard: &str, twist: Option<&str>) -> Utterance {
        let heard = Heard::new(heard.trim());
        let aside = twist.map(first_person::speak).filter(|aside| !aside.is_empty());
        if twist.is_some_and(|twist| first_person::HANG_UP.is_match(twist.trim())) {
            return self.leave(brief, aside.as_deref().unwrap_or("Sorry, I have to go."));
        }
        if let Some(aside) = &aside {
            self.wish(aside.clone());
        }
        let mut progress = self.progress;
        let line = match self.decide(brief, &heard, aside.as_deref(), &mut progress) {
            Move::Continue(line) => line,
            Move::Leave(_) if twist.is_some() => "Hold on, let me think.".to_owned(),
            Move::Leave(reason) => return self.leave(brief, reason),
        };
        line.clone_into(&mut self.last_line);
        let silent = heard.text.is_empty() && progress.turns > 0;
        let text = if silent { line } else { progress.manner.colour(brief, heard.text, line) };
        progress.turns += 1;
        self.progress = progress;
        Utterance { text, last: false }
    }

    fn wish(&mut self, line: String) {
        if let Some(day) = WEEKDAY.find_iter(&line).last() {
            let still_wanted = |chosen: &str| {
                mentions(chosen, day.as_str()) && !choice::rejects(&line, day.as_str())
            };
            self.chosen.take_if(|chosen| !still_wanted(chosen));
        } else if let Some(dropped) = self.chosen.take_if(|_| SECOND_THOUGHTS.is_match(&line)) {
            self.wishes.push(format!("not {dropped}"));
        }
        self.wishes.push(line);
        self.progress = Progress { stalls: 0, refused: false, objected: false, ..self.progress };
    }

    fn vary(&self, brief: &Brief, lines: &[&'static str]) -> &'static str {
        brief.seed.branch(lines[0]).deal_from::<&str>(self.progress.turns.into(), lines)
    }

    fn leave(&self, brief: &Brief, reason: &str) -> Utterance {
        Utterance { text: format!("{reason} {}", self.vary(brief, phrases::GOODBYES)), last: true }
    }

    fn decide(
        &mut self,
        brief: &Brief,
        heard: &Heard,
        aside: Option<&str>,
        now: &mut Progress,
    ) -> Move {
        let opening = now.turns == 0;
        if now.remember(heard.text) >= MAX_REPEATS && aside.is_none() {
            return Move::Leave(match heard.text {
                "" => "I can't hear anything, so I'll try again later.",
                _ => "We seem to be going in circles, so I'll try another way.",
            });
        }
        if heard.text.is_empty() && !opening && aside.is_none() {
            return Move::Continue("Hello?".into());
        }
        if heard.evacuate && brief.urgency == Urgency::Emergency && !opening && aside.is_none() {
            return Move::Leave("Okay, I'm doing that right now.");
        }

        let wishes = Wishes { brief, lines: &self.wishes };
        let response = Response::new(&wishes, heard, &self.last_line);
        let mut line = String::new();
        if opening {
            say(&mut line, self.vary(brief, phrases::GREETINGS));
        } else if aside.is_none() {
            self.settle(brief, heard, &response, now, &mut line);
        }
        if !response.corrections.given.is_empty() {
            say(&mut line, "No, that's not right.");
            say(&mut line, &response.corrections.given);
        }
        say(&mut line, &response.details.given);
        let mut stalled = line.is_empty() && aside.is_none();
        if !response.details.lacking.is_empty() {
            let lacking = response.details.lacking.join(" or the ");
            say(&mut line, &format!("I don't have the {lacking}, sorry"));
        } else if response.stumped && stalled && !heard.misheard && !heard.cut_off {
            say(&mut line, self.vary(brief, phrases::SHRUGS));
        }

        let over = heard.done || heard.transfer || is_farewell(heard.text);
        if opening
            && brief.urgency != Urgency::Emergency
            && brief.behaviours.contains(&Behaviour::Vague)
        {
            say(&mut line, "I've got a bit of a problem.");
        } else if opening || !over && (response.wants_goal || !now.goal_stated) {
            stalled &= now.goal_stated;
            self.state_goal(brief, now.goal_stated && aside.is_none(), &mut line);
            now.goal_stated = true;
        }
        say(&mut line, aside.unwrap_or_default());

        now.stalls = if stalled { now.stalls + 1 } else { 0 };
        if line.is_empty() {
            return self.react(brief, heard, over, now);
        }
        if now.stalls >= MAX_STALLS {
            return self.give_up(brief);
        }
        Move::Continue(line)
    }

    /// Picks, agrees or confirms, but objects once if the agent has the wrong day.
    fn settle(
        &mut self,
        brief: &Brief,
        heard: &Heard,
        response: &Response,
        now: &mut Progress,
        line: &mut String,
    ) {
        if !response.corrections.given.is_empty() {
            return;
        }
        let wanted =
            || self.chosen.clone().or_else(|| Wishes { brief, lines: &self.wishes }.time());
        let disputable = !now.objected && WEEKDAY.is_match(heard.text);
        let wanted = disputable.then(wanted).flatten();
        if let Some(day) = wanted.and_then(|wanted| response.overlooked_day(&wanted, heard)) {
            now.objected = true;
            say(line, &format!("I was hoping for {day}. Can you do that?"));
        } else if let Some(choice) = &response.choice {
            if response.consents {
                say(line, "Yes.");
            }
            say(line, &format!("{choice}{}", self.vary(brief, phrases::CHOICES)));
            self.chosen = Some(choice.clone());
        } else if response.consents {
            say(line, self.vary(brief, phrases::CONSENTS));
        } else if response.confirms {
            say(line, self.vary(brief, phrases::CONFIRMATIONS));
        }
    }

    fn state_goal(&self, brief: &Brief, again: bool, line: &mut String) {
        match (&self.chosen, self.wishes.last()) {
            (Some(chosen), _) if again => say(line, &format!("Please go ahead with {chosen}")),
            (None, Some(wish)) if again && SECOND_THOUGHTS.is_match(wish) => {
                say(line, wish.trim_start_matches(phrases::CHANGED_MIND));
            }
            _ => match first_person::speak(&brief.goal).as_str() {
                "" => say(line, "I'm hoping you can help me."),
                goal => say(line, goal),
            },
        }
    }

    /// What to do when the agent has asked for nothing that the caller can give.
    fn react(&self, brief: &Brief, heard: &Heard, over: bool, now: &mut Progress) -> Move {
        let line = if heard.transfer {
            return Move::Leave("Okay, thank you.");
        } else if heard.misheard {
            &self.last_line
        } else if heard.done && !heard.hold {
            return self.thank(brief);
        } else if heard.refused && !heard.hold {
            if over || heard.anything_else || std::mem::replace(&mut now.refused, true) {
                return self.give_up(brief);
            }
            "Is there any other way you can help me?"
        } else if over || heard.anything_else {
            return if now.refused { self.give_up(brief) } else { self.thank(brief) };
        } else if heard.hold {
            self.vary(brief, phrases::WAITS)
        } else if heard.cut_off {
            "Sorry, go on."
        } else {
            self.vary(brief, phrases::PROMPTS)
        };
        if now.stalls >= MAX_STALLS { self.give_up(brief) } else { Move::Continue(line.into()) }
    }

    fn thank(&self, brief: &Brief) -> Move {
        Move::Leave(match brief.urgency {
            Urgency::Emergency => "Thank you. Please hurry, it's still going on.",
            _ => self.vary(brief, phrases::THANKS),
        })
    }

    fn give_up(&self, brief: &Brief) -> Move {
        Move::Leave(match brief.urgency {
            Urgency::Emergency => "This is still an emergency, so I'll call someone else.",
            _ => self.vary(brief, phrases::REGRETS),
        })
    }
}

impl Progress {
    /// Notes a reply, and counts how often it has been heard lately, this time included.
    fn remember(&mut self, heard: &str) -> usize {
        if self.turns == 0 {
            return 1;
        }
        let mut hasher = FnvHasher::default();
        hasher.write(heard.as_bytes());
        self.recent.rotate_right(1);
        self.recent[0] = hasher.finish();
        self.recent.iter().filter(|&&hash| hash == self.recent[0]).count()
    }
}
