//! Connects to the database and brings its schema up to date.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use layerguard_inference::Pack;
use sqlx::any::AnyPoolOptions;
use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor};

use super::session::{args, patiently};
use super::{Ledger, Reader, Txn, new_id};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::private_file::create_private;
use crate::{StartError, auth};

/// Append only. A migration must leave the ledger usable by the release before it, which runs beside the
/// new one during a rollout.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/0001.sql")];
const SCHEMA_VERSION: &str = "schema_version";
/// The hash of the first migration, which can change until it is released.
const FIRST_SCHEMA: &str = "first_schema";
const LEDGER_ID: &str = "ledger_id";

const SQLITE_FILE: &str = "ledger.sqlite";
const SQLITE_SNAPSHOT: &str = "ledger-backup.sqlite";
const SQLITE_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
/// Takes the write lock away from a coordinator that has frozen or lost its network while it holds it.
const POSTGRES_SETUP: &str = "SET idle_in_transaction_session_timeout = '5s'";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

impl Ledger {
    /// Safe while other coordinators start or run.
    pub(crate) async fn open(config: Arc<Config>) -> Result<Self, StartError> {
        sqlx::any::install_default_drivers();
        let (url, setup) = match &config.ledger.url {
            Some(url) => (url.clone(), POSTGRES_SETUP),
            None => (prepare_sqlite(&config.in_data(SQLITE_FILE)?)?, SQLITE_SETUP),
        };
        let pool = AnyPoolOptions::new()
            .max_connections(config.ledger.connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(setup).await.map(drop) })
            })
            // Discards a connection to a server that has gone silent, and one whose rollback failed, as
            // happens when SQLite has already rolled back by itself on a full disk.
            .after_release(|connection, _| {
                Box::pin(async {
                    patiently(connection.ping()).await.map(|()| !connection.is_in_transaction())
                })
            });
        let pool = pool.connect_lazy(&url).map_err(Error::from)?;
        let postgres = match &config.ledger.url {
            Some(url) => Some(prepare_postgres(url).await?),
            None => None,
        };

        let builtin = Pack::builtin()?;
        let ledger = Self {
            pool,
            postgres,
            config,
            builtin_pack: builtin.digest(),
            write_turn: Default::default(),
            changed: Default::default(),
        };
        let mut txn = ledger.write().await?;
        txn.migrate().await?;
        txn.create_lanes().await?;
        txn.add_pack(&builtin).await?;
        txn.commit().await?;
        Ok(ledger)
    }

    /// Passes other coordinators' news on to [`Self::changes`], until the connection breaks.
    pub(crate) async fn relay_news(&self) -> Result<()> {
        let Some(postgres) = &self.postgres else { return std::future::pending().await };
        let mut listener = PgListener::connect_with(postgres).await?;
        listener.listen("layerguard").await?;
        loop {
            listener.recv().await?;
            self.changed.send_replace(());
        }
    }

    /// Copies a SQLite ledger as of one instant, and says where to.
    pub(crate) async fn snapshot(&self) -> Result<Option<PathBuf>> {
        let Some(data) = self.config.data.as_ref().filter(|_| !self.is_postgres()) else { return Ok(None) };
        let (draft, path) =
            (data.join(format!("{SQLITE_SNAPSHOT}.{}", new_id())), data.join(SQLITE_SNAPSHOT));
        let copied = async {
            create_private(&draft)?;
            let copy = sqlx::query("VACUUM INTO $1").bind(draft.to_string_lossy().into_owned());
            copy.execute(&self.pool).await?;
            tokio::fs::File::open(&draft).await?.sync_all().await?;
            tokio::fs::rename(&draft, &path).await?;
            Ok::<_, sqlx::Error>(std::path::absolute(&path)?)
        };
        let copied = copied.await;
        if copied.is_err() {
            let _ = tokio::fs::remove_file(&draft).await;
        }
        Ok(Some(copied?))
    }

    /// Lets SQLite fold its write-ahead log into the main file.
    pub(crate) async fn close(&self) {
        let _ = tokio::time::timeout(CONNECT_TIMEOUT, self.pool.close()).await;
    }
}

/// Gives the file's URL. Findings quote G-code, so a new file is private, and SQLite's own files follow it.
fn prepare_sqlite(path: &Path) -> Result<String, StartError> {
    if let Err(cause) = create_private(path)
        && cause.kind() != ErrorKind::AlreadyExists
    {
        return Err(StartError::at(path)(cause));
    }
    let absolute = std::path::absolute(path).map_err(StartError::at(path))?;
    Ok(SqliteConnectOptions::new().filename(absolute).to_url_lossy().into())
}

/// Installs PGMQ as plain SQL, unless the server has it as an extension.
async fn prepare_postgres(url: &str) -> Result<sqlx::PgPool, StartError> {
    // A pool would hide the reason why it cannot connect behind its own time-out.
    let mut probe = patiently(sqlx::PgConnection::connect(url)).await.map_err(Error::from)?;
    let is_recent = "SELECT string_to_array(extversion, '.')::INT[] >= '{1,6,1}' FROM pg_extension WHERE extname = 'pgmq'";
    let extension_is_recent: Option<bool> =
        sqlx::query_scalar(is_recent).fetch_optional(&mut probe).await.map_err(Error::from)?;
    probe.close().await.map_err(Error::from)?;

    // An older one lacks a function that we call, or keeps its queues out of `pg_dump`.
    if extension_is_recent == Some(false) {
        return Err(StartError::OldPgmq);
    }

    let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(CONNECT_TIMEOUT);
    let pool = pool.connect_lazy(url).map_err(Error::from)?;
    if extension_is_recent.is_none() {
        pgmq::install::install_sql_from_embedded(&pool)
            .await
            .map_err(|cause| StartError::Pgmq(Box::new(cause)))?;
    }
    Ok(pool)
}

impl Reader<'_> {
    /// Tells this ledger and its backups from all others.
    pub(crate) async fn ledger_id(&mut self) -> Result<String> {
        self.setting(LEDGER_ID).await?.ok_or_else(|| Error::record("the ledger has no id"))
    }
}

impl Txn<'_> {
    async fn migrate(&mut self) -> Result<(), StartError> {
        let has_schema = match self.ledger.is_postgres() {
            true => "SELECT 1 WHERE to_regclass('settings') IS NOT NULL",
            false => "SELECT 1 FROM sqlite_schema WHERE name = 'settings'",
        };
        let version = match self.exists(has_schema, args![]).await? {
            true => self.setting(SCHEMA_VERSION).await?.unwrap_or_default().parse().map_err(Error::record)?,
            false => 0,
        };
        if version > MIGRATIONS.len() + 1 {
            return Err(StartError::NewerLedger { found: version, known: MIGRATIONS.len() });
        }
        let first_schema = auth::hash(MIGRATIONS[0]);
        if version > 0 && self.setting(FIRST_SCHEMA).await?.as_ref() != Some(&first_schema) {
            return Err(StartError::UnreleasedLedger);
        }
        for (done, &script) in MIGRATIONS.iter().enumerate().skip(version) {
            let script =
                if self.ledger.is_postgres() { script.replace(" BLOB", " BYTEA") } else { script.into() };
            self.connection().execute(AssertSqlSafe(script)).await.map_err(Error::from)?;
            self.set(SCHEMA_VERSION, &(done + 1).to_string()).await?;
        }
        if version == 0 {
            self.set(LEDGER_ID, &new_id()).await?;
            self.set(FIRST_SCHEMA, &first_schema).await?;
        }
        Ok(())
    }
}
