//! A project in a temporary folder, and servers for it to call.

mod project;
mod server;

pub use project::{Output, Project};
pub use server::{Reply, Request, Server};
