//! An agent that is a model with a prompt and tools, in any dialect. We keep its history.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::{Instant, timeout};

use super::{Dialled, Learnt, Line, LineEvent, Opening, Protocol, Setup, Signal, TIMEOUT, Unready};
use crate::http::mark_synthetic;
use crate::json::plain;
use crate::model::{Chat, Completion, Model, ModelError, Part, Piece, Reply, Role};
use crate::record::{Event, Fault, FaultKind, Party};
use crate::settings::{Setting, Table};
use crate::template::{Scope, Template};

struct Prompted {
    model: Arc<Model>,
    prompt: Option<Template>,
    greeting: Option<Template>,
    speaks_first: bool,
    max_tool_rounds: u32,
}

pub fn read(
    table: &mut Table,
    Setup { names, tools, prompt }: &Setup,
) -> Option<Box<dyn Protocol>> {
    let model = Model::read(
        table,
        names,
        Part { streams: true, timeout: TIMEOUT, tools: &tools.0, schema: None },
    );
    table.exclusive("greeting", "speaks_first");
    let greeting = table.read("greeting", |greeting| Template::read(greeting, names));
    let speaks_first = table.read("speaks_first", Setting::flag).unwrap_or(false);
    let max_tool_rounds = read_tool_rounds(table);
    Some(Box::new(Prompted {
        model: model?.into(),
        prompt: prompt.clone(),
        greeting,
        speaks_first,
        max_tool_rounds,
    }))
}

pub(super) fn read_tool_rounds(table: &mut Table) -> u32 {
    table.read("max_tool_rounds", |rounds| rounds.count(1..=1000)).unwrap_or(10)
}

pub(super) fn tool_loop(rounds: u32) -> LineEvent {
    LineEvent::failed(
        FaultKind::ToolLoop,
        format!("still calling tools after {rounds} rounds in one turn (agent.max_tool_rounds)"),
    )
}

impl Prompted {
    fn chat(&self, scope: &Scope) -> Result<Chat, Fault> {
        let prompt = self.prompt.as_ref().map(|prompt| prompt.render(scope)).transpose()?;
        let mut chat = Chat::new(&self.model, scope, prompt.as_deref())?;
        mark_synthetic(chat.headers_mut(), scope.session());
        Ok(chat)
    }

    async fn try_once(&self, scope: &Scope, learnt: &mut Learnt) -> Result<(), Unready> {
        let mut chat = self
            .chat(scope)
            .map_err(|fault| Unready { message: fault.message, is_passing: false })?;
        chat.push(Role::User, "Hello.");
        let Learnt { notes, tools_run } = learnt;
        loop {
            let Err(error) = self.first_words(&chat, tools_run).await else { return Ok(()) };
            let note = self
                .model
                .adapt_to(&error)
                .map(|field| format!("the agent refuses `{field}`, so requests go without it"));
            match note.filter(|note| !notes.contains(note)) {
                Some(note) => notes.push(note),
                None => {
                    let is_passing = error.is_passing() && error.kind() != FaultKind::Unreachable;
                    return Err(Unready {
                        message: self.model.explain("agent", &error),
                        is_passing,
                    });
                }
            }
        }
    }

    async fn first_words(&self, chat: &Chat, ran: &mut Vec<String>) -> Result<(), ModelError> {
        // Connected apart, so that a host which never answers is not taken for a slow agent.
        self.model.connect().await?;
        let mut reply = chat.send();
        let words = async {
            loop {
                match poll_fn(|context| reply.poll_piece(context)).await? {
                    Piece::Sent(_) => {}
                    Piece::ToolRun(tool) => ran.extend((!tool.is_sequel).then_some(tool.name)),
                    _ => return Ok(()),
                }
            }
        };
        let heard = timeout(self.model.timeout, words).await;
        let untold = std::iter::from_fn(|| reply.next_tool());
        ran.extend(untold.filter(|tool| !tool.is_sequel).map(|tool| tool.name));
        heard.unwrap_or(Err(ModelError::Timeout(self.model.timeout)))
    }
}

impl Protocol for Prompted {
    fn dial(&self, scope: &Scope, history: &[Event]) -> Result<Dialled, Fault> {
        let mut line = Box::new(ChatLine {
            chat: self.chat(scope)?,
            reply: None,
            queued: VecDeque::new(),
            results: Vec::new(),
            awaited: 0,
            spoken: 0,
            rounds: 0,
            max_tool_rounds: self.max_tool_rounds,
        });
        history.iter().enumerate().for_each(|(at, event)| line.recall(at, event));
        let opening = if let Some(Event::Agent(_)) = history.last() {
            Opening::Caller
        } else if !history.is_empty() {
            line.ask();
            Opening::Agent
        } else if let Some(greeting) = &self.greeting {
            let (greeting, now) = (greeting.render(scope)?, Instant::now());
            line.chat.push(Role::Assistant, &greeting);
            line.queued
                .extend([(now, LineEvent::Speech(greeting.into())), (now, LineEvent::TurnEnded)]);
            Opening::Greeting
        } else if self.speaks_first {
            line.ask();
            Opening::Agent
        } else {
            Opening::Caller
        };
        Ok(Dialled { line, opening })
    }

    fn takes_history(&self) -> bool {
        true
    }

    fn hands_back_tools(&self) -> bool {
        true
    }

    fn preflight<'a>(
        &'a self,
        scope: &'a Scope,
        _: Duration,
        learnt: &'a mut Learnt,
    ) -> BoxFuture<'a, Result<(), Unready>> {
        self.try_once(scope, learnt).boxed()
    }
}

struct ChatLine {
    chat: Chat,
    reply: Option<Reply>,
    queued: VecDeque<(Instant, LineEvent)>,
    /// This round's tool call ids, with each result once we have it.
    results: Vec<(String, String)>,
    awaited: usize,
    /// Bytes of speech from the reply in progress.
    spoken: usize,
    /// Rounds of tool calls in this turn.
    rounds: u32,
    max_tool_rounds: u32,
}

impl ChatLine {
    fn recall(&mut self, at: usize, event: &Event) {
        match event {
            Event::Caller(line) => {
                self.chat.push(Role::User, line.text.as_deref().unwrap_or_default())
            }
            Event::Agent(turn) => {
                self.chat.push(Role::Assistant, turn.text.as_deref().unwrap_or_default())
            }
            Event::Tool(tool) => {
                // Nine letters and digits, which is all that Mistral's models accept.
                let id = format!("past{at:05}");
                self.chat.push_completion(&Completion::calling(&id, &tool.name, &tool.args));
                self.chat.push_tool_results(&[(id, plain(&tool.result).into())]);
            }
        }
    }

    fn ask(&mut self) {
        self.spoken = 0;
        self.reply = Some(self.chat.send());
    }

    fn finish_reply(&mut self, completion: Completion, at: Instant) {
        self.chat.push_completion(&completion);

        if completion.tool_requests.is_empty() {
            return self.queued.push_back((at, LineEvent::TurnEnded));
        }
        self.rounds += 1;
        if self.rounds > self.max_tool_rounds {
            return self.queued.push_back((at, tool_loop(self.max_tool_rounds)));
        }
        for (ticket, request) in completion.tool_requests.into_iter().enumerate() {
            self.results.push((request.id, String::new()));
            self.awaited += 1;
            self.queued.push_back((
                at,
                LineEvent::ToolAsked { ticket, name: request.name, args: request.args },
            ));
        }
    }
}

impl Line for ChatLine {
    fn send(&mut self, signal: Signal) {
        match signal {
            Signal::Say(text) => {
                self.chat.push(Role::User, text);
                self.rounds = 0;
                self.ask();
            }
            Signal::Interrupt => {
                let Some(reply) = self.reply.take() else { return };
                // The agent remembers as much as the caller heard.
                if !reply.text().is_empty() {
                    self.chat.push(Role::Assistant, reply.text());
                }
                self.queued.push_back((Instant::now(), LineEvent::TokensUsed(reply.abandon())));
            }
            Signal::ToolResult { ticket, result } => {
                self.results[ticket].1 = plain(result).into();
                self.awaited -= 1;
                if self.awaited == 0 {
                    self.chat.push_tool_results(&std::mem::take(&mut self.results));
                    self.ask();
                }
            }
            Signal::Silence => self.queued.push_back((Instant::now(), LineEvent::Listening)),
            Signal::ToolElsewhere { .. } => {}
            Signal::HangUp => self.reply = None,
        }
    }

    fn poll_event(&mut self, context: &mut Context) -> Poll<(Instant, LineEvent)> {
        if let Some(event) = self.queued.pop_front() {
            return Poll::Ready(event);
        }
        let Some(reply) = &mut self.reply else { return Poll::Pending };
        let piece = ready!(reply.poll_piece(context));
        let now = reply.arrived();
        Poll::Ready(match piece {
            Ok(Piece::Sent(at)) => (at, LineEvent::Delivered),
            Ok(Piece::Text(mut text)) => {
                // Words before and after a tool call are one turn, and must not run together.
                if self.spoken == 0 && self.rounds > 0 {
                    text.insert(0, ' ');
                }
                self.spoken += text.len();
                (now, LineEvent::Speech(text))
            }
            Ok(Piece::ToolRun(tool)) => (now, LineEvent::hosted(*tool)),
            Ok(Piece::Retracted) => (now, LineEvent::Retracted(std::mem::take(&mut self.spoken))),
            Ok(Piece::Done(completion)) => {
                let tokens = completion.tokens;
                self.reply = None;
                self.finish_reply(completion, now);
                (now, LineEvent::TokensUsed(tokens))
            }
            Err(error) => {
                self.reply = None;
                (Instant::now(), LineEvent::Fault(error.blame(Party::Agent)))
            }
        })
    }
}
