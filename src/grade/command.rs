//! `kind = "command"`: the user's own grader, as one process that answers each line with a line.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::evidence::why_unfit;
use super::finding::{Applied, Finding};
use crate::json::plain;
use crate::record::{Call, Outcome};
use crate::settings::{Secrets, Setting, Table};

const TIMEOUT: Duration = Duration::from_secs(60);
const TIME_TO_EXIT: Duration = Duration::from_secs(2);
/// Failures in a row after which it is not started again: if it has never answered, and if it has.
const MOST_FAILURES: [u32; 2] = [3, 20];
const LONGEST_LINE: u64 = 1 << 20;
const SHAPE: &str = r#"answer each line with {"call": ID, "result": "pass", "fail", "n/a" or "error", "reason": TEXT}"#;

pub struct Grader {
    words: Vec<String>,
    folder: PathBuf,
    timeout: Duration,
    state: Mutex<State>,
    pub interrupted: CancellationToken,
}

#[derive(Default)]
struct State {
    process: Option<Process>,
    failures: u32,
    has_answered: bool,
    last_failure: String,
}

struct Process {
    /// Kept, since a child that has been waited for no longer tells it.
    id: Option<u32>,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Grader {
    pub fn read(table: &mut Table) -> Option<Self> {
        let timeout = table.read("timeout", Setting::duration).unwrap_or(TIMEOUT);
        let command = table
            .need("command", "add the program to run, as in command = \"python3 grader.py\"")?;
        let split = |line: &str| {
            shlex::split(line)
                .filter(|words| !words.is_empty())
                .ok_or("write a program and its arguments, with every quote closed".into())
        };
        let words = if command.is_list() {
            command.at_least_one(Setting::text)
        } else {
            command.parse(split)
        }?;
        let (state, interrupted) = Default::default();
        Some(Self { words, folder: command.loader.folder(), timeout, state, interrupted })
    }

    pub(super) async fn ask(&self, check: &str, call: &Call, secrets: &Secrets) -> Applied {
        if let Some(why) = why_unfit(call) {
            return Ok(Finding::not_applicable(why));
        }
        let state = &mut *self.state.lock().await;
        if state.failures >= MOST_FAILURES[usize::from(state.has_answered)] {
            return Err(format!("it was given up on, as {}", state.last_failure).into());
        }
        let asked = self.interrupted.run_until_cancelled(timeout(
            self.timeout,
            self.exchange(&mut state.process, check, call),
        ));
        let late = |_| {
            Err(format!(
                "it did not answer in {:?}; does it give the call's id, and flush each line?",
                self.timeout
            ))
        };
        match asked.await.ok_or("grading was interrupted")?.unwrap_or_else(late) {
            Ok((outcome, reason)) => {
                (state.failures, state.has_answered) = (0, true);
                Ok(Finding::new(outcome, secrets.mask(&reason)))
            }
            Err(why) => {
                let last_failure =
                    secrets.mask(&format!("`{}` failed: {why}", self.words.join(" "))).into_owned();
                state.process.take().into_iter().for_each(|process| end_group(process.id));
                (state.failures, state.last_failure) = (state.failures + 1, last_failure);
                Err(state.last_failure.clone().into())
            }
        }
    }

    fn start(&self) -> Result<Process, String> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(&self.folder).env("PYTHONUNBUFFERED", "1");
        #[cfg(unix)]
        command.process_group(0);
        let started =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
        let mut child = started.map_err(|error| format!("it cannot be started: {error}"))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Process { id: child.id(), child, input, output: BufReader::new(output) })
    }

    async fn exchange(
        &self,
        process: &mut Option<Process>,
        check: &str,
        call: &Call,
    ) -> Result<(Outcome, String), String> {
        let Process { child, input, output, .. } = match process {
            Some(process) => process,
            unstarted => unstarted.insert(self.start()?),
        };
        let mut line = format!(r#"{{"check":{},"#, json!(check)).into_bytes();
        line.extend(&serde_json::to_vec(call).expect("string keys only")[1..]);
        line.push(b'\n');
        // A failed write shows in the reading.
        let (_, answer) = tokio::join!(input.write_all(&line), next_answer(output, &call.id));
        let Some(answer) = answer? else {
            return Err(child.wait().await.map_or_else(
                |error| error.to_string(),
                |status| format!("it ended with {status}"),
            ));
        };
        let outcome = serde_json::from_value(plain(&answer["result"]).to_lowercase().into());
        let outcome =
            outcome.map_err(|_| format!("its result was {}; {SHAPE}", answer["result"]))?;
        Ok((
            outcome,
            answer.get("reason").filter(|reason| !reason.is_null()).map_or_default(plain).into(),
        ))
    }

    /// Closes its input and lets it finish.
    pub async fn dismiss(&self) {
        if let Some(Process { id, mut child, input, .. }) = self.state.lock().await.process.take() {
            drop(input);
            _ = timeout(TIME_TO_EXIT, child.wait()).await;
            end_group(id);
        }
    }

    /// Lets one that was given up on be started again.
    pub async fn forgive(&self) {
        self.state.lock().await.failures = 0;
    }
}

/// Dropping a child kills it alone, and it may be only a wrapper round the grader.
fn end_group(id: Option<u32>) {
    #[cfg(unix)]
    if let Some(group) = id.and_then(|id| id.try_into().ok()) {
        _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(group), nix::sys::signal::SIGKILL);
    }
}

/// Nothing, if the output ends. An answer must name its call, so that no stray line can shift the verdicts.
async fn next_answer(
    output: &mut BufReader<ChildStdout>,
    id: &str,
) -> Result<Option<Value>, String> {
    loop {
        let mut line = Vec::new();
        if output
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .await
            .map_err(|error| error.to_string())?
            == 0
        {
            return Ok(None);
        }
        let answer = serde_json::from_slice::<Value>(&line).unwrap_or_default();
        match (answer.get("result"), answer.get("call").map(plain)) {
            (Some(_), None) => return Err(format!("its answer did not name the call; {SHAPE}")),
            (_, Some(call)) if call == id => return Ok(Some(answer)),
            _ => {}
        }
    }
}
