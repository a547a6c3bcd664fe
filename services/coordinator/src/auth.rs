//! Who is calling, and what they may do.

use layerguard_protocol::Cause;
use layerguard_protocol::v1::{Role, Token};
use sha2::{Digest, Sha256};
use tonic::Request;

use crate::error::{Error, Result};
use crate::service::Service;

pub(crate) fn new_secret() -> String {
    let mut random = [0; 32];
    getrandom::fill(&mut random).expect("the operating system has random bytes");
    format!("lg_{}", hex::encode(random))
}

/// A secret of 256 random bits needs neither salt nor a slow hash.
pub(crate) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub(crate) fn role_name(role: Role) -> String {
    role.as_str_name().trim_start_matches("ROLE_").to_lowercase()
}

#[derive(Clone)]
pub(crate) struct Caller {
    token: Token,
    hash: String,
}

impl Caller {
    /// The caller that the guard found for this request.
    pub(crate) fn of<T>(request: &Request<T>) -> Result<Self> {
        request.extensions().get().cloned().ok_or_else(no_token)
    }

    pub(crate) fn name(&self) -> &str {
        &self.token.name
    }

    /// `None` means all.
    pub(crate) fn printers(&self) -> Option<&[String]> {
        Some(self.token.printers.as_slice()).filter(|printers| !printers.is_empty())
    }

    /// Any one of `roles` will do, and so will admin.
    pub(crate) fn require(&self, roles: &[Role]) -> Result<()> {
        if self.token.roles().any(|role| role == Role::Admin || roles.contains(&role)) {
            return Ok(());
        }
        let names: Vec<_> = roles.iter().copied().map(role_name).collect();
        Err(Error::refused(Cause::MissingRole, format!("this call needs the role {}", names.join(" or "))))
    }

    pub(crate) fn require_printer(&self, printer: &str) -> Result<()> {
        match self.printers() {
            Some(printers) if !printers.iter().any(|allowed| allowed == printer) => {
                let detail = format!(
                    "this token is confined to the printers {printers:?}, and the call names {printer:?}"
                );
                Err(Error::refused(Cause::PrinterNotAllowed, detail))
            }
            _ => Ok(()),
        }
    }
}

fn no_token() -> Error {
    Error::refused(Cause::InvalidToken, "the call needs the header `authorization: Bearer TOKEN`")
}

impl Service {
    /// Asks the ledger every time, so that a revocation holds at once on every coordinator.
    pub(crate) async fn authenticate(&self, authorization: Option<&[u8]>) -> Result<Caller> {
        let header = authorization.and_then(|header| str::from_utf8(header).ok());
        match header.and_then(|header| header.split_once(' ')) {
            Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => {
                self.caller(hash(secret.trim())).await
            }
            _ => Err(no_token()),
        }
    }

    /// For calls that outlast a revocation.
    pub(crate) async fn authenticate_again(&self, caller: &Caller) -> Result<()> {
        self.caller(caller.hash.clone()).await.map(drop)
    }

    async fn caller(&self, hash: String) -> Result<Caller> {
        let token = if self.local_worker_hash.get() == Some(&hash) {
            Some(Token {
                name: "local worker".to_owned(),
                roles: vec![Role::Worker.into()],
                ..Token::default()
            })
        } else {
            self.ledger.read().await?.token_with_hash(&hash).await?
        };
        match token {
            Some(token) if token.revoked_at.is_none() => Ok(Caller { token, hash }),
            _ => Err(Error::refused(Cause::InvalidToken, "the token is unknown or revoked")),
        }
    }
}
