//! The coordinator's settings. `docs/operating.md` is their reference.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use layerguard_analytics::SqlConfig;
use serde::Deserialize;

const VERSION: u32 = 1;
/// Keeps sums of times far from overflow.
const LONGEST: Duration = Duration::from_hours(100 * 366 * 24);

/// Overrides `ledger.url`, so that the password need not stand in a file.
pub const DATABASE_URL_VARIABLE: &str = "LAYERGUARD_DATABASE_URL";

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("line {line} of the configuration: {message}")]
    Syntax { line: usize, message: String },
    #[error("the configuration must say `version = {VERSION}`, which is the version that this release reads")]
    Version,
    #[error("{0} must be more than zero")]
    Zero(&'static str),
    #[error("{0} must be at most 100 years")]
    TooLong(&'static str),
    #[error("{0} is not a loopback address: set up [tls], or set `allow_plaintext = true`")]
    Plaintext(SocketAddr),
    #[error("a data folder is needed unless both `ledger.url` and `store.url` are set")]
    NoData,
    #[error("`ledger.url` must begin with postgres://; leave it out to use SQLite")]
    LedgerUrl,
    #[error(transparent)]
    Sql(#[from] layerguard_analytics::ConfigError),
    #[error(transparent)]
    Gateway(#[from] layerguard_gateway::ConfigError),
}

/// [`Config::default`] with a `data` folder is a complete system on one machine.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: u32,
    /// Holds the SQLite ledger and the store, where those are not elsewhere.
    pub data: Option<PathBuf>,
    /// `HOST:PORT` of the gRPC listener.
    pub listen: String,
    /// `HOST:PORT` of the HTTP listener for `/metrics`. Off unless set.
    pub metrics_listen: Option<String>,
    /// Allows listening off loopback without TLS.
    pub allow_plaintext: bool,
    /// How long calls in progress get to end at shutdown.
    #[serde(with = "humantime_serde")]
    pub drain_timeout: Duration,
    pub tls: Option<Tls>,
    pub ledger: LedgerConfig,
    pub store: StoreConfig,
    pub limits: Limits,
    pub tasks: Tasks,
    pub retention: Retention,
    pub lake: LakeConfig,
    pub sql: SqlConfig,
    pub gateway: layerguard_gateway::Config,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// PEM: the server's certificate, then any intermediates.
    pub certificate: PathBuf,
    /// PEM.
    pub key: PathBuf,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LedgerConfig {
    /// `postgres://...`. SQLite in the data folder unless set.
    pub url: Option<String>,
    pub connections: u32,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StoreConfig {
    /// A folder or `s3://BUCKET/PREFIX`; `store` in the data folder unless set. The usual `AWS_*`
    /// variables give S3's credentials, and its endpoint and region where those are not set here.
    pub url: Option<String>,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    /// Asks the EC2 metadata address for credentials when nothing else has any.
    pub instance_metadata: bool,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub upload_bytes: u64,
    /// On each coordinator.
    pub concurrent_uploads: u32,
    /// The longest that a sender may take over each 64 KiB.
    #[serde(with = "humantime_serde")]
    pub upload_stall: Duration,
    /// Jobs that have not ended, on all coordinators together.
    pub queued_jobs: u32,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tasks {
    /// A larger file is cut into shards of about this size.
    pub shard_bytes: u64,
    /// How long after a worker's last heartbeat its task goes to another.
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
    /// How many failures and lost workers make a task dead.
    pub tries: u32,
    /// The longest that one try may take.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// How long an upload is kept after its last submission.
    #[serde(with = "humantime_serde")]
    pub uploads: Duration,
    /// How long a replaced Parquet file is kept for the queries that still read it.
    #[serde(with = "humantime_serde")]
    pub replaced_files: Duration,
    /// The age at which an object that the ledger does not name is deleted. An upload may take half
    /// as long.
    #[serde(with = "humantime_serde")]
    pub abandoned: Duration,
    /// How often expiry and deletion run.
    #[serde(with = "humantime_serde")]
    pub interval: Duration,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LakeConfig {
    #[serde(with = "humantime_serde")]
    pub compact_interval: Duration,
    /// How long after midnight UTC the day before is closed.
    #[serde(with = "humantime_serde")]
    pub close_after: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: VERSION,
            data: None,
            listen: "127.0.0.1:7420".to_owned(),
            metrics_listen: None,
            allow_plaintext: false,
            drain_timeout: Duration::from_secs(20),
            tls: None,
            ledger: LedgerConfig::default(),
            store: StoreConfig::default(),
            limits: Limits::default(),
            tasks: Tasks::default(),
            retention: Retention::default(),
            lake: LakeConfig::default(),
            sql: SqlConfig::default(),
            gateway: Default::default(),
        }
    }
}

impl Default for LedgerConfig {
    fn default() -> Self {
        Self { url: None, connections: 8 }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            upload_bytes: 4 << 30,
            concurrent_uploads: 128,
            upload_stall: Duration::from_secs(30),
            queued_jobs: 10_000,
        }
    }
}

impl Default for Tasks {
    fn default() -> Self {
        Self {
            shard_bytes: 32 << 20,
            lease: Duration::from_secs(8),
            tries: 4,
            timeout: Duration::from_mins(15),
        }
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            uploads: Duration::from_hours(30 * 24),
            replaced_files: Duration::from_hours(1),
            abandoned: Duration::from_hours(6),
            interval: Duration::from_mins(1),
        }
    }
}

impl Default for LakeConfig {
    fn default() -> Self {
        Self { compact_interval: Duration::from_secs(15), close_after: Duration::from_mins(15) }
    }
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let text = std::fs::read_to_string(path);
        Self::parse(&text.map_err(|cause| ConfigError::Read { path: path.to_owned(), cause })?)
    }

    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u32>,
        }
        // The parser's own message quotes the line, which may hold a password.
        let syntax = |error: toml::de::Error| ConfigError::Syntax {
            line: 1 + text
                .bytes()
                .take(error.span().map_or(0, |span| span.start))
                .filter(|&b| b == b'\n')
                .count(),
            message: error.message().to_owned(),
        };
        if toml::from_str::<Versioned>(text).map_err(syntax)?.version != Some(VERSION) {
            return Err(ConfigError::Version);
        }
        toml::from_str(text).map_err(syntax)
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let Self { limits, tasks, retention, lake, .. } = self;
        let counts = [
            ("ledger.connections", self.ledger.connections.into()),
            ("limits.upload_bytes", limits.upload_bytes),
            ("limits.concurrent_uploads", limits.concurrent_uploads.into()),
            ("limits.queued_jobs", limits.queued_jobs.into()),
            ("tasks.shard_bytes", tasks.shard_bytes),
            ("tasks.tries", tasks.tries.into()),
        ];
        let periods = [
            ("limits.upload_stall", limits.upload_stall),
            ("tasks.lease", tasks.lease),
            ("tasks.timeout", tasks.timeout),
            ("retention.abandoned", retention.abandoned),
            ("retention.interval", retention.interval),
            ("lake.compact_interval", lake.compact_interval),
        ];
        let delays = [
            ("drain_timeout", self.drain_timeout),
            ("retention.uploads", retention.uploads),
            ("retention.replaced_files", retention.replaced_files),
            ("lake.close_after", lake.close_after),
        ];
        if let Some((name, _)) = counts.into_iter().find(|&(_, count)| count == 0) {
            return Err(ConfigError::Zero(name));
        }
        if let Some((name, _)) = periods.into_iter().find(|(_, period)| period.is_zero()) {
            return Err(ConfigError::Zero(name));
        }
        if let Some((name, _)) = periods.into_iter().chain(delays).find(|&(_, time)| time > LONGEST) {
            return Err(ConfigError::TooLong(name));
        }
        let is_postgres = |url: &str| matches!(url.split_once("://"), Some(("postgres" | "postgresql", _)));
        if self.ledger.url.as_deref().is_some_and(|url| !is_postgres(url)) {
            return Err(ConfigError::LedgerUrl);
        }
        Ok(self.sql.validate()?)
    }

    pub(crate) fn in_data(&self, name: &str) -> Result<PathBuf, ConfigError> {
        self.data.as_ref().map(|data| data.join(name)).ok_or(ConfigError::NoData)
    }

    pub(crate) fn store_config(&self) -> Result<layerguard_lake::StoreConfig, ConfigError> {
        let StoreConfig { url, endpoint, region, instance_metadata } = self.store.clone();
        let location = url.map_or_else(|| self.in_data("store"), |url| Ok(url.into()))?;
        Ok(layerguard_lake::StoreConfig {
            location,
            endpoint,
            region,
            instance_metadata,
            ..Default::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        Config::parse(text).and_then(|config| config.validate()).unwrap_err().to_string()
    }

    #[test]
    fn a_wrong_configuration_is_refused_with_its_cause() {
        assert!(refusal("listen = 'localhost:1'").contains("version = 1"));
        assert!(refusal("version = 2\nnew_key = 1").contains("version = 1"));
        assert!(refusal("version = 1\n[tasks]\nleese = '1s'").starts_with("line 3 "));
        assert!(refusal("version = 1\ntasks.lease = '0s'").contains("tasks.lease"));
        assert!(refusal("version = 1\nretention.uploads = '9999years'").contains("retention.uploads"));
        assert!(refusal("version = 1\nledger.url = 'mysql://host'").contains("postgres://"));
    }

    #[test]
    fn a_syntax_error_does_not_quote_a_password() {
        assert!(!refusal("version = 1\nledger.url = 'postgres://me:hunter2@host").contains("hunter2"));
    }

    #[test]
    fn the_documented_configuration_is_valid() {
        let page = include_str!("../../../docs/operating.md");
        let examples = page.split("```toml\n").filter(|block| block.starts_with("version"));
        let parse =
            |block: &str| Config::parse(block.split("```").next().unwrap()).unwrap().validate().unwrap();
        assert!(examples.map(parse).count() > 0);
    }
}
