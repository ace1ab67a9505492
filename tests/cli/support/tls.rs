//! A server's side of TLS, with a certificate that nobody trusts yet.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use rustls::ServerConfig;
use tokio::net::TcpStream;
use tokio::runtime::Builder;
use tokio_rustls::TlsAcceptor;

/// The configuration, and the certificate as PEM.
pub fn certified(name: &str) -> (Arc<ServerConfig>, String) {
    let made = rcgen::generate_simple_self_signed([name.into()]).unwrap();
    let pem = made.cert.pem();
    #[expect(deprecated, reason = "the provider that the product is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.into()], made.signing_key.into());
    (Arc::new(config.unwrap()), pem)
}

/// Puts a plain server behind TLS. Gives the new address, and the certificate as PEM.
pub fn behind_tls(plain: SocketAddr) -> (SocketAddr, String) {
    let ((config, pem), listener) =
        (certified("127.0.0.1"), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, acceptor) = (listener.local_addr().unwrap(), TlsAcceptor::from(config));
    let relay = async |acceptor: TlsAcceptor, tcp: std::net::TcpStream, plain| {
        tcp.set_nonblocking(true)?;
        let mut outer = acceptor.accept(TcpStream::from_std(tcp)?).await?;
        tokio::io::copy_bidirectional(
            &mut outer,
            &mut TcpStream::connect::<SocketAddr>(plain).await?,
        )
        .await
    };
    std::thread::spawn(move || {
        for (tcp, acceptor) in listener.incoming().flatten().zip(std::iter::repeat(acceptor)) {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            std::thread::spawn(move || runtime.block_on(relay(acceptor, tcp, plain)));
        }
    });
    (address, pem)
}
