//! Which live call a tool request belongs to. It never guesses.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use crate::json::{leaves, plain};
use crate::record::{Access, Identity, Stray};
use crate::spoken::{key, phone_key};
use crate::tools::{ToolOutcome, Toolbox};

/// A shorter number could be anything.
const FEWEST_DIGITS: usize = 6;
/// Requests that matched no call keep their arguments up to this many.
const MOST_KEPT: usize = 1000;
const MOST_ENDED: usize = 20_000;
const ENDED: &str = "the test call has ended";
const UNMATCHED: &str = "Ringers cannot tell which test call this belongs to, so it did nothing; pass X-Ringers-Call on";

pub struct ToolRequest {
    pub name: String,
    pub args: Value,
    pub at: Instant,
    pub reply: oneshot::Sender<ToolOutcome>,
}

/// What a request says of its call.
#[derive(Clone, Default)]
pub(super) struct Clues {
    /// Values of `X-Ringers-Call`, however they came.
    pub ours: Vec<String>,
    /// A platform's ids, which we may not have been told.
    pub theirs: Vec<String>,
}

impl Clues {
    fn all(&self) -> impl Iterator<Item = &String> {
        self.ours.iter().chain(&self.theirs)
    }
}

type Inbox = mpsc::UnboundedSender<Box<ToolRequest>>;

pub struct Directory {
    book: Mutex<Book>,
    toolbox: Arc<Toolbox>,
}

#[derive(Default)]
struct Book {
    calls: HashMap<u64, Inbox>,
    /// The calls that have each id, and each phone or account number.
    by_id: HashMap<String, BTreeSet<u64>>,
    by_number: HashMap<String, BTreeSet<u64>>,
    opened: u64,
    /// The session of each id whose call has ended. When the first is full, the other is let go.
    ended: [HashMap<String, String>; 2],
    /// Gets every request, when there are no calls to tell apart.
    catch_all: Option<Inbox>,
    strays: Vec<Stray>,
    /// Unmatched requests that may have been a live call's, in all and by tool.
    doubts: u64,
    last_doubt: HashMap<String, u64>,
}

/// One live call's entry. Dropping it takes the call out.
pub struct Extension {
    directory: Arc<Directory>,
    number: u64,
    /// The first is its session.
    ids: Vec<String>,
    numbers: Vec<String>,
    inbox: mpsc::UnboundedReceiver<Box<ToolRequest>>,
    doubts_before: u64,
}

impl Directory {
    pub(super) fn new(toolbox: Arc<Toolbox>) -> Self {
        Self { book: Mutex::default(), toolbox }
    }

    pub fn open(self: &Arc<Self>, session: &str, caller: &Identity) -> Extension {
        let ((sender, inbox), mut book) = (mpsc::unbounded_channel(), self.book.lock());
        book.opened += 1;
        let (number, doubts_before) = (book.opened, book.doubts);
        let numbers: Vec<_> = [phone_key(&caller.phone), key(&caller.account)]
            .into_iter()
            .filter(|number| number.len() >= FEWEST_DIGITS)
            .collect();
        numbers
            .iter()
            .for_each(|own| _ = book.by_number.entry(own.clone()).or_default().insert(number));
        book.calls.insert(number, sender);
        drop(book);
        let mut extension = Extension {
            directory: self.clone(),
            number,
            ids: Vec::new(),
            numbers,
            inbox,
            doubts_before,
        };
        extension.add_id(session.into());
        extension
    }

    pub fn catch_all(&self) -> mpsc::UnboundedReceiver<Box<ToolRequest>> {
        let (sender, inbox) = mpsc::unbounded_channel();
        self.book.lock().catch_all = Some(sender);
        inbox
    }

    /// The requests that no live call took, since this was last asked.
    pub fn take_strays(&self) -> Vec<Stray> {
        std::mem::take(&mut self.book.lock().strays)
    }

    pub(super) async fn ask(&self, name: String, args: Value, clues: &Clues) -> ToolOutcome {
        let (reply, answer) = oneshot::channel();
        self.deliver(Box::new(ToolRequest { name, args, at: Instant::now(), reply }), clues);
        answer.await.unwrap_or_else(|_| ToolOutcome::error(ENDED))
    }

    fn deliver(&self, request: Box<ToolRequest>, clues: &Clues) {
        let mut book = self.book.lock();
        let Err(mpsc::error::SendError(request)) =
            (match book.find(&request.args, clues).or(book.catch_all.as_ref()) {
                Some(inbox) => inbox.send(request),
                None => Err(mpsc::error::SendError(request)),
            })
        else {
            return;
        };
        let ToolRequest { name, args, reply, .. } = *request;
        // One that names a call which has ended was none of the live ones'.
        let session = book
            .session_named(clues)
            .filter(|_| !clues.all().any(|id| book.by_id.contains_key(id)));
        if session.is_none() {
            book.doubts += 1;
            let doubts = book.doubts;
            if book.last_doubt.len() < MOST_KEPT || book.last_doubt.contains_key(&name) {
                book.last_doubt.insert(name.clone(), doubts);
            }
        }
        let is_write = self.toolbox.catalog().access(&name) == Access::Write;
        let outcome = match (&session, is_write) {
            (Some(_), true) => ToolOutcome::canned(),
            (Some(_), false) => ToolOutcome::error(ENDED),
            (None, _) => ToolOutcome::error(UNMATCHED),
        };
        let args =
            if session.is_some() || book.strays.len() < MOST_KEPT { args } else { Value::Null };
        let result = outcome.result.clone();
        book.strays.push(Stray { at_ms: 0.0, name, args, result, is_write, session });
        _ = reply.send(outcome);
    }
}

/// Whether it has the shape of our ids, and is not, say, a template left unfilled.
fn is_session(id: &str) -> bool {
    id.split_once('-').is_some_and(|(nonce, _)| {
        nonce.len() == 12 && nonce.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

impl Book {
    /// Of a call of ours that they name, live or ended.
    fn session_named(&self, clues: &Clues) -> Option<String> {
        let ended = || clues.all().find_map(|id| self.ended.iter().find_map(|ids| ids.get(id)));
        clues.ours.iter().find(|id| is_session(id)).or_else(ended).cloned()
    }

    fn find(&self, args: &Value, clues: &Clues) -> Option<&Inbox> {
        let mut calls: BTreeSet<_> =
            clues.all().filter_map(|id| self.by_id.get(id)).flatten().take(16).collect();
        if calls.is_empty() && self.session_named(clues).is_none() {
            let numbers =
                leaves(args).flat_map(|(_, leaf)| [key(&plain(leaf)), phone_key(&plain(leaf))]);
            calls = numbers
                .filter_map(|number| self.by_number.get(&number))
                .flat_map(|calls| calls.iter().take(2))
                .collect();
        }
        self.calls.get(calls.first().filter(|_| calls.len() == 1)?)
    }
}

impl Extension {
    pub fn add_id(&mut self, id: String) {
        if !id.is_empty() {
            self.directory.book.lock().by_id.entry(id.clone()).or_default().insert(self.number);
            self.ids.push(id);
        }
    }

    pub fn poll_request(&mut self, context: &mut Context) -> Poll<Box<ToolRequest>> {
        self.inbox
            .poll_recv(context)
            .map(|request| request.expect("the directory holds the sender"))
    }

    /// Whether a request that matched no call came while this one was live, for `tool` or else for any.
    pub fn may_have_missed(&self, tool: Option<&str>) -> bool {
        let book = self.directory.book.lock();
        tool.map_or(Some(&book.doubts), |tool| book.last_doubt.get(tool))
            .is_some_and(|last| *last > self.doubts_before)
    }

    /// Takes the call out, and gives the requests that had come for it and are still unanswered.
    pub fn close(&mut self) -> impl Iterator<Item = Box<ToolRequest>> {
        self.withdraw();
        std::iter::from_fn(|| self.inbox.try_recv().ok())
    }

    fn withdraw(&mut self) {
        let (ids, numbers) = (std::mem::take(&mut self.ids), std::mem::take(&mut self.numbers));
        let book = &mut *self.directory.book.lock();
        book.calls.remove(&self.number);
        if book.ended[0].len() >= MOST_ENDED {
            book.ended[1] = std::mem::take(&mut book.ended[0]);
        }
        book.ended[0].extend(ids.iter().map(|id| (id.clone(), ids[0].clone())));
        for (index, keys) in [(&mut book.by_id, &ids), (&mut book.by_number, &numbers)] {
            for key in keys {
                if index
                    .get_mut(key)
                    .is_some_and(|calls| calls.remove(&self.number) && calls.is_empty())
                {
                    index.remove(key);
                }
            }
        }
    }
}

impl Drop for Extension {
    fn drop(&mut self) {
        self.withdraw();
    }
}
