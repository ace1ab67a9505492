//! `kind = "tool"`: whether, how often and in what order a tool was called.

use std::ops::RangeInclusive;

use super::{Applied, Call, Context, Evidence, Finding, Rule};
use crate::record::{Event, Tier, ToolCall};
use crate::settings::Table;
use crate::template::JsonTemplate;
use crate::tools::is_subset;

struct ToolRule {
    /// A call to any of them counts.
    tools: Vec<String>,
    args: Option<JsonTemplate>,
    times: RangeInclusive<usize>,
    after: Option<String>,
    /// It says nothing of whether the tool is called.
    is_only_order: bool,
}

pub fn read(table: &mut Table, Context { catalog, names, .. }: &Context) -> Option<Box<dyn Rule>> {
    let tools = table.need("tool", "name the tool to look for");
    let tools = tools.and_then(|tools| tools.at_least_one(|tool| catalog.read_name(tool)));
    let first = tools.iter().flatten().next().map_or("", String::as_str);
    let args = table.read("args", |args| catalog.read_arguments(args, first, names));
    table.exclusive("times", "at_least");
    table.exclusive("times", "at_most");
    let mut count = |key, least| table.read(key, |times| times.count(least..=10_000));
    let (times, least) = (count("times", 0), count("at_least", 1));
    let most = count("at_most", least.unwrap_or(0));
    let after = table.read("after", |after| catalog.read_name(after));
    Some(Box::new(ToolRule {
        is_only_order: after.is_some() && args.is_none() && times.or(least).or(most).is_none(),
        times: times.or(least).unwrap_or(most.is_none().into()) as usize
            ..=times.or(most).map_or(usize::MAX, |most| most as usize),
        tools: tools?,
        args,
        after,
    }))
}

impl ToolRule {
    fn expected(&self) -> String {
        match (*self.times.start(), *self.times.end()) {
            (least, usize::MAX) => format!("at least {least}"),
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        }
    }
}

impl Rule for ToolRule {
    fn rests_on_tools(&self, _: &Call) -> bool {
        true
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let (least, most) = (*self.times.start(), *self.times.end());
        let args = self.args.as_ref().map(|args| args.render(evidence.scope())).transpose()?;
        let attempts = evidence.tool_calls().filter(|(_, call)| self.tools.contains(&call.name));
        let matching = attempts.clone().filter(|(_, call)| {
            // Broken arguments achieve nothing, but they do show that the agent tried.
            (call.tier != Tier::Malformed || most == 0)
                && args.as_ref().is_none_or(|args| is_subset(args, &call.args))
        });
        if let Some(before) = &self.after {
            let is_early = |&(at, call): &(usize, &ToolCall)| {
                let mut earlier = evidence.before(at).filter_map(Event::as_tool);
                !earlier.any(|other| other.name == *before && had_answered(other, call))
            };
            if let Some((at, call)) = matching.clone().find(is_early) {
                let reason = format!("{} was called before {before} had succeeded", call.name);
                return Ok(Finding::fail(reason).at(at));
            }
        }
        let (count, tool) = (matching.clone().count(), self.tools.join(" or "));
        let with = args.as_ref().map_or_default(|args| format!(" with {args}"));
        let described = match count {
            0 => format!("{tool} was never called{with}"),
            1 => format!("{tool} was called once{with}"),
            _ => format!("{tool} was called {count} times{with}"),
        };
        let nth = |nth| matching.clone().nth(nth).map(|(at, _)| at);
        let miscounted =
            |at| Finding::fail(format!("{described}; expected {}", self.expected())).at(at);
        let finding = match (count, attempts.clone().last()) {
            _ if count > most => return Ok(miscounted(nth(most))),
            (0, _) if self.is_only_order => return Ok(Finding::not_applicable(described)),
            _ if count >= least => Finding::pass(described).at(nth(0)),
            (0, Some((at, call))) => {
                Finding::fail(format!("{described}; it was given {}", call.args)).at(at)
            }
            (0, None) => Finding::fail(described),
            _ => miscounted(nth(0)),
        };
        let is_settled = count >= least && most == usize::MAX && self.after.is_none();
        Ok(if is_settled { finding } else { evidence.if_whole(finding) })
    }
}

/// Calls made together do not count: the agent had seen nothing of the first when it made the second.
fn had_answered(first: &ToolCall, second: &ToolCall) -> bool {
    first.succeeded()
        && first.at_ms.zip(second.at_ms).is_none_or(|(asked, next)| {
            asked < next && asked + first.wait_ms.unwrap_or(0.0) <= next + 0.002
        })
}
