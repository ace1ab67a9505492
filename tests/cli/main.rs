//! Tests of the real binary, against servers on loopback.

mod agent;
mod caller_model;
mod callers;
mod demo;
mod exchanges;
mod misbehaving;
mod quirks;
mod identities;
mod live_reads;
mod no_write;
mod project;
mod puppet;
mod secrets;
mod support;
mod tools;
mod verdicts;
