//! Tests of the real binary, against servers on loopback.

mod agent;
mod caller_model;
mod callers;
mod demo;
mod exchanges;
mod misbehaving;
mod quirks;
mod support;
