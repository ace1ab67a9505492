//! `ringers init`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde_json::json;

use super::{Context, Exit, Stop, starter};
use crate::report::plural;

pub fn init(context: &Context) -> Result<Exit, Stop> {
    let mut files = starter::files();
    if let Some(taken) = files.keys().map(|name| context.dir.join(name)).find(|path| path.exists())
    {
        return Err(Stop::bad_input(format!(
            "{} already exists, so nothing was written",
            taken.display()
        )));
    }
    if !context.dir.join(".gitignore").exists() {
        files.insert(".gitignore".into(), b"/runs/\n.env\n");
    }
    for (name, contents) in &files {
        let path = context.dir.join(name);
        write_new(&path, contents).map_err(|error| {
            Stop::bad_input(format!("cannot write {}: {error}", path.display()))
        })?;
    }
    context.print(&json!({"files": files.keys().collect::<Vec<_>>()}), || {
        let run = shlex::try_join(context.invocation().words()).unwrap_or_default();
        format!(
            "Wrote a starter project of {}.\nPoint [agent] in ringers.toml at your agent, or start ours with `ringers demo --serve`. Then:\n    {run}",
            plural(files.len() as u64, "file")
        )
    });
    Ok(Exit::Success)
}

pub(super) fn write_new(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(contents)
}
