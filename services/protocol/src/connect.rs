//! The one way in which clients reach a coordinator.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use tonic::metadata::{Ascii, MetadataValue};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Uri};
use tonic::{Request, Status};

use crate::MAX_MESSAGE_BYTES;
use crate::v1::admin_service_client::AdminServiceClient;
use crate::v1::delivery_service_client::DeliveryServiceClient;
use crate::v1::inspection_service_client::InspectionServiceClient;
use crate::v1::job_service_client::JobServiceClient;
use crate::v1::review_service_client::ReviewServiceClient;
use crate::v1::worker_service_client::WorkerServiceClient;

/// HTTP/2's default window of 64 KiB would stall a transfer many times in every chunk.
pub const STREAM_WINDOW_BYTES: u32 = 4 << 20;
/// Wide enough that streams whose readers are busy do not hold up the calls beside them.
pub const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
const FRAME_BYTES: u32 = 1 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("{0:?} is not a server's URL, such as http://127.0.0.1:7420 or https://HOST:7420")]
    Url(String),
    #[error("{0} would carry the token and G-code in plain text: use https, or allow plain text")]
    Plaintext(String),
    #[error("a CA file was given, but {0} does not use TLS: use https")]
    UnusedCa(String),
    #[error("the token holds characters that a header cannot carry")]
    Token,
    #[error("cannot read the CA file {}: {cause}", path.display())]
    CaFile { path: PathBuf, cause: std::io::Error },
    #[error("cannot set up TLS")]
    Tls(#[source] tonic::transport::Error),
}

#[derive(Clone)]
pub struct ConnectOptions {
    /// `http://HOST:PORT` or `https://HOST:PORT`. A bare `HOST:PORT` is taken as `http`.
    pub url: String,
    pub token: String,
    /// PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Allows `http` to a host other than loopback.
    pub allow_plaintext: bool,
}

impl ConnectOptions {
    pub fn new(url: impl Into<String>, token: impl Into<String>) -> Self {
        Self { url: url.into(), token: token.into(), ca_file: None, allow_plaintext: false }
    }
}

/// Adds the token to every request.
#[derive(Clone)]
pub struct Bearer(MetadataValue<Ascii>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

pub type Transport = InterceptedService<Channel, Bearer>;

/// Cheap to clone. Clones share one HTTP/2 connection, which is made again after a break.
#[derive(Clone)]
pub struct Connection(Transport);

impl Connection {
    /// Calls with `token` over a channel that others may share.
    pub fn over(channel: Channel, token: &str) -> Result<Self, ConnectError> {
        let mut bearer: MetadataValue<Ascii> =
            format!("Bearer {}", token.trim()).parse().map_err(|_| ConnectError::Token)?;
        bearer.set_sensitive(true);
        Ok(Self(InterceptedService::new(channel, Bearer(bearer))))
    }

    pub fn jobs(&self) -> JobServiceClient<Transport> {
        JobServiceClient::new(self.transport()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn reviews(&self) -> ReviewServiceClient<Transport> {
        ReviewServiceClient::new(self.transport()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn deliveries(&self) -> DeliveryServiceClient<Transport> {
        DeliveryServiceClient::new(self.transport())
    }

    pub fn inspection(&self) -> InspectionServiceClient<Transport> {
        InspectionServiceClient::new(self.transport()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn worker(&self) -> WorkerServiceClient<Transport> {
        WorkerServiceClient::new(self.transport()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn admin(&self) -> AdminServiceClient<Transport> {
        AdminServiceClient::new(self.transport()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// For the coordinator's other services, such as Flight SQL.
    pub fn transport(&self) -> Transport {
        self.0.clone()
    }
}

/// Checks the options. The first call dials, so an absent server shows as `UNAVAILABLE` there.
///
/// Must be called inside a tokio runtime.
pub fn connect(options: &ConnectOptions) -> Result<Connection, ConnectError> {
    let url = &options.url;
    let uri = parse_url(url).ok_or_else(|| ConnectError::Url(url.clone()))?;
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let secure = uri.scheme_str() == Some("https");
    let mut endpoint = Endpoint::from(uri)
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES);
    if secure {
        endpoint = endpoint.tls_config(tls(options)?.domain_name(host)).map_err(ConnectError::Tls)?;
    } else if options.ca_file.is_some() {
        return Err(ConnectError::UnusedCa(url.clone()));
    } else if !is_loopback(&host) && !options.allow_plaintext {
        return Err(ConnectError::Plaintext(url.clone()));
    }
    Connection::over(endpoint.connect_lazy(), &options.token)
}

fn parse_url(url: &str) -> Option<Uri> {
    let uri: Uri = if url.contains("://") { url.parse() } else { format!("http://{url}").parse() }.ok()?;
    (matches!(uri.scheme_str()?, "http" | "https") && !uri.host()?.is_empty()).then_some(uri)
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn tls(options: &ConnectOptions) -> Result<ClientTlsConfig, ConnectError> {
    let Some(path) = &options.ca_file else { return Ok(ClientTlsConfig::new().with_native_roots()) };
    let pem = std::fs::read(path).map_err(|cause| ConnectError::CaFile { path: path.clone(), cause })?;
    Ok(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)))
}
