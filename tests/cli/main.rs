//! Tests of the real binary, against servers on loopback.

mod agent;
mod budget;
mod caller_model;
mod callers;
mod capacity;
mod crosstalk;
mod demo;
mod exchanges;
mod identities;
mod live_reads;
mod load;
mod misbehaving;
mod no_write;
mod project;
mod puppet;
mod quirks;
mod replay;
mod secrets;
mod shards;
#[cfg(unix)]
mod stopping;
mod support;
mod tools;
mod verdicts;
