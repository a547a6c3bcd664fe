//! Tells a retry from a reprint, so that no retry starts a print twice.
//!
//! Slicers send nothing that names a request. So the same bytes under the same name for the same printer are a
//! retry until a sender has been told of the start, and nobody has asked for it again for a while.

use layerguard_protocol::v1::{EarlierStart, Job, StartRequest};
use layerguard_protocol::{from_duration, from_timestamp};

use super::Txn;
use super::session::{args, to_json};
use crate::auth;
use crate::clock::{Micros, micros, timestamp};
use crate::error::{Error, Result};

const FOR_EVER: Micros = Micros::MAX;

pub(super) struct Start {
    pub key: String,
    /// How long it is held after it is made or asked for.
    pub hold: Micros,
}

impl Start {
    pub(super) fn of(job: &Job, file_name: &str, request: &StartRequest) -> Result<Self> {
        let key = auth::hash(&to_json(&[&job.printer, &job.sha256, file_name, &request.idempotency_key]));
        if !request.idempotency_key.is_empty() {
            return Ok(Self { key, hold: FOR_EVER });
        }
        let window = from_duration(request.retry_window).filter(|window| !window.is_zero());
        let window = window.ok_or_else(|| Error::invalid("a start needs a key or a retry window"))?;
        Ok(Self { key, hold: micros(window) })
    }
}

impl Txn<'_> {
    /// The start that `job` asks for again, if it does. The sender is taken to be told of it.
    pub(super) async fn repeat_start(&mut self, start: &Start, job: &Job) -> Result<Option<EarlierStart>> {
        let sql = "SELECT made_at, is_confirmed, is_reported, held_until FROM starts WHERE start_key = $1";
        let row: Option<(Micros, i64, i64, Micros)> = self.first(sql, args![&start.key]).await?;
        let Some((made_at, is_confirmed, is_reported, held_until)) = row else { return Ok(None) };
        let overlaps = from_timestamp(job.submitted_at).is_none_or(|time| time.timestamp_micros() <= made_at);
        let (is_reported, is_held) = (is_reported != 0, held_until > self.now || overlaps);
        if is_reported && !is_held {
            return Ok(None);
        }
        // Each retry renews the hold, so a sender that keeps trying never gets through.
        let held_until = if is_held { self.now.saturating_add(start.hold) } else { held_until };
        let sql = "UPDATE starts SET is_reported = 1, held_until = $2 WHERE start_key = $1";
        self.execute(sql, args![&start.key, held_until]).await?;
        Ok(Some(EarlierStart {
            made_at: Some(timestamp(made_at)),
            confirmed: is_confirmed != 0,
            surely_retried: is_held && (start.hold == FOR_EVER || overlaps || !is_reported),
            expired: !is_held,
            keyed: start.hold == FOR_EVER,
        }))
    }

    pub(super) async fn record_start(
        &mut self,
        start: &Start,
        is_confirmed: bool,
        is_reported: bool,
    ) -> Result<()> {
        let sql = "DELETE FROM starts WHERE start_key = $1 OR (held_until < $2 AND is_reported = 1)";
        self.execute(sql, args![&start.key, self.now]).await?;
        let sql = "INSERT INTO starts (start_key, made_at, is_confirmed, is_reported, held_until)
                   VALUES ($1, $2, $3, $4, $5)";
        let held_until = self.now.saturating_add(start.hold);
        self.execute(sql, args![&start.key, self.now, is_confirmed, is_reported, held_until]).await.map(drop)
    }
}
