//! The run folder. Its files are only ever appended to, or replaced by rename.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Call, FORMAT, Grade, Journal, Manifest, NewGrades, Note};

const BATCH_BYTES: u64 = 1 << 20;
const MANIFEST: &str = "run.json";
pub(super) const CALLS: &str = "calls.jsonl";
pub(super) const GRADES: &str = "grades.jsonl";
pub(super) const NOTES: &str = "load.jsonl";
pub(super) const CUT: &str = "cut.jsonl";
const REPORTS: [&str; 3] = ["summary.json", "report.html", "junit.xml"];

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{0} already holds a run, which is never overwritten; choose another folder")]
    Taken(PathBuf),
    #[error("{0} is not a run folder: it has no run.json")]
    NotARun(PathBuf),
    #[error("a run is still writing to {0}")]
    InUse(PathBuf),
    #[error("there is no run in {0} yet")]
    NoRuns(PathBuf),
    #[error("{0} is in format {1}, and this version reads up to format {FORMAT}; upgrade Ringers")]
    TooNew(PathBuf, u32),
    #[error("{path}: {source}")]
    Io { path: PathBuf, source: io::Error },
    #[error("{path}:{line} is damaged: {source}")]
    Damaged { path: PathBuf, line: usize, source: serde_json::Error },
}

pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    move |source| FolderError::Io { path: path.into(), source }
}

/// Where a file is written before it is renamed to `path`.
pub(super) fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.new", path.file_name().unwrap_or_default().display()))
}

/// Writes a whole file, so that a reader sees the old one or the new one.
pub fn replace(path: &Path, contents: &str) -> Result<(), FolderError> {
    let write = || {
        let mut file = File::create(draft_of(path))?;
        writeln!(file, "{}", contents.trim_end())?;
        file.sync_data()?;
        fs::rename(draft_of(path), path)
    };
    write().map_err(at(path))
}

/// Keeps other writers out until it is dropped or the process ends, however it does.
pub struct Lock {
    _file: File,
}

#[derive(Clone)]
pub struct RunFolder {
    path: PathBuf,
}

impl RunFolder {
    pub fn open(path: &Path) -> Result<Self, FolderError> {
        if !path.join(MANIFEST).is_file() {
            return Err(FolderError::NotARun(path.into()));
        }
        Ok(Self { path: path.into() })
    }

    /// The run under `runs` that started last.
    pub fn last(runs: &Path) -> Result<Self, FolderError> {
        let folders = fs::read_dir(runs).into_iter().flatten().flatten();
        let opened = folders.filter_map(|entry| Self::open(&entry.path()).ok());
        let dated = opened.filter_map(|folder| Some((folder.manifest().ok()?.started, folder)));
        let last = dated.max_by_key(|(started, _)| *started);
        last.map(|(_, folder)| folder).ok_or_else(|| FolderError::NoRuns(runs.into()))
    }

    /// Fails if starting a run at `path` would overwrite anything.
    pub fn check_free(path: &Path) -> Result<(), FolderError> {
        let mut names = [MANIFEST, CALLS, GRADES, NOTES].into_iter().chain(REPORTS);
        if names.any(|name| path.join(name).exists()) {
            return Err(FolderError::Taken(path.into()));
        }
        Ok(())
    }

    pub fn create(path: &Path, manifest: &Manifest) -> Result<(Self, Journal), FolderError> {
        Self::check_free(path)?;
        fs::create_dir_all(path).map_err(at(path))?;
        // Of two runs that race for one folder, only one can create this.
        File::create_new(path.join(CALLS)).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => FolderError::Taken(path.into()),
            _ => at(path)(error),
        })?;
        let folder = Self { path: path.into() };
        let mut journal = folder.rewrite()?;
        journal.commit()?;
        folder.write_manifest(manifest)?;
        Ok((folder, journal))
    }

    /// A new run in `runs`, called `name` or, if that is taken, `name` and a number.
    pub fn create_under(
        runs: &Path,
        name: &str,
        manifest: &Manifest,
    ) -> Result<(Self, Journal), FolderError> {
        let names =
            [name.to_owned()].into_iter().chain((2..).map(|count: u32| format!("{name}-{count}")));
        let mut attempts = names.map(|name| Self::create(&runs.join(name), manifest));
        attempts
            .find(|made| !matches!(made, Err(FolderError::Taken(_))))
            .expect("the numbers do not run out")
    }

    /// An empty journal, which replaces the folder's record when it is committed.
    pub fn rewrite(&self) -> Result<Journal, FolderError> {
        Journal::draft(&self.path, self.lock()?)
    }

    pub fn lock(&self) -> Result<Lock, FolderError> {
        let file = File::create(self.path.join(".lock")).map_err(at(&self.path))?;
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Err(FolderError::InUse(self.path.clone())),
            // Where the file system has no locks, the run goes on without one.
            _ => Ok(Lock { _file: file }),
        }
    }

    /// Only for one who holds the lock.
    pub fn new_grades(&self) -> Result<NewGrades, FolderError> {
        NewGrades::draft(&self.path)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn manifest(&self) -> Result<Manifest, FolderError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = self.path.join(MANIFEST);
        let bytes = fs::read(&path).map_err(at(&path))?;
        let damaged = |source: serde_json::Error| FolderError::Damaged {
            path: path.clone(),
            line: source.line(),
            source,
        };
        match serde_json::from_slice(&bytes).map_err(damaged)? {
            Versioned { format } if format > FORMAT => Err(FolderError::TooNew(path, format)),
            _ => serde_json::from_slice(&bytes).map_err(damaged),
        }
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<(), FolderError> {
        replace(
            &self.path.join(MANIFEST),
            &serde_json::to_string_pretty(manifest).expect("string keys only"),
        )
    }

    pub fn calls(
        &self,
    ) -> Result<impl Iterator<Item = Result<Call, FolderError>> + use<>, FolderError> {
        lines(self.path.join(CALLS))
    }

    pub fn grades(
        &self,
    ) -> Result<impl Iterator<Item = Result<Grade, FolderError>> + use<>, FolderError> {
        lines(self.path.join(GRADES))
    }

    /// Each call with its grade, in flat memory.
    pub fn graded_calls(
        &self,
    ) -> Result<impl Iterator<Item = Result<(Call, Grade), FolderError>> + use<>, FolderError> {
        let mut grades = self.grades()?;
        Ok(self.calls()?.map(move |call| {
            let (call, grade) = (call?, grades.next().transpose()?);
            let grade = Grade::of(&call, grade);
            Ok((call, grade))
        }))
    }

    /// The calls on these lines of the record, counted from 0. No other line is parsed.
    pub fn graded_calls_at(
        &self,
        wanted: &BTreeSet<u64>,
        mut take: impl FnMut(u64, Call, Grade),
    ) -> Result<(), FolderError> {
        let paths = [CALLS, GRADES].map(|name| self.path.join(name));
        let [calls, grades] = paths.each_ref().map(|path| File::open(path).map_err(at(path)));
        let mut readers = [calls?, grades?].map(|file| BufReader::with_capacity(1 << 16, file));
        let (mut next, mut texts) = (0, [String::new(), String::new()]);
        for &line in wanted {
            for ((reader, text), path) in readers.iter_mut().zip(&mut texts).zip(&paths) {
                text.clear();
                let skipped = (next..line).try_for_each(|_| reader.skip_until(b'\n').map(drop));
                skipped.and_then(|()| reader.read_line(text)).map_err(at(path))?;
            }
            next = line + 1;
            let damaged = |source| FolderError::Damaged {
                path: paths[0].clone(),
                line: next as usize,
                source,
            };
            let call: Call = serde_json::from_str(&texts[0]).map_err(damaged)?;
            let grade = Grade::of(&call, serde_json::from_str(&texts[1]).ok());
            take(line, call, grade);
        }
        Ok(())
    }

    pub fn notes(
        &self,
    ) -> Result<impl Iterator<Item = Result<Note, FolderError>> + use<>, FolderError> {
        lines(self.path.join(NOTES))
    }
}

/// Parsed a batch at a time, on every core.
fn lines<T: DeserializeOwned + Send>(
    path: PathBuf,
) -> Result<impl Iterator<Item = Result<T, FolderError>>, FolderError> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(&path).map_err(at(&path))?);
    let (mut bytes, mut read) = (Vec::new(), 0);
    let batches = std::iter::from_fn(move || {
        bytes.clear();
        let filled = (&mut reader).take(BATCH_BYTES).read_to_end(&mut bytes);
        if let Err(error) = filled.and_then(|_| reader.read_until(b'\n', &mut bytes)) {
            return Some((vec![Err(at(&path)(error))], false));
        }
        // A last line with no end was torn by a kill or a full disk, or is still being written.
        let ends = memchr::memchr_iter(b'\n', &bytes);
        let lines: Vec<_> = ends
            .scan(0, |start, end| Some(&bytes[std::mem::replace(start, end + 1)..end]))
            .collect();
        let parsed = lines.par_iter().enumerate().map(|(at, line)| {
            serde_json::from_slice(line).map_err(|source| FolderError::Damaged {
                path: path.clone(),
                line: read + at + 1,
                source,
            })
        });
        let parsed: Vec<_> = parsed.collect();
        read += lines.len();
        // Whatever follows a torn line was written after it was read.
        Some(parsed)
            .filter(|parsed| !parsed.is_empty())
            .map(|parsed| (parsed, bytes.ends_with(b"\n")))
    });
    Ok(batches
        .scan(true, |goes_on, (parsed, is_whole)| {
            std::mem::replace(goes_on, is_whole).then_some(parsed)
        })
        .flatten())
}
