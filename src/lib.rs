//! Ringers sends simulated customers to a customer-service agent, answers its tool calls from
//! mocks, blocks its writes, and records and grades every call.
//!
//! - [`record`] reads the run folders that the `ringers` command writes.
//! - [`add_protocol`] and [`add_check`] extend it, and [`cli::run`] then runs any command.
//!
//! `docs/examples/own_ringers/` is a program that adds one of each.

mod agent;
mod call;
mod caller;
pub mod cli;
mod demo;
mod exchange;
mod grade;
mod http;
mod json;
mod model;
mod project;
pub mod record;
mod report;
mod schedule;
mod seed;
mod settings;
mod spoken;
mod stats;
mod template;
mod text;
mod tools;
mod voice;
mod workflow;

pub use agent::{CustomProtocol, Dialled, Line, LineEvent, Opening, Signal, add_protocol};
pub use grade::{CustomCheck, add_check};
