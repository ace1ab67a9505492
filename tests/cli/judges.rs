//! A stand-in judge, and projects that have one.

use serde_json::json;

use crate::puppet::{puppet, script};
use crate::support::{Project, Reply, Request, Server};

pub const POLITE: &str = "requirement = 'The agent thanked the caller by name.'";

/// A well-formed vote. Every call here has the agent say "hello".
pub fn vote(answer: &str) -> Reply {
    Reply::say(&ballot(answer))
}

pub fn ballot(answer: &str) -> String {
    json!({"reasoning": format!("Because {answer}."), "quotes": ["Hello"], "answer": answer})
        .to_string()
}

impl Request {
    /// What follows the transcript.
    pub fn question(&self) -> &str {
        self.heard().rsplit_once("</transcript>").unwrap().1
    }

    /// From 0.
    pub fn vote_number(&self) -> usize {
        let after = self.question().split_once("independent reading number ");
        after.map_or(0, |(_, rest)| rest[..1].parse::<usize>().unwrap() - 1)
    }

    /// The word after `tag:`, which a test has put in the call or the check.
    pub fn cue(&self, tag: &str) -> &str {
        let (_, rest) = self.heard().split_once(&format!("{tag}:")).unwrap_or_default();
        rest.split(|c: char| !c.is_alphanumeric() && !"-,.".contains(c)).next().unwrap()
    }
}

/// Gives the answers that follow `votes:` in the question, one to each vote. `x` is a bad reply.
pub fn obliging() -> Server {
    Server::model(|request| {
        let (_, answers) =
            request.question().split_once("votes:").unwrap_or(("", "yes,yes,yes,yes,yes"));
        match answers
            .split_whitespace()
            .next()
            .unwrap()
            .split(',')
            .nth(request.vote_number())
            .unwrap()
        {
            "x" => Reply::say("Hmm."),
            answer => vote(answer),
        }
    })
}

impl Project {
    /// `more` continues the `[judge]` table.
    pub fn judged_by(judge: &Server, more: &str) -> Self {
        Self::calling(&puppet(), &format!("[judge]\nurl = '{}'\nretries = 0\n{more}", judge.url()))
    }

    /// A scenario that says `line`, with one judge check named `j`.
    pub fn asking(self, scenario: &str, line: &str, keys: &str) -> Self {
        self.scenario(
            scenario,
            script(
                &[format!("hello {line}")],
                &format!("[[checks]]\nname = 'j'\nkind = 'judge'\n{keys}"),
            ),
        )
    }
}
