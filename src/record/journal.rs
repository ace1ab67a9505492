//! Appends calls and their grades to the run folder, line for line, and notes on the load.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::folder::{CALLS, CUT, GRADES, NOTES, at, draft_of};
use super::{Call, FolderError, Grade, Lock, Note};

/// Bytes gathered before they are written without waiting for a flush.
const BATCH: usize = 1 << 16;

/// Only one is open on a folder at a time.
pub struct Journal {
    calls: Lines,
    grades: Lines,
    notes: Lines,
    cut: Option<Lines>,
    _lock: Lock,
}

/// A file that takes the place of any earlier one when it is committed.
struct Lines {
    path: PathBuf,
    file: File,
    unwritten: Vec<u8>,
}

impl Lines {
    fn draft(path: PathBuf) -> Result<Self, FolderError> {
        let file = File::create(draft_of(&path)).map_err(at(&path))?;
        Ok(Self { path, file, unwritten: Vec::new() })
    }

    fn push(&mut self, value: &impl Serialize) {
        serde_json::to_writer(&mut self.unwritten, value).expect("string keys only");
        self.unwritten.push(b'\n');
    }

    fn flush(&mut self) -> Result<(), FolderError> {
        let written = self.file.write_all(&self.unwritten);
        self.unwritten.clear();
        written.map_err(at(&self.path))
    }

    fn put_in_place(&self) -> Result<(), FolderError> {
        fs::rename(draft_of(&self.path), &self.path).map_err(at(&self.path))
    }

    fn sync(&mut self) -> Result<(), FolderError> {
        self.flush()?;
        self.file.sync_data().map_err(at(&self.path))
    }
}

/// A grade for each call in turn. They replace the folder's only when committed.
pub struct NewGrades(Lines);

impl NewGrades {
    pub(super) fn draft(folder: &Path) -> Result<Self, FolderError> {
        Lines::draft(folder.join(GRADES)).map(Self)
    }

    pub fn push(&mut self, grade: &Grade) -> Result<(), FolderError> {
        self.0.push(grade);
        if self.0.unwritten.len() < BATCH { Ok(()) } else { self.0.flush() }
    }

    pub fn commit(mut self) -> Result<(), FolderError> {
        self.0.sync()?;
        self.0.put_in_place()
    }
}

impl Journal {
    /// Starts afresh. The folder's own files stand until [`Self::commit`].
    pub(super) fn draft(folder: &Path, lock: Lock) -> Result<Self, FolderError> {
        let [calls, grades, notes] =
            [CALLS, GRADES, NOTES].map(|name| Lines::draft(folder.join(name)));
        Ok(Self { calls: calls?, grades: grades?, notes: notes?, cut: None, _lock: lock })
    }

    /// As [`Self::draft`], for a journal that is in use.
    pub fn start_over(&mut self) -> Result<(), FolderError> {
        self.sync()?;
        self.cut = None;
        self.files().try_for_each(|lines| Lines::draft(lines.path.clone()).map(|new| *lines = new))
    }

    /// Puts what has been written in place. Later lines are appended to it.
    pub fn commit(&mut self) -> Result<(), FolderError> {
        self.sync()?;
        self.files().try_for_each(|lines| lines.put_in_place())
    }

    pub fn append(&mut self, call: &Call, grade: &Grade) -> Result<(), FolderError> {
        self.append_line(&serde_json::to_vec(call).expect("string keys only"), grade)
    }

    /// `call` is a [`Call`] as one line of JSON.
    pub fn append_line(&mut self, call: &[u8], grade: &Grade) -> Result<(), FolderError> {
        self.calls.unwritten.extend_from_slice(call);
        self.calls.unwritten.push(b'\n');
        self.grades.push(grade);
        self.flush_if_full()
    }

    /// For a call that must be safe before it is graded. [`Self::append_grade`] must follow, in the same order.
    pub fn append_call(&mut self, call: &Call) -> Result<(), FolderError> {
        self.calls.push(call);
        self.flush_if_full()
    }

    pub fn append_grade(&mut self, grade: &Grade) {
        self.grades.push(grade);
    }

    pub fn note(&mut self, note: &Note) -> Result<(), FolderError> {
        self.notes.push(note);
        self.flush_if_full()
    }

    /// Keeps the transcript of a call that is to be placed again. Only before [`Self::commit`].
    pub fn set_aside(&mut self, call: &Call) -> Result<(), FolderError> {
        let cut = match &mut self.cut {
            Some(cut) => cut,
            unopened => {
                let mut cut = Lines::draft(self.calls.path.with_file_name(CUT))?;
                if cut.path.exists() {
                    cut.unwritten = fs::read(&cut.path).map_err(at(&cut.path))?;
                }
                unopened.insert(cut)
            }
        };
        cut.push(call);
        cut.flush()
    }

    /// Calls come before grades, which can be worked out again.
    fn files(&mut self) -> impl Iterator<Item = &mut Lines> {
        self.cut.iter_mut().chain([&mut self.calls, &mut self.grades, &mut self.notes])
    }

    fn flush_if_full(&mut self) -> Result<(), FolderError> {
        if self.calls.unwritten.len() + self.notes.unwritten.len() < BATCH {
            Ok(())
        } else {
            self.flush()
        }
    }

    /// Hands everything to the operating system, after which killing us loses nothing.
    pub fn flush(&mut self) -> Result<(), FolderError> {
        self.files().try_for_each(Lines::flush)
    }

    /// Waits until everything is on the disk.
    pub fn sync(&mut self) -> Result<(), FolderError> {
        self.files().try_for_each(Lines::sync)
    }
}
