//! How the commands that talk to a coordinator reach it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use layerguard_protocol::{ConnectOptions, Connection, connect};

const TOKEN_VARIABLE: &str = "LAYERGUARD_TOKEN";

#[derive(clap::Args)]
#[command(next_help_heading = "Connection (the token is read from LAYERGUARD_TOKEN)")]
pub struct Remote {
    /// The coordinator, such as https://layerguard.example:7420
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "LAYERGUARD_SERVER",
        default_value = "http://127.0.0.1:7420"
    )]
    server: String,
    #[command(flatten)]
    trust: Trust,
}

impl Remote {
    /// Must be called inside a tokio runtime.
    pub fn connect(&self) -> Result<Connection> {
        Ok(connect(&self.trust.options(&self.server)?)?)
    }
}

#[derive(clap::Args)]
pub struct Trust {
    /// Trust the PEM certificates in this file instead of the system's
    #[arg(long, global = true, value_name = "FILE", env = "LAYERGUARD_CA_FILE")]
    ca_file: Option<PathBuf>,
    /// Allow http:// to a host other than loopback, which exposes the token and the G-code
    #[arg(long, global = true, env = "LAYERGUARD_ALLOW_PLAINTEXT", value_parser = clap::builder::BoolishValueParser::new())]
    allow_plaintext: bool,
}

impl Trust {
    pub fn options(&self, url: &str) -> Result<ConnectOptions> {
        let token = token().with_context(|| format!("set {TOKEN_VARIABLE} to a token for {url}"))?;
        let (ca_file, allow_plaintext) = (self.ca_file.clone(), self.allow_plaintext);
        Ok(ConnectOptions { url: url.to_owned(), token, ca_file, allow_plaintext })
    }
}

/// There is no option for it, because other users can read a command line.
pub fn token() -> Option<String> {
    std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty())
}
