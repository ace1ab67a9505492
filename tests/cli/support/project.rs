//! Runs the binary in a folder of its own, with a clean environment and a deadline.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::Server;

const DEADLINE: Duration = Duration::from_secs(90);

pub struct Project {
    folder: TempDir,
    commands: AtomicUsize,
}

impl Project {
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), commands: 0.into() }
    }

    /// `more` continues the `[agent]` table, and may open others.
    pub fn calling(agent: &Server, more: &str) -> Self {
        let settings = format!("[agent]\nurl = \"{}\"\ntools = \"inline\"\n{more}", agent.url());
        Self::empty().with("ringers.toml", settings)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn json_lines(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `ringers` with these arguments, split as a shell would.
    pub fn ringers(&self, arguments: &str) -> Output<'_> {
        self.start(arguments, |_| {}).wait()
    }

    /// With `input` on its stdin.
    pub fn feed(&self, arguments: &str, input: &str) -> Output<'_> {
        self.write(".stdin", input);
        self.start(arguments, |command| _ = command.stdin(File::open(self.path(".stdin")).unwrap()))
            .wait()
    }

    /// `ringers run` into a new folder, which the output can read.
    pub fn run(&self, arguments: &str) -> Output<'_> {
        self.start_run(arguments, |_| {}).wait()
    }

    pub fn start_run(&self, arguments: &str, adjust: impl FnOnce(&mut Command)) -> Running<'_> {
        let folder = format!("run-{}", self.commands.load(Relaxed));
        let mut running = self.start(&format!("run --out {folder} {arguments}"), adjust);
        running.folder = folder;
        running
    }

    /// `ringers run --out limited` from a shell that has first run `limits`.
    pub fn run_limited(&self, limits: &str, arguments: &str) -> Output<'_> {
        let line = format!(
            "{limits}; exec '{}' run --out limited {arguments}",
            env!("CARGO_BIN_EXE_ringers")
        );
        self.spawn(Command::new("/bin/sh").args(["-c", &line]), |_| {}).wait().about("limited")
    }

    pub fn start(&self, arguments: &str, adjust: impl FnOnce(&mut Command)) -> Running<'_> {
        self.spawn(
            Command::new(env!("CARGO_BIN_EXE_ringers")).args(shlex::split(arguments).unwrap()),
            adjust,
        )
    }

    fn spawn(&self, command: &mut Command, adjust: impl FnOnce(&mut Command)) -> Running<'_> {
        let number = self.commands.fetch_add(1, Relaxed);
        let logs = ["stdout", "stderr"].map(|stream| format!(".{stream}-{number}"));
        let [stdout, stderr] = logs.each_ref().map(|name| File::create(self.path(name)).unwrap());
        command.current_dir(self.folder.path()).env_clear();
        adjust(command.stdin(Stdio::null()).stdout(stdout).stderr(stderr));
        Running { project: self, child: command.spawn().unwrap(), logs, folder: String::new() }
    }
}

/// Killed when dropped.
pub struct Running<'a> {
    project: &'a Project,
    child: Child,
    logs: [String; 2],
    pub folder: String,
}

impl<'a> Running<'a> {
    pub fn stdout(&self) -> String {
        self.project.read(&self.logs[0])
    }

    pub fn stderr(&self) -> String {
        self.project.read(&self.logs[1])
    }

    /// `name` is INT, TERM or KILL.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Whole lines in the record so far.
    pub fn recorded(&self) -> usize {
        let record = fs::read(self.project.path(&format!("{}/calls.jsonl", self.folder)));
        record.unwrap_or_default().iter().filter(|byte| **byte == b'\n').count()
    }

    pub fn wait_until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !holds(self) {
            assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}\n{}", self.stderr());
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn wait(mut self) -> Output<'a> {
        self.wait_until("the exit", |this| this.child.try_wait().unwrap().is_some());
        Output {
            project: self.project,
            code: self.child.wait().unwrap().code(),
            stdout: self.stdout(),
            stderr: self.stderr(),
            folder: self.folder.clone(),
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub struct Output<'a> {
    project: &'a Project,
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// The run folder, after [`Project::run`].
    pub folder: String,
}

impl Output<'_> {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// On stdout or stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{}\n{}", self.stdout, self.stderr);
        assert!(all.contains(text), "no {text:?} in:\n{all}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn summary(&self) -> Value {
        self.project.json(&format!("{}/summary.json", self.folder))
    }

    /// Reads another run folder than the one that the command made.
    pub fn about(self, folder: &str) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// In order of scenario and trial.
    pub fn calls(&self) -> Vec<Value> {
        let mut calls = self.project.json_lines(&format!("{}/calls.jsonl", self.folder));
        calls.sort_by_key(|call| (call["scenario"].to_string(), call["trial"].as_u64()));
        calls
    }

    pub fn grade(&self, call: &str) -> Value {
        let grades = self.project.json_lines(&format!("{}/grades.jsonl", self.folder));
        grades.into_iter().find(|grade| grade["call"] == call).unwrap()
    }
}
