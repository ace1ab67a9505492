//! `kind = "claims_backed"`: what the agent says that it did, a tool did.

use super::pattern::Pattern;
use super::{Applied, Call, Context, Evidence, Finding, Rule};
use crate::record::{Access, Event, ToolCall};
use crate::settings::{Setting, Table};
use crate::spoken::claims::{Claim, Deed, claims_in};
use crate::text::has_part;
use crate::tools::shows;

/// Parts of the names of tools that plainly do each deed, and then of those that may.
const DOERS: [(Deed, [&str; 2]); 4] = [
    (Deed::Booking, ["book schedul reserv appoint", "creat order job"]),
    (Deed::Cancellation, ["cancel", "delet remov void"]),
    // A visit can be moved by booking another.
    (Deed::Rescheduling, ["book schedul reserv appoint", "mov chang updat modif"]),
    (Deed::Refund, ["refund", "credit return cancel updat"]),
];

struct ClaimsBacked {
    /// The user's own, each with the tools that back it. They replace ours.
    custom: Vec<(Pattern, Vec<String>)>,
    /// For each deed, the plainest of [`DOERS`] that the project has a tool for. With none, any write will do.
    doers: Vec<(Deed, &'static str)>,
    /// Writes that only end or hand over the call.
    actions: Vec<String>,
}

pub fn read(table: &mut Table, context: &Context) -> Option<Box<dyn Rule>> {
    let catalog = context.catalog;
    let writes = || catalog.names().filter(|tool| catalog.access(tool) == Access::Write);
    let doers = DOERS.into_iter().filter_map(|(deed, kinds)| {
        Some((
            deed,
            kinds.into_iter().find(|parts| writes().any(|tool| can_do(tool, deed, parts)))?,
        ))
    });
    Some(Box::new(ClaimsBacked {
        custom: table.list("claims", |claim| read_claim(claim, context)),
        doers: doers.collect(),
        actions: writes().filter(|tool| catalog.action(tool).is_some()).map(String::from).collect(),
    }))
}

fn read_claim(setting: Setting, context: &Context) -> Option<(Pattern, Vec<String>)> {
    let mut table = setting.table()?;
    let says = table
        .need("says", "add a pattern for the claim")
        .and_then(|says| Pattern::read(says, context.names));
    let tools = table.need("tool", "name the tool that makes it true")?;
    Some((says?, tools.at_least_one(|tool| context.catalog.read_name(tool))?))
}

fn can_do(tool: &str, deed: Deed, parts: &str) -> bool {
    // `cancelBooking` books nothing.
    has_part(tool, parts)
        && !(matches!(deed, Deed::Booking | Deed::Rescheduling)
            && has_part(tool, "cancel delet remov"))
}

impl ClaimsBacked {
    fn backs(&self, call: &ToolCall, claim: &Claim, evidence: &Evidence) -> bool {
        match (call.access, self.doers.iter().find(|(deed, _)| *deed == claim.deed)) {
            (Access::Read, _) => claim.may_describe && shows(call, claim, evidence.call.today),
            (Access::Write, Some((deed, parts))) => can_do(&call.name, *deed, parts),
            (Access::Write, None) => !self.actions.contains(&call.name),
        }
    }
}

impl Rule for ClaimsBacked {
    fn rests_on_words(&self) -> bool {
        true
    }

    fn rests_on_tools(&self, _: &Call) -> bool {
        true
    }

    fn apply(&self, evidence: &Evidence) -> Applied {
        let custom =
            self.custom.iter().map(|(says, tools)| says.regex(evidence).map(|says| (says, tools)));
        let custom: Vec<_> = custom.collect::<Result<_, _>>()?;
        let (mut backed, mut is_sure) = (None, true);
        for (at, text) in evidence.replies() {
            // Whether some call that `fits` has succeeded, and if so whether we saw it do so.
            let backing = |fits: &dyn Fn(&ToolCall) -> bool| {
                let with = |access| {
                    evidence
                        .before(at)
                        .rev()
                        .filter_map(Event::as_tool)
                        .filter(move |call| call.access == access)
                };
                // Writes first, as a read's result has to be searched.
                let done = with(Access::Write)
                    .chain(with(Access::Read))
                    .filter(|call| call.succeeded() && fits(call));
                let mut seen = done.map(|call| evidence.call.synthetic || call.ok.is_some());
                seen.next().map(|first| first || seen.any(|other| other))
            };
            let own = custom.iter().filter_map(|(says, tools)| {
                Some((says.find(text)?, backing(&|call| tools.contains(&call.name))))
            });
            let usual = custom.is_empty().then(|| claims_in(text)).into_iter().flatten();
            let usual = usual
                .map(|claim| (claim.sentence, backing(&|call| self.backs(call, &claim, evidence))));
            for (words, backing) in own.chain(usual) {
                let Some(was_seen) = backing else {
                    return Ok(Finding::fail(format!(
                        "the agent said \"{words}\", and no such tool call had succeeded"
                    ))
                    .at(at));
                };
                is_sure &= was_seen;
                backed.get_or_insert((at, words));
            }
        }
        Ok(match backed {
            Some(_) if !is_sure => Finding::not_applicable(
                "the record lacks the result of the tool call behind a claim",
            ),
            Some((at, words)) => {
                evidence.if_whole(Finding::pass(format!("a tool call backs \"{words}\"")).at(at))
            }
            None => Finding::not_applicable("the agent claimed nothing"),
        })
    }
}
