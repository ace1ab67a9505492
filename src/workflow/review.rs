//! `ringers review`: the report on loopback, with actions. Its address holds a token, which every request needs.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use axum::extract::{Path as Segments, Request, State};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use http::StatusCode;
use http::header::{CACHE_CONTROL, REFERRER_POLICY, X_FRAME_OPTIONS};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_http::services::ServeFile;
use tower_service::Service;

use super::grading::tally_of;
use super::promote::promote_script;
use super::signals::Signals;
use super::{Context, Exit, Stop, listen};
use crate::grade::labels::{Labels, SAVED};
use crate::http::is_token;
use crate::record::{Outcome, RunFolder, replace};
use crate::report::{Commands, Page, run_page};
use crate::settings::read_text;

struct Desk {
    context: Context,
    folder: RunFolder,
    token: String,
    page: Bytes,
    /// The checks on each call.
    checks: HashMap<String, Vec<Arc<str>>>,
    /// Held while a file is being changed.
    pen: Mutex<()>,
}

#[derive(Deserialize)]
struct Action {
    #[serde(default)]
    call: String,
    check: Option<String>,
    label: Option<Outcome>,
}

pub async fn review(context: &Context, run: &Path, port: u16) -> Result<Exit, Stop> {
    let folder = context.open(run)?;
    let manifest = folder.manifest()?;
    let summary = tally_of(&folder, &manifest)?.summary(&manifest);
    let page = run_page(
        Page::Review,
        &folder,
        &summary,
        &manifest,
        &Commands::new(folder.path(), &manifest),
    )?;
    let checks = folder.grades()?.map(|grade| {
        grade.map(|grade| (grade.call, grade.checks.into_iter().map(|check| check.name).collect()))
    });
    let (checks, token) =
        (checks.collect::<Result<_, _>>()?, format!("{:032x}", rand::random::<u128>()));
    let desk = Desk {
        context: context.clone(),
        folder,
        token,
        page: page.into(),
        checks,
        pen: Mutex::default(),
    };
    desk.labels()?;

    let (listener, address) = listen((Ipv4Addr::LOCALHOST, port).into())?;
    let (url, mut signals) = (format!("http://{address}/{}/", desk.token), Signals::catch()?);
    context.print(&json!({"url": url}), || format!("Open this page. Ctrl-C stops it.\n{url}"))?;
    let routes = Router::new()
        .route("/{token}/", get(show))
        .route("/{token}/{action}", post(act))
        .route("/{token}/audio/{file}", get(play));
    tokio::select! {
        served = axum::serve(listener, routes.with_state(desk.into())) => served.map_err(Stop::no_verdict)?,
        () = signals.next() => {}
    }
    Ok(Exit::Success)
}

async fn show(State(desk): State<Arc<Desk>>, Segments(token): Segments<String>) -> Response {
    if !is_token(&token, &desk.token) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let private =
        [(CACHE_CONTROL, "no-store"), (REFERRER_POLICY, "no-referrer"), (X_FRAME_OPTIONS, "DENY")];
    (private, Html(desk.page.clone())).into_response()
}

async fn play(
    State(desk): State<Arc<Desk>>,
    Segments((token, file)): Segments<(String, String)>,
    request: Request,
) -> Response {
    let call = file
        .strip_suffix(".wav")
        .filter(|call| is_token(&token, &desk.token) && desk.checks.contains_key(*call));
    match call.and_then(|call| desk.folder.audio_file(call)) {
        Some(wav) => ServeFile::new(wav).call(request).await.into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn act(
    State(desk): State<Arc<Desk>>,
    Segments((token, name)): Segments<(String, String)>,
    body: Bytes,
) -> Response {
    if !is_token(&token, &desk.token) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let _pen = desk.pen.lock();
    let done = serde_json::from_slice(&body).map_err(Stop::bad_input).and_then(|action: Action| {
        match &*name {
            "labels" => desk.label(action),
            "promote" => promote_script(&desk.context, &desk.folder, &action.call)
                .map(|promoted| json!({"message": promoted.text()})),
            _ => Err(Stop::bad_input("there is no such action")),
        }
    });
    match done {
        Ok(reply) => Json(reply).into_response(),
        Err(Stop { message, .. }) => {
            (StatusCode::BAD_REQUEST, Json(json!({"error": message.trim_start_matches("error: ")})))
                .into_response()
        }
    }
}

impl Desk {
    /// Read each time, as another reviewer may be adding to them.
    fn labels(&self) -> Result<Labels, Stop> {
        let path = self.folder.path().join(SAVED);
        Ok(if path.exists() { Labels::read(&read_text(&path)?)? } else { Labels::default() })
    }

    /// Gives every label. With no check it changes none.
    fn label(&self, Action { call, check, label }: Action) -> Result<Value, Stop> {
        let mut labels = self.labels()?;
        if let Some(check) = check {
            let is_known = self
                .checks
                .get(&call)
                .is_some_and(|names| names.iter().any(|name| **name == *check));
            if !is_known || label == Some(Outcome::Error) {
                return Err(Stop::bad_input(
                    "the run has no such call and check, or that is no label",
                ));
            }
            labels.set(call, check, label);
            replace(&self.folder.path().join(SAVED), &labels.text())?;
        }
        Ok(json!({"labels": labels.by_call}))
    }
}
