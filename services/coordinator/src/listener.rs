//! Carries gRPC and plain HTTP on one socket, with or without TLS, and gRPC within this process.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use futures::{TryStreamExt, future, stream};
use hyper_util::rt::TokioIo;
use layerguard_protocol::CONNECTION_WINDOW_BYTES;
use layerguard_protocol::{CHUNK_BYTES, STREAM_WINDOW_BYTES};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};

use crate::config::Tls;
use crate::start::StartError;

const STREAMS_PER_CONNECTION: u32 = 10_000;
const PING_INTERVAL: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(40);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Marks a request that came over [`in_process`]. No caller can set it.
#[derive(Clone, Copy)]
pub(crate) struct InProcess;

pub(crate) struct Listener {
    pub socket: TcpListener,
    pub address: SocketAddr,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    pub(crate) async fn bind(
        name: &str,
        addresses: &[SocketAddr],
        tls: Option<TlsAcceptor>,
    ) -> Result<Self, StartError> {
        let socket = TcpListener::bind(addresses).await.map_err(cannot_listen(name))?;
        Ok(Self { address: socket.local_addr().map_err(cannot_listen(name))?, socket, tls })
    }

    /// Serves until `draining` is cancelled and the requests in progress have ended.
    pub(crate) async fn serve(
        self,
        routes: Router,
        draining: CancellationToken,
    ) -> Result<(), tonic::transport::Error> {
        let routes = Routes::from(routes.fallback(unknown_path)).prepare();
        let (server, stop) = (server().accept_http1(true), draining.cancelled_owned());
        let connections = TcpIncoming::from(self.socket).with_nodelay(Some(true));
        let Some(tls) = self.tls else {
            return server.serve_with_incoming_shutdown(routes, connections, stop).await;
        };
        // Each handshake is a task of its own, so that a slow one holds up no other.
        let handshakes = connections.map_ok(move |connection| {
            let handshake = tokio::spawn(timeout(HANDSHAKE_TIMEOUT, tls.accept(connection)));
            async { handshake.await?? }
        });
        let secured = handshakes.try_buffer_unordered(usize::MAX);
        server.serve_with_incoming_shutdown(routes, secured, stop).await
    }
}

/// A connection to `routes` through memory, which is made again after a break.
pub(crate) fn in_process(routes: Router) -> Channel {
    let routes = Routes::from(routes.layer(Extension(InProcess))).prepare();
    let connector = tower::service_fn(move |_| {
        let (near, far) = tokio::io::duplex(CHUNK_BYTES);
        tokio::spawn(server().serve_with_incoming(routes.clone(), stream::iter([io::Result::Ok(far)])));
        future::ok::<_, io::Error>(TokioIo::new(near))
    });
    Endpoint::from_static("http://in-process")
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(CHUNK_BYTES as u32)
        .connect_with_connector_lazy(connector)
}

/// tonic's own TLS offers only HTTP/2, and slicers speak HTTP/1.1.
pub(crate) fn read_tls(tls: &Tls) -> Result<TlsAcceptor, StartError> {
    let read = |path: &Path| std::fs::read(path).map_err(StartError::at(path));
    let mut config = tls_config(&read(&tls.certificate)?, &read(&tls.key)?).map_err(StartError::Tls)?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

fn tls_config(certificates: &[u8], key: &[u8]) -> Result<ServerConfig, tonic::codegen::StdError> {
    let certificates = CertificateDer::pem_slice_iter(certificates).collect::<Result<_, _>>()?;
    Ok(ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(certificates, PrivateKeyDer::from_pem_slice(key)?)?)
}

pub(crate) async fn resolve(address: &str) -> Result<Vec<SocketAddr>, StartError> {
    Ok(tokio::net::lookup_host(address).await.map_err(cannot_listen(address))?.collect())
}

fn cannot_listen(address: &str) -> impl Fn(io::Error) -> StartError {
    move |cause| StartError::Listen { address: address.to_owned(), cause }
}

fn server() -> Server {
    Server::builder()
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(CHUNK_BYTES as u32)
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
}

/// gRPC's refusal has the status 200, which any other client would take for success.
async fn unknown_path(headers: HeaderMap) -> Response {
    match headers.get(header::CONTENT_TYPE) {
        Some(kind) if kind.as_bytes().starts_with(b"application/grpc") => {
            Status::unimplemented("").into_http()
        }
        _ => (StatusCode::NOT_FOUND, "Layerguard has nothing at this address.\n").into_response(),
    }
}
