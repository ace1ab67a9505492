//! Reads TOML settings so that every mistake is found in one pass and shown at its position.

mod key;
mod loader;
mod problem;
mod secrets;
mod setting;
mod sheet;
mod table;
mod tree;
pub mod units;

pub use key::read_key;
pub use loader::{Files, Loader, Purpose, read_text};
pub use problem::{Place, Problem, Problems, Source, suggest};
pub use secrets::{MASK, RESERVED_IN_URLS, Secrets, names_a_credential};
pub use setting::Setting;
pub use sheet::{Sheet, bare_title};
pub use table::Table;
pub use tree::Node;
