//! `judge.jsonl`: every reply that the judge has given on a run, so that none is paid for twice.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::at;
use super::{FolderError, RunFolder, Tokens, Vote};

const FILE: &str = "judge.jsonl";

#[derive(Serialize, Deserialize)]
struct Line {
    /// A digest of the model, the transcript and the question.
    key: String,
    tokens: Tokens,
    /// Absent for a reply that could not be used.
    vote: Option<Vote>,
}

pub struct Ballots {
    path: PathBuf,
    file: File,
    /// Votes stay on disk, so that memory holds only where each is.
    offsets: HashMap<u128, u64>,
}

impl RunFolder {
    pub fn ballots(&self) -> Result<Ballots, FolderError> {
        let path = self.path().join(FILE);
        let file = File::options().create(true).read(true).append(true).open(&path);
        let mut offsets = HashMap::new();
        let is_torn = scan(&path, |offset, line| {
            offsets.extend(
                line.vote.and(u128::from_str_radix(&line.key, 16).ok()).map(|key| (key, offset)),
            );
        });
        let mut file = file.map_err(at(&path))?;
        if is_torn.map_err(at(&path))? {
            writeln!(file).map_err(at(&path))?;
        }
        Ok(Ballots { path, file, offsets })
    }

    /// All that the judge has used on this run.
    pub fn judge_tokens(&self) -> Result<Tokens, FolderError> {
        let (path, mut spent) = (self.path().join(FILE), Tokens::default());
        scan(&path, |_, line| spent += line.tokens).map_err(at(&path))?;
        Ok(spent)
    }

    pub fn take_ballots_of(&self, other: &Self) -> Result<(), FolderError> {
        let path = other.path().join(FILE);
        if path.exists() {
            let mut own = self.ballots()?.file;
            File::open(&path)
                .and_then(|mut theirs| io::copy(&mut theirs, &mut own))
                .map_err(at(&path))?;
        }
        Ok(())
    }
}

/// Gives whether the last line is torn. A damaged line is only a question to ask again.
fn scan(path: &Path, mut take: impl FnMut(u64, Line)) -> io::Result<bool> {
    if !path.exists() {
        return Ok(false);
    }
    let (mut reader, mut bytes, mut offset) = (BufReader::new(File::open(path)?), Vec::new(), 0);
    let mut is_torn = false;
    while reader.read_until(b'\n', &mut bytes)? > 0 {
        serde_json::from_slice(&bytes).into_iter().for_each(|line| take(offset, line));
        (offset, is_torn) = (offset + bytes.len() as u64, !bytes.ends_with(b"\n"));
        bytes.clear();
    }
    Ok(is_torn)
}

impl Ballots {
    pub fn get(&mut self, key: u128) -> Option<Vote> {
        self.file.seek(SeekFrom::Start(*self.offsets.get(&key)?)).ok()?;
        let line = BufReader::new(&self.file).lines().next()?.ok()?;
        serde_json::from_str::<Line>(&line).ok()?.vote
    }

    pub fn add(
        &mut self,
        key: u128,
        tokens: Tokens,
        vote: Option<Vote>,
    ) -> Result<(), FolderError> {
        let offset = self.file.seek(SeekFrom::End(0)).map_err(at(&self.path))?;
        self.offsets.extend(vote.is_some().then_some((key, offset)));
        let line = serde_json::to_string(&Line { key: format!("{key:032x}"), tokens, vote });
        self.file
            .write_all((line.expect("string keys only") + "\n").as_bytes())
            .map_err(at(&self.path))
    }
}
