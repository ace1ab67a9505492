//! `ringers promote`.

use std::path::Path;

use serde_json::json;

use super::show::find_call;
use super::writing::write_all_new;
use super::{Context, Exit, Stop};
use crate::exchange::scenario::Promotion;
use crate::project::{Overlays, Project};
use crate::record::Outcome;
use crate::settings::Purpose;

const CONDITIONS: [&str; 5] = ["after", "after_line", "before_tool", "after_tool", "applies_when"];

pub fn promote(context: &Context, run: &Path, id: &str) -> Result<Exit, Stop> {
    let folder = context.open(run)?;
    let ((call, grade), manifest) = (find_call(&folder, id)?, folder.manifest()?);
    // No call is placed, so no key is needed.
    let overlays = Overlays { purpose: Purpose::Writing, ..context.overlays.clone() };
    let (project, _) = context.load(context.files()?, &overlays)?;

    let own = manifest.project["scenarios"][&*call.scenario]["checks"].as_array();
    let has_failed = |name: &str| {
        grade.checks.iter().any(|check| *check.name == *name && check.result == Outcome::Fail)
    };
    let own = || own.into_iter().flatten();
    let mut kept: Vec<_> =
        own().filter(|check| check["name"].as_str().is_some_and(has_failed)).collect();
    // A check with a condition may not apply to a mended agent, whose calls would go ungraded.
    if kept.iter().all(|check| CONDITIONS.iter().any(|key| !check[key].is_null())) {
        kept = own().collect();
    }
    let mut promotion = Promotion::new(&call);
    let text =
        promotion.write(&kept, |tool| project.toolbox.catalog().names().any(|known| known == tool));

    let name = format!("regression-{}", call.id.replace(|c: char| !c.is_alphanumeric(), "-"));
    let path = context.dir.join("scenarios").join(&name).with_extension("toml");
    write_all_new(&[(path.clone(), text)])?;
    if let Err(problems) = Project::load(context.files()?, &context.dir.join(".env"), &overlays) {
        _ = std::fs::remove_file(&path);
        return Err(Stop::bad_input(format!(
            "the call does not make a valid scenario here, so none was written\n{problems}"
        )));
    }
    let replaced = Vec::from_iter(promotion.replaced);
    context.print(&json!({"file": path, "replaced": replaced}), || {
        let replaced = if replaced.is_empty() { "nothing".into() } else { replaced.join(", ").replace('_', " ") };
        format!("Wrote {}. Replaced: {replaced}.\nRead it for any other personal detail, then: ringers run {name} --repeat 20", path.display())
    });
    Ok(Exit::Success)
}
