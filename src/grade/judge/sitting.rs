//! One pass of the judge over a run: its requests, their cache, and when to stop making them.

use std::cell::{Cell, OnceCell, RefCell};

use futures_util::future::join_all;
use ring::digest::{Context, SHA256};
use tokio::sync::{self, Semaphore};
use tokio_util::sync::CancellationToken;

use super::prompt::{INSTRUCTIONS, Question};
use super::transcript::Transcript;
use super::{Judge, reply};
use crate::grade::Check;
use crate::grade::evidence::why_unfit;
use crate::grade::finding::Finding;
use crate::model::{Chat, Completion};
use crate::record::{Ballots, Call, CheckResult, Event, FaultKind, Poll, Tokens, Vote};
use crate::settings::Secrets;
use crate::template::Scope;

const TRIES: usize = 3;
const QUOTED_BYTES: usize = 300;
/// Failed requests in a row, each after its retries, from which the judge is taken to be down.
const MOST_FAILURES: u32 = 10;
/// What a reply is taken to cost until a longer one has come.
const USUAL_REPLY_TOKENS: u64 = 300;

/// Whether the judge may use this many tokens more than it had when the sitting began.
pub type Allowance<'a> = &'a dyn Fn(Tokens) -> bool;

pub struct Sitting<'a> {
    judge: &'a Judge,
    secrets: &'a Secrets,
    allowance: Allowance<'a>,
    ballots: RefCell<Ballots>,
    lines: Semaphore,
    /// Why no more requests are made. Cached answers are still given.
    stopped: OnceCell<String>,
    hang_up: CancellationToken,
    failures: Cell<u32>,
    /// Spent, or set aside for requests in flight.
    committed: Cell<Tokens>,
    longest_reply: Cell<u64>,
    pub counts: Cell<Counts>,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub requests: u64,
    pub cached: u64,
    pub tokens: Tokens,
}

/// One call before the judge.
pub struct Case<'a> {
    sitting: &'a Sitting<'a>,
    pub transcript: Transcript,
    pub scope: Scope,
    /// Of the model, the instructions and the transcript.
    digest: Context,
    /// The first request goes alone, so that the provider has the transcript cached for the rest.
    first_request: sync::OnceCell<()>,
}

impl<'a> Sitting<'a> {
    pub fn new(
        judge: &'a Judge,
        secrets: &'a Secrets,
        ballots: Ballots,
        allowance: Allowance<'a>,
    ) -> Self {
        let (stopped, hang_up, failures, committed, counts) = Default::default();
        let (ballots, lines) = (ballots.into(), Semaphore::new(judge.concurrency));
        let longest_reply = USUAL_REPLY_TOKENS.into();
        Self {
            judge,
            secrets,
            allowance,
            ballots,
            lines,
            stopped,
            hang_up,
            failures,
            committed,
            longest_reply,
            counts,
        }
    }

    /// For the next sitting.
    pub fn into_ballots(self) -> Ballots {
        self.ballots.into_inner()
    }

    /// How many calls to have open, for every line to be kept busy.
    pub fn calls_at_once(&self) -> usize {
        self.judge.concurrency * 4
    }

    /// Drops the requests in flight too.
    pub fn abandon(&self, why: &str) {
        self.stop(why);
        self.hang_up.cancel();
    }

    fn stop(&self, why: &str) -> String {
        self.stopped.get_or_init(|| format!("{why}; `ringers grade` asks again")).clone()
    }

    pub fn stopped(&self) -> Option<&str> {
        self.stopped.get().map(String::as_str)
    }

    pub(in crate::grade) async fn hear(&self, call: &Call, checks: &[&Check]) -> Vec<CheckResult> {
        let has_acted = call.events.iter().any(|event| match event {
            Event::Agent(turn) => turn.text.as_ref().is_some_and(|text| !text.is_empty()),
            other => other.as_tool().is_some(),
        });
        let moot = why_unfit(call).or((!has_acted).then_some("the agent did nothing to judge"));
        if moot.is_some() || checks.is_empty() {
            return checks
                .iter()
                .map(|check| check.result(Ok(Finding::not_applicable(moot.unwrap_or_default()))))
                .collect();
        }
        let (transcript, mut digest) = (Transcript::of(call), Context::new(&SHA256));
        for part in [&self.judge.identity(), INSTRUCTIONS.as_bytes(), transcript.text.as_bytes()] {
            digest.update(part);
        }
        let case = Case {
            sitting: self,
            transcript,
            scope: Scope::of(call),
            digest,
            first_request: sync::OnceCell::new(),
        };
        let results = checks.iter().filter_map(|check| {
            let settled = check.inquiry()?.settle(&case, check.blocking);
            Some(async { check.result(settled.await) })
        });
        join_all(results).await
    }

    async fn request(&self, chat: &Chat) -> Result<Completion, String> {
        let _line = self.lines.acquire().await;
        if let Some(why) = self.stopped() {
            return Err(why.into());
        }
        let guess = Tokens {
            input: chat.estimated_tokens(),
            output: self.longest_reply.get(),
            estimated: true,
        };
        let mut committed = self.committed.get();
        committed += guess;
        if !(self.allowance)(committed) {
            return Err(self.stop("the judge stopped so as not to pass --max-cost or --max-tokens"));
        }
        self.committed.set(committed);
        let mut waited = Default::default();
        let asked =
            self.hang_up.run_until_cancelled(self.judge.patience.ask(chat, &mut waited)).await;
        let asked = asked.ok_or_else(|| self.stop(""))?;
        let used = asked.as_ref().map_or(Tokens::default(), |reply| reply.tokens);
        self.committed.update(|Tokens { input, output, estimated }| Tokens {
            input: (input - guess.input).saturating_add(used.input),
            output: (output - guess.output).saturating_add(used.output),
            estimated,
        });
        self.longest_reply.update(|longest| longest.max(used.output));
        self.counts.update(|mut counts| {
            counts.tokens += used;
            Counts { requests: counts.requests + 1, ..counts }
        });
        self.failures.update(|failures| if asked.is_ok() { 0 } else { failures + 1 });
        asked.map_err(|error| {
            let why = format!("the judge failed: {}", self.secrets.mask(&error.to_string()));
            let is_down = self.failures.get() >= MOST_FAILURES && !error.is_about_the_request();
            if is_down || error.kind() == FaultKind::Account { self.stop(&why) } else { why }
        })
    }
}

impl Case<'_> {
    pub async fn poll(&self, questions: &[Question], reference: &str, votes: usize) -> Vec<Poll> {
        let polls = questions.iter().map(async |question| {
            let votes = (0..votes).map(async |nth| {
                let unanswered = |reasoning| Vote { answer: None, reasoning, quotes: Vec::new() };
                self.vote(question, reference, nth).await.unwrap_or_else(unanswered)
            });
            Poll { about: question.about.clone(), score: None, votes: join_all(votes).await }
        });
        join_all(polls).await
    }

    async fn vote(&self, question: &Question, reference: &str, nth: usize) -> Result<Vote, String> {
        let Sitting { judge, secrets, ballots, counts, .. } = self.sitting;
        let mut digest = self.digest.clone();
        digest.update(question.worded(reference, nth, None).as_bytes());
        let key = u128::from_be_bytes(*digest.finish().as_ref().first_chunk().expect("32 bytes"));
        if let Some(vote) = ballots.borrow_mut().get(key) {
            counts.update(|counts| Counts { cached: counts.cached + 1, ..counts });
            return Ok(vote);
        }
        let (mut complaint, mut last) = (None, String::new());
        for tries in 1..=TRIES {
            let mut chat = Chat::new(&judge.model, &self.scope, Some(INSTRUCTIONS))
                .map_err(|error| error.to_string())?;
            chat.push_question(&self.transcript.text, &question.worded(reference, nth, complaint));
            let mut reply = self.request(&chat).await?;
            reply.text = secrets.mask(&reply.text).into_owned();
            let read = reply::read(&reply, question, &self.transcript);
            let kept = ballots.borrow_mut().add(key, reply.tokens, read.clone().ok());
            // Answers that cannot be kept would be paid for twice.
            kept.err().into_iter().for_each(|error| _ = self.sitting.stop(&error.to_string()));
            match read {
                Ok(vote) => return Ok(vote),
                Err(why) => (complaint, last) = (Some((tries, why)), reply.text),
            }
        }
        let (why, last) =
            (complaint.unwrap_or_default().1, &last[..last.floor_char_boundary(QUOTED_BYTES)]);
        Err(format!(
            "the judge gave no usable reply in {TRIES} tries: {why}. The last began {last:?}"
        ))
    }

    async fn request(&self, chat: &Chat) -> Result<Completion, String> {
        let mut first = None;
        self.first_request
            .get_or_init(async || first = Some(self.sitting.request(chat).await))
            .await;
        match first {
            Some(reply) => reply,
            None => self.sitting.request(chat).await,
        }
    }
}
