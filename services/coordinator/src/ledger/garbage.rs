//! Which objects of the store are kept, and when the others go.
//!
//! An object is written first and named in the ledger afterwards. One that is no longer wanted moves to
//! `garbage` in the same transaction, and is deleted from there.

use std::collections::HashSet;
use std::time::Duration;

use layerguard_protocol::Cause;
use layerguard_protocol::v1::{JobState, ReviewState, Verdict};
use sqlx::AssertSqlSafe;

use super::session::args;
use super::{Reader, Txn};
use crate::clock::{self, Micros, micros};
use crate::error::{Error, Result};

const HELD_UNTIL: &str = "deletions_held_until";
const NAMED_KEYS: &str = "SELECT object_key FROM uploads UNION ALL SELECT object_key FROM lake_files
    UNION ALL SELECT output_key FROM tasks WHERE output_key IS NOT NULL UNION ALL SELECT object_key FROM garbage";
const FORGET_WORKERS_AFTER: Duration = Duration::from_hours(24);

impl Reader<'_> {
    pub(crate) async fn upload_key(&mut self, sha256: &str) -> Result<Option<String>> {
        self.optional("SELECT object_key FROM uploads WHERE sha256 = $1", args![sha256]).await
    }

    pub(crate) async fn named_keys(&mut self) -> Result<HashSet<String>> {
        Ok(self.values(NAMED_KEYS, args![]).await?.into_iter().collect())
    }

    /// Some keys whose time has come, and none during a backup.
    pub(crate) async fn due_garbage(&mut self) -> Result<Vec<String>> {
        if self.deletions_held_until().await? > self.now {
            return Ok(Vec::new());
        }
        self.values("SELECT object_key FROM garbage WHERE delete_at <= $1 LIMIT 200", args![self.now]).await
    }

    async fn deletions_held_until(&mut self) -> Result<Micros> {
        self.setting(HELD_UNTIL).await?.map_or(Ok(0), |time| time.parse().map_err(Error::record))
    }
}

impl Txn<'_> {
    /// Refuses to name objects whose writing began so long ago that a sweep may have found them.
    pub(crate) fn check_not_swept(&self, began_at: Micros) -> Result<()> {
        if clock::now() - began_at > micros(self.ledger.config.retention.abandoned / 2) {
            return Err(Error::refused(Cause::StoreUnavailable, "storing took too long; call again"));
        }
        Ok(())
    }

    /// Starts the upload's retention afresh. A new copy replaces the old one.
    pub(super) async fn keep_upload(&mut self, sha256: &str, new_key: Option<&str>) -> Result<()> {
        let old_key = self.upload_key(sha256).await?;
        if let (Some(old_key), Some(_)) = (&old_key, new_key) {
            // A task may be reading it.
            self.discard(old_key, self.now + micros(self.ledger.config.tasks.timeout)).await?;
        }
        let expired =
            || Error::refused(Cause::StoreUnavailable, "the stored copy expired just now; call again");
        let key = new_key.or(old_key.as_deref()).ok_or_else(expired)?;
        let sql = "INSERT INTO uploads (sha256, object_key, used_at) VALUES ($1, $2, $3)
                   ON CONFLICT (sha256) DO UPDATE SET object_key = $2, used_at = $3";
        self.execute(sql, args![sha256, key, self.now]).await.map(drop)
    }

    /// Expires some uploads that no scan, reviewer or delivery needs, and says how many.
    pub(crate) async fn expire_uploads(&mut self) -> Result<usize> {
        // A job counts until it has ended, for only then is it known whether it waits for a reviewer. A
        // parcel counts unless it can never be delivered.
        let sql = "DELETE FROM uploads WHERE sha256 IN (
                       SELECT u.sha256 FROM uploads u WHERE u.used_at <= $1
                       AND u.sha256 NOT IN (SELECT s.sha256 FROM jobs j JOIN scans s ON s.id = j.scan_id
                                            WHERE j.ended_at IS NULL)
                       AND u.sha256 NOT IN (SELECT sha256 FROM reviews WHERE review = $2)
                       AND u.sha256 NOT IN (SELECT p.sha256 FROM parcels p
                                            JOIN jobs j ON j.id = p.job_id JOIN scans s ON s.id = j.scan_id
                                            LEFT JOIN reviews r ON r.sha256 = p.sha256 AND r.printer = p.printer
                                            WHERE j.state = $3 AND s.verdict <> $4 AND coalesce(r.review, 0) <> $5)
                       LIMIT 200)
                   RETURNING object_key";
        let cutoff = self.now - micros(self.ledger.config.retention.uploads);
        let mut values = args![cutoff, ReviewState::Waiting as i32];
        values.extend(args![JobState::Finished as i32, Verdict::Error as i32, ReviewState::Rejected as i32]);
        let keys: Vec<String> = self.values(sql, values).await?;
        self.forget_expired_parcels().await?;
        for key in &keys {
            self.discard(key, self.now).await?;
        }
        Ok(keys.len())
    }

    pub(crate) async fn forget_old_workers(&mut self) -> Result<()> {
        let cutoff = self.now - micros(FORGET_WORKERS_AFTER);
        self.execute("DELETE FROM workers WHERE seen_at < $1", args![cutoff]).await.map(drop)
    }

    pub(super) async fn discard(&mut self, key: &str, delete_at: Micros) -> Result<()> {
        let sql = "INSERT INTO garbage (object_key, delete_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute(sql, args![key, delete_at]).await.map(drop)
    }

    pub(crate) async fn discard_unless_named(&mut self, key: &str) -> Result<()> {
        let sql = AssertSqlSafe(format!("SELECT 1 FROM ({NAMED_KEYS}) named WHERE object_key = $1"));
        if self.optional::<i64>(sql, args![key]).await?.is_none() {
            self.discard(key, self.now).await?;
        }
        Ok(())
    }

    pub(crate) async fn forget_garbage(&mut self, key: &str) -> Result<()> {
        self.execute("DELETE FROM garbage WHERE object_key = $1", args![key]).await.map(drop)
    }

    /// Never shortens a hold. Returns when it ends.
    pub(crate) async fn hold_deletions(&mut self, actor: &str, hold: Duration) -> Result<Micros> {
        let until = self.deletions_held_until().await?.max(self.now + micros(hold));
        self.set(HELD_UNTIL, &until.to_string()).await?;
        let detail = format!("nothing is deleted until {}", clock::datetime(until).format("%FT%TZ"));
        self.audit(actor, "backup.prepare", "", &detail).await?;
        Ok(until)
    }

    /// Takes or renews a duty, unless another coordinator has it. This only saves work: every duty is safe
    /// when two do it at once.
    pub(crate) async fn claim_duty(&mut self, name: &str, holder: &str, term: Duration) -> Result<bool> {
        let sql = "INSERT INTO duties (name, holder, held_until) VALUES ($1, $2, $3)
                   ON CONFLICT (name) DO UPDATE SET holder = $2, held_until = $3
                   WHERE duties.holder = $2 OR duties.held_until <= $4";
        Ok(self.execute(sql, args![name, holder, self.now + micros(term), self.now]).await? == 1)
    }
}
