//! `kind = "variable"`: a value that the agent captured.

use serde_json::Value;
use strum::{EnumString, VariantNames};

use super::pattern::Pattern;
use super::{Applied, Call, Context, Evidence, Finding, Rule};
use crate::json::plain;
use crate::settings::{Setting, Table};
use crate::template::JsonTemplate;
use crate::tools::is_subset;

struct Variable {
    /// Dots lead into objects and lists.
    path: String,
    source: Option<Source>,
    tool: Option<String>,
    equals: Option<JsonTemplate>,
    matches: Option<Pattern>,
}

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Source {
    Agent,
    State,
    Args,
}

pub fn read(table: &mut Table, Context { catalog, names, .. }: &Context) -> Option<Box<dyn Rule>> {
    table.exclusive("equals", "matches");
    table.exclusive("from", "tool");
    let path = table.need("variable", "name it, as in variable = \"zip\"").and_then(Setting::text);
    let tool = table.read("tool", |tool| catalog.read_name(tool));
    let source =
        table.read("from", |from| from.choice("source")).or(tool.as_ref().map(|_| Source::Args));
    let equals = table.read("equals", |value| JsonTemplate::read(value, names));
    let matches = table.read("matches", |pattern| Pattern::read(pattern, names));
    Some(Box::new(Variable { path: path?, source, tool, equals, matches }))
}

impl Variable {
    fn within<'a>(&self, fields: &'a serde_json::Map<String, Value>) -> Option<&'a Value> {
        let nested = || {
            let (first, rest) = self.path.split_once('.')?;
            fields.get(first)?.pointer(&format!("/{}", rest.replace('.', "/")))
        };
        fields.get(&self.path).or_else(nested).filter(|value| !value.is_null() && *value != "")
    }

    /// Its last value, with the event that holds it.
    fn find<'a>(
        &self,
        evidence: &Evidence<'a>,
        source: Source,
    ) -> Option<(&'a Value, Option<usize>)> {
        match source {
            Source::Agent => Some((self.within(&evidence.call.variables)?, None)),
            Source::State => Some((self.within(&evidence.call.state)?, None)),
            Source::Args => (evidence.tool_calls())
                .filter(|(_, call)| self.tool.as_ref().is_none_or(|tool| *tool == call.name))
                .filter_map(|(at, call)| Some((self.within(call.args.as_object()?)?, Some(at))))
                .last(),
        }
    }
}

impl Rule for Variable {
    fn rests_on_tools(&self, call: &Call) -> bool {
        self.source.map_or(call.variables.is_empty(), |source| source != Source::Agent)
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let path = &self.path;
        let found = [Source::Agent, Source::State, Source::Args]
            .into_iter()
            .filter(|source| self.source.is_none_or(|only| only == *source))
            .find_map(|source| self.find(evidence, source));
        let Some((value, at)) = found else {
            return Ok(evidence.if_whole(Finding::fail(format!("{path} was never captured"))));
        };
        let unmet = match (&self.equals, &self.matches) {
            (Some(wanted), _) => {
                let wanted = wanted.render(evidence.scope())?;
                (!is_subset(&wanted, value)).then(|| format!("expected {wanted}"))
            }
            (_, Some(pattern)) => {
                let regex = pattern.regex(evidence)?;
                (!regex.is_match(&plain(value))).then(|| format!("it does not match {regex}"))
            }
            _ => None,
        };
        let finding = match unmet {
            Some(unmet) => Finding::fail(format!("{path} is {value}; {unmet}")),
            None => Finding::pass(format!("{path} is {value}")),
        };
        Ok(evidence.if_whole(finding.at(at)))
    }
}
