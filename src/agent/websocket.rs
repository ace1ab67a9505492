//! `protocol = "websocket"`: any JSON socket, described in the project.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::endpoint::Endpoint;
use super::exchange::Exchange;
use super::mapping::Mapping;
use super::socket::{self, Outbox, Talk};
use super::{Dialled, LineEvent, Protocol, Setup, Signal};
use crate::http::WEBSOCKET;
use crate::record::{Event, Fault};
use crate::settings::{Setting, Table};
use crate::template::{JsonTemplate, Scope};

struct Api {
    endpoint: Endpoint,
    mapping: Mapping,
    say: JsonTemplate,
    open: Option<JsonTemplate>,
    interrupt: Option<JsonTemplate>,
    keep_alive: Option<(JsonTemplate, Duration)>,
    quiet: Option<Duration>,
    speaks_first: bool,
}

pub fn read(table: &mut Table, setup: &Setup) -> Option<Box<dyn Protocol>> {
    let names = Exchange::names(setup.names);
    let (endpoint, mapping) = (Endpoint::read_with(table, &names, WEBSOCKET), Mapping::read(table));
    table.need(
        "say",
        "add the frame that carries the caller's words, as in say = { text = \"{{ line }}\" }",
    );
    let [say, open, interrupt, keep_alive] = ["say", "open", "interrupt", "keep_alive"]
        .map(|key| table.read(key, |frame| JsonTemplate::read(frame, &names)));
    let every = table
        .read("keep_alive_every", Setting::duration)
        .unwrap_or(Duration::from_secs(5))
        .max(Duration::from_millis(10));
    if mapping.as_ref().is_some_and(|mapping| !mapping.marks_the_end()) {
        table.need(
            "quiet",
            "say how a turn ends: by reply.done, or by a pause, as in quiet = \"800ms\"",
        );
    }
    let (quiet, speaks_first) = (
        table.read("quiet", Setting::duration),
        table.read("speaks_first", Setting::flag).unwrap_or(false),
    );
    let keep_alive = keep_alive.map(|frame| (frame, every));
    Some(Box::new(Arc::new(Api {
        endpoint: endpoint?,
        mapping: mapping?,
        say: say?,
        open,
        interrupt,
        keep_alive,
        quiet,
        speaks_first,
    })))
}

impl Protocol for Arc<Api> {
    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        let mut call = Call { api: self.clone(), exchange: Exchange::new(scope), cut_off: 0 };
        let scope = call.exchange.scope_for(None);
        let (place, headers) =
            (self.endpoint.address.place(&scope)?, self.endpoint.headers(&scope)?);
        Ok(socket::dial(None, async { Ok((place.upgrade(headers).await?, call)) }))
    }
}

struct Call {
    api: Arc<Api>,
    exchange: Exchange,
    /// Replies that the caller cut off and the agent was not told of, which have yet to end.
    cut_off: u32,
}

fn write(
    frame: Option<&JsonTemplate>,
    exchange: &mut Exchange,
    line: Option<&str>,
    out: &mut Outbox,
) {
    match frame.map(|frame| frame.render(&exchange.scope_for(line))) {
        Some(Ok(frame)) => out.frame(&frame),
        Some(Err(error)) => out.event(LineEvent::Fault(error.into())),
        None => {}
    }
}

impl Talk for Call {
    fn open(&mut self, out: &mut Outbox) {
        write(self.api.open.as_ref(), &mut self.exchange, None, out);
        out.heartbeat = self.api.keep_alive.as_ref().map(|(_, every)| *every);
        if !self.api.speaks_first {
            out.end_turn();
        }
    }

    fn send(&mut self, signal: Signal, out: &mut Outbox) {
        match signal {
            Signal::Say(line) => write(Some(&self.api.say), &mut self.exchange, Some(line), out),
            Signal::Interrupt if self.api.interrupt.is_none() => {
                self.cut_off += u32::from(self.api.mapping.marks_the_end())
            }
            Signal::Interrupt => write(self.api.interrupt.as_ref(), &mut self.exchange, None, out),
            _ => out.end_turn(),
        }
    }

    fn receive(&mut self, frame: Value, out: &mut Outbox) {
        let reading = self.api.mapping.apply(&frame, &mut self.exchange);
        reading.events.into_iter().for_each(|event| out.event(event));
        if self.cut_off > 0 && reading.ending.is_none() {
            self.cut_off -= u32::from(reading.is_done);
            return out.event(LineEvent::Unheard(reading.texts.concat()));
        }
        for text in &reading.texts {
            self.exchange.hear(text);
            // With a frame to end it, a turn comes in parts. Without, it comes in whole messages.
            if self.api.mapping.marks_the_end() { out.speech(text) } else { out.sentence(text) }
        }
        match (reading.ending, self.api.quiet) {
            (Some(ending), _) => out.event(ending),
            _ if reading.is_done => out.end_turn(),
            (_, Some(quiet)) if !reading.texts.is_empty() => out.end_turn_after(quiet),
            _ => {}
        }
    }

    fn beat(&mut self, out: &mut Outbox) {
        write(self.api.keep_alive.as_ref().map(|(frame, _)| frame), &mut self.exchange, None, out);
    }
}
