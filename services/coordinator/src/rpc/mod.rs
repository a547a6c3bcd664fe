//! The gRPC services.

mod admin;
mod complete;
mod deliveries;
mod guard;
mod input;
mod inspection;
mod jobs;
mod page;
mod reviews;
mod sql;
mod submit;
mod validate;
mod watch;
mod workers;

use std::sync::Arc;

use layerguard_protocol::v1::Role;
use layerguard_protocol::v1::admin_service_server::AdminServiceServer;
use layerguard_protocol::v1::delivery_service_server::DeliveryServiceServer;
use layerguard_protocol::v1::inspection_service_server::InspectionServiceServer;
use layerguard_protocol::v1::job_service_server::JobServiceServer;
use layerguard_protocol::v1::review_service_server::ReviewServiceServer;
use layerguard_protocol::v1::worker_service_server::WorkerServiceServer;
use layerguard_protocol::{DESCRIPTORS, MAX_MESSAGE_BYTES};
use tonic::service::Routes;
use tonic::{Response, Status};

pub(crate) use self::complete::STAGING_PREFIX;
use self::guard::Guard;
pub(crate) use self::submit::UPLOAD_PREFIX;
use crate::monitoring::Health;
use crate::service::Service;
use crate::{ConfigError, StartError};

/// A chunk of 4 MiB and its framing.
const MAX_CHUNK_MESSAGE_BYTES: usize = (4 << 20) + 1024;

/// Those who may follow a job by its id, and those who may see all jobs.
const JOB_ROLES: &[Role] = &[Role::Submit, Role::Read, Role::Review, Role::Gateway];
const OVERVIEW_ROLES: &[Role] = &[Role::Read, Role::Review, Role::Gateway];
const ANY_ROLE: &[Role] = &[Role::Submit, Role::Read, Role::Review, Role::Gateway, Role::Worker];

type Reply<T> = Result<Response<T>, Status>;

/// Implements every service.
#[derive(Clone)]
struct Api(Arc<Service>);

impl std::ops::Deref for Api {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.0
    }
}

pub(crate) fn worker_routes(service: &Arc<Service>) -> Routes {
    let workers =
        WorkerServiceServer::new(Api(service.clone())).max_decoding_message_size(MAX_CHUNK_MESSAGE_BYTES);
    Routes::new(Guard::new(workers, service, &[Role::Worker]))
}

/// Only health and reflection need no token.
pub(crate) fn public_routes(service: &Arc<Service>, health: &Health) -> Result<Routes, StartError> {
    let api = Api(service.clone());
    let jobs = JobServiceServer::new(api.clone()).max_decoding_message_size(MAX_CHUNK_MESSAGE_BYTES);
    let admin = AdminServiceServer::new(api.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let (reviews, inspection) =
        (ReviewServiceServer::new(api.clone()), InspectionServiceServer::new(api.clone()));
    let deliveries = DeliveryServiceServer::new(api.clone());
    let sql = layerguard_analytics::service(Arc::new(api), service.store.clone(), service.config.sql.clone());
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    Ok(worker_routes(service)
        .add_service(Guard::new(jobs, service, JOB_ROLES))
        .add_service(Guard::new(reviews, service, &[Role::Review, Role::Read, Role::Submit]))
        .add_service(Guard::new(inspection, service, ANY_ROLE))
        .add_service(Guard::new(deliveries, service, JOB_ROLES))
        .add_service(Guard::new(admin, service, &[Role::Admin]))
        .add_service(sql.map_err(ConfigError::from)?)
        .add_service(health.grpc())
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?))
}
