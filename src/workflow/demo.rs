//! `ringers demo`.

use std::net::Ipv4Addr;

use tokio::net::{TcpListener, TcpSocket};

use super::run::run_project;
use super::{Context, Exit, RunOptions, Stop, note, starter};
use crate::record::RunState;
use crate::settings::Files;

/// Enough trials for the receptionist's intermittent flaws to show.
const TRIALS: u64 = 5;
const BACKLOG: u32 = 65_535;

pub async fn demo(context: &Context, mut options: RunOptions) -> Result<Exit, Stop> {
    let (listener, url) = listen(0)?;
    let mut overlays = context.overlays.clone();
    overlays.assignments.insert(0, format!("agent.url={url}"));
    let (project, _) = context.load(Files::Embedded(starter::files()), &overlays)?;
    if options.calls.is_empty() {
        options.repeat.get_or_insert(TRIALS);
    }
    let server = tokio::spawn(crate::demo::serve(listener));
    let ended = run_project(context, "demo", &project, &options).await;
    server.abort();
    let (state, exit) = ended?;
    if state != RunState::Finished {
        return Ok(exit);
    }
    note(
        "\nThe demo receptionist has flaws on purpose. `ringers init` writes this suite out, to point at your own agent.",
    );
    Ok(Exit::Success)
}

pub async fn serve_demo(context: &Context, port: u16) -> Result<Exit, Stop> {
    let (listener, url) = listen(port)?;
    context
        .print(&serde_json::json!({"url": url}), || format!("The demo receptionist is at {url}"));
    tokio::select! {
        served = crate::demo::serve(listener) => served.map(|()| Exit::Success).map_err(Stop::no_verdict),
        _ = tokio::signal::ctrl_c() => Ok(Exit::Interrupted),
    }
}

fn listen(port: u16) -> Result<(TcpListener, String), Stop> {
    let bind = || {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
        let url = format!("http://{}/v1", socket.local_addr()?);
        Ok((socket.listen(BACKLOG)?, url))
    };
    bind().map_err(|error: std::io::Error| {
        Stop::bad_input(format!("cannot listen on port {port}: {error}"))
    })
}
