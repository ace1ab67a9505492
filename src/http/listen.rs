//! For the servers of our own: a listening socket, and who may come in.

use std::io;
use std::net::SocketAddr;

use axum::serve::{Listener, ListenerExt};
use http::HeaderMap;
use ring::digest::{SHA256, digest};
use tokio::net::{TcpSocket, TcpStream};

/// Thousands of calls may connect in one instant.
const BACKLOG: u32 = 65_535;

pub fn listen(address: SocketAddr) -> io::Result<impl Listener<Io = TcpStream, Addr = SocketAddr>> {
    // Raises the limit on open files, which the connections to it need too.
    super::socket_allowance();
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket.listen(BACKLOG)?.tap_io(|stream| _ = stream.set_nodelay(true)))
}

/// Comparing digests tells nothing of `token` by how long it takes.
pub fn is_token(given: &str, token: &str) -> bool {
    let [given, token] = [given, token].map(|text| digest(&SHA256, text.as_bytes()));
    given.as_ref() == token.as_ref()
}

/// As a bearer token, or in the header that Vapi puts it in.
pub fn bears(headers: &HeaderMap, token: &str) -> bool {
    let text = |name| headers.get(name)?.to_str().ok();
    let bearer = text("authorization").and_then(|value| Some(value.split_once(' ')?.1));
    bearer.into_iter().chain(text("x-vapi-secret")).any(|given| is_token(given, token))
}
