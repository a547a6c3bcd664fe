//! `layerguard admin`

mod audit;
mod backup;
mod pack;
mod printer;
mod requeue;
mod status;
mod token;
mod watchlist;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use layerguard_protocol::Transport;
use layerguard_protocol::v1::admin_service_client::AdminServiceClient;

use crate::listing::Listing;
use crate::remote::Remote;

type Admin = AdminServiceClient<Transport>;

/// Manage a running service
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true, value_enum, default_value_t = Listing::Text)]
    format: Listing,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Command {
    /// Show the queue and the workers
    Status,
    #[command(subcommand)]
    Token(token::Command),
    #[command(subcommand)]
    Printer(printer::Command),
    #[command(subcommand)]
    Pack(pack::Command),
    /// Keep the service's list of designs that must not be printed
    #[command(subcommand)]
    Watchlist(crate::watchlist::Command),
    Rescan(requeue::Rescan),
    Retry(requeue::Retry),
    Audit(audit::Args),
    Backup(backup::Args),
}

pub async fn run(Args { command, format, remote }: Args) -> Result<ExitCode> {
    let admin = remote.connect()?.admin();
    let outcome = match command {
        Command::Watchlist(command) => return watchlist::run(admin, command, format).await,
        Command::Status => status::run(admin, format).await,
        Command::Token(command) => token::run(admin, command, format).await,
        Command::Printer(command) => printer::run(admin, command, format).await,
        Command::Pack(command) => pack::run(admin, command, format).await,
        Command::Rescan(args) => requeue::rescan(admin, args, format).await,
        Command::Retry(args) => requeue::retry(admin, args, format).await,
        Command::Audit(args) => audit::run(admin, args, format).await,
        Command::Backup(args) => backup::run(admin, args, format).await,
    };
    outcome.map(|()| ExitCode::SUCCESS)
}
