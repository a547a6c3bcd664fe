//! Opens the ledger and the store, and makes sure that an operator can get in.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use layerguard_lake::{Store, StoreError, claim_for_service};
use layerguard_protocol::v1::{Role, Token};

use crate::auth;
use crate::config::{Config, ConfigError};
use crate::error::Error;
use crate::ledger::{Ledger, Txn, new_id};
use crate::private_file::create_private;
use crate::service::Service;

const ADMIN_TOKEN_FILE: &str = "admin-token";
/// The object that says which ledger a store belongs to.
const OWNER_KEY: &str = "ledger-id";
const SHORT_TOKEN: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Service(#[from] Error),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: String, cause: io::Error },
    #[error("cannot use the TLS certificate and key")]
    Tls(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("the gRPC server failed")]
    Server(#[source] tonic::transport::Error),
    #[error(transparent)]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error(transparent)]
    Pack(#[from] layerguard_inference::PackError),
    #[error("cannot install PGMQ: {0}")]
    Pgmq(Box<pgmq::PgmqError>),
    #[error("the pgmq extension must be 1.6.1 or later; run ALTER EXTENSION pgmq UPDATE")]
    OldPgmq,
    #[error("the ledger has schema {found} and this release knows {known}; upgrade Layerguard")]
    NewerLedger { found: usize, known: usize },
    #[error(
        "the ledger was made before the first release, with other tables; \
         start with a new data folder, or a new database and store"
    )]
    UnreleasedLedger,
    #[error("the store {0} belongs to another ledger; restore its ledger, or name an empty store")]
    ForeignStore(String),
    #[error("the store {0} does not hold this ledger's files; restore it, or correct `store.url`")]
    MissingStore(String),
    #[error("the first start needs LAYERGUARD_TOKEN, or a data folder to write a new admin token to")]
    NoAdminToken,
}

impl StartError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

pub(crate) async fn open(config: Config, admin_token: Option<&str>) -> Result<Service, StartError> {
    let store_config = config.store_config()?;
    let store = Store::open(&store_config).await.map_err(Error::from)?;
    // Uploads are their owners' secrets, also in a data folder that was there already.
    for folder in config.data.as_deref().into_iter().chain(store_config.folder()) {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(StartError::at(folder))?;
    }
    let config = Arc::new(config);
    let ledger = Ledger::open(config.clone()).await?;
    pair(&ledger, &store).await?;

    let mut txn = ledger.write().await?;
    match admin_token.map(str::trim).filter(|secret| !secret.is_empty()) {
        Some(secret) => admit_given_token(&mut txn, secret).await?,
        None if txn.has_admin_token().await? => {}
        None => {
            let path = config.in_data(ADMIN_TOKEN_FILE).map_err(|_| StartError::NoAdminToken)?;
            let secret = auth::new_secret();
            write_secret(&path, &secret).map_err(StartError::at(&path))?;
            add_admin_token(&mut txn, &secret).await?;
            tracing::warn!(path = %path.display(), "wrote the first admin token to a file");
        }
    }
    txn.commit().await?;
    Ok(Service::new(config, ledger, store))
}

/// A ledger deletes the objects that it does not name, so it must never meet another ledger's store.
async fn pair(ledger: &Ledger, store: &Store) -> Result<(), StartError> {
    let id = ledger.read().await?.ledger_id().await?;
    // Read first: another coordinator marks the store before it accepts a job.
    let has_jobs = ledger.read().await?.last_event().await? > 0;
    match store.get(OWNER_KEY).await {
        Ok(owner) if owner == id => Ok(()),
        Ok(_) => Err(StartError::ForeignStore(store.to_string())),
        Err(StoreError::NotFound { .. }) if has_jobs => Err(StartError::MissingStore(store.to_string())),
        Err(StoreError::NotFound { .. }) => {
            claim_for_service(store).await.map_err(Error::from)?;
            Ok(store.put(OWNER_KEY, id.into()).await.map_err(Error::from)?)
        }
        Err(error) => Err(Error::from(error).into()),
    }
}

/// Whoever can start a coordinator has its ledger anyway, so this is also the way back in for an operator
/// who has lost every admin token.
async fn admit_given_token(txn: &mut Txn<'_>, secret: &str) -> Result<(), Error> {
    if secret.len() < SHORT_TOKEN {
        tracing::warn!("LAYERGUARD_TOKEN is short enough to guess; create another admin token and revoke it");
    }
    match txn.token_with_hash(&auth::hash(secret)).await? {
        Some(token) if token.revoked_at.is_some() => {
            tracing::warn!("LAYERGUARD_TOKEN was revoked, and stays so")
        }
        Some(_) => {}
        None => add_admin_token(txn, secret).await?,
    }
    Ok(())
}

async fn add_admin_token(txn: &mut Txn<'_>, secret: &str) -> Result<(), Error> {
    let hash = auth::hash(secret);
    let is_first = txn.tokens().await?.is_empty();
    let name = if is_first { "admin".to_owned() } else { format!("admin-{}", new_id()) };
    let token = Token { name, roles: vec![Role::Admin.into()], ..Token::default() };
    txn.create_token("serve", token, &hash).await.map(drop)
}

fn write_secret(path: &Path, secret: &str) -> io::Result<()> {
    // A file that is there already would keep its permissions.
    let _ = std::fs::remove_file(path);
    let mut file = create_private(path)?;
    writeln!(file, "{secret}")?;
    file.sync_all()
}
