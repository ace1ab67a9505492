//! `ringers schemas`.

use std::fs;

use include_dir::{Dir, File, include_dir};
use serde_json::{Value, json};

use super::writing::write_all_new;
use super::{Context, Exit, Stop};
use crate::project::ROOT_FILE;
use crate::record::replace;

static SCHEMAS: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs/schemas");
const EDITOR_RULES: &str = ".taplo.toml";
const SCHEMA_OF: [(&str, &str); 5] = [
    (ROOT_FILE, "project"),
    ("scenarios/*.toml", "scenario"),
    ("personas/*.toml", "persona"),
    ("mocks/*.toml", "mocks"),
    ("checks/*.toml", "checks"),
];

const RECORDS: [&str; 4] = ["run", "call", "grade", "summary"];
const SHARED: [&str; 2] = ["common", "check"];

fn text_of(name: &str) -> &'static str {
    SCHEMAS.get_file(format!("{name}.json")).and_then(File::contents_utf8).expect("it is built in")
}

/// With the shared definitions inside it, since Taplo follows no reference to another file.
fn bundled(name: &str) -> Value {
    let read = |name| -> Value {
        let local = SHARED.iter().fold(text_of(name).to_owned(), |text, file| {
            text.replace(&format!("{file}.json#"), "#")
        });
        serde_json::from_str(&local).expect("valid JSON")
    };
    let (mut schema, parts) = (read(name), SHARED.into_iter().chain([name]).map(read));
    schema["definitions"] =
        parts.filter_map(|part| part["definitions"].as_object().cloned()).flatten().collect();
    schema
}

pub fn schemas(context: &Context) -> Result<Exit, Stop> {
    // Hidden, since a folder that users keep their own files in must not be written over.
    let folder = context.dir.join(".schemas");
    let cannot = |error| Stop::bad_input(format!("cannot write {}: {error}", folder.display()));
    fs::create_dir_all(&folder).map_err(cannot)?;
    for name in RECORDS {
        replace(&folder.join(format!("{name}.json")), text_of(name))?;
    }
    for (_, name) in SCHEMA_OF {
        replace(&folder.join(format!("{name}.json")), &format!("{:#}", bundled(name)))?;
    }
    let rules = SCHEMA_OF
        .map(|(files, schema)| {
            format!(
                "[[rule]]\ninclude = [\"{files}\"]\nschema.path = \"./.schemas/{schema}.json\"\n"
            )
        })
        .join("\n");
    let rules_file = context.dir.join(EDITOR_RULES);
    let has_own_rules = fs::read_to_string(&rules_file).is_ok_and(|own| own != rules);
    if !rules_file.exists() {
        write_all_new(&[(rules_file, &rules)])?;
    }
    context.print(&json!({"folder": folder}), || {
        let next = if has_own_rules {
            format!("{EDITOR_RULES} is yours, and was left alone. These rules apply the schemas:\n\n{rules}")
        } else {
            format!("{EDITOR_RULES} applies them in editors that use Taplo, such as VS Code with Even Better TOML.")
        };
        format!("Wrote the schemas to {}.\n{next}", folder.display())
    })?;
    Ok(Exit::Success)
}
