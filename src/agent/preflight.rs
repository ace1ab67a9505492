//! The preflight that suits any line: say hello, and wait for a sign of life.

use std::future::poll_fn;
use std::time::Duration;

use regex::regex;

use super::{Dialled, Learnt, LineEvent, Opening, Protocol, Signal, Unready};
use crate::record::{Fault, FaultKind};
use crate::template::Scope;

const WORDLESS: &str = "the agent's answer to \"Hello.\" held no words; if it has an agent.reply.text, check that path";

pub async fn greet(
    protocol: &(impl Protocol + ?Sized),
    scope: &Scope,
    patience: Duration,
    learnt: &mut Learnt,
) -> Result<(), Unready> {
    let unready = |cause: &str, settings: &str, is_passing| Unready {
        message: format!("the agent failed its preflight: {cause}\n  help: check {settings}"),
        is_passing,
    };
    let tried = match protocol.dial(scope, &[]) {
        Ok(mut dialled) => {
            let sign = first_sign(&mut dialled, protocol.is_spoken(), learnt);
            let sign = tokio::time::timeout(patience, sign).await;
            let running = dialled.line.take_running_tools();
            learnt.tools_run.extend(running.into_iter().map(|(name, _)| name));
            dialled.line.send(Signal::HangUp);
            sign
        }
        Err(fault) => Ok(Err(fault)),
    };
    match tried {
        Ok(Ok(())) => Ok(()),
        Ok(Err(Fault { kind, message, .. })) => {
            let is_unwell = regex!(r"(?:^HTTP|HTTP error:) (?:5|429)").is_match(&message);
            let is_shut_out = kind == FaultKind::Account
                || [" 401", " 403"].iter().any(|status| message.contains(status));
            Err(unready(
                &message,
                if is_shut_out { protocol.credentials() } else { "agent.url and agent.protocol" },
                is_unwell,
            ))
        }
        Err(_) => Err(unready(
            "it said nothing in time",
            "agent.timeout, and that the protocol is the one it speaks",
            true,
        )),
    }
}

async fn first_sign(
    Dialled { line, opening }: &mut Dialled,
    is_spoken: bool,
    learnt: &mut Learnt,
) -> Result<(), Fault> {
    use LineEvent::{CallEnded, Listening, Speech, ToolAsked, ToolSeen, TurnEnded};
    let mut next = matches!(opening, Opening::Caller).then_some(Listening);
    loop {
        match next {
            Some(Listening | LineEvent::Heard(_)) if is_spoken => break,
            Some(Listening) => line.send(Signal::Say("Hello.")),
            Some(LineEvent::Fault(fault)) => return Err(fault),
            Some(ToolSeen { name, .. }) => learnt.tools_run.push(name),
            Some(Speech(_) | TurnEnded | ToolAsked { .. } | CallEnded { .. }) => break,
            _ => {}
        }
        next = Some(poll_fn(|context| line.poll_event(context)).await.1);
    }
    learnt.notes.extend(matches!(next, Some(TurnEnded)).then(|| WORDLESS.into()));
    Ok(())
}
