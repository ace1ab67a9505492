//! What `run` and `demo` are asked to do.

use std::path::PathBuf;

use jiff::Timestamp;

use super::operator::Conduct;
use crate::record::Shard;
use crate::schedule::Shape;
use crate::stats::compare::Margins;

#[derive(Clone, Default)]
pub struct RunOptions {
    pub scenarios: Vec<String>,
    pub tags: Vec<String>,
    /// Ids of single calls to place.
    pub calls: Vec<String>,
    pub shape: Shape,
    pub seed: Option<u64>,
    pub out: Option<PathBuf>,
    pub shard: Option<Shard>,
    pub start_at: Option<Timestamp>,
    pub resume: Option<PathBuf>,
    /// A run to take the seed from, and to compare with.
    pub baseline: Option<(PathBuf, Margins)>,
    pub conduct: Conduct,
}
