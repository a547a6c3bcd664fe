//! The four kinds of task. Each downloads its inputs first, and only then takes a scanning thread.

use futures::{StreamExt, TryStreamExt, stream};
use layerguard_detect::{Indexed, Indexing, Profile, Scanner, config_digest};
use layerguard_protocol::v1::{Input, TaskKind};

use crate::error::TaskError;
use crate::lease::Lease;
use crate::outputs::Outputs;

const SHARD_RESULTS_AT_ONCE: usize = 4;

pub async fn perform(lease: &Lease) -> Result<Outputs, TaskError> {
    let profile = Profile::parse(&lease.task.profile_toml)?;
    // The digest also covers this worker's engine.
    if config_digest(&lease.task.pack_digest, &lease.task.watchlist_digest, &profile)
        != lease.job.config_digest
    {
        return Err(TaskError::Hash("the job's configuration"));
    }
    let scanner = lease.context.scanners.for_task(lease).await?;
    match lease.task.kind() {
        TaskKind::Whole => whole(lease, scanner, profile).await,
        TaskKind::Index => index(lease, scanner, profile).await,
        TaskKind::Shard => shard(lease, scanner).await,
        TaskKind::Reduce => reduce(lease, scanner, profile).await,
        TaskKind::Unspecified => Err(TaskError::UnknownKind),
    }
}

async fn whole(lease: &Lease, scanner: Scanner, profile: Profile) -> Result<Outputs, TaskError> {
    let (upload, job) = (lease.upload().await?, lease.job.clone());
    lease
        .slot
        .compute(move || Outputs::verdict(job, scanner.scan_plates(upload, &profile)?, scanner.device()))
        .await
}

async fn index(lease: &Lease, scanner: Scanner, profile: Profile) -> Result<Outputs, TaskError> {
    let (upload, job, shard_bytes) = (lease.upload().await?, lease.job.clone(), lease.task.shard_bytes);
    let work = move || match scanner.index(upload, &profile, shard_bytes)? {
        Indexing::Sharded(indexed) => Outputs::index(&job, &indexed),
        Indexing::Finished(reports) => Outputs::verdict(job, reports, scanner.device()),
    };
    lease.slot.compute(work).await
}

async fn shard(lease: &Lease, scanner: Scanner) -> Result<Outputs, TaskError> {
    let (index, upload) = tokio::try_join!(lease.read(Input::Index, 0), lease.upload())?;
    let shard = lease.task.shard as usize;
    let work =
        move || Ok(Outputs::shard_result(scanner.scan_shard(&Indexed::decode(&index)?, shard, upload)?));
    lease.slot.compute(work).await
}

async fn reduce(lease: &Lease, scanner: Scanner, profile: Profile) -> Result<Outputs, TaskError> {
    let shard_results = stream::iter(0..lease.task.shard_count)
        .map(|shard| lease.read(Input::ShardResult, shard))
        .buffered(SHARD_RESULTS_AT_ONCE)
        .try_collect::<Vec<_>>();
    let (index, shard_results) = tokio::try_join!(lease.read(Input::Index, 0), shard_results)?;
    let job = lease.job.clone();
    let work = move || {
        let report = scanner.reduce(&Indexed::decode(&index)?, &shard_results, &profile)?;
        Outputs::verdict(job, report.into(), scanner.device())
    };
    lease.slot.compute(work).await
}
