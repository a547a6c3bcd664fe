//! The listeners, from binding to drain.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::try_join_all;
use layerguard_protocol::{CHUNK_BYTES, ConnectOptions, STREAM_WINDOW_BYTES};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};

use crate::config::{Config, ConfigError, DATABASE_URL_VARIABLE, Tls};
use crate::monitoring::{self, Health};
use crate::service::Service;
use crate::start::{self, StartError};
use crate::{auth, rpc, upkeep};

/// Wide enough that uploads which wait for the store do not hold up the calls beside them.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
const STREAMS_PER_CONNECTION: u32 = 10_000;
const PING_INTERVAL: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(40);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

/// A coordinator that is ready to serve. Callers that connect before [`Self::serve`] wait for it.
pub struct Coordinator {
    service: Arc<Service>,
    health: Health,
    /// The public one first.
    grpc: Vec<(Listener, Server, Routes)>,
    metrics: Option<Listener>,
}

impl Coordinator {
    /// Binds the listeners, and opens the ledger and the store.
    ///
    /// `admin_token` becomes an admin token unless the ledger knows it. Without it, a first start writes
    /// a new one to `admin-token` in the data folder.
    pub async fn start(mut config: Config, admin_token: Option<String>) -> Result<Self, StartError> {
        config.ledger.url =
            std::env::var(DATABASE_URL_VARIABLE).ok().filter(|url| !url.is_empty()).or(config.ledger.url);
        config.validate()?;

        let addresses = resolve(&config.listen).await?;
        let server = match (&config.tls, addresses.iter().find(|address| !address.ip().is_loopback())) {
            (Some(tls), _) => grpc_server().tls_config(read_tls(tls)?).map_err(StartError::Tls)?,
            (None, Some(&exposed)) if !config.allow_plaintext => {
                return Err(ConfigError::Plaintext(exposed).into());
            }
            (None, _) => grpc_server(),
        };
        let listener = bind(&config.listen, &addresses).await?;
        let metrics = match &config.metrics_listen {
            Some(address) => Some(bind(address, &resolve(address).await?).await?),
            None => None,
        };

        let service = Arc::new(start::open(config, admin_token.as_deref()).await?);
        let health = Health::new().await;
        let routes = rpc::public_routes(&service, &health)?;
        Ok(Self { service, health, grpc: vec![(listener, server, routes)], metrics })
    }

    /// The address that the gRPC listener is bound to.
    pub fn address(&self) -> SocketAddr {
        self.grpc[0].0.address
    }

    /// [`Self::address`] with `http://` or `https://`.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.service.config.tls.is_some() { "https" } else { "http" }, self.address())
    }

    /// The address of `/metrics`, if it is on.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics.as_ref().map(|listener| listener.address)
    }

    /// How a worker in this process connects: a loopback listener that needs no certificate, and a token
    /// that lives only in memory. Stop that worker before the coordinator, so that it can deliver its tasks.
    pub async fn admit_local_worker(&mut self) -> Result<ConnectOptions, StartError> {
        let listener = bind("loopback", &[([127, 0, 0, 1], 0).into()]).await?;
        let options = ConnectOptions::new(format!("http://{}", listener.address), auth::new_secret());
        self.service
            .local_worker_hash
            .set(auth::hash(&options.token))
            .expect("a process has one local worker");
        self.grpc.push((listener, grpc_server(), rpc::worker_routes(&self.service)));
        Ok(options)
    }

    /// Serves until `shutdown` is cancelled, then lets the calls in progress end.
    pub async fn serve(self, shutdown: CancellationToken) -> Result<(), StartError> {
        tracing::info!(url = self.url(), store = %self.service.store, "coordinator started");
        let Self { service, health, grpc, metrics } = self;
        let mut background = upkeep::spawn(&service);
        background.spawn(health.clone().follow(service.clone()));
        if let Some(listener) = metrics {
            background.spawn(monitoring::serve_http(listener.socket, service.clone(), health.clone()));
        }

        let servers = try_join_all(grpc.into_iter().map(|(listener, mut server, routes)| {
            let incoming = TcpIncoming::from(listener.socket).with_nodelay(Some(true));
            let draining = service.draining.clone().cancelled_owned();
            server.add_routes(routes).serve_with_incoming_shutdown(incoming, draining).boxed()
        }));
        let drain_timed_out = async {
            shutdown.cancelled().await;
            tracing::info!("draining");
            health.report(false).await;
            service.draining.cancel();
            tokio::time::sleep(service.config.drain_timeout).await;
            tracing::warn!("some calls did not end in time, and are cut off");
        };
        let served = tokio::select! {
            served = servers => served.map(drop).map_err(StartError::Server),
            () = drain_timed_out => Ok(()),
            // Without its upkeep a coordinator would look healthy and leave jobs hanging.
            Some(Err(panic)) = background.join_next() => Err(crate::Error::from(panic).into()),
        };
        background.shutdown().await;
        service.ledger.close().await;
        tracing::info!("coordinator stopped");
        served
    }
}

fn grpc_server() -> Server {
    Server::builder()
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(CHUNK_BYTES as u32)
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
}

fn read_tls(tls: &Tls) -> Result<ServerTlsConfig, StartError> {
    let read = |path: &Path| std::fs::read(path).map_err(StartError::at(path));
    let identity = Identity::from_pem(read(&tls.certificate)?, read(&tls.key)?);
    Ok(ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_TIMEOUT))
}

fn cannot_listen(address: &str) -> impl Fn(std::io::Error) -> StartError {
    move |cause| StartError::Listen { address: address.to_owned(), cause }
}

async fn resolve(address: &str) -> Result<Vec<SocketAddr>, StartError> {
    Ok(tokio::net::lookup_host(address).await.map_err(cannot_listen(address))?.collect())
}

async fn bind(name: &str, addresses: &[SocketAddr]) -> Result<Listener, StartError> {
    let socket = TcpListener::bind(addresses).await.map_err(cannot_listen(name))?;
    Ok(Listener { address: socket.local_addr().map_err(cannot_listen(name))?, socket })
}
