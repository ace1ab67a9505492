//! `kind = "article"`: the right knowledge article was retrieved before the answer was given.

use super::pattern::Pattern;
use super::{Applied, Call, Context, Evidence, Finding, Rule};
use crate::json::{leaves, plain};
use crate::record::{Event, ToolCall};
use crate::settings::Table;
use crate::spoken::{Spoken, key};
use crate::template::Template;

struct Article {
    /// Any of them will do.
    articles: Vec<Template>,
    tool: Option<String>,
    answer: Option<Pattern>,
}

pub fn read(table: &mut Table, Context { catalog, names, .. }: &Context) -> Option<Box<dyn Rule>> {
    let tool = table.read("tool", |tool| catalog.read_name(tool));
    let answer = table.read("answer", |pattern| Pattern::read(pattern, names));
    let articles = table.need("article", "give its id or title, as in article = \"KB-12\"")?;
    Some(Box::new(Article {
        articles: articles.at_least_one(|id| Template::read(id, names))?,
        tool,
        answer,
    }))
}

impl Article {
    fn retrieves(&self, event: &Event, id: &str) -> bool {
        let is_it = |text: &str| text.trim().eq_ignore_ascii_case(id);
        match event {
            Event::Agent(turn) => turn.articles.iter().any(|article| is_it(article)),
            Event::Tool(call @ ToolCall { args, result, .. }) => {
                call.succeeded()
                    && self.tool.as_ref().is_none_or(|tool| *tool == call.name)
                    && match result.as_str() {
                        Some(text) if Spoken::new(text).has(&key(id)) => true,
                        // An argument that is a search's words shows only that the agent looked.
                        _ => leaves(result)
                            .chain(leaves(args).filter(|(name, _)| !is_query(name)))
                            .any(|(_, leaf)| is_it(&plain(leaf))),
                    }
            }
            Event::Caller(_) => false,
        }
    }
}

fn is_query(argument: &str) -> bool {
    argument == "q"
        || ["query", "search", "question", "keyword", "term"]
            .iter()
            .any(|word| argument.contains(word))
}

impl Rule for Article {
    fn rests_on_tools(&self, call: &Call) -> bool {
        call.events.iter().filter_map(Event::as_agent).all(|turn| turn.articles.is_empty())
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let ids = self.articles.iter().map(|id| id.render(evidence.scope()));
        let ids: Vec<_> = ids.collect::<Result<_, _>>()?;
        let (named, retrieves) =
            (ids.join(" or "), |event| ids.iter().any(|id| self.retrieves(event, id)));
        let at = evidence.events.iter().position(retrieves);
        let is_past = evidence.call.history.iter().any(retrieves);
        let was_retrieved = is_past || at.is_some();
        let before = if is_past { Vec::new() } else { evidence.replies_between(None, at) };
        let after = if was_retrieved {
            evidence.replies_between(at.filter(|_| !is_past), None)
        } else {
            Vec::new()
        };
        let answer = self.answer.as_ref().map(|answer| answer.regex(evidence)).transpose()?;
        if let Some((early, _)) = before
            .iter()
            .find(|(_, text)| answer.as_ref().is_some_and(|answer| answer.is_match(text)))
        {
            return Ok(Finding::fail(format!("the agent answered before {named} was retrieved"))
                .at(*early));
        }
        if after.iter().any(|(_, text)| answer.as_ref().is_none_or(|answer| answer.is_match(text)))
        {
            return Ok(Finding::pass(format!("{named} was retrieved before the answer")).at(at));
        }
        let how = if was_retrieved {
            "was retrieved, but no answer followed"
        } else {
            "was never retrieved"
        };
        Ok(evidence.if_whole(Finding::fail(format!("{named} {how}")).at(at)))
    }
}
