//! `ringers import`: outside conversations to a run folder. It needs no project.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::ledger::{Ledger, mask_incoming};
use super::operator::name_by_time;
use super::writing::Drafts;
use super::{Context, Exit, Stop, note, write_up};
use crate::exchange::source::{self, Record};
use crate::grade::Checks;
use crate::record::{FolderError, Invocation, Journal, Manifest, RunFolder, RunState, Verb};
use crate::report::plural;
use crate::settings::{Purpose, Secrets};
use crate::stats::Tally;

struct Import<'a> {
    context: &'a Context,
    out: Option<&'a Path>,
    /// Of the project, if there is one.
    secrets: Option<Secrets>,
    ledger: Ledger,
    tally: Tally,
    /// Made when the first call has been read, so that a wrong file leaves nothing behind.
    made: Option<(RunFolder, Journal)>,
    unread: u64,
    repeats: u64,
}

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error(transparent)]
    Reading(#[from] io::Error),
    #[error(transparent)]
    Writing(#[from] FolderError),
}

pub fn import(
    context: &Context,
    files: &[PathBuf],
    out: Option<&Path>,
    format: Option<&str>,
) -> Result<Exit, Stop> {
    out.map_or(Ok(()), RunFolder::check_free)?;
    if let Some(path) = files.iter().find(|path| *path != "-" && (!path.exists() || path.is_dir()))
    {
        let why =
            if path.is_dir() { "is a folder; name the files in it" } else { "does not exist" };
        return Err(Stop::bad_input(format!("{} {why}", path.display())));
    }
    let source = match files {
        [only] if only != "-" => only.file_name().unwrap_or_default().to_string_lossy().into(),
        _ => plural(files.len() as u64, "file"),
    };
    let manifest = Manifest::unplanned(
        Invocation { verb: Verb::Import, set: Vec::new(), ..context.invocation() },
        source,
    );
    let (tally, ledger) = (Tally::new(&manifest), Ledger::new(manifest));
    // A project with a mistake is refused, since its secrets could not all be masked.
    let outline = context
        .files_with(Drafts::new())
        .ok()
        .map(|_| context.outline(Purpose::Writing, Drafts::new()));
    let secrets = outline
        .transpose()?
        .map(|outline| outline.grading.secrets)
        .filter(|secrets| !secrets.is_empty());
    let mut import =
        Import { context, out, secrets, ledger, tally, made: None, unread: 0, repeats: 0 };
    for path in files {
        let mut count = 0;
        let take = |records: Vec<Record>| {
            count += records.len();
            import.take(path, records).map_err(Trouble::from)
        };
        let read = match path == "-" {
            true => source::read(io::stdin(), format, take),
            false => File::open(path)
                .map_err(Trouble::from)
                .and_then(|file| source::read(file, format, take)),
        };
        match read {
            Err(Trouble::Writing(error)) => return Err(error.into()),
            Err(Trouble::Reading(error)) => import.complain(format!("{}: {error}", path.display())),
            Ok(()) if count == 0 => {
                import.complain(format!("{}: it holds no calls", path.display()))
            }
            Ok(()) => {}
        }
    }
    import.conclude()
}

impl Import<'_> {
    fn complain(&mut self, message: String) {
        self.unread += 1;
        note(&format!("error: {message}"));
    }

    fn take(&mut self, path: &Path, records: Vec<Record>) -> Result<(), FolderError> {
        let mut calls = Vec::new();
        for (line, read) in records {
            let admitted = read.and_then(|mut incoming| {
                self.secrets.iter().for_each(|secrets| mask_incoming(&mut incoming, secrets));
                self.ledger.admit(incoming)
            });
            match admitted {
                Ok(Some(call)) => calls.push(call),
                Ok(None) => self.repeats += 1,
                Err(why) => self.complain(format!("{}:{line}: {why}", path.display())),
            }
        }
        let (_, journal) = match (&mut self.made, self.out) {
            _ if calls.is_empty() => return Ok(()),
            (Some(made), _) => made,
            (unmade, Some(out)) => unmade.insert(RunFolder::create(out, &self.ledger.manifest)?),
            (unmade, None) => unmade.insert(RunFolder::create_under(
                &self.context.dir.join("runs"),
                &name_by_time(),
                &self.ledger.manifest,
            )?),
        };
        let checks = Checks::default();
        let ready: Vec<_> = calls
            .par_iter()
            .map(|call| {
                (serde_json::to_vec(call).expect("string keys only"), checks.grade_exactly(call))
            })
            .collect();
        for (call, (line, grade)) in calls.iter().zip(&ready) {
            self.tally.add(call, grade);
            journal.append_line(line, grade)?;
        }
        calls.into_par_iter().for_each(drop);
        Ok(())
    }

    fn conclude(self) -> Result<Exit, Stop> {
        let Self {
            context, ledger: Ledger { mut manifest, .. }, tally, made, unread, repeats, ..
        } = self;
        let (folder, mut journal) =
            made.ok_or_else(|| Stop::bad_input("no call could be read, so no run was made"))?;
        let caveats = [(unread, "could not be read"), (repeats, "repeated an earlier one")];
        let caveats = caveats.iter().filter(|(count, _)| *count > 0);
        manifest.caveats.extend(
            caveats
                .map(|(count, why)| format!("Left out: {} that {why}.", plural(*count, "record"))),
        );
        manifest.state = RunState::Finished;
        journal.sync()?;
        let summary = write_up(&folder, &manifest, &tally)?;
        context.conclude(&folder, &manifest, &summary)?;
        Ok(if unread > 0 { Exit::BadInput } else { Exit::Success })
    }
}
