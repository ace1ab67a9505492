//! Appends calls and their grades to the run folder, line for line.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::folder::at;
use super::{FolderError, Grade};

/// Bytes of calls gathered before they are written without waiting for a flush.
const BATCH: usize = 1 << 16;

pub struct Journal {
    calls: Lines,
    grades: Lines,
}

struct Lines {
    path: PathBuf,
    file: File,
    unwritten: Vec<u8>,
}

impl Lines {
    fn open(path: &Path) -> Result<Self, FolderError> {
        let file = File::options().append(true).create(true).open(path).map_err(at(path))?;
        Ok(Self { path: path.into(), file, unwritten: Vec::new() })
    }

    fn flush(&mut self) -> Result<(), FolderError> {
        let written = self.file.write_all(&self.unwritten);
        self.unwritten.clear();
        written.map_err(at(&self.path))
    }
}

impl Journal {
    pub(super) fn open(calls: &Path, grades: &Path) -> Result<Self, FolderError> {
        Ok(Self { calls: Lines::open(calls)?, grades: Lines::open(grades)? })
    }

    /// `call` is a [`super::Call`] as one line of JSON.
    pub fn append(&mut self, call: &str, grade: &Grade) -> Result<(), FolderError> {
        self.calls.unwritten.extend(call.as_bytes());
        self.calls.unwritten.push(b'\n');
        serde_json::to_writer(&mut self.grades.unwritten, grade).expect("string keys only");
        self.grades.unwritten.push(b'\n');
        if self.calls.unwritten.len() < BATCH { Ok(()) } else { self.flush() }
    }

    /// Hands everything to the operating system, after which killing us loses nothing.
    pub fn flush(&mut self) -> Result<(), FolderError> {
        // Calls first: a grade can be worked out again.
        self.calls.flush()?;
        self.grades.flush()
    }

    pub fn close(mut self) -> Result<(), FolderError> {
        self.flush()?;
        [self.calls, self.grades]
            .iter()
            .try_for_each(|lines| lines.file.sync_data().map_err(at(&lines.path)))
    }
}
