//! Tokens, of which only the hashes are kept.

use layerguard_protocol::Cause;
use layerguard_protocol::v1::{Role, Token};

use super::session::{Arg, args, from_json, to_json};
use super::{Reader, Txn};
use crate::clock::{Micros, timestamp};
use crate::error::{Error, Result};

impl Reader<'_> {
    /// Revoked tokens are found too.
    pub(crate) async fn token_with_hash(&mut self, hash: &str) -> Result<Option<Token>> {
        let sql = "SELECT name, roles, printers, created_at, revoked_at FROM tokens WHERE hash = $1";
        Ok(self.select_tokens(sql, args![hash]).await?.pop())
    }

    pub(crate) async fn tokens(&mut self) -> Result<Vec<Token>> {
        let sql =
            "SELECT name, roles, printers, created_at, revoked_at FROM tokens ORDER BY created_at, name";
        self.select_tokens(sql, args![]).await
    }

    pub(crate) async fn has_admin_token(&mut self) -> Result<bool> {
        let tokens = self.tokens().await?;
        Ok(tokens.iter().any(|token| token.revoked_at.is_none() && token.roles.contains(&Role::Admin.into())))
    }

    async fn select_tokens(&mut self, sql: &'static str, args: Vec<Arg>) -> Result<Vec<Token>> {
        let rows: Vec<(String, String, String, Micros, Option<Micros>)> = self.all(sql, args).await?;
        rows.into_iter()
            .map(|(name, roles, printers, created_at, revoked_at)| {
                Ok(Token {
                    name,
                    roles: from_json(&roles)?,
                    printers: from_json(&printers)?,
                    created_at: Some(timestamp(created_at)),
                    revoked_at: revoked_at.map(timestamp),
                })
            })
            .collect()
    }
}

impl Txn<'_> {
    pub(crate) async fn create_token(&mut self, actor: &str, mut token: Token, hash: &str) -> Result<Token> {
        let sql = "INSERT INTO tokens (name, hash, roles, printers, created_at) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (name) DO NOTHING";
        let printers = to_json(&token.printers);
        if self.execute(sql, args![&token.name, hash, to_json(&token.roles), &printers, self.now]).await? == 0
        {
            let detail = format!("there is or was a token named {:?}", token.name);
            return Err(Error::refused(Cause::NameTaken, detail));
        }
        let roles: Vec<_> = token.roles().map(crate::auth::role_name).collect();
        let detail = format!("roles {}, printers {printers}", to_json(&roles));
        self.audit(actor, "token.create", &token.name, &detail).await?;
        token.created_at = Some(timestamp(self.now));
        Ok(token)
    }

    pub(crate) async fn revoke_token(&mut self, actor: &str, name: &str) -> Result<()> {
        let sql = "UPDATE tokens SET revoked_at = coalesce(revoked_at, $2) WHERE name = $1";
        if self.execute(sql, args![name, self.now]).await? == 0 {
            return Err(Error::refused(Cause::UnknownToken, format!("there is no token named {name:?}")));
        }
        if !self.has_admin_token().await? {
            return Err(Error::refused(Cause::LastAdminToken, "create another admin token first"));
        }
        self.audit(actor, "token.revoke", name, "").await
    }
}
