//! Tests of the real binary, against servers on loopback.

mod demo;
mod support;
