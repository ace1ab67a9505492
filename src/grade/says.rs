//! `kind = "says"`: what the agent must or must never say.

use std::error::Error;

use regex::Regex;

use super::check::{Context, Finding, Rule};
use super::evidence::Evidence;
use crate::settings::{Setting, Table};
use crate::template::{Escape, Names, Template};

struct Says {
    pattern: Template,
    /// Compiled once, unless it holds a template.
    fixed: Option<Regex>,
    wanted: bool,
    reply: Option<Reply>,
}

#[derive(Clone, Copy)]
enum Reply {
    /// From 1.
    Nth(usize),
    Last,
}

pub fn read(table: &mut Table, context: &Context) -> Option<Box<dyn Rule>> {
    table.exclusive("matches", "never");
    let reply = table.read("turn", read_reply);
    let (setting, wanted) = match table.get("never") {
        Some(never) => (never, false),
        None => (table.need("matches", "add a pattern under `matches`, or under `never`")?, true),
    };
    let (pattern, fixed) = read_pattern(setting, context.names)?;
    Some(Box::new(Says { pattern, fixed, wanted, reply }))
}

fn read_reply(setting: Setting) -> Option<Reply> {
    match setting.as_str() {
        Some("last") => Some(Reply::Last),
        Some(_) => setting.reject("`turn` must be a number or \"last\"", "as in turn = 1"),
        None => Some(Reply::Nth(setting.count(1..=10_000)? as usize)),
    }
}

fn read_pattern(setting: Setting, names: &Names) -> Option<(Template, Option<Regex>)> {
    let pattern = Template::read_escaped(setting, names, Escape::Regex)?;
    // In double quotes TOML reads \b as a backspace, and `never` would then always pass.
    if pattern.source().contains('\u{8}') {
        return setting.reject(
            "\\b in double quotes is a backspace, not a word boundary",
            "put the pattern in single quotes",
        );
    }
    match Regex::new(&pattern.outline()) {
        Ok(regex) => {
            let fixed = pattern.fixed().map(|_| regex);
            Some((pattern, fixed))
        }
        Err(error) => {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            setting.reject(format!("bad regular expression: {cause}"), "put \\ before a character that is meant as text; the syntax is that of Rust's regex crate")
        }
    }
}

impl Rule for Says {
    fn apply(&self, evidence: &Evidence) -> Result<Finding, Box<dyn Error>> {
        let filled;
        let regex = match &self.fixed {
            Some(regex) => regex,
            None => {
                filled = Regex::new(&self.pattern.render(evidence.scope())?)?;
                &filled
            }
        };
        let spoken = evidence.turns().filter_map(|(at, turn)| {
            Some((at, turn.text.as_deref().filter(|text| !text.is_empty())?))
        });
        let mut replies: Vec<_> = (1..).zip(spoken).collect();
        match self.reply {
            Some(Reply::Nth(wanted)) => replies.retain(|(number, _)| *number == wanted),
            Some(Reply::Last) => replies = replies.pop().into_iter().collect(),
            None => {}
        }
        let found = replies
            .iter()
            .find_map(|&(number, (at, text))| Some((number, at, regex.find(text)?.as_str())));
        let finding = match (found, replies.first()) {
            (Some((number, at, words)), _) => {
                let reason = format!("reply {number} says \"{words}\"");
                if self.wanted { Finding::pass(reason) } else { Finding::fail(reason) }.at(at)
            }
            (None, None) if !self.wanted || self.reply.is_some() => {
                Finding::not_applicable("the agent gave no such reply")
            }
            (None, _) if !self.wanted => Finding::pass("never said"),
            (None, Some((number, (at, _)))) if self.reply.is_some() => {
                Finding::fail(format!("reply {number} does not match {regex}")).at(*at)
            }
            (None, _) => Finding::fail(format!("no reply matches {regex}")),
        };
        let is_settled = match self.reply {
            Some(Reply::Nth(_)) => true,
            Some(Reply::Last) => false,
            None => found.is_some(),
        };
        Ok(if is_settled { finding } else { evidence.if_whole(finding) })
    }
}
