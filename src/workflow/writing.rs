//! Adds files to a project. None is ever overwritten.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Context, Stop};
use crate::project::{Outline, Overlays, ROOT_FILE};
use crate::settings::{Files, Purpose};

/// Files that are yet to be written, by their paths in the project.
pub type Drafts = BTreeMap<String, String>;

impl Context {
    /// The project as it would be with `drafts`. Checks alone make one, for calls from elsewhere.
    pub(super) fn files_with(&self, mut drafts: Drafts) -> Result<Files, Stop> {
        if !self.dir.join(ROOT_FILE).exists() && !drafts.contains_key(ROOT_FILE) {
            if !self.dir.join("checks").is_dir() {
                return self.files();
            }
            drafts.insert(ROOT_FILE.into(), String::new());
        }
        Ok(Files::Folder(self.dir.clone(), drafts))
    }

    /// Shows no warnings, as those are `check`'s to give.
    pub(super) fn outline(&self, purpose: Purpose, drafts: Drafts) -> Result<Outline, Stop> {
        let overlays = Overlays { purpose, ..self.overlays.clone() };
        Ok(Outline::load(self.files_with(drafts)?, &self.dir.join(".env"), &overlays)?.0)
    }

    /// `stem` or, if `folder` or `drafts` has that file, `stem` and a number.
    pub(super) fn free_id(&self, folder: &str, stem: &str, drafts: &Drafts) -> String {
        let mut ids =
            [stem.to_owned()].into_iter().chain((2..).map(|count: u32| format!("{stem}-{count}")));
        let is_taken = |name: String| drafts.contains_key(&name) || self.dir.join(name).exists();
        ids.find(|id| !is_taken(format!("{folder}/{id}.toml"))).expect("the numbers do not run out")
    }

    /// Writes all of them if the project is valid with them, and otherwise none. Gives their paths.
    pub(super) fn add(&self, mut drafts: Drafts) -> Result<Vec<PathBuf>, Stop> {
        if drafts.keys().all(|name| !self.dir.join(name).exists()) {
            let secrets = self.outline(Purpose::Writing, drafts.clone())?.grading.secrets;
            drafts.values_mut().for_each(|text| *text = secrets.mask(text).into_owned());
        }
        let files: Vec<_> =
            drafts.into_iter().map(|(name, text)| (self.dir.join(name), text)).collect();
        write_all_new(&files)?;
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }
}

/// Writes none if any exists.
pub fn write_all_new(files: &[(PathBuf, impl AsRef<[u8]>)]) -> Result<(), Stop> {
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.exists()) {
        return Err(Stop::bad_input(format!(
            "{} already exists, so nothing was written",
            taken.display()
        )));
    }
    files.iter().try_for_each(|(path, contents)| {
        write_new(path, contents.as_ref())
            .map_err(|error| Stop::bad_input(format!("cannot write {}: {error}", path.display())))
    })
}

fn write_new(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(contents)
}
