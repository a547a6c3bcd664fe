//! The record of what operators did.

use layerguard_protocol::v1::AuditEntry;

use super::session::args;
use super::{Reader, Txn};
use crate::clock::timestamp;
use crate::error::Result;

impl Txn<'_> {
    pub(crate) async fn audit(
        &mut self,
        actor: &str,
        action: &str,
        subject: &str,
        detail: &str,
    ) -> Result<()> {
        let sql = "INSERT INTO audit (seq, recorded_at, actor, action, subject, detail)
                   SELECT coalesce(max(seq), 0) + 1, $1, $2, $3, $4, $5 FROM audit";
        self.execute(sql, args![self.now, actor, action, subject, detail]).await.map(drop)
    }
}

impl Reader<'_> {
    /// Newest first, each with its number.
    pub(crate) async fn audit_entries(&mut self, before: i64, limit: u32) -> Result<Vec<(i64, AuditEntry)>> {
        let sql = "SELECT seq, recorded_at, actor, action, subject, detail FROM audit
                   WHERE seq < $1 ORDER BY seq DESC LIMIT $2";
        let entry = |(seq, at, actor, action, subject, detail)| {
            (seq, AuditEntry { at: Some(timestamp(at)), actor, action, subject, detail })
        };
        Ok(self.all(sql, args![before, limit]).await?.into_iter().map(entry).collect())
    }
}
