//! `ringers import --scenarios`: outside tasks to files in `scenarios/`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::draft::SKELETON;
use super::writing::Drafts;
use super::{Context, Exit, Stop};
use crate::exchange::tau_task::Converter;
use crate::exchange::toml_text::declarations;
use crate::project::ROOT_FILE;
use crate::report::plural;
use crate::settings::{Purpose, read_text};

const TOOLS: &str = "The tools that the imported tasks name. Which of them only read is a guess from their names.
Declare the agent's other reads too, or each will count as an unexpected write, and give every read a mock.";

pub fn import_tasks(context: &Context, files: &[PathBuf]) -> Result<Exit, Stop> {
    let root =
        SKELETON.iter().filter(|(name, _)| *name == ROOT_FILE && !context.dir.join(name).exists());
    let mut drafts: Drafts = root.map(|(name, text)| ((*name).into(), (*text).into())).collect();
    let grading = context.outline(Purpose::Writing, drafts.clone())?.grading;
    let mut converter = Converter {
        access: &grading.access,
        has_judge: grading.judge.is_some(),
        new_tools: Default::default(),
    };
    let (mut count, mut mistakes) = (0, Vec::new());
    for path in files {
        let file = read_text(path)?;
        let json: Value = serde_json::from_str(&file.text)
            .map_err(|error| file.line(error.line()).error(format!("not valid JSON: {error}")))?;
        let list = json.get("tasks").unwrap_or(&json);
        for (number, task) in
            (1..).zip(list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice))
        {
            let added = converter.convert(task).and_then(|(id, text)| {
                match drafts.insert(format!("scenarios/{id}.toml"), text) {
                    Some(_) => Err(format!("an earlier task also has the id `{id}`")),
                    None => Ok(()),
                }
            });
            count += 1;
            mistakes.extend(
                added
                    .err()
                    .map(|why| format!("{}: task number {number}: {why}\nerror: ", path.display())),
            );
        }
    }
    if count == 0 || !mistakes.is_empty() {
        return Err(Stop::bad_input(
            mistakes.concat()
                + "no scenario was written, as the files must hold tau2 tasks and nothing else",
        ));
    }
    let tools = format!("mocks/{}.toml", context.free_id("mocks", "imported-tools", &drafts));
    let hint = (!converter.new_tools.is_empty()).then(|| {
        let stubs = converter.mock_stubs();
        drafts.insert(tools.clone(), declarations(TOOLS, converter.new_tools) + &stubs);
        format!(
            "\nTheir tools are declared in {tools}. Confirm which are reads, and fill in their \
             mocks there."
        )
    });
    let agent = drafts.contains_key(ROOT_FILE).then_some("\nPut your agent in ringers.toml.");
    let paths = context.add(drafts)?;
    context.print(&json!({"files": paths}), || {
        format!(
            "Wrote {} in {}.{}{}\nIf the domain has a policy, name it in agent.prompt_file, and \
             set `today` to the date that it gives.",
            plural(count, "scenario"),
            context.dir.join("scenarios").display(),
            hint.unwrap_or_default(),
            agent.unwrap_or_default()
        )
    })?;
    Ok(Exit::Success)
}
