//! A call as the judge sees it: words and tool traffic, and nothing of the caller's brief.

use serde_json::{Value, json};

use crate::record::{Call, End, Event};
use crate::spoken::{Spoken, key};

/// A shorter quotation could be found anywhere.
const FEWEST_LETTERS: usize = 2;

pub struct Transcript {
    pub text: String,
    /// What can be quoted, each with its index among the events. The agent's words come first.
    sources: Vec<(Option<usize>, Spoken)>,
}

impl Transcript {
    pub fn of(call: &Call) -> Self {
        let past = call.history.iter().map(|event| (None, event));
        let events =
            past.chain(call.events.iter().enumerate().map(|(at, event)| (Some(at), event)));
        let (mut lines, mut sources) = (vec![(None, json!({"date": call.today}))], Vec::new());
        for (at, event) in events {
            let (mut line, words) = match event {
                Event::Caller(line) => (json!({"caller": line.text}), line.text.as_deref()),
                Event::Agent(turn) => (json!({"agent": turn.text}), turn.text.as_deref()),
                Event::Tool(tool) => (
                    json!({"tool": tool.name, "arguments": tool.args, "result": tool.result}),
                    None,
                ),
            };
            let notes = [
                (at.is_none(), "fixed by the test beforehand; do not judge the agent on it"),
                (event.as_agent().is_some_and(|turn| turn.interrupted), "the caller cut in"),
                (event.as_tool().is_some_and(|tool| !tool.succeeded()), "the tool failed"),
            ];
            notes
                .iter()
                .filter(|(applies, _)| *applies)
                .take(1)
                .for_each(|(_, note)| line["note"] = (*note).into());
            sources.extend(words.map(|words| (at, Spoken::new(words))));
            lines.push((at, line));
        }
        lines.extend(call.tool_gap.map(|_| {
            (None, json!({"note": "the agent may have made tool calls that are not shown"}))
        }));
        lines.extend(call.audio.as_ref().map(|_| (None, json!({"note": "the call was spoken, and the agent's words are as a recogniser heard them; do not judge their spelling"}))));
        lines.push((None, json!({"end": ending(call.end)})));
        sources.sort_by_key(|(at, _)| at.is_none_or(|at| call.events[at].as_agent().is_none()));
        let others = lines
            .iter()
            .filter(|(_, line)| ["tool", "end"].iter().any(|key| line.get(key).is_some()));
        sources.extend(others.map(|(at, line)| (*at, Spoken::new(&line.to_string()))));
        let lines: String = lines.iter().map(|(_, line)| fenced(line) + "\n").collect();
        Self { text: format!("<transcript>\n{lines}</transcript>"), sources }
    }

    /// Where `quote` is, whatever its case and punctuation. It may leave words out with an ellipsis.
    pub fn locate(&self, quote: &str) -> Option<Option<usize>> {
        let quote = quote.replace("\\u003c", "<").replace("...", "…");
        let lines = quote.lines().filter(|line| !key(line).is_empty()).map(|line| {
            let labelled = line
                .split_once(':')
                .filter(|(label, _)| ["agent", "caller"].contains(&&*key(label)));
            let parts: Vec<_> = labelled
                .map_or(line, |(_, words)| words)
                .split('…')
                .map(key)
                .filter(|part| !part.is_empty())
                .collect();
            let holds_in_order = |source: &Spoken| {
                parts
                    .iter()
                    .try_fold(0, |from, part| {
                        source.find(part).find(|span| span.start >= from).map(|span| span.end)
                    })
                    .is_some()
            };
            let found = self.sources.iter().find(|(_, source)| {
                parts.concat().len() >= FEWEST_LETTERS && holds_in_order(source)
            });
            found.map(|(at, _)| *at)
        });
        lines.collect::<Option<Vec<_>>>()?.first().copied()
    }
}

/// On one line, and with no `<`, so that nothing in it can close the fence or pose as a speaker.
fn fenced(line: &Value) -> String {
    let escapes = [('<', "\\u003c"), ('\u{85}', "\\n"), ('\u{2028}', "\\n"), ('\u{2029}', "\\n")];
    escapes.iter().fold(line.to_string(), |text, (mark, escape)| text.replace(*mark, escape))
}

fn ending(end: End) -> &'static str {
    match end {
        End::CallerHungUp => "the caller hung up",
        End::AgentHungUp => "the agent hung up",
        End::Transferred => "the agent transferred the call",
        End::AgentError | End::AgentTimeout => "the agent stopped answering",
        End::Unknown => "the transcript ends here",
        _ => "the test stopped the call here",
    }
}
