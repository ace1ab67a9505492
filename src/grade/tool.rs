//! `kind = "tool"`: whether, how often and in what order a tool was called.

use std::error::Error;

use super::check::{Context, Finding, Rule};
use super::evidence::Evidence;
use crate::record::{Tier, ToolCall};
use crate::settings::Table;
use crate::template::JsonTemplate;
use crate::tools::is_subset;

struct ToolRule {
    tool: String,
    args: Option<JsonTemplate>,
    times: Option<usize>,
    after: Option<String>,
}

pub fn read(table: &mut Table, Context { catalog, names }: &Context) -> Option<Box<dyn Rule>> {
    let tool =
        table.need("tool", "name the tool to look for").and_then(|tool| catalog.read_name(tool));
    let args = table.read("args", |args| {
        catalog.read_arguments(args, tool.as_deref().unwrap_or_default(), names)
    });
    let times = table.read("times", |times| times.count(0..=10_000)).map(|times| times as usize);
    let after = table.read("after", |after| catalog.read_name(after));
    Some(Box::new(ToolRule { tool: tool?, args, times, after }))
}

impl Rule for ToolRule {
    fn apply(&self, evidence: &Evidence) -> Result<Finding, Box<dyn Error>> {
        let Self { tool, times, after, .. } = self;
        let args = self.args.as_ref().map(|args| args.render(evidence.scope())).transpose()?;
        let attempts = evidence.tool_calls().filter(|(_, call)| call.name == *tool);
        let matching = attempts.clone().filter(|(_, call)| {
            // Broken arguments achieve nothing, but they do show that the agent tried.
            (call.tier != Tier::Malformed || *times == Some(0))
                && args.as_ref().is_none_or(|args| is_subset(args, &call.args))
        });
        let count = matching.clone().count();
        let described = || {
            let with = args.as_ref().map(|args| format!(" with {args}")).unwrap_or_default();
            match count {
                0 => format!("{tool} was never called{with}"),
                1 => format!("{tool} was called once{with}"),
                _ => format!("{tool} was called {count} times{with}"),
            }
        };

        if let Some(before) = after {
            let is_early = |&(at, call): &(usize, &ToolCall)| {
                !evidence.tool_calls().any(|(earlier, other)| {
                    earlier < at && other.name == *before && had_answered(other, call)
                })
            };
            if let Some((at, _)) = matching.clone().find(is_early) {
                return Ok(Finding::fail(format!(
                    "{tool} was called before {before} had succeeded"
                ))
                .at(at));
            }
        }
        if let Some((at, _)) = times.and_then(|times| matching.clone().nth(times)) {
            return Ok(
                Finding::fail(format!("{}; expected {}", described(), times.unwrap_or(0))).at(at)
            );
        }
        Ok(match (count, *times) {
            (0, None) if after.is_some() && args.is_none() => Finding::not_applicable(described()),
            (1.., None) if after.is_none() => Finding::pass(described()),
            (1.., None) => evidence.if_whole(Finding::pass(described())),
            (_, Some(times)) if count == times => evidence.if_whole(Finding::pass(described())),
            (0, _) => evidence.if_whole(match attempts.last() {
                Some((at, call)) => {
                    Finding::fail(format!("{}; it was given {}", described(), call.args)).at(at)
                }
                None => Finding::fail(described()),
            }),
            (_, times) => evidence.if_whole(Finding::fail(format!(
                "{}; expected {}",
                described(),
                times.unwrap_or(1)
            ))),
        })
    }
}

/// Calls made together do not count: the agent had seen nothing of the first when it made the second.
fn had_answered(first: &ToolCall, second: &ToolCall) -> bool {
    first.ok != Some(false)
        && first.at_ms.zip(second.at_ms).is_none_or(|(asked, next)| {
            asked < next && asked + first.wait_ms.unwrap_or(0.0) <= next + 0.002
        })
}
