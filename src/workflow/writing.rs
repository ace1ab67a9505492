//! Adds files to a project. None is ever overwritten.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Stop;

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
