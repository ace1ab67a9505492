//! A server's side of TLS, with a certificate that nobody trusts yet.

use std::sync::Arc;

use rustls::ServerConfig;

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
