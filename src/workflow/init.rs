//! `ringers init`.

use serde_json::json;

use super::writing::write_all_new;
use super::{Context, Exit, Stop, starter};
use crate::report::plural;

pub fn init(context: &Context) -> Result<Exit, Stop> {
    let mut files = starter::files();
    if !context.dir.join(".gitignore").exists() {
        files.insert(".gitignore".into(), b"/runs/\n/.cache/\n.env\n");
    }
    write_all_new(&Vec::from_iter(
        files.iter().map(|(name, text)| (context.dir.join(name), text)),
    ))?;
    context.print(&json!({"files": files.keys().collect::<Vec<_>>()}), || {
        let run = shlex::try_join(context.invocation().words()).unwrap_or_default();
        format!(
            "Wrote a starter project of {}.\nPoint [agent] in ringers.toml at your agent, or start ours with `ringers demo --serve`. Then:\n    {run}",
            plural(files.len() as u64, "file")
        )
    })?;
    Ok(Exit::Success)
}
