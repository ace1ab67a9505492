//! Tests of the real binary, against servers on loopback.

mod agent;
mod budget;
mod calibration;
mod caller_model;
mod callers;
mod capacity;
mod cases;
#[cfg(unix)]
mod command_checks;
mod compare;
mod crosstalk;
mod demo;
mod deployed;
mod dialects;
mod drafting;
mod exact;
mod exchanges;
mod export;
mod gateway;
mod history;
mod http_apis;
mod identities;
mod import;
mod judge;
mod judges;
mod limits;
mod live_reads;
mod load;
mod mangled;
mod manual;
mod misbehaving;
#[cfg(unix)]
mod monitor;
mod no_write;
mod project;
mod promote;
mod puppet;
mod quirks;
mod redaction;
mod regrading;
mod replay;
mod review;
mod secrets;
mod shards;
mod sockets;
#[cfg(unix)]
mod stopping;
mod support;
mod talk;
mod tools;
mod tripwire;
mod variance;
mod verdicts;
mod voice;
mod voice_agent;
mod voice_words;
