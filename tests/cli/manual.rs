//! The manual's commands, TOML and schemas agree with the binary.

use std::fs;
use std::path::{Path, PathBuf};

use jsonschema::Validator;
use serde_json::Value;

use crate::support::Project;

const SCHEMA_OF: [(&str, &str); 4] =
    [("scenarios", "scenario"), ("personas", "persona"), ("mocks", "mocks"), ("checks", "checks")];

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn blocks(language: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = files_in(&root.join("docs"))
        .filter(|page| page.extension().is_some_and(|kind| kind == "md"));
    let text: String = pages
        .chain([root.join("README.md")])
        .map(|page| fs::read_to_string(page).unwrap())
        .collect();
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0.into())
        .collect()
}

fn starter() -> Project {
    let project = Project::empty();
    project.ringers("init").exits(0);
    project.ringers("schemas").exits(0);
    project
}

fn schema(project: &Project, name: &str) -> Validator {
    jsonschema::validator_for(&project.json(&format!(".schemas/{name}.json"))).unwrap()
}

#[track_caller]
fn assert_fits(schema: &Validator, json: &Value) {
    let errors: Vec<_> = schema.iter_errors(json).map(|error| error.to_string()).collect();
    assert!(errors.is_empty(), "{errors:?}");
}

#[test]
fn every_command_in_the_manual_is_one_that_ringers_takes() {
    let (project, blocks) = (Project::empty(), blocks("sh"));
    let commands: Vec<_> = blocks
        .iter()
        .flat_map(|block| block.lines())
        .filter_map(|line| line.strip_prefix("ringers "))
        .collect();
    assert!(commands.len() > 30);
    for command in commands {
        let words = [" #", " >", " |", " &", " \\"]
            .iter()
            .fold(command, |words, end| words.split(end).next().unwrap());
        // The parser meets any mistake before it meets this, and nothing is run.
        project.ringers(&format!("{words} --help")).exits(0).says("Example");
    }
}

#[test]
fn every_toml_example_fits_a_schema_and_has_no_key_that_ringers_refuses() {
    let blocks = blocks("toml");
    assert!(blocks.len() > 20);
    let project = starter();
    let files = [
        ("ringers.toml", "project"),
        ("mocks/x.toml", "mocks"),
        ("checks/x.toml", "checks"),
        ("scenarios/x.toml", "scenario"),
        ("personas/x.toml", "persona"),
    ];
    let schemas = files.map(|(file, name)| (file, schema(&project, name)));
    for block in blocks {
        let json: Value = toml::from_str(&block).unwrap();
        let (file, _) = schemas
            .iter()
            .find(|(_, schema)| schema.is_valid(&json))
            .unwrap_or_else(|| panic!("{block}"));
        let checked =
            Project::empty().with("ringers.toml", "").with(file, &block).ringers("check").stderr;
        assert!(!checked.contains("unknown key") && !checked.contains("unknown kind"), "{checked}");
    }
}

#[test]
fn the_starter_and_its_records_fit_the_schemas_and_a_misspelt_key_does_not() {
    let project = starter();
    let files = SCHEMA_OF
        .iter()
        .flat_map(|(folder, name)| files_in(&project.path(folder)).map(move |file| (file, *name)));
    for (file, name) in files.chain([(project.path("ringers.toml"), "project")]) {
        let (schema, mut json) = (
            schema(&project, name),
            toml::from_str::<Value>(&fs::read_to_string(file).unwrap()).unwrap(),
        );
        assert_fits(&schema, &json);
        json["misspelt"] = 1.into();
        assert!(!schema.is_valid(&json));
    }
    project.ringers("demo --repeat 1 --profile mended --out out").exits(0);
    for name in ["run", "summary"] {
        assert_fits(&schema(&project, name), &project.json(&format!("out/{name}.json")));
    }
    for name in ["call", "grade"] {
        let schema = schema(&project, name);
        project
            .json_lines(&format!("out/{name}s.jsonl"))
            .iter()
            .for_each(|line| assert_fits(&schema, line));
    }
}

#[test]
fn a_users_own_editor_rules_are_kept_and_shells_get_completions() {
    let project = Project::empty().with(".taplo.toml", "# mine");
    project.ringers("schemas").exits(0).says("left alone");
    assert_eq!(project.read(".taplo.toml"), "# mine");
    for shell in ["bash", "zsh", "fish"] {
        project.ringers(&format!("completions {shell}")).exits(0).says("baseline");
    }
}
