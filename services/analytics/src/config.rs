use std::time::Duration;

use serde::Deserialize;
use tonic::transport::Uri;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SqlConfig {
    /// For one query, from its arrival to its last row.
    #[serde(with = "humantime_serde")]
    pub time_limit: Duration,
    /// For one query's sorts, joins and groups.
    pub memory_limit_bytes: usize,
    /// Further queries are refused at once.
    pub max_concurrent_queries: usize,
    /// Sends queries to this Ballista scheduler, such as `http://127.0.0.1:50050`.
    pub ballista_url: Option<String>,
}

impl Default for SqlConfig {
    fn default() -> Self {
        Self {
            time_limit: Duration::from_secs(60),
            memory_limit_bytes: 512 << 20,
            max_concurrent_queries: 8,
            ballista_url: None,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("the SQL limits must be above zero")]
    ZeroLimit,
    #[error("ballista_url is set, but this build has no Ballista; build with `--features ballista`")]
    NoBallista,
    #[error("ballista_url must look like http://HOST:PORT, not {0}")]
    BallistaUrl(String),
}

impl SqlConfig {
    pub fn validate(&self) -> Result<(), ConfigError> {
        if self.time_limit.is_zero() || self.memory_limit_bytes == 0 || self.max_concurrent_queries == 0 {
            return Err(ConfigError::ZeroLimit);
        }
        let is_valid = |url: Uri| url.scheme_str() == Some("http") && url.port().is_some();
        match &self.ballista_url {
            Some(_) if !cfg!(feature = "ballista") => Err(ConfigError::NoBallista),
            Some(url) if !url.parse().is_ok_and(is_valid) => Err(ConfigError::BallistaUrl(url.clone())),
            _ => Ok(()),
        }
    }
}
