//! `layerguard admin token`

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use layerguard_protocol::{from_timestamp, v1};
use serde_json::json;

use super::Admin;
use crate::client::answer;
use crate::listing::{Listing, Record, enum_name, time};

/// Create, list and revoke tokens
#[derive(Subcommand)]
pub enum Command {
    /// Make a token and print its secret, which cannot be shown again
    Create {
        name: String,
        /// May be repeated, or a list with commas
        #[arg(long = "role", value_name = "ROLE", required = true, value_delimiter = ',')]
        roles: Vec<Role>,
        /// Confine the token to this printer; may be repeated
        #[arg(long = "printer", value_name = "NAME")]
        printers: Vec<String>,
    },
    /// List all tokens, without their secrets
    List,
    /// End a token for good
    Revoke { name: String },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Role {
    /// Submit and cancel jobs, follow a job by its id, and ask for clearance
    Submit = v1::Role::Submit as isize,
    /// Get, list and watch jobs, ask for clearance, and run SQL
    Read = v1::Role::Read as isize,
    /// Get, list and watch jobs, read their uploads, ask for clearance, and release or reject
    Review = v1::Role::Review as isize,
    /// Deliver cleared uploads to print hosts, and so read uploads
    Gateway = v1::Role::Gateway as isize,
    /// Pull tasks, and so read uploads
    Worker = v1::Role::Worker as isize,
    /// Everything but the release of its own submissions
    Admin = v1::Role::Admin as isize,
}

pub async fn run(mut admin: Admin, command: Command, format: Listing) -> Result<()> {
    match command {
        Command::Create { name, roles, printers } => {
            let roles = roles.into_iter().map(|role| role as i32).collect();
            let created = answer(admin.create_token(v1::CreateTokenRequest { name, roles, printers }).await)?;
            let mut record = record(created.token.unwrap_or_default());
            record.push(("secret", json!(created.secret)));
            format.say(&created.secret, record)?;
        }
        Command::List => {
            format.print(
                answer(admin.list_tokens(v1::ListTokensRequest {}).await)?.tokens.into_iter().map(record),
            )?;
        }
        Command::Revoke { name } => {
            answer(admin.revoke_token(v1::RevokeTokenRequest { name: name.clone() }).await)?;
            format.say(&format!("revoked {name}"), vec![("revoked", json!(name))])?;
        }
    }
    Ok(())
}

fn record(token: v1::Token) -> Record {
    vec![
        ("name", json!(token.name)),
        ("roles", token.roles().map(|role| enum_name(role.as_str_name(), "ROLE_")).collect()),
        ("printers", json!(token.printers)),
        ("created_at", time(from_timestamp(token.created_at))),
        ("revoked_at", time(from_timestamp(token.revoked_at))),
    ]
}
