//! `AdminService`

use std::sync::Arc;
use std::time::Duration;

use layerguard_detect::{Profile, Scanner};
use layerguard_inference::{Device, Models, Pack};
use layerguard_protocol::from_duration;
use layerguard_protocol::v1::admin_service_server::AdminService;
use layerguard_protocol::v1::{self, Role};
use layerguard_shape::watchlist::{Entry, Watchlist};
use tonic::{Request, Response};

use super::page::Page;
use super::{Api, Reply, validate};
use crate::auth::{self, Caller};
use crate::clock::timestamp;
use crate::error::{Error, Result};
use crate::ledger::{Resubmitted, Selection};

const PROFILE_BYTES: usize = 64 << 10;
const PRINTERS_PER_TOKEN: usize = 10_000;
/// Keeps the transactions of a long rescan short.
const JOBS_PER_TRANSACTION: u32 = 20;
const DEFAULT_HOLD: Duration = Duration::from_hours(6);
const LONGEST_HOLD: Duration = Duration::from_hours(7 * 24);

/// The caller's name, for the audit log, and the message.
fn open<T>(request: Request<T>) -> Result<(String, T)> {
    Ok((Caller::of(&request)?.name().to_owned(), request.into_inner()))
}

#[tonic::async_trait]
impl AdminService for Api {
    async fn create_token(&self, request: Request<v1::CreateTokenRequest>) -> Reply<v1::CreateTokenResponse> {
        let (actor, v1::CreateTokenRequest { name, roles, printers }) = open(request)?;
        let (token, secret) = (v1::Token { name, roles, printers, ..Default::default() }, auth::new_secret());
        check_token(&token)?;
        let mut txn = self.ledger.write().await?;
        let token = txn.create_token(&actor, token, &auth::hash(&secret)).await?;
        txn.commit().await?;
        Ok(Response::new(v1::CreateTokenResponse { token: Some(token), secret }))
    }

    async fn list_tokens(&self, _: Request<v1::ListTokensRequest>) -> Reply<v1::ListTokensResponse> {
        Ok(Response::new(v1::ListTokensResponse { tokens: self.ledger.read().await?.tokens().await? }))
    }

    async fn revoke_token(&self, request: Request<v1::RevokeTokenRequest>) -> Reply<v1::RevokeTokenResponse> {
        let (actor, request) = open(request)?;
        let mut txn = self.ledger.write().await?;
        txn.revoke_token(&actor, &request.name).await?;
        txn.commit().await?;
        Ok(Response::new(v1::RevokeTokenResponse {}))
    }

    async fn put_printer(&self, request: Request<v1::PutPrinterRequest>) -> Reply<v1::PutPrinterResponse> {
        let (actor, v1::PutPrinterRequest { name, profile_toml }) = open(request)?;
        validate::name("the printer's name", &name)?;
        validate::text("the profile", &profile_toml, PROFILE_BYTES)?;
        Profile::parse(&profile_toml).map_err(|cause| Error::invalid(cause.to_string()))?;
        let mut txn = self.ledger.write().await?;
        let printer = txn.put_printer(&actor, &name, &profile_toml).await?;
        txn.commit().await?;
        Ok(Response::new(v1::PutPrinterResponse { printer: Some(printer) }))
    }

    async fn list_printers(&self, _: Request<v1::ListPrintersRequest>) -> Reply<v1::ListPrintersResponse> {
        Ok(Response::new(v1::ListPrintersResponse { printers: self.ledger.read().await?.printers().await? }))
    }

    async fn delete_printer(
        &self,
        request: Request<v1::DeletePrinterRequest>,
    ) -> Reply<v1::DeletePrinterResponse> {
        let (actor, request) = open(request)?;
        let mut txn = self.ledger.write().await?;
        txn.delete_printer(&actor, &request.name).await?;
        txn.commit().await?;
        Ok(Response::new(v1::DeletePrinterResponse {}))
    }

    async fn add_pack(&self, request: Request<v1::AddPackRequest>) -> Reply<v1::AddPackResponse> {
        let (actor, request) = open(request)?;
        let pack =
            tokio::task::spawn_blocking(move || load_pack(&request.data)).await.map_err(Error::from)??;
        let digest = pack.digest();
        validate::name("the pack's version", pack.version())?;
        let mut txn = self.ledger.write().await?;
        txn.add_pack(&pack).await?;
        txn.audit(&actor, "pack.add", &digest, &format!("version {}", pack.version())).await?;
        let pack = txn.find_pack(&digest).await?;
        txn.commit().await?;
        Ok(Response::new(v1::AddPackResponse { pack: Some(pack) }))
    }

    async fn list_packs(&self, _: Request<v1::ListPacksRequest>) -> Reply<v1::ListPacksResponse> {
        Ok(Response::new(v1::ListPacksResponse { packs: self.ledger.read().await?.packs().await? }))
    }

    async fn activate_pack(
        &self,
        request: Request<v1::ActivatePackRequest>,
    ) -> Reply<v1::ActivatePackResponse> {
        let (actor, request) = open(request)?;
        // An earlier release may have stored a pack that this one cannot run.
        let blob = self.ledger.read().await?.pack_named(&request.pack).await?;
        tokio::task::spawn_blocking(move || load_pack(&blob)).await.map_err(Error::from)??;
        let mut txn = self.ledger.write().await?;
        let pack = txn.activate_pack(&actor, &request.pack).await?;
        txn.commit().await?;
        Ok(Response::new(v1::ActivatePackResponse { pack: Some(pack) }))
    }

    async fn add_watchlist_entries(
        &self,
        request: Request<v1::AddWatchlistEntriesRequest>,
    ) -> Reply<v1::AddWatchlistEntriesResponse> {
        let (actor, request) = open(request)?;
        let added =
            Watchlist::from_bytes(&request.data).map_err(|cause| Error::invalid(cause.to_string()))?;
        let mut txn = self.ledger.write().await?;
        txn.add_to_watchlist(&actor, added.entries()).await?;
        txn.commit().await?;
        Ok(Response::new(v1::AddWatchlistEntriesResponse {}))
    }

    async fn get_watchlist(&self, _: Request<v1::GetWatchlistRequest>) -> Reply<v1::GetWatchlistResponse> {
        let watchlist = self.ledger.read().await?.watchlist().await?;
        let entries = watchlist.entries().iter().map(watchlist_entry).collect();
        Ok(Response::new(v1::GetWatchlistResponse { entries, data: watchlist.to_bytes().into() }))
    }

    async fn remove_watchlist_entry(
        &self,
        request: Request<v1::RemoveWatchlistEntryRequest>,
    ) -> Reply<v1::RemoveWatchlistEntryResponse> {
        let (actor, request) = open(request)?;
        let mut txn = self.ledger.write().await?;
        txn.remove_from_watchlist(&actor, &request.name).await?;
        txn.commit().await?;
        Ok(Response::new(v1::RemoveWatchlistEntryResponse {}))
    }

    async fn rescan(&self, request: Request<v1::RescanRequest>) -> Reply<v1::RescanResponse> {
        let (actor, request) = open(request)?;
        let filter = validate::filter(request.filter)?;
        let (mut tally, mut before_seq) = (Resubmitted::default(), i64::MAX);
        loop {
            let mut txn = self.ledger.write().await?;
            let records = txn.jobs(batch(&filter, before_seq)).await?;
            let made_before = tally.job_ids.len();
            for record in &records {
                txn.rescan_job(&record.job, &mut tally).await?;
            }
            let made = &tally.job_ids[made_before..];
            if !made.is_empty() || (records.is_empty() && tally.job_ids.is_empty()) {
                txn.audit(&actor, "rescan", &filter.printer, &format!("new jobs: {made:?}")).await?;
            }
            txn.commit().await?;
            let Some(last) = records.last() else { break };
            before_seq = last.seq;
        }
        Ok(Response::new(v1::RescanResponse { job_ids: tally.job_ids, skipped: tally.skipped.len() as u64 }))
    }

    async fn retry_jobs(&self, request: Request<v1::RetryJobsRequest>) -> Reply<v1::RetryJobsResponse> {
        let (actor, v1::RetryJobsRequest { mut job_ids }) = open(request)?;
        if job_ids.is_empty() {
            let dead = v1::JobFilter { dead: true, ..Default::default() };
            let records = self
                .ledger
                .read()
                .await?
                .jobs(Selection { limit: u32::MAX, ..batch(&dead, i64::MAX) })
                .await?;
            job_ids = records.into_iter().rev().map(|record| record.job.id).collect();
        }
        let mut tally = Resubmitted::default();
        for ids in job_ids.chunks(JOBS_PER_TRANSACTION as usize) {
            let mut txn = self.ledger.write().await?;
            for id in ids {
                txn.retry_job(&actor, id, &mut tally).await?;
            }
            txn.commit().await?;
        }
        Ok(Response::new(v1::RetryJobsResponse {
            job_ids: tally.job_ids,
            skipped: tally.skipped.len() as u64,
        }))
    }

    async fn list_audit_entries(
        &self,
        request: Request<v1::ListAuditEntriesRequest>,
    ) -> Reply<v1::ListAuditEntriesResponse> {
        let page = Page::new(request.get_ref().page_size, &request.get_ref().page_token)?;
        let (entries, next_page_token) =
            page.cut(self.ledger.read().await?.audit_entries(page.before_seq, page.limit()).await?);
        Ok(Response::new(v1::ListAuditEntriesResponse { entries, next_page_token }))
    }

    async fn get_queue_status(
        &self,
        _: Request<v1::GetQueueStatusRequest>,
    ) -> Reply<v1::GetQueueStatusResponse> {
        Ok(Response::new(self.ledger.read().await?.queue_status().await?))
    }

    async fn prepare_backup(
        &self,
        request: Request<v1::PrepareBackupRequest>,
    ) -> Reply<v1::PrepareBackupResponse> {
        let (actor, request) = open(request)?;
        let hold = if request.hold.is_some() { from_duration(request.hold) } else { Some(DEFAULT_HOLD) };
        let hold = hold
            .filter(|&hold| hold <= LONGEST_HOLD)
            .ok_or_else(|| Error::invalid("the hold must be 0 to 7 days"))?;
        let mut txn = self.ledger.write().await?;
        let held_until = Some(timestamp(txn.hold_deletions(&actor, hold).await?));
        txn.commit().await?;
        let ledger_snapshot = self.ledger.snapshot().await?.unwrap_or_default().display().to_string();
        Ok(Response::new(v1::PrepareBackupResponse { held_until, ledger_snapshot }))
    }
}

fn watchlist_entry(entry: &Entry) -> v1::WatchlistEntry {
    let added_at = Some(timestamp(entry.added_unix_s().saturating_mul(1_000_000)));
    v1::WatchlistEntry { name: entry.name().to_owned(), note: entry.note().to_owned(), added_at }
}

fn batch(filter: &v1::JobFilter, before_seq: i64) -> Selection<'_> {
    Selection { filter, printers: None, before_seq, limit: JOBS_PER_TRANSACTION }
}

fn check_token(token: &v1::Token) -> Result<()> {
    validate::name("the token's name", &token.name)?;
    token.printers.iter().try_for_each(|printer| validate::name("a printer's name", printer))?;
    let known_roles = token.roles().filter(|&role| role != Role::Unspecified).count();
    if known_roles == 0 || known_roles < token.roles.len() {
        return Err(Error::invalid(
            "a token needs one or more of the roles submit, read, review, gateway, worker and admin",
        ));
    }
    if token.printers.len() > PRINTERS_PER_TOKEN {
        return Err(Error::invalid(format!("a token can name at most {PRINTERS_PER_TOKEN} printers")));
    }
    if !token.printers.is_empty() && token.roles().any(|role| matches!(role, Role::Worker | Role::Admin)) {
        return Err(Error::invalid("the roles worker and admin cannot be confined to printers"));
    }
    Ok(())
}

/// Runs the CPU's graphs and the GPU's once, so that a pack which some worker could not run never becomes active.
fn load_pack(blob: &[u8]) -> Result<Arc<Pack>> {
    let pack = Pack::from_bytes(blob).map_err(|cause| Error::invalid(cause.to_string()))?;
    Scanner::new(pack.clone()).map_err(|cause| Error::invalid(cause.to_string()))?;
    let pack = Arc::new(pack);
    for models in [Models::new(pack.clone(), Device::Cpu), Models::batched(pack.clone(), Device::Cpu)] {
        models.check().map_err(|cause| Error::invalid(cause.to_string()))?;
    }
    Ok(pack)
}
