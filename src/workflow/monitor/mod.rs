//! `ringers monitor`. A call is put on disk first, and graded afterwards, so that no sender waits on the judge.

mod alarm;
mod grader;
mod intake;
mod record;

use std::cell::RefCell;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use alarm::{Alarm, Pace};
use futures_util::future::join_all;
use intake::Delivery;
use record::Record;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::TaskTracker;

use super::grading::weight;
use super::signals::Signals;
use super::writing::Drafts;
use super::{Context, Exit, Stop, note, warned};
use crate::grade::Grading;
use crate::project::{Outline, Overlays};
use crate::record::{Call, FolderError, Invocation, RunState, Verb};
use crate::settings::Purpose;

const USUAL_SAMPLE: &str = "judge.sample=0.1";
const BATCH: usize = 64;
/// What may wait for the checks before senders are made to wait too: calls, and bytes of them.
const BACKLOG: usize = 10_000;
const BACKLOG_BYTES: usize = 32 << 20;

/// A call, with its share of the backlog.
type Waiting = (Call, OwnedSemaphorePermit);

pub async fn monitor(
    context: &Context,
    out: Option<PathBuf>,
    listen: Option<SocketAddr>,
) -> Result<Exit, Stop> {
    let (Outline { grading, monitor: settings, .. }, set) = load(context)?;
    let mut signals = Signals::catch()?;
    let ((sender, deliveries), unread) = (mpsc::channel(BATCH), Arc::<AtomicU64>::default());
    if let Some(address) = listen {
        intake::serve(address, settings.senders, sender.clone())?;
    }
    let invocation = Invocation { verb: Verb::Monitor, set, ..context.invocation() };
    let alarm = Alarm::new(&grading, settings.margin, settings.alert_url);
    let (record, ungraded) = Record::open(
        out.unwrap_or_else(|| context.dir.join("runs/monitor")),
        invocation,
        &grading,
        &alarm,
    )?;
    // The stages share it, and none holds it across a wait.
    let record = RefCell::new(record);
    let receipts = listen.is_none().then(|| intake::read_stdin(sender, unread.clone()));

    let ((to_weigh, stored), (to_grade, weighed)) =
        (mpsc::channel(BACKLOG), mpsc::channel(BACKLOG));
    let stages = async {
        tokio::try_join!(
            store((ungraded, deliveries), &record, &grading, to_weigh),
            weigh(stored, &record, (&grading, &alarm), to_grade),
            grader::grade(weighed, &record, &grading, &alarm),
        )
    };
    let writers = TaskTracker::new();
    let ended = tokio::select! {
        done = stages => done.map(|_| false),
        Err(error) = grader::keep_report_fresh(&record, &writers) => Err(error),
        () = signals.next() => Ok(true),
    };
    let was_interrupted =
        ended.map_err(|error| Stop::no_verdict(format!("calls cannot be recorded: {error}")))?;
    if let Some(receipts) = receipts.filter(|_| !was_interrupted) {
        _ = receipts.join();
    }
    join_all(grading.graders().map(|grader| grader.dismiss())).await;
    let mut record = record.into_inner();
    record.ledger.manifest.state = RunState::Finished;
    // An older report must not land on top of the last.
    writers.close();
    writers.wait().await;
    let summary = record.report()?()?;
    Context { is_emitting: true, ..context.clone() }.conclude(
        &record.folder,
        &record.ledger.manifest,
        &summary,
    )?;
    if was_interrupted {
        note(
            "Any call that is recorded and not counted here is graded when `monitor` starts again.",
        );
    }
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

async fn store(
    (mut calls, mut deliveries): (Vec<Call>, mpsc::Receiver<Delivery>),
    record: &RefCell<Record>,
    grading: &Grading,
    next: mpsc::Sender<Waiting>,
) -> Result<(), FolderError> {
    let (mut batch, room) = (Vec::new(), Arc::new(Semaphore::new(BACKLOG_BYTES)));
    loop {
        for call in calls {
            let share =
                room.clone().acquire_many_owned(weight(&call).min(BACKLOG_BYTES) as u32).await;
            _ = next.send((call, share.expect("it is never closed"))).await;
        }
        if deliveries.recv_many(&mut batch, BATCH).await == 0 {
            return Ok(());
        }
        calls = record.borrow_mut().store(&mut batch, grading)?;
    }
}

async fn weigh(
    mut stored: mpsc::Receiver<Waiting>,
    record: &RefCell<Record>,
    (grading, alarm): (&Grading, &Alarm<'_>),
    next: mpsc::Sender<Waiting>,
) -> Result<(), FolderError> {
    while let Some((call, share)) = stored.recv().await {
        let grade = grading.checks(&call.scenario).grade_exactly(&grading.as_declared(&call));
        alarm.weigh((&call, &grade), Pace::Exact, record).await?;
        _ = next.send((call, share)).await;
    }
    Ok(())
}
