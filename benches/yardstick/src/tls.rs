//! HTTPS with a certificate made at start-up.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use axum::serve::Listener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::server::TlsStream;

/// Makes a certificate for 127.0.0.1 and writes it to `pem` for clients to trust.
/// The key never leaves this process.
pub fn self_signed(pem: &Path) -> io::Result<TlsAcceptor> {
    let made =
        rcgen::generate_simple_self_signed(["127.0.0.1".into()]).map_err(io::Error::other)?;
    std::fs::write(pem, made.cert.pem())?;
    #[expect(
        deprecated,
        reason = "with no post-quantum option, every tool gets the same handshake"
    )]
    let provider = Arc::new(ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.into()], made.signing_key.into())
        .map_err(io::Error::other)?;
    Ok(Arc::new(config).into())
}

/// Shakes hands in the background, so that one slow client delays no other.
pub struct TlsListener<L: Listener> {
    plain: L,
    acceptor: TlsAcceptor,
    handshakes: JoinSet<io::Result<(TlsStream<L::Io>, SocketAddr)>>,
}

impl<L: Listener> TlsListener<L> {
    pub fn new(plain: L, acceptor: TlsAcceptor) -> Self {
        Self { plain, acceptor, handshakes: JoinSet::new() }
    }
}

impl<L: Listener<Addr = SocketAddr>> Listener for TlsListener<L> {
    type Io = TlsStream<L::Io>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                (tcp, peer) = self.plain.accept() => {
                    let handshake = self.acceptor.accept(tcp);
                    self.handshakes.spawn(async move { Ok((handshake.await?, peer)) });
                }
                Some(done) = self.handshakes.join_next() => {
                    // A failed handshake is the client's to report.
                    if let Ok(Ok(connection)) = done {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.plain.local_addr()
    }
}
