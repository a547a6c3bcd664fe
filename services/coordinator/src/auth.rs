//! Who is calling, and what they may do.

use std::sync::PoisonError;

use layerguard_protocol::v1::{Role, Token};
use layerguard_protocol::{Cause, short_name};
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
    short_name(role.as_str_name(), "ROLE_")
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

    pub(crate) fn token(&self) -> &Token {
        &self.token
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
    /// The secret of a token for a part of this process. It lives only in memory.
    pub(crate) fn admit_local(&self, name: &str, roles: &[Role]) -> String {
        let roles = roles.iter().map(|&role| role.into()).collect();
        let (secret, token) = (new_secret(), Token { name: name.to_owned(), roles, ..Token::default() });
        self.local_tokens.lock().unwrap_or_else(PoisonError::into_inner).insert(hash(&secret), token);
        secret
    }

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
        let local = self.local_tokens.lock().unwrap_or_else(PoisonError::into_inner).get(&hash).cloned();
        let token = match local {
            Some(token) => Some(token),
            None => self.ledger.read().await?.token_with_hash(&hash).await?,
        };
        match token {
            Some(token) if token.revoked_at.is_none() => Ok(Caller { token, hash }),
            _ => Err(Error::refused(Cause::InvalidToken, "the token is unknown or revoked")),
        }
    }
}
