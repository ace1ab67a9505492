//! A listening socket for the servers of our own.

use std::io;
use std::net::SocketAddr;

use axum::serve::{Listener, ListenerExt};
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
