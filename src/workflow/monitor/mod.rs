//! `ringers monitor`. A call is put on disk first, and graded afterwards, so that no sender waits on the judge.

mod intake;
mod watch;

use std::cell::RefCell;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use intake::Delivery;
use jiff::Timestamp;
use tokio::sync::mpsc;
use url::Url;
use watch::Watch;

use super::ledger::Ledger;
use super::recorder::mask;
use super::signals::Signals;
use super::writing::Drafts;
use super::{Context, Exit, Stop, warned};
use crate::grade::Grading;
use crate::http::HTTP;
use crate::project::{Outline, Overlays};
use crate::record::{Call, FolderError, Invocation, Journal, Manifest, RunFolder, RunState, Verb};
use crate::settings::Purpose;

const USUAL_SAMPLE: &str = "judge.sample=0.1";
const BATCH: usize = 256;
/// Calls that may wait for their grades before senders are made to wait too.
const BACKLOG: usize = 10_000;

/// What the two stages share. Neither holds it across a wait.
struct Record {
    folder: RunFolder,
    journal: Journal,
    ledger: Ledger,
}

pub async fn monitor(
    context: &Context,
    out: Option<PathBuf>,
    listen: Option<SocketAddr>,
) -> Result<Exit, Stop> {
    let (Outline { grading, monitor: settings, .. }, set) = load(context)?;
    let alert_url = settings.alert_url.map(|text| {
        Url::parse(&text)
            .ok()
            .filter(|url| HTTP.contains(&url.scheme()))
            .ok_or(Stop::bad_input("monitor.alert_url is not an http or https URL"))
    });
    let alert_url = alert_url.transpose()?;
    let mut signals = Signals::catch().map_err(Stop::no_verdict)?;
    let ((sender, deliveries), unread) = (mpsc::channel(BATCH), Arc::<AtomicU64>::default());
    let invocation = Invocation { verb: Verb::Monitor, set, ..context.invocation() };
    let record =
        RefCell::new(open(out.unwrap_or_else(|| context.dir.join("runs/monitor")), invocation)?);
    let (mut watch, ungraded) = Watch::resume(&grading, &record, settings.margin, alert_url)?;
    if let Some(address) = listen {
        intake::serve(address, settings.senders, sender.clone())?;
    }
    let receipts = listen.is_none().then(|| intake::read_stdin(sender, unread.clone()));

    let (to_grade, recorded) = mpsc::channel(BACKLOG);
    let both = async {
        tokio::try_join!(
            take(deliveries, &record, &grading, to_grade),
            watch.grade(ungraded, recorded)
        )
    };
    let was_interrupted = tokio::select! {
        done = both => done.map(|_| false).map_err(|error| Stop::no_verdict(format!("calls cannot be recorded: {error}")))?,
        () = signals.next() => true,
    };
    if let Some(receipts) = receipts.filter(|_| !was_interrupted) {
        _ = receipts.join();
    }
    record.borrow_mut().ledger.manifest.state = RunState::Finished;
    let summary = watch.finish().await?;
    let Record { folder, ledger, .. } = &*record.borrow();
    Context { is_emitting: true, ..context.clone() }.conclude(folder, &ledger.manifest, &summary);
    Ok(match (was_interrupted, unread.load(Relaxed)) {
        (true, _) => Exit::Interrupted,
        (_, 1..) => Exit::BadInput,
        _ => Exit::Success,
    })
}

/// With the `--set` under which it was loaded. Production has too many calls to judge them all unasked.
fn load(context: &Context) -> Result<(Outline, Vec<String>), Stop> {
    let mut overlays = Overlays { purpose: Purpose::Monitoring, ..context.overlays.clone() };
    let load = |overlays: &Overlays| {
        Ok::<_, Stop>(Outline::load(
            context.files_with(Drafts::new())?,
            &context.dir.join(".env"),
            overlays,
        ))
    };
    let (mut outline, _) = warned(load(&overlays)?)?;
    if outline.grading.judge.is_some() && outline.resolved["settings"]["judge"]["sample"].is_null()
    {
        overlays.assignments.push(USUAL_SAMPLE.into());
        (outline, _) = load(&overlays)??;
    }
    let set = overlays
        .assignments
        .iter()
        .map(|change| outline.grading.secrets.mask(change).into())
        .collect();
    Ok((outline, set))
}

/// The journal is a draft, into which what the folder holds has yet to be copied.
fn open(path: PathBuf, invocation: Invocation) -> Result<Record, Stop> {
    if RunFolder::check_free(&path).is_ok() {
        RunFolder::create(&path, &Manifest::unplanned(invocation.clone(), "production".into()))?;
    }
    let folder = RunFolder::open(&path)?;
    let manifest = folder.manifest()?;
    if !manifest.is_imported() {
        return Err(Stop::bad_input(format!(
            "{} holds test calls, to which production calls are never added; choose another folder",
            path.display()
        )));
    }
    let ledger = Ledger::new(Manifest { invocation, state: RunState::Running, ..manifest });
    Ok(Record { journal: folder.rewrite()?, folder, ledger })
}

async fn take(
    mut deliveries: mpsc::Receiver<Delivery>,
    record: &RefCell<Record>,
    grading: &Grading,
    to_grade: mpsc::Sender<Call>,
) -> Result<(), FolderError> {
    let mut batch = Vec::new();
    while deliveries.recv_many(&mut batch, BATCH).await > 0 {
        let calls = record.borrow_mut().store(&mut batch, grading)?;
        for call in calls {
            _ = to_grade.send(call).await;
        }
    }
    Ok(())
}

impl Record {
    /// Gives the calls that are new. Every sender has its receipt by then.
    fn store(
        &mut self,
        batch: &mut Vec<Delivery>,
        grading: &Grading,
    ) -> Result<Vec<Call>, FolderError> {
        let (mut calls, mut receipts) = (Vec::new(), Vec::new());
        for Delivery { mut incoming, receipt } in batch.drain(..) {
            let id = incoming.call.id.clone();
            incoming.call.began.get_or_insert_with(Timestamp::now);
            mask(&mut incoming.call, &grading.secrets);
            let admitted =
                (!incoming.call.synthetic).then(|| self.ledger.admit(incoming)).transpose();
            let outcome = admitted.map(|admitted| match admitted {
                None => (id, "synthetic"),
                Some(None) => (id, "repeat"),
                Some(Some(call)) => (calls.push_mut(call).id.clone(), "recorded"),
            });
            receipts.push((receipt, outcome));
        }
        self.save_manifest(grading)?;
        calls.iter().try_for_each(|call| self.journal.append_call(call))?;
        self.journal.sync()?;
        receipts.into_iter().for_each(|(receipt, outcome)| _ = receipt.send(outcome));
        Ok(calls)
    }

    fn save_manifest(&mut self, grading: &Grading) -> Result<(), FolderError> {
        if std::mem::take(&mut self.ledger.is_amended) {
            grading.sign(&mut self.ledger.manifest);
            self.folder.write_manifest(&self.ledger.manifest)?;
        }
        Ok(())
    }
}
