//! A coordinator, from binding to drain.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use futures::FutureExt;
use futures::future::{try_join, try_join_all};
use layerguard_gateway::{Backend, Gateway};
use layerguard_protocol::v1::Role;
use layerguard_protocol::{ConnectOptions, Connection};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use crate::config::{Config, ConfigError, DATABASE_URL_VARIABLE};
use crate::listener::{self, Listener};
use crate::monitoring::{self, Health};
use crate::service::Service;
use crate::start::{self, StartError};
use crate::{rpc, upkeep};

/// A coordinator that is ready to serve. Callers that connect before [`Self::serve`] wait for it.
pub struct Coordinator {
    service: Arc<Service>,
    health: Health,
    /// The public gRPC services.
    api: Router,
    gateway: Gateway,
    /// The public one first.
    listeners: Vec<(Listener, Router)>,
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

        let addresses = listener::resolve(&config.listen).await?;
        let tls = config.tls.as_ref().map(listener::read_tls).transpose()?;
        if let Some(&exposed) = addresses.iter().find(|address| !address.ip().is_loopback())
            && tls.is_none()
            && !config.allow_plaintext
        {
            return Err(ConfigError::Plaintext(exposed).into());
        }
        let public = Listener::bind(&config.listen, &addresses, tls).await?;
        let metrics = match &config.metrics_listen {
            Some(address) => Some(Listener::bind(address, &listener::resolve(address).await?, None).await?),
            None => None,
        };

        let service = Arc::new(start::open(config, admin_token.as_deref()).await?);
        let health = Health::new().await;
        let api = rpc::public_routes(&service, &health)?.into_axum_router();
        let gateway = gateway(&service, listener::in_process(api.clone()))?;
        let listeners = vec![(public, api.clone().merge(gateway.router()))];
        Ok(Self { service, health, listeners, api, gateway, metrics })
    }

    /// The address that the public listener is bound to.
    pub fn address(&self) -> SocketAddr {
        self.listeners[0].0.address
    }

    /// [`Self::address`] with `http://` or `https://`.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.service.config.tls.is_some() { "https" } else { "http" }, self.address())
    }

    /// The address of `/metrics`, if it is on.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics.as_ref().map(|listener| listener.address)
    }

    /// Each printer of the gateway, and the URL that a slicer is given for it.
    pub fn gateway_urls(&self) -> impl Iterator<Item = (&str, String)> {
        self.gateway.paths().map(|(printer, path)| (printer, self.url() + &path))
    }

    /// Adds HTTP routes to the public listener. They must have no fallback.
    pub fn mount(&mut self, routes: Router) {
        let (_, public) = &mut self.listeners[0];
        *public = std::mem::take(public).merge(routes);
    }

    /// A new connection to the public gRPC services that never leaves this process. Its calls need a token
    /// like any others. It outlasts the drain, so that mounted routes can finish their requests.
    pub fn channel(&self) -> Channel {
        listener::in_process(self.api.clone())
    }

    /// How a worker in this process connects: a loopback listener that needs no certificate, and a token
    /// that lives only in memory. Stop that worker before the coordinator, so that it can deliver its tasks.
    pub async fn admit_local_worker(&mut self) -> Result<ConnectOptions, StartError> {
        let listener = Listener::bind("loopback", &[([127, 0, 0, 1], 0).into()], None).await?;
        let token = self.service.admit_local("local worker", &[Role::Worker]);
        let options = ConnectOptions::new(format!("http://{}", listener.address), token);
        self.listeners.push((listener, rpc::worker_routes(&self.service).into_axum_router()));
        Ok(options)
    }

    /// Serves until `shutdown` is cancelled, then lets the calls in progress end.
    pub async fn serve(self, shutdown: CancellationToken) -> Result<(), StartError> {
        tracing::info!(url = self.url(), store = %self.service.store, "coordinator started");
        let Self { service, health, listeners, gateway, metrics, .. } = self;
        let mut background = upkeep::spawn(&service);
        background.spawn(health.clone().follow(service.clone()));
        if let Some(listener) = metrics {
            background.spawn(monitoring::serve_http(listener.socket, service.clone(), health.clone()));
        }

        let servers = try_join_all(
            listeners
                .into_iter()
                .map(|(listener, routes)| listener.serve(routes, service.draining.clone()).boxed()),
        );
        let deliveries = gateway.deliver_queued(service.draining.clone()).map(Ok);
        let servers = try_join(servers, deliveries);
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

fn gateway(service: &Service, channel: Channel) -> Result<Gateway, ConfigError> {
    let Config { data, limits, gateway, .. } = &*service.config;
    let token = service.admit_local("gateway", &[Role::Gateway]);
    let backend = Backend {
        own: Connection::over(channel.clone(), &token).expect("a new token fits in a header"),
        channel,
        spool_folder: data.clone().unwrap_or_else(std::env::temp_dir),
        upload_bytes: limits.upload_bytes,
        upload_stall: limits.upload_stall,
        concurrent_uploads: limits.concurrent_uploads,
    };
    Ok(Gateway::new(gateway.clone(), backend)?)
}
