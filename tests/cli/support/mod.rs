//! A project in a temporary folder, and servers for it to call.

mod project;
mod server;
mod socket;
mod tls;

pub use project::{Output, Project};
pub use server::{Reply, Request, Server};
pub use socket::{Socket, ask, free_address};
pub use tls::{behind_tls, certified};
