//! Opens a socket to a server: TCP, a proxy's tunnel if one applies, then TLS.

use std::error::Error;
use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::ServerName;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;
use tower_service::Service;
use url::{Host, Url};

use super::wire::Wire;
use super::{HttpError, io_cause};
use crate::settings::Table;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// `ENFILE` and `EMFILE`, which have no `io::ErrorKind`.
const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];

pub type Socket = Either<Wire, Box<TlsStream<Wire>>>;
type AnyError = Box<dyn Error + Send + Sync>;

static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
/// Loaded on first use, since reading the system's roots takes milliseconds.
static TLS: LazyLock<Result<Trust, rustls::Error>> =
    LazyLock::new(|| Trust::with_roots(Vec::new()));

/// The system's roots, and any of the user's own.
#[derive(Clone)]
pub struct Trust(TlsConnector);

impl Trust {
    /// Reads `ca_file`.
    pub fn read(table: &mut Table) -> Option<Self> {
        let setting = table.get("ca_file")?;
        let roots: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(setting.file()?.text.as_bytes()).collect();
        let trust = roots
            .ok()
            .filter(|roots| !roots.is_empty())
            .and_then(|roots| Self::with_roots(roots).ok());
        trust.or_else(|| {
            setting.reject(
                "this file holds no certificate that can be used",
                "give a PEM file, which starts -----BEGIN CERTIFICATE-----",
            )
        })
    }

    fn with_roots(roots: Vec<CertificateDer<'static>>) -> Result<Self, rustls::Error> {
        #[expect(deprecated, reason = "ring builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Arc::new(Verifier::new_with_extra_roots(roots, provider.clone())?);
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        // "Dangerous" is only the way in for a verifier; this one is the platform's own.
        Ok(Self(
            Arc::new(
                builder
                    .dangerous()
                    .with_custom_certificate_verifier(verifier)
                    .with_no_client_auth(),
            )
            .into(),
        ))
    }
}

pub async fn open(url: &Url, trust: Option<&Trust>) -> Result<Socket, HttpError> {
    match tokio::time::timeout(CONNECT_TIMEOUT, open_socket(url, trust)).await {
        Ok(opened) => opened.map_err(|error| classify(&*error)),
        Err(_) => Err(HttpError::Unreachable(format!("no answer in {CONNECT_TIMEOUT:?}"))),
    }
}

pub fn wire(socket: &Socket) -> &Wire {
    match socket {
        Either::Left(wire) => wire,
        Either::Right(tls) => tls.get_ref().0,
    }
}

async fn open_socket(url: &Url, trust: Option<&Trust>) -> Result<Socket, AnyError> {
    let uri: Uri = url
        .origin()
        .ascii_serialization()
        .replacen(if url.scheme().starts_with("ws") { "ws" } else { "http" }, "http", 1)
        .parse()?;
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    if matches!(url.scheme(), "http" | "ws") {
        return Ok(Either::Left(Wire::new(connector.call(uri).await?.into_inner())));
    }
    let (name, is_loopback) = match url.host().ok_or("the URL has no host")? {
        Host::Domain(name) => (ServerName::try_from(name.to_owned())?, name == "localhost"),
        Host::Ipv4(address) => (address.into(), address.is_loopback()),
        Host::Ipv6(address) => (address.into(), address.is_loopback()),
    };
    let tcp = match PROXIES.intercept(&uri).filter(|_| !is_loopback) {
        None => connector.call(uri).await?,
        Some(proxy) => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), connector);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            tunnel.call(uri).await?
        }
    };
    let Trust(tls) = trust.map_or_else(|| TLS.as_ref().map_err(Clone::clone), Ok)?;
    Ok(Either::Right(Box::new(tls.connect(name, Wire::new(tcp.into_inner())).await?)))
}

fn classify(error: &(dyn Error + 'static)) -> HttpError {
    let Some(cause) = io_cause(error) else { return HttpError::Unreachable(error.to_string()) };
    let out_of_ports =
        matches!(cause.kind(), io::ErrorKind::AddrNotAvailable | io::ErrorKind::AddrInUse);
    match cause.raw_os_error() {
        Some(code) if out_of_ports || OUT_OF_DESCRIPTORS.contains(&code) => {
            HttpError::Resources(io::Error::from_raw_os_error(code))
        }
        _ => HttpError::Unreachable(cause.to_string()),
    }
}
