//! `[gateway]`: the resolver as a server, for an agent that calls its tools itself.

mod directory;
mod mcp;
mod platforms;
pub(super) mod routes;
mod server;

use std::net::{Ipv4Addr, SocketAddr};

pub use directory::{Directory, Extension, ToolRequest};
pub use mcp::VERSIONS as MCP_VERSIONS;
pub use server::{Serving, serve};

use crate::settings::Setting;
use crate::settings::read_key;
use crate::template::{Names, Template};

const USUAL_PORT: u16 = 8788;

#[derive(Clone)]
pub struct GatewaySettings {
    pub listen: SocketAddr,
    token: Option<String>,
    /// What the caller says to show that tool calls come to us.
    pub probe: Vec<Template>,
}

impl Default for GatewaySettings {
    fn default() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, USUAL_PORT).into(), token: None, probe: Vec::new() }
    }
}

impl GatewaySettings {
    pub fn read(setting: Setting, names: &Names) -> Option<Self> {
        let mut table = setting.table()?;
        let address = |text: &str| {
            text.replace("localhost", "127.0.0.1")
                .parse()
                .map_err(|_| "write an address and a port, as in \"127.0.0.1:8788\"".into())
        };
        let listen: SocketAddr =
            table.read("listen", |listen| listen.parse(address)).unwrap_or(Self::default().listen);
        if !listen.ip().is_loopback() {
            table.need("token_env", "beyond loopback the gateway demands a bearer token; name the variable that holds one");
        }
        Some(Self {
            listen,
            token: table.read("token_env", read_key),
            probe: table.list("probe", |line| Template::read(line, names)),
        })
    }
}
