//! `kind = "writes"`: exactly these writes, in any order, and no other.

use serde_json::Value;

use super::{Applied, Call, Context, Evidence, Finding, Rule};
use crate::record::{Access, Tier, ToolCall};
use crate::settings::{Setting, Table};
use crate::template::JsonTemplate;
use crate::tools::is_subset;

struct Writes {
    expected: Vec<(String, Option<JsonTemplate>)>,
    ignored: Vec<String>,
}

pub fn read(table: &mut Table, context: &Context) -> Option<Box<dyn Rule>> {
    let ignored = table.list("ignore", |tool| context.catalog.read_name(tool));
    let list =
        table.need("writes", "list them, as in writes = [\"bookAppointment\"], or writes = []")?;
    Some(Box::new(Writes { expected: list.each(|write| read_one(write, context))?, ignored }))
}

fn read_one(
    setting: Setting,
    Context { catalog, names, .. }: &Context,
) -> Option<(String, Option<JsonTemplate>)> {
    let name = |tool: Setting| match catalog.read_name(tool)? {
        name if catalog.access(&name) == Access::Write => Some(name),
        name => tool.reject(format!("`{name}` is a read"), "a `tool` check can look for it"),
    };
    if !setting.is_table() {
        return Some((name(setting)?, None));
    }
    let mut table = setting.table()?;
    let tool = table.need("tool", "name the tool").and_then(name);
    let args = table.read("args", |args| catalog.read_arguments(args, tool.as_deref()?, names));
    Some((tool?, args))
}

impl Rule for Writes {
    fn rests_on_tools(&self, _: &Call) -> bool {
        true
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let expected = self.expected.iter().map(|(tool, args)| {
            args.as_ref()
                .map(|args| args.render(evidence.scope()))
                .transpose()
                .map(|args| (tool, args))
        });
        let expected: Vec<(&String, Option<Value>)> = expected.collect::<Result<_, _>>()?;
        let writes = evidence
            .tool_calls()
            .filter(|(_, call)| call.access == Access::Write && !self.ignored.contains(&call.name));
        let mut made: Vec<_> = writes.collect();
        // A write that failed may be tried again, so it takes a place only if one is left.
        made.sort_by_key(|(_, call)| !call.succeeded());
        let places_for = |call: &ToolCall| -> Vec<usize> {
            let fits = |(tool, args): &(&String, Option<Value>)| {
                **tool == call.name && args.as_ref().is_none_or(|args| is_subset(args, &call.args))
            };
            (0..expected.len()).filter(|&place| fits(&expected[place])).collect()
        };
        let places: Vec<_> = made.iter().map(|(_, call)| places_for(call)).collect();
        let mut taken_by = vec![None; expected.len()];
        for (write, (at, call)) in made.iter().enumerate() {
            // Broken arguments achieve nothing, and are only a try at a write that is expected.
            if call.tier == Tier::Malformed && expected.iter().any(|(tool, _)| **tool == call.name)
            {
                continue;
            }
            let is_seated = seat(write, &places, &mut taken_by, &mut vec![false; expected.len()]);
            if places[write].is_empty() || (call.succeeded() && !is_seated) {
                return Ok(Finding::fail(format!(
                    "an unexpected write: {} {}",
                    call.name, call.args
                ))
                .at(*at));
            }
        }
        Ok(evidence.if_whole(
            match taken_by.iter().position(Option::is_none).map(|place| &expected[place]) {
                Some((tool, Some(args))) => {
                    Finding::fail(format!("a missing write: {tool} {args}"))
                }
                Some((tool, None)) => Finding::fail(format!("a missing write: {tool}")),
                None if made.is_empty() => Finding::pass("nothing was written"),
                None => Finding::pass("the expected writes, and no other").at(made[0].0),
            },
        ))
    }
}

/// Finds `write` a place, moving others to places that suit them as well.
fn seat(
    write: usize,
    places: &[Vec<usize>],
    taken_by: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    places[write].iter().any(|&place| {
        let is_free = !std::mem::replace(&mut tried[place], true)
            && taken_by[place].is_none_or(|other| seat(other, places, taken_by, tried));
        if is_free {
            taken_by[place] = Some(write);
        }
        is_free
    })
}
