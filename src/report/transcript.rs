//! One call, as a person reads it.

use super::Commands;
use super::text::{brief, duration, plural, printable};
use crate::record::{
    Access, AgentTurn, Call, CheckResult, Event, Grade, Outcome, Source, Tier, ToolCall,
};

const MARGIN: &str = "                  ";
const LONGEST_JSON: usize = 400;

pub fn transcript_text(call: &Call, grade: &Grade, commands: &Commands) -> String {
    let who = &call.caller;
    let verdict = <&str>::from(grade.verdict);
    let persona = call.persona.as_ref().map_or_default(|persona| format!(" ({persona})"));
    let details = [
        format!("{}{persona}", who.name),
        who.phone.clone(),
        who.street.clone(),
        format!("{} {}", who.city, who.zip),
        if who.account.is_empty() { String::new() } else { format!("account {}", who.account) },
    ];
    let known: Vec<_> =
        details.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
    let mut lines = vec![format!("{}: {verdict}", call.id)];
    lines.extend((!known.is_empty()).then(|| known.join(", ")));
    lines.extend(call.goal.iter().map(|goal| format!("Goal: {goal}")));
    lines.extend(
        (!call.facts.is_empty())
            .then(|| format!("Facts: {}", serde_json::Value::from((*call.facts).clone()))),
    );
    lines.push(String::new());

    lines.extend(call.history.iter().map(|event| match event {
        Event::Caller(line) => entry(None, "caller", line.text.as_deref().unwrap_or_default()),
        Event::Tool(tool) => entry(None, "tool", &tool_text(tool)),
        Event::Agent(reply) => entry(None, "agent", &reply_text(reply)),
    }));
    lines.extend((!call.history.is_empty()).then(|| format!("{MARGIN}(the fixed history ends)")));

    let checks = &grade.checks;
    let refused = |turn| {
        let lines = call.rejected.iter().filter(move |line| line.turn == turn);
        lines.map(|line| {
            format!("{MARGIN}(not spoken, {}: {})", line.guard, brief(&line.text, LONGEST_JSON))
        })
    };
    let mut turn = 1;
    for (at, event) in call.events.iter().enumerate() {
        match event {
            Event::Caller(line) => {
                lines.extend(refused(turn));
                turn += 1;
                let is_fresh =
                    call.left_path && matches!(line.by, Some(Source::Model | Source::Builtin));
                let notes = [(line.twist.is_some(), "  [twist]"), (is_fresh, "  [not replayed]")];
                let notes: String =
                    notes.iter().filter_map(|(applies, note)| applies.then_some(*note)).collect();
                lines.push(entry(
                    line.at_ms,
                    "caller",
                    &format!("{}{notes}", line.text.as_deref().unwrap_or_default()),
                ));
            }
            Event::Tool(tool) => lines.push(entry(tool.at_ms, "tool", &tool_text(tool))),
            Event::Agent(reply) => lines.push(entry(reply.at_ms, "agent", &reply_text(reply))),
        }
        let failed_here =
            checks.iter().filter(|check| check.result == Outcome::Fail && check.event == Some(at));
        lines.extend(failed_here.map(|check| format!("{MARGIN}^ fails {}", check.name)));
    }
    lines.extend(refused(turn));

    lines.push(format!("\nEnded: {}", <&str>::from(call.end).replace('_', " ")));
    lines.extend(
        (call.twists_missed > 0)
            .then(|| format!("{} never landed.", plural(call.twists_missed as u64, "twist"))),
    );
    lines.extend(call.left_path.then(|| "The caller left the recorded path.".into()));
    lines.extend(call.faults.chunk_by(|a, b| a.message == b.message).map(|same| {
        let times = if same.len() > 1 { format!(", {} times", same.len()) } else { String::new() };
        format!(
            "Fault of the {}{times}: {}",
            <&str>::from(same[0].whose),
            brief(&same[0].message, 2000)
        )
    }));
    lines.extend(checks.iter().flat_map(check_lines));
    lines.push(match commands.place_again(call) {
        Some(command) => format!("\nPlace it again: {command}"),
        None => format!("\nMake it a test: {}", commands.promote(&call.id)),
    });
    printable(&lines.join("\n"))
}

fn check_lines(check: &CheckResult) -> Vec<String> {
    let marks = [(check.draft, " (draft)"), (check.sampled, " (sampled)")];
    let marks: String =
        marks.iter().filter_map(|(applies, mark)| applies.then_some(*mark)).collect();
    let first = format!(
        "  {:<5} {}{marks}: {}",
        <&str>::from(check.result),
        check.name,
        brief(&check.reason, LONGEST_JSON)
    );
    let polls = check.judge.iter().flat_map(|judgement| &judgement.questions);
    let votes = polls.flat_map(|poll| poll.votes.iter().map(move |vote| (poll, vote))).map(
        |(poll, vote)| {
            let quotes: String = vote.quotes.iter().map(|quote| format!(" \"{quote}\"")).collect();
            let text = format!(
                "{}: {}. {}{quotes}",
                poll.about,
                vote.answer.as_deref().unwrap_or("no answer"),
                vote.reasoning
            );
            format!("          {}", brief(&text, 2000))
        },
    );
    [first].into_iter().chain(votes).collect()
}

/// Later lines are indented, so that none can pose as another speaker.
fn entry(at_ms: Option<f64>, speaker: &str, text: &str) -> String {
    let time = at_ms.map_or_default(|ms| format!("{:.2}s", ms / 1e3));
    format!("{time:>8}  {speaker:<8}{}", text.replace('\n', &format!("\n{MARGIN}")))
}

fn tool_text(tool: &ToolCall) -> String {
    let blocked =
        if tool.access == Access::Write && tool.tier != Tier::Observed { " blocked" } else { "" };
    let [args, result] =
        [&tool.args, &tool.result].map(|json| brief(&json.to_string(), LONGEST_JSON));
    format!(
        "{} {args}\n-> {result}  [{}{blocked}, {}]",
        tool.name,
        <&str>::from(tool.access),
        <&str>::from(tool.tier)
    )
}

fn reply_text(reply: &AgentTurn) -> String {
    let sound = reply.sound.as_deref();
    let words = reply
        .text
        .as_deref()
        .filter(|text| !text.is_empty())
        .unwrap_or(if sound.is_some() { "(speaks)" } else { "(says nothing)" });
    let notes = [
        reply.wait_ms().map(duration),
        reply.interrupted.then(|| "interrupted".into()),
        sound.and_then(|sound| sound.stop_ms).map(|ms| format!("stopped in {}", duration(ms))),
        sound.map(|sound| {
            if sound.unheard_ms.is_some() { "not recognised" } else { "recognised" }.into()
        }),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    if notes.is_empty() { words.into() } else { format!("{words}  [{}]", notes.join(", ")) }
}
