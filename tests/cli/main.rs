//! Tests of the real binary, against servers on loopback.

mod agent;
mod budget;
mod calibration;
mod caller_model;
mod callers;
mod capacity;
mod cases;
mod compare;
mod crosstalk;
mod demo;
mod dialects;
mod exact;
mod exchanges;
mod identities;
mod judge;
mod judges;
mod live_reads;
mod load;
mod misbehaving;
mod no_write;
mod project;
mod promote;
mod puppet;
mod quirks;
mod regrading;
mod replay;
mod secrets;
mod shards;
#[cfg(unix)]
mod stopping;
mod support;
mod tools;
mod variance;
mod verdicts;
