//! The preflight that suits any line: say hello, and wait for a sign of life.

use std::future::poll_fn;
use std::time::Duration;

use super::{Dialled, LineEvent, Opening, Protocol, Signal, Unready};
use crate::record::{Fault, FaultKind};
use crate::template::Scope;

const WORDLESS: &str = "the agent's answer to \"Hello.\" held no words; if it has an agent.reply.text, check that path";

pub async fn greet(
    protocol: &(impl Protocol + ?Sized),
    scope: &Scope,
    patience: Duration,
) -> Result<Vec<String>, Unready> {
    let unready = |cause: &str, settings: &str, is_passing| Unready {
        message: format!("the agent failed its preflight: {cause}\n  help: check {settings}"),
        is_passing,
    };
    match tokio::time::timeout(patience, first_sign(protocol, scope)).await {
        Ok(Ok(notes)) => Ok(notes),
        Ok(Err(Fault { kind, message, .. })) => {
            let is_unwell = message.starts_with("HTTP 5") || message.starts_with("HTTP 429");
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
    protocol: &(impl Protocol + ?Sized),
    scope: &Scope,
) -> Result<Vec<String>, Fault> {
    use LineEvent::{CallEnded, Listening, Speech, ToolAsked, TurnEnded};
    let Dialled { mut line, opening } = protocol.dial(scope, &[])?;
    let mut next = matches!(opening, Opening::Caller).then_some(Listening);
    loop {
        match next {
            Some(Listening | LineEvent::Heard(_)) if protocol.is_spoken() => break,
            Some(Listening) => line.send(Signal::Say("Hello.")),
            Some(LineEvent::Fault(fault)) => return Err(fault),
            Some(Speech(_) | TurnEnded | ToolAsked { .. } | CallEnded { .. }) => break,
            _ => {}
        }
        next = Some(poll_fn(|context| line.poll_event(context)).await.1);
    }
    line.send(Signal::HangUp);
    Ok(matches!(next, Some(TurnEnded)).then(|| WORDLESS.into()).into_iter().collect())
}
