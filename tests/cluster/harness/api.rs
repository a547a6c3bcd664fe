//! Blocking calls to the gRPC API, with no retries.

use layerguard_protocol::v1::submit_request::Part;
use layerguard_protocol::v1::*;
use layerguard_protocol::{CHUNK_BYTES, Cause, ConnectOptions, Connection, connect, to_duration};
use sha2::{Digest, Sha256};
use tonic::{Response, Status, Streaming};

use super::{POLL_INTERVAL, block_on, wait_for};

pub struct Api(Connection);

/// `api.jobs()`, `api.admin()` and `api.worker()` give the generated clients, for [`call`].
impl std::ops::Deref for Api {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        Self(block_on(async { connect(&ConnectOptions::new(url, token)) }).unwrap())
    }

    pub fn try_submit(&self, header: SubmitHeader, content: &[u8]) -> Result<SubmitResponse, Status> {
        let chunks = content.chunks(CHUNK_BYTES).map(|chunk| Part::Chunk(chunk.to_vec().into()));
        let parts = std::iter::once(Part::Header(header)).chain(chunks);
        let messages: Vec<_> = parts.map(|part| SubmitRequest { part: Some(part) }).collect();
        call(self.jobs().submit(futures::stream::iter(messages)))
    }

    #[track_caller]
    pub fn submit(&self, header: SubmitHeader, content: &[u8]) -> Job {
        self.try_submit(header, content).unwrap().job.unwrap()
    }

    pub fn try_get(&self, id: &str) -> Result<Job, Status> {
        Ok(call(self.jobs().get_job(GetJobRequest { job_id: id.to_owned() }))?.job.unwrap())
    }

    /// Waits until the job has ended, through any outage.
    #[track_caller]
    pub fn ended(&self, job: &Job) -> Job {
        wait_for(&format!("the job of {} ends", job.file_name), || {
            self.try_get(&job.id).ok().filter(Job::has_ended)
        })
    }

    pub fn cancel(&self, id: &str) -> Result<Job, Status> {
        Ok(call(self.jobs().cancel_job(CancelJobRequest { job_id: id.to_owned() }))?.job.unwrap())
    }

    /// The first page.
    pub fn list(&self, filter: JobFilter) -> Result<Vec<Job>, Status> {
        Ok(call(self.jobs().list_jobs(ListJobsRequest { filter: Some(filter), ..Default::default() }))?.jobs)
    }

    pub fn watch(&self, id: &str, cursor: &str) -> Result<Streaming<WatchJobsResponse>, Status> {
        call(self.jobs().watch_jobs(WatchJobsRequest {
            job_id: id.to_owned(),
            cursor: cursor.to_owned(),
            until_decided: false,
        }))
    }

    pub fn clearance(&self, sha256: &str, printer: &str) -> Result<CheckClearanceResponse, Status> {
        let request = CheckClearanceRequest { sha256: sha256.to_owned(), printer: printer.to_owned() };
        call(self.jobs().check_clearance(request))
    }

    /// Takes a task as a worker would, if one is ready, and does nothing with it.
    #[track_caller]
    pub fn pull_task(&self, worker_id: &str) -> Option<Task> {
        let request = PullTaskRequest {
            worker_id: worker_id.to_owned(),
            engine: layerguard_detect::ENGINE.to_owned(),
            device: "cpu".to_owned(),
            wait: Some(to_duration(POLL_INTERVAL)),
        };
        call(self.worker().pull_task(request)).unwrap().task
    }

    #[track_caller]
    pub fn take_task(&self, worker_id: &str) -> Task {
        wait_for("a task is ready", || self.pull_task(worker_id))
    }

    #[track_caller]
    pub fn status(&self) -> GetQueueStatusResponse {
        call(self.admin().get_queue_status(GetQueueStatusRequest {})).unwrap()
    }
}

#[track_caller]
pub fn call<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
    block_on(call).map(Response::into_inner)
}

/// A header that tells the truth about `content`.
pub fn header(file_name: &str, content: &[u8]) -> SubmitHeader {
    SubmitHeader {
        file_name: file_name.to_owned(),
        size_bytes: content.len() as u64,
        sha256: hex::encode(Sha256::digest(content)),
        ..Default::default()
    }
}

/// The call failed with the cause's standard code, and names the cause in its trailer and its message.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(reply: Result<T, Status>, cause: Cause) {
    let status = reply.expect_err(cause.name());
    assert_eq!((Cause::of(&status), status.code()), (Some(cause), cause.code()), "{status:?}");
    assert!(status.message().starts_with(cause.name()), "{status:?}");
}
