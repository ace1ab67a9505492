//! `ringers demo`.

use std::net::{Ipv4Addr, SocketAddr};

use axum::serve::Listener;
use url::Url;

use super::run::run_project;
use super::signals::Signals;
use super::{Context, Exit, RunOptions, Stop, note, resume, starter};
use crate::record::{RunState, Verb};
use crate::settings::Files;

/// Enough trials for the receptionist's intermittent flaws to show.
const TRIALS: u32 = 5;

pub async fn demo(context: &Context, mut options: RunOptions) -> Result<Exit, Stop> {
    let context = &resume::context_for(&Context { verb: Verb::Demo, ..context.clone() }, &options)?;
    let (listener, url) = listen(0)?;
    let mut overlays = context.overlays.clone();
    overlays.assignments.insert(0, format!("agent.url={url}"));
    let (mut project, _) = context.load(Files::Embedded(starter::files()), &overlays)?;
    // The port differs each time, which must not keep a run from being resumed or merged.
    let recorded_url = &mut project.resolved["settings"]["agent"]["url"];
    if *recorded_url == url {
        *recorded_url = "the demo receptionist".into();
    }
    let shape = options.shape.clone().over(&project.load.shape);
    if !shape.has_size() && shape.rate.is_none() && options.calls.is_empty() {
        options.shape.repeat = Some(TRIALS);
    }
    let server = tokio::spawn(crate::demo::serve(listener, None));
    let ended = run_project(context, &project, &options).await;
    server.abort();
    let (state, exit) = ended?;
    if state != RunState::Finished {
        return Ok(exit);
    }
    let flaws = context
        .overlays
        .profile
        .is_none()
        .then_some("The demo receptionist has flaws on purpose. ");
    note(&format!(
        "\n{}`ringers init` writes this suite out, to point at your own agent.",
        flaws.unwrap_or_default()
    ));
    Ok(Exit::Success)
}

pub async fn serve_demo(context: &Context, port: u16, gateway: Url) -> Result<Exit, Stop> {
    let ((listener, url), mut signals) = (listen(port)?, Signals::catch()?);
    context
        .print(&serde_json::json!({"url": url}), || format!("The demo receptionist is at {url}"))?;
    tokio::select! {
        served = crate::demo::serve(listener, Some(gateway)) => served.map(|()| Exit::Success).map_err(Stop::no_verdict),
        () = signals.next() => Ok(Exit::Interrupted),
    }
}

fn listen(port: u16) -> Result<(impl Listener<Addr = SocketAddr>, String), Stop> {
    let (listener, address) = super::listen((Ipv4Addr::LOCALHOST, port).into())?;
    Ok((listener, format!("http://{address}/v1")))
}
