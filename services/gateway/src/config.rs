//! The `[gateway]` table of the service's settings. `docs/gateway.md` is its reference.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use crate::host::Host;

const LONGEST: Duration = Duration::from_hours(24);

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("gateway.{0} must be more than zero and at most 24 hours")]
    Period(&'static str),
    #[error("gateway.printers.{printer:?}: {problem}")]
    Printer { printer: String, problem: PrinterError },
}

/// None of these quotes a URL or a secret.
#[derive(Debug, thiserror::Error)]
pub enum PrinterError {
    #[error("a printer's name must not be empty, `.` or `..`, or hold a slash or a control character")]
    Name,
    #[error("`url` must be like http://HOST:PORT or https://HOST/PATH, with no user, password or query")]
    Url,
    #[error("`folder` must be plain names joined by slashes")]
    Folder,
    #[error("`storage` must be a plain name, such as usb or local")]
    Storage,
    #[error("`{0}` is only for PrusaLink")]
    OnlyPrusaLink(&'static str),
    #[error("give `api_key` or `password`, and not both")]
    Credentials,
    #[error("`username` needs a `password`")]
    Username,
    #[error("`ca_file` needs an https URL")]
    UnusedCa,
    #[error("cannot load certificates to trust: {0}")]
    Certificates(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Secret(#[from] SecretError),
}

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("cannot read {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("the environment variable {0} is not set")]
    Variable(String),
    #[error("a key or password must be one line of text")]
    Malformed,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How long a sender waits for the verdict, and then for its turn at the printer.
    #[serde(with = "humantime_serde")]
    pub(crate) wait: Duration,
    /// How long a host may take no bytes, or give no answer.
    #[serde(with = "humantime_serde")]
    host_timeout: Duration,
    /// How long after a start the same request counts as a retry.
    #[serde(with = "humantime_serde")]
    pub(crate) retry_window: Duration,
    printers: BTreeMap<String, Printer>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            wait: Duration::from_mins(2),
            host_timeout: Duration::from_mins(2),
            retry_window: Duration::from_mins(10),
            printers: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Printer {
    pub host: HostKind,
    pub url: String,
    pub api_key: Option<Secret>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub storage: Option<String>,
    #[serde(default)]
    pub folder: String,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum HostKind {
    OctoPrint,
    Moonraker,
    PrusaLink,
}

impl HostKind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::OctoPrint => "octoprint",
            Self::Moonraker => "moonraker",
            Self::PrusaLink => "prusalink",
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"expected "TEXT", { file = "PATH" } or { env = "NAME" }"#
)]
pub(crate) enum Secret {
    Text(String),
    File { file: PathBuf },
    Variable { env: String },
}

impl Secret {
    /// Read at each use, so that a key in a file can be changed with no restart.
    pub(crate) fn read(&self) -> Result<String, SecretError> {
        let text = match self {
            Self::Text(text) => text.clone(),
            Self::File { file } => std::fs::read_to_string(file)
                .map_err(|cause| SecretError::File { path: file.clone(), cause })?,
            Self::Variable { env } => std::env::var(env).map_err(|_| SecretError::Variable(env.clone()))?,
        };
        let secret = text.trim_start_matches('\u{feff}').trim();
        if secret.is_empty() || secret.contains(char::is_control) {
            return Err(SecretError::Malformed);
        }
        Ok(secret.to_owned())
    }
}

impl Config {
    pub(crate) fn hosts(&self) -> Result<BTreeMap<String, Arc<Host>>, ConfigError> {
        let periods =
            [("wait", self.wait), ("host_timeout", self.host_timeout), ("retry_window", self.retry_window)];
        if let Some((name, _)) = periods.into_iter().find(|&(_, time)| time.is_zero() || time > LONGEST) {
            return Err(ConfigError::Period(name));
        }
        let host = |name: &str, printer| {
            if matches!(name, "" | "." | "..") || name.contains(|c: char| c == '/' || c.is_control()) {
                return Err(PrinterError::Name);
            }
            Host::new(printer, self.host_timeout)
        };
        (self.printers.iter())
            .map(|(name, printer)| match host(name, printer) {
                Ok(host) => Ok((name.clone(), Arc::new(host))),
                Err(problem) => Err(ConfigError::Printer { printer: name.clone(), problem }),
            })
            .collect()
    }
}
