//! What settings are read against: the project's files, its environment, and the mistakes so far.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fnv::FnvHasher;
use serde::de::DeserializeOwned;

use super::{Node, Problem, Problems, Secrets, Setting, Source};

const LARGEST_FILE_MIB: usize = 64;
/// TOML keeps each value's position, which can take over a hundred times the file's size.
const LARGEST_TOML_MIB: usize = 4;

/// Where a project's files are.
pub enum Files {
    /// With files that are yet to be written there, by path.
    Folder(PathBuf, BTreeMap<String, String>),
    /// Contents by path, such as `scenarios/a.toml`.
    Embedded(BTreeMap<String, &'static [u8]>),
}

impl Files {
    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let (mut bytes, most) =
            (Vec::new(), if is_toml(name) { LARGEST_TOML_MIB } else { LARGEST_FILE_MIB });
        match self {
            Self::Embedded(files) => bytes.extend(*files.get(name).ok_or(io::ErrorKind::NotFound)?),
            Self::Folder(_, drafts) if let Some(text) = drafts.get(name) => {
                bytes.extend(text.bytes())
            }
            Self::Folder(root, _) => {
                File::open(root.join(name))?
                    .take(1 + (most << 20) as u64)
                    .read_to_end(&mut bytes)?;
            }
        }
        if bytes.len() > most << 20 {
            let help = if is_toml(name) { "; keep large values as JSON in data/" } else { "" };
            return Err(io::Error::other(match self {
                Self::Folder(_, drafts) if drafts.contains_key(name) => {
                    format!("it would be over {most} MiB, the limit for its kind of file")
                }
                _ => format!("it is over {most} MiB{help}"),
            }));
        }
        Ok(bytes)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let is_within = |name: &&String| Path::new(name).starts_with(folder);
        match self {
            Self::Embedded(files) => Ok(files.keys().filter(is_within).cloned().collect()),
            Self::Folder(root, drafts) => {
                let path = root.join(folder);
                let entries =
                    path.exists().then(|| fs::read_dir(path)).transpose()?.into_iter().flatten();
                let names = entries
                    .map(|entry| Ok(format!("{folder}/{}", entry?.file_name().to_string_lossy())));
                names.chain(drafts.keys().filter(is_within).cloned().map(Ok)).collect()
            }
        }
    }
}

/// What a project is loaded for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Calling,
    /// As for calling, and with warnings about checks that are valid but weak.
    Checking,
    /// There need be no agent or scenario, and no key but the judge's.
    Grading,
    /// As for grading, and with the keys in `[monitor]`.
    Monitoring,
    /// A file is to be added to it, which takes no key.
    Writing,
}

impl Purpose {
    pub fn places_calls(self) -> bool {
        matches!(self, Self::Calling | Self::Checking)
    }
}

pub struct Loader {
    files: Files,
    dotenv: HashMap<String, String>,
    problems: RefCell<Vec<Problem>>,
    secrets: RefCell<Secrets>,
    digests: RefCell<BTreeMap<String, String>>,
    made: RefCell<HashMap<(TypeId, String), Box<dyn Any>>>,
    /// How many machines share each rate that the project sets.
    pub machines: u32,
    pub purpose: Purpose,
    /// The settings being read will not be used, so a key that they name may be missing.
    pub keys_may_lack: Cell<bool>,
}

impl Loader {
    /// `dotenv` is the path of the `.env` file, which need not exist.
    pub fn new(files: Files, dotenv: &Path) -> Self {
        let (problems, secrets, digests, purpose, keys_may_lack) = Default::default();
        let mut loader = Self {
            files,
            dotenv: HashMap::new(),
            problems,
            secrets,
            digests,
            made: RefCell::default(),
            machines: 1,
            purpose,
            keys_may_lack,
        };
        if dotenv.is_file() {
            match read_dotenv(dotenv) {
                Ok(variables) => loader.dotenv = variables,
                Err(problem) => {
                    loader.report(problem);
                    // Its keys may well be there.
                    loader.keys_may_lack.set(true);
                }
            }
        }
        loader
    }

    pub fn report(&self, problem: Problem) {
        self.problems.borrow_mut().push(problem);
    }

    /// Whether no mistake has been found so far.
    pub fn is_clean(&self) -> bool {
        self.problems.borrow().iter().all(|problem| problem.is_warning)
    }

    pub fn lint(&self, problem: Problem) {
        if self.purpose == Purpose::Checking {
            self.report(problem.into_warning());
        }
    }

    /// The value, or nothing once its problem is reported.
    pub fn accept<T>(&self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    /// Runs `read` on settings that are not in use, where only a misspelt key is a mistake.
    pub fn check_keys_only(&self, read: impl FnOnce()) {
        let (earlier, digests) = (self.problems.take(), self.digests.take());
        read();
        self.digests.replace(digests);
        let found = self.problems.replace(earlier);
        self.problems.borrow_mut().extend(found.into_iter().filter(Problem::is_unknown_key));
    }

    pub fn finish(self) -> (Problems, Secrets) {
        (Problems::new(self.problems.into_inner()), self.secrets.into_inner())
    }

    /// Runs `read` on settings whose keys must be set only if they are `in_use`.
    pub fn needing_keys<T>(&self, in_use: bool, read: impl FnOnce() -> T) -> T {
        let before = self.keys_may_lack.replace(!in_use);
        let value = read();
        self.keys_may_lack.set(before);
        value
    }

    pub fn folder(&self) -> PathBuf {
        match &self.files {
            Files::Folder(root, _) => Path::new(".").join(root),
            Files::Embedded(_) => ".".into(),
        }
    }

    /// What `make` gives for `key`, made once however many scenarios ask for it.
    pub fn shared<T: Clone + 'static>(&self, key: &str, make: impl FnOnce() -> T) -> T {
        let key = (TypeId::of::<T>(), key.to_owned());
        let known = self.made.borrow().get(&key).and_then(|made| made.downcast_ref()).cloned();
        known.unwrap_or_else(|| {
            let made = make();
            self.made.borrow_mut().insert(key, Box::new(made.clone()));
            made
        })
    }

    pub fn secrets(&self) -> RefMut<'_, Secrets> {
        self.secrets.borrow_mut()
    }

    /// A variable of the environment or `.env`. From here on its value is masked in all output.
    pub fn secret(&self, name: &str) -> Option<String> {
        let given = [std::env::var(name).ok(), self.dotenv.get(name).cloned()];
        let Some(value) = given.into_iter().flatten().find(|value| !value.trim().is_empty()) else {
            return self.keys_may_lack.get().then(|| "unset".into());
        };
        self.secrets().add(value.trim());
        Some(value.trim().into())
    }

    pub fn source(&self, name: &str) -> Result<Arc<Source>, String> {
        let source = read_source(&self.files, name)?;
        if !is_toml(name) {
            self.note_digest(name, source.text.as_bytes());
        }
        Ok(source)
    }

    pub fn bytes(&self, name: &str) -> Result<Vec<u8>, String> {
        read_bytes(&self.files, name).inspect(|bytes| self.note_digest(name, bytes))
    }

    fn note_digest(&self, name: &str, bytes: &[u8]) {
        let mut hasher = FnvHasher::default();
        hasher.write(bytes);
        self.digests.borrow_mut().insert(name.into(), format!("{:016x}", hasher.finish()));
    }

    /// Of each file read so far that is not TOML, to tell later whether it has changed.
    pub fn digests(&self) -> BTreeMap<String, String> {
        self.digests.borrow().clone()
    }

    pub fn toml(&self, name: &str) -> Option<Node> {
        let source = self.accept(self.source(name).map_err(Problem::new))?;
        Node::parse(&source).map_err(|all| self.problems.borrow_mut().extend(all)).ok()
    }

    pub fn json<T: DeserializeOwned>(&self, source: &Arc<Source>) -> Option<T> {
        self.accept(
            serde_json::from_str(&source.text).map_err(|error| {
                source.line(error.line()).error(format!("not valid JSON: {error}"))
            }),
        )
    }

    /// The visible entries of `folder`, in name order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let listed = self.files.list(folder);
        let listed =
            listed.map_err(|error| Problem::new(format!("cannot read {folder}/: {error}")));
        let mut names = self.accept(listed).unwrap_or_default();
        names.retain(|name| {
            !name[folder.len() + 1..].starts_with(['.', '#']) && !name.ends_with('~')
        });
        names.sort();
        names
    }

    pub fn read<'a>(&'a self, node: &'a Node) -> Setting<'a> {
        Setting { key: "", node, loader: self }
    }
}

fn is_toml(name: &str) -> bool {
    name.to_lowercase().ends_with(".toml")
}

fn read_bytes(files: &Files, name: &str) -> Result<Vec<u8>, String> {
    files.read(name).map_err(|error| format!("cannot read {name}: {error}"))
}

fn read_source(files: &Files, name: &str) -> Result<Arc<Source>, String> {
    let bytes = read_bytes(files, name)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => Err(format!("{name} is not UTF-8 text; save it as UTF-8")),
        (text, ..) => {
            let text = text.replace("\r\n", "\n").replace('\r', "\n");
            Ok(Arc::new(Source { name: name.into(), text }))
        }
    }
}

/// A file that a person wrote, outside any project.
pub fn read_text(path: &Path) -> Result<Arc<Source>, Problem> {
    read_source(&Files::Folder(PathBuf::new(), BTreeMap::new()), &path.to_string_lossy())
        .map_err(Problem::new)
}

fn read_dotenv(path: &Path) -> Result<HashMap<String, String>, Problem> {
    let text = &read_text(path)?.text;
    // As in a shell, the rest of such a value would be taken for a variable, and dropped.
    let has_bare_dollar = |line: &str| {
        let value = line
            .split_once('=')
            .filter(|_| !line.trim_start().starts_with('#'))
            .map_or("", |(_, value)| value.trim());
        let word = value.trim_start_matches('"').split(' ').next().unwrap_or_default();
        !value.starts_with('\'') && word.replace("${", "").replace("\\$", "").rfind('$') > Some(0)
    };
    if let Some(line) = text.lines().position(has_bare_dollar) {
        let problem =
            Problem::new(format!("{}:{} has a `$` inside a value", path.display(), line + 1));
        return Err(problem.help("put the value in single quotes, or write ${NAME} for a variable"));
    }
    dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(|error| {
        // The line is named but not quoted, since it probably holds a key.
        let offending = match &error {
            dotenvy::Error::LineParse(part, _) => part.lines().next().unwrap_or_default(),
            _ => "",
        };
        let line = text.lines().position(|line| line.contains(offending)).unwrap_or(0) + 1;
        Problem::new(format!("{}:{line} is not NAME=value", path.display()))
            .help("put a value that has spaces in quotes")
    })
}
