//! Commands that a user can paste to see a call again.

use std::path::Path;

use crate::record::{Call, Manifest};

pub struct Commands<'a> {
    folder: String,
    manifest: &'a Manifest,
}

impl<'a> Commands<'a> {
    pub fn new(folder: &Path, manifest: &'a Manifest) -> Self {
        Self { folder: folder.to_string_lossy().into(), manifest }
    }

    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// `ringers show`, with a call's id or an option.
    pub fn show(&self, what: &str) -> String {
        let separator = (what.starts_with('-') && what != "--all").then_some("--");
        shell(["ringers", "show", &self.folder].into_iter().chain(separator).chain([what]))
    }

    /// With any call whose details leaked into it, as it would not fail alone.
    pub fn place_again(&self, call: &Call) -> Option<String> {
        let Manifest { invocation, seed, today, .. } = self.manifest;
        let (seed, pinned) = (seed.to_string(), format!("today={today}"));
        let same_day = (*today != jiff::ZonedDateTime::now().date()).then_some(["--set", &pinned]);
        let others = call.crosstalk.iter().flatten().take(1).map(|leak| &leak.from);
        let calls = others.chain([&call.id]).flat_map(|id| ["--call", id]);
        let own = ["--seed", &seed].into_iter().chain(calls).chain(same_day.into_iter().flatten());
        self.manifest.is_repeatable().then(|| shell(invocation.words().into_iter().chain(own)))
    }

    pub fn grade(&self) -> String {
        self.in_project(&["grade", &self.folder])
    }

    pub fn calibrate(&self) -> String {
        self.in_project(&["calibrate", &self.folder])
    }

    pub fn promote(&self, call: &str) -> String {
        self.in_project(&["promote", &self.folder, call])
    }

    fn in_project(&self, words: &[&str]) -> String {
        let dir = Some(&self.manifest.invocation.dir)
            .filter(|dir| !dir.is_empty())
            .map(|dir| ["-C", dir]);
        shell(["ringers"].into_iter().chain(dir.into_iter().flatten()).chain(words.iter().copied()))
    }

    pub fn resume(&self) -> String {
        shell(self.manifest.invocation.words().into_iter().chain(["--resume", &self.folder]))
    }
}

fn shell<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    super::printable(&shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default())
}
