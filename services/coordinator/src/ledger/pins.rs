//! Printers and model packs, and the configuration that they give a new job.

use layerguard_detect::{Profile, config_digest};
use layerguard_inference::Pack;
use layerguard_protocol::{Cause, v1};

use super::session::args;
use super::watchlist::Revision;
use super::{Reader, Txn};
use crate::clock::{Micros, timestamp};
use crate::error::{Error, Result};

/// Activating this goes back to the pack that each release brings with it.
const BUILTIN_PACK: &str = "builtin";
const ACTIVE_PACK: &str = "active_pack";

/// All that a verdict depends on besides the bytes and the engine.
pub(super) struct Pin {
    pub pack_digest: String,
    pub watchlist: Revision,
    pub profile: String,
    pub config_digest: String,
}

impl Pin {
    pub(super) fn new(pack_digest: String, watchlist: Revision, profile: String) -> Result<Self> {
        let parsed = Profile::parse(&profile).map_err(Error::record)?;
        let config_digest = config_digest(&pack_digest, &watchlist.digest, &parsed);
        Ok(Self { pack_digest, watchlist, profile, config_digest })
    }
}

fn printer(name: String, pin: Pin, updated_at: Micros) -> v1::Printer {
    let Pin { profile: profile_toml, config_digest, .. } = pin;
    v1::Printer { name, profile_toml, config_digest, updated_at: Some(timestamp(updated_at)) }
}

fn unknown_printer(name: &str) -> Error {
    Error::refused(Cause::UnknownPrinter, format!("no printer named {name:?} is registered"))
}

impl Reader<'_> {
    /// The configuration that is active for a printer. No name means the default profile.
    ///
    /// A registered printer comes before a built-in profile of the same name.
    pub(super) async fn pin(&mut self, printer: &str) -> Result<Pin> {
        let profile = match printer {
            "" => Some(String::new()),
            name => self.optional("SELECT profile FROM printers WHERE name = $1", args![name]).await?,
        };
        let profile = profile.or_else(|| Profile::builtin_toml(printer));
        let profile = profile.ok_or_else(|| unknown_printer(printer))?;
        Pin::new(self.active_pack().await?, self.watchlist_revision().await?, profile)
    }

    pub(super) async fn active_pack(&mut self) -> Result<String> {
        let chosen = self.setting(ACTIVE_PACK).await?.filter(|digest| digest != BUILTIN_PACK);
        Ok(chosen.unwrap_or_else(|| self.ledger.builtin_pack.clone()))
    }

    pub(crate) async fn printers(&mut self) -> Result<Vec<v1::Printer>> {
        let (pack, watchlist) = (self.active_pack().await?, self.watchlist_revision().await?);
        let mut rows: Vec<(String, String, Micros)> =
            self.all("SELECT name, profile, updated_at FROM printers", args![]).await?;
        // Sorted here, since the two databases order text differently.
        rows.sort_unstable();
        rows.into_iter()
            .map(|(name, profile, at)| {
                Ok(printer(name, Pin::new(pack.clone(), watchlist.clone(), profile)?, at))
            })
            .collect()
    }

    pub(crate) async fn printer_names(&mut self) -> Result<Vec<String>> {
        let mut names: Vec<String> = self.values("SELECT name FROM printers", args![]).await?;
        names.sort_unstable();
        Ok(names)
    }

    pub(crate) async fn packs(&mut self) -> Result<Vec<v1::Pack>> {
        let active = self.active_pack().await?;
        let rows = self.all("SELECT digest, version, added_at FROM packs ORDER BY added_at", args![]).await?;
        let pack = |(digest, version, added_at): (String, _, _)| v1::Pack {
            active: digest == active,
            digest,
            version,
            added_at: Some(timestamp(added_at)),
        };
        Ok(rows.into_iter().map(pack).collect())
    }

    /// The one pack that a digest, the start of one, or a version names.
    pub(crate) async fn find_pack(&mut self, name: &str) -> Result<v1::Pack> {
        let wanted = if name == BUILTIN_PACK { &self.ledger.builtin_pack } else { name };
        let mut packs = self.packs().await?;
        packs
            .retain(|pack| !wanted.is_empty() && (pack.version == wanted || pack.digest.starts_with(wanted)));
        if packs.len() > 1 {
            return Err(Error::invalid(format!("{name:?} names {} packs; give the digest", packs.len())));
        }
        packs
            .pop()
            .ok_or_else(|| Error::refused(Cause::UnknownPack, format!("there is no model pack {name:?}")))
    }

    pub(crate) async fn pack_named(&mut self, name: &str) -> Result<Vec<u8>> {
        let digest = self.find_pack(name).await?.digest;
        self.value("SELECT data FROM packs WHERE digest = $1", args![digest]).await
    }

    pub(crate) async fn pack_of_scan(&mut self, scan_id: &str) -> Result<Vec<u8>> {
        let sql = "SELECT p.data FROM packs p JOIN scans s ON s.pack_digest = p.digest WHERE s.id = $1";
        self.value(sql, args![scan_id]).await
    }
}

impl Txn<'_> {
    pub(crate) async fn put_printer(
        &mut self,
        actor: &str,
        name: &str,
        profile: &str,
    ) -> Result<v1::Printer> {
        let sql = "INSERT INTO printers (name, profile, updated_at) VALUES ($1, $2, $3)
                   ON CONFLICT (name) DO UPDATE SET profile = $2, updated_at = $3";
        self.execute(sql, args![name, profile, self.now]).await?;
        self.audit(actor, "printer.put", name, profile).await?;
        Ok(printer(name.to_owned(), self.pin(name).await?, self.now))
    }

    pub(crate) async fn delete_printer(&mut self, actor: &str, name: &str) -> Result<()> {
        if self.execute("DELETE FROM printers WHERE name = $1", args![name]).await? == 0 {
            return Err(unknown_printer(name));
        }
        self.audit(actor, "printer.delete", name, "").await
    }

    /// Packs are never deleted, so a job can always get the one that it is pinned to.
    pub(crate) async fn add_pack(&mut self, pack: &Pack) -> Result<()> {
        let sql = "INSERT INTO packs (digest, version, added_at, data) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (digest) DO NOTHING";
        self.execute(sql, args![pack.digest(), pack.version(), self.now, pack.to_bytes()]).await.map(drop)
    }

    pub(crate) async fn activate_pack(&mut self, actor: &str, name: &str) -> Result<v1::Pack> {
        let (pack, before) = (self.find_pack(name).await?, self.active_pack().await?);
        self.set(ACTIVE_PACK, if name == BUILTIN_PACK { name } else { &pack.digest }).await?;
        let detail = format!("version {}, in place of {before}", pack.version);
        self.audit(actor, "pack.activate", &pack.digest, &detail).await?;
        Ok(v1::Pack { active: true, ..pack })
    }
}
