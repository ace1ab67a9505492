//! `protocol = "http"`: any JSON API, described in the project.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use cookie::Cookie;
use futures_util::future::BoxFuture;
use futures_util::stream::{BoxStream, once};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use http::header::{CONTENT_TYPE, COOKIE, SET_COOKIE};
use http::{HeaderValue, Method};
use serde_json::Value;
use strum::{EnumString, VariantNames};
use tokio::time::Instant;

use super::endpoint::{Address, Endpoint, blame};
use super::exchange::Exchange;
use super::mapping::{Mapping, message};
use super::{Dialled, Line, LineEvent, Opening, Protocol, Setup, Signal};
use crate::http::{Arrival, HTTP, HttpError, Response, drain};
use crate::record::{Event, Fault, FaultKind};
use crate::settings::{Setting, Table};
use crate::template::{JsonTemplate, Names, Scope};

struct Api {
    endpoint: Endpoint,
    turn: Request,
    /// Sent before the caller speaks, to its own address if it has one.
    opening: Option<(Option<Address>, Request)>,
    mapping: Mapping,
}

struct Request {
    method: Method,
    body: Option<JsonTemplate>,
    format: Format,
}

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Format {
    Json,
    Text,
    Sse,
    JsonLines,
}

impl Request {
    fn read(table: &mut Table, names: &Names) -> Self {
        let method = table.read("method", |method| {
            method.name_among("method", ["GET", "POST", "PUT"])?.parse().ok()
        });
        Self {
            method: method.unwrap_or(Method::POST),
            body: table.read("body", |body| JsonTemplate::read(body, names)),
            format: table.read("format", |format| format.choice("format")).unwrap_or(Format::Json),
        }
    }
}

pub fn read(table: &mut Table, setup: &Setup) -> Option<Box<dyn Protocol>> {
    let names = Exchange::names(setup.names);
    let (endpoint, turn, mapping) = (
        Endpoint::read_with(table, &names, HTTP),
        Request::read(table, &names),
        Mapping::read(table),
    );
    let opening = table.read("open", Setting::table).map(|mut open| {
        let trust = endpoint.as_ref().and_then(|endpoint| endpoint.trust.clone());
        (
            open.read("url", |url| Address::read(url, &names, HTTP, trust)),
            Request::read(&mut open, &names),
        )
    });
    Some(Box::new(Arc::new(Api { endpoint: endpoint?, turn, opening, mapping: mapping? })))
}

impl Protocol for Arc<Api> {
    fn dial(&self, scope: &Scope, _: &[Event]) -> Result<Dialled, Fault> {
        let (exchange, cookies, queued) = (Exchange::new(scope), BTreeMap::new(), VecDeque::new());
        let mut line = HttpLine {
            api: self.clone(),
            exchange,
            cookies,
            queued,
            state: State::Idle,
            is_opening: false,
            has_spoken: false,
        };
        let opening = if self.opening.is_some() {
            line.ask(None).map(|()| Opening::Greeting)?
        } else {
            Opening::Caller
        };
        Ok(Dialled { line: Box::new(line), opening })
    }
}

type Messages = BoxStream<'static, Result<String, HttpError>>;

enum State {
    Idle,
    Waiting(BoxFuture<'static, Result<Response, Fault>>, Format),
    Reading(Messages, Format, Arrival),
}

struct HttpLine {
    api: Arc<Api>,
    exchange: Exchange,
    /// By name. They last for this call only.
    cookies: BTreeMap<String, String>,
    queued: VecDeque<(Instant, LineEvent)>,
    state: State,
    is_opening: bool,
    has_spoken: bool,
}

impl HttpLine {
    fn ask(&mut self, line: Option<&str>) -> Result<(), Fault> {
        let (Api { endpoint, turn, opening, .. }, scope) =
            (&*self.api, self.exchange.scope_for(line));
        let (address, request) = opening
            .as_ref()
            .filter(|_| line.is_none())
            .map_or((None, turn), |(address, request)| (address.as_ref(), request));
        let (place, mut headers) =
            (address.unwrap_or(&endpoint.address).place(&scope)?, endpoint.headers(&scope)?);
        let body = request.body.as_ref().map(|body| body.render(&scope)).transpose()?;
        if body.is_some() {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        let typed = headers.get(COOKIE).and_then(|cookies| cookies.to_str().ok()).map(String::from);
        let cookies: Vec<_> = typed
            .into_iter()
            .chain(self.cookies.iter().map(|(name, value)| format!("{name}={value}")))
            .collect();
        headers.extend(
            HeaderValue::from_str(&cookies.join("; "))
                .ok()
                .filter(|all| !all.is_empty())
                .map(|all| (COOKIE, all)),
        );
        let (method, body) = (
            request.method.clone(),
            Bytes::from(body.map(without_nulls).map_or_default(|body| body.to_string())),
        );
        self.state = State::Waiting(
            async move { place.ask(method, headers, body).await }.boxed(),
            request.format,
        );
        (self.is_opening, self.has_spoken) = (line.is_none(), false);
        Ok(())
    }

    fn begin_reading(&mut self, response: Response, format: Format) {
        for cookie in response
            .headers
            .get_all(SET_COOKIE)
            .iter()
            .filter_map(|header| Cookie::parse(header.to_str().ok()?).ok())
        {
            let is_withdrawn =
                cookie.value().is_empty() || cookie.max_age().is_some_and(|age| !age.is_positive());
            _ = if is_withdrawn {
                self.cookies.remove(cookie.name())
            } else {
                self.cookies.insert(cookie.name().into(), cookie.value().into())
            };
        }
        self.queued.push_back((response.sent, LineEvent::Delivered));
        let arrival = response.arrival.clone();
        self.state = State::Reading(messages(response, format), format, arrival);
    }

    fn take(&mut self, text: &str, format: Format, at: Instant) {
        let parsed = match format {
            Format::Text => Ok(text.into()),
            Format::Sse if text == "[DONE]" => return self.end_turn(at),
            Format::Sse => Ok(message(text)),
            _ if text.trim().is_empty() => return,
            _ => serde_json::from_str(text),
        };
        let message = match parsed {
            Ok(message) => message,
            Err(error) => {
                let help = "if it is streamed or plain, set agent.format";
                return self.finish(
                    LineEvent::failed(
                        FaultKind::Garbled,
                        format!("the reply is not JSON ({error}); {help}"),
                    ),
                    at,
                );
            }
        };
        let reading = self.api.mapping.apply(&message, &mut self.exchange);
        self.queued.extend(reading.events.into_iter().map(|event| (at, event)));
        for text in reading.texts.into_iter().filter(|text| !text.is_empty()) {
            // Events, and lines with a mark at their end, carry parts of one message. Others carry whole ones.
            let words = if std::mem::replace(&mut self.has_spoken, true)
                && format != Format::Sse
                && !(format == Format::JsonLines && self.api.mapping.marks_the_end())
                && !text.starts_with(' ')
            {
                format!(" {text}")
            } else {
                text
            };
            self.exchange.hear(&words);
            self.queued.push_back((at, LineEvent::Speech(words)));
        }
        match reading.ending {
            Some(ending) => self.finish(ending, at),
            None if reading.is_done => self.end_turn(at),
            None => {}
        }
    }

    fn end_turn(&mut self, at: Instant) {
        if let State::Reading(rest, Format::Sse | Format::JsonLines, _) =
            std::mem::replace(&mut self.state, State::Idle)
        {
            drain(rest);
        }
        self.finish(
            if self.is_opening && !self.has_spoken {
                LineEvent::Listening
            } else {
                LineEvent::TurnEnded
            },
            at,
        );
    }

    fn finish(&mut self, event: LineEvent, at: Instant) {
        self.state = State::Idle;
        self.queued.push_back((at, event));
    }
}

/// Leaves out a field that has no value yet, as `session` has none in a call's first request.
fn without_nulls(mut json: Value) -> Value {
    if let Value::Object(fields) = &mut json {
        *fields = std::mem::take(fields)
            .into_iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key, without_nulls(field)))
            .collect();
    }
    json
}

fn messages(mut response: Response, format: Format) -> Messages {
    match format {
        Format::Json | Format::Text => {
            once(async move { Ok(encoding_rs::UTF_8.decode(&response.bytes().await?).0.into()) })
                .boxed()
        }
        Format::Sse => response.events().map_ok(|event| event.data.unwrap_or_default()).boxed(),
        Format::JsonLines => response.lines(),
    }
}

impl Line for HttpLine {
    fn send(&mut self, signal: Signal) {
        match signal {
            Signal::Say(line) => self
                .ask(Some(line))
                .unwrap_or_else(|fault| self.finish(LineEvent::Fault(fault), Instant::now())),
            Signal::Silence => self.finish(LineEvent::Listening, Instant::now()),
            Signal::Interrupt | Signal::HangUp => {
                self.state = State::Idle;
                self.queued.retain(|(_, event)| {
                    !matches!(event, LineEvent::Speech(_) | LineEvent::TurnEnded)
                });
            }
            Signal::ToolResult { .. } | Signal::ToolElsewhere { .. } => {}
        }
    }

    fn poll_event(&mut self, context: &mut Context) -> Poll<(Instant, LineEvent)> {
        loop {
            if let Some(event) = self.queued.pop_front() {
                return Poll::Ready(event);
            }
            match &mut self.state {
                State::Idle => return Poll::Pending,
                &mut State::Waiting(ref mut response, format) => {
                    match ready!(response.poll_unpin(context)) {
                        Ok(response) => self.begin_reading(response, format),
                        Err(fault) => self.finish(LineEvent::Fault(fault), Instant::now()),
                    }
                }
                &mut State::Reading(ref mut messages, format, ref arrival) => {
                    match (ready!(messages.poll_next_unpin(context)), arrival.get()) {
                        (Some(Ok(text)), at) => self.take(&text, format, at),
                        (Some(Err(error)), at) => self.finish(LineEvent::Fault(blame(error)), at),
                        (None, at)
                            if matches!(format, Format::Sse | Format::JsonLines)
                                && self.api.mapping.marks_the_end() =>
                        {
                            self.finish(
                                LineEvent::failed(
                                    FaultKind::Dropped,
                                    "the stream ended before anything matched reply.done",
                                ),
                                at,
                            )
                        }
                        (None, at) => self.end_turn(at),
                    }
                }
            }
        }
    }
}
