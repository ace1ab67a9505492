//! A caller played by a model. Roles are flipped, and it is shown nothing but speech.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use regex::regex;

use super::brief::{Brief, Utterance};
use super::guard::{Direction, Draft, Guard, Guards, recites};
use super::{Effort, prompt};
use crate::model::{Chat, Model, Part, Patience, Role};
use crate::record::{Fault, FaultKind, Party, Rejected};
use crate::settings::Setting;
use crate::template::{Names, Scope, Template};

/// Added to the second and third requests, so that no two are alike even at temperature 0.
const RETRIES: [&str; 2] =
    ["Your last reply could not be used.", "This is the last try; word it differently."];

/// `[caller]`.
pub struct CallerModel {
    pub model: Arc<Model>,
    patience: Patience,
    rules: Template,
    guards_off: Vec<Guard>,
    guards: OnceLock<Guards>,
}

impl CallerModel {
    pub fn read(setting: Setting, names: &Names) -> Option<Self> {
        let mut table = setting.table()?;
        let model = Model::read(
            &mut table,
            names,
            Part { streams: false, timeout: Duration::from_secs(60), tools: &[], schema: None },
        );
        let patience = Patience::read(&mut table);
        let rules = Template::read_inline_or_file(&mut table, ["rules", "rules_file"], names);
        let guards_off = Guard::read_off(&mut table);
        let rules = rules.unwrap_or_else(|| Template::plain(prompt::RULES));
        Some(Self { model: model?.into(), patience, rules, guards_off, guards: OnceLock::new() })
    }

    fn guards(&self) -> &Guards {
        self.guards.get_or_init(|| Guards::new(prompt::instructions(self.rules.source())))
    }

    /// One cheap try, before any call.
    pub async fn preflight(&self, scope: &Scope) -> Result<(), String> {
        self.patience.preflight(&self.model, "caller", scope).await
    }
}

pub struct LlmCaller {
    shared: Arc<CallerModel>,
    chat: Chat,
    guards_off: Vec<Guard>,
    /// Its manner, and its goal if that is addressed to it.
    own_brief: Vec<Direction>,
    has_spoken: bool,
}

impl LlmCaller {
    pub fn new(
        shared: Arc<CallerModel>,
        brief: &Brief,
        scope: &Scope,
        has_twists: bool,
        mut guards_off: Vec<Guard>,
    ) -> Result<Self, Fault> {
        let system = prompt::system(brief, &shared.rules.render(scope)?, has_twists);
        let chat = Chat::new(&shared.model, scope, Some(&system))?;
        guards_off.extend(&shared.guards_off);
        guards_off.extend(brief.behaviours.iter().filter_map(|behaviour| behaviour.waives()));
        let own_brief = [Direction::new(&brief.manner), Direction::addressed(&brief.goal)];
        let own_brief = own_brief.into_iter().flatten().collect();
        Ok(Self { shared, chat, guards_off, own_brief, has_spoken: false })
    }

    fn cue<'a>(&self, heard: &'a str) -> &'a str {
        match (heard.is_empty(), self.has_spoken) {
            (false, _) => heard,
            (true, false) => prompt::PICKED_UP,
            (true, true) => prompt::SILENCE,
        }
    }

    /// A line was spoken for this caller.
    pub fn note(&mut self, heard: &str, line: &str) {
        self.chat.push(Role::User, self.cue(heard));
        self.chat.push(Role::Assistant, line);
        self.has_spoken = true;
    }

    pub async fn reply(
        &mut self,
        heard: &str,
        twist: Option<&str>,
        turn: u32,
        effort: &mut Effort,
    ) -> Result<Utterance, Fault> {
        let cue = prompt::with_directions(self.cue(heard), twist);
        let direction = twist.and_then(Direction::addressed);
        let (start, mut retries) = (self.chat.mark(), RETRIES.into_iter());
        self.chat.push(Role::User, &cue);
        loop {
            let completion = self.shared.patience.ask(&self.chat, &mut effort.waited).await;
            let completion = completion.map_err(|error| error.blame(Party::Caller))?;
            effort.tokens += completion.tokens;
            let line = split_marker(completion.text);
            // Hanging up without a word is a caller's right, but not before it has played its part.
            let just_hangs_up =
                line.last && line.text.is_empty() && self.has_spoken && twist.is_none();
            let draft = Draft {
                text: &line.text,
                cut_off: completion.cut_off && !line.last,
                known: self.chat.history(),
            };
            let refusal = self
                .shared
                .guards()
                .refuse(&draft, &self.guards_off)
                .filter(|_| !just_hangs_up)
                .or_else(|| {
                    (!self.guards_off.contains(&Guard::LeakedBrief)
                        && recites(&line.text, self.own_brief.iter().chain(&direction)))
                    .then_some(Guard::LeakedBrief)
                });
            let Some(guard) = refusal else {
                if retries.len() < RETRIES.len() {
                    self.chat.rewind(start);
                    self.chat.push(Role::User, &cue);
                }
                self.chat.push(Role::Assistant, &line.text);
                self.has_spoken = true;
                return Ok(line);
            };
            let name: &str = guard.into();
            effort.rejected.push(Rejected { turn, guard: name.into(), text: line.text });
            let Some(retry) = retries.next() else {
                let message =
                    format!("the caller's line was refused three times, last by the guard {name}");
                return Err(Fault::new(Party::Caller, FaultKind::BrokeRole, message));
            };
            self.chat.rewind(start);
            self.chat.push(
                Role::User,
                &prompt::with_directions(
                    &cue,
                    [format!("{retry} {}", guard.correction()).as_str()],
                ),
            );
        }
    }
}

/// Takes `[END_CALL]` out of a line, however the model has dressed it.
pub fn split_marker(mut text: String) -> Utterance {
    let marker = regex!(
        r"[ \t]*[*`\\]*(?:[\[<(［【]+ ?(?i-u:end\\?[_ -]?call) ?\\?[\]>)］】]+|\[?END\\?_CALL)[*`]*"
    );
    let last = marker.is_match(&text);
    if last {
        text = marker.replace_all(&text, "").trim().into();
    }
    text.truncate(text.trim_end().len());
    Utterance { text, last }
}
