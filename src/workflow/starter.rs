//! The starter suite: this repository's own project files, built into the binary.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};

use crate::project::ROOT_FILE;

static FOLDERS: [(&str, Dir); 5] = [
    ("agent", include_dir!("$CARGO_MANIFEST_DIR/agent")),
    ("checks", include_dir!("$CARGO_MANIFEST_DIR/checks")),
    ("mocks", include_dir!("$CARGO_MANIFEST_DIR/mocks")),
    ("personas", include_dir!("$CARGO_MANIFEST_DIR/personas")),
    ("scenarios", include_dir!("$CARGO_MANIFEST_DIR/scenarios")),
];

/// Contents by path.
pub fn files() -> BTreeMap<String, &'static [u8]> {
    let in_folders = FOLDERS.iter().flat_map(|(name, folder)| {
        folder
            .files()
            .map(move |file| (format!("{name}/{}", file.path().display()), file.contents()))
    });
    in_folders
        .chain([(ROOT_FILE.into(), include_bytes!("../../ringers.toml").as_slice())])
        .collect()
}
