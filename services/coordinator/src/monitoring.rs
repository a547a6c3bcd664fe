//! Health, over gRPC and HTTP, and the HTTP listener for metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use layerguard_protocol::v1::{
    admin_service_server, inspection_service_server, job_service_server, review_service_server,
    worker_service_server,
};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tonic_health::ServingStatus;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};

use crate::error::Result;
use crate::service::Service;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);
/// Always serving: a restart cures no outage of the ledger.
const LIVENESS: &str = "liveness";
const READINESS: &[&str] = &[
    "",
    job_service_server::SERVICE_NAME,
    worker_service_server::SERVICE_NAME,
    admin_service_server::SERVICE_NAME,
    review_service_server::SERVICE_NAME,
    inspection_service_server::SERVICE_NAME,
];
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A coordinator is ready while it reaches its ledger and is not shutting down.
#[derive(Clone)]
pub(crate) struct Health {
    reporter: HealthReporter,
    is_ready: Arc<AtomicBool>,
}

impl Health {
    pub(crate) async fn new() -> Self {
        let health = Self { reporter: HealthReporter::new(), is_ready: Arc::default() };
        health.reporter.set_service_status(LIVENESS, ServingStatus::Serving).await;
        health.report(true).await;
        health
    }

    pub(crate) fn grpc(&self) -> HealthServer<HealthService> {
        HealthServer::new(HealthService::from_health_reporter(self.reporter.clone()))
    }

    pub(crate) async fn report(&self, is_ready: bool) {
        if self.is_ready.swap(is_ready, Ordering::Relaxed) != is_ready {
            let status = if is_ready { ServingStatus::Serving } else { ServingStatus::NotServing };
            for name in READINESS {
                self.reporter.set_service_status(name, status).await;
            }
        }
    }

    pub(crate) async fn follow(self, service: Arc<Service>) {
        loop {
            sleep(CHECK_INTERVAL).await;
            let answered = in_time(async { service.ledger.read().await?.last_event().await }).await;
            self.report(answered.is_some() && !service.draining.is_cancelled()).await;
        }
    }
}

async fn in_time<T>(query: impl Future<Output = Result<T>>) -> Option<T> {
    timeout(CHECK_TIMEOUT, query).await.ok()?.ok()
}

pub(crate) async fn serve_http(listener: TcpListener, service: Arc<Service>, health: Health) {
    let metrics = async move || {
        let queue = in_time(async { service.ledger.read().await?.queue_status().await }).await;
        ([(header::CONTENT_TYPE, OPEN_METRICS)], service.metrics.render(queue.as_ref()))
    };
    let readiness = async move || match health.is_ready.load(Ordering::Relaxed) {
        true => StatusCode::OK,
        false => StatusCode::SERVICE_UNAVAILABLE,
    };
    let routes = Router::new()
        .route("/metrics", get(metrics))
        .route("/readyz", get(readiness))
        .route("/healthz", get(async || StatusCode::OK));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "the metrics listener failed");
    }
}
