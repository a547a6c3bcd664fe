//! `layerguard submit`

mod upload;

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use futures::{StreamExt, stream};
use layerguard_protocol::v1;
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;

use self::upload::Submitted;
use crate::client::{Client, Patience};
use crate::progress::Progress;
use crate::remote::Remote;
use crate::targets::{self, Target};
use crate::verdicts::output::Format;
use crate::verdicts::print;
use crate::verdicts::tally::Tally;
use crate::{filter, input, review, terminal};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Send G-code files to the service, and wait for their verdicts
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if every file passes, 1 if any is review or block, \
                        2 if any is an error or the call is wrong. With --no-wait: 0 if every file is stored.")]
pub struct Args {
    /// Files, folders to search, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Print each job's id once its upload is stored for good, and do not wait for verdicts
    #[arg(long)]
    no_wait: bool,
    /// The registered printer whose profile applies
    #[arg(long, value_name = "NAME")]
    printer: Option<String>,
    /// The order that the files belong to
    #[arg(long, value_name = "ID")]
    order_id: Option<String>,
    /// A label to record with each job; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = filter::label)]
    labels: Vec<(String, String)>,
    #[arg(long, value_enum, default_value_t = Priority::Normal)]
    priority: Priority,
    /// Makes it safe to run the same command again: it then reports the same jobs
    #[arg(long, value_name = "KEY", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    idempotency_key: Option<String>,
    /// Files to upload at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    parallel: u16,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Clone, Copy, ValueEnum)]
enum Priority {
    Low,
    Normal,
    Urgent,
}

impl Args {
    /// All but the size and the hash.
    fn header(&self, path: &Path) -> v1::SubmitHeader {
        let priority = match self.priority {
            Priority::Low => v1::Priority::Low,
            Priority::Normal => v1::Priority::Normal,
            Priority::Urgent => v1::Priority::Urgent,
        };
        v1::SubmitHeader {
            file_name: path.to_string_lossy().into_owned(),
            idempotency_key: self.idempotency_key(path),
            printer: self.printer.clone().unwrap_or_default(),
            order_id: self.order_id.clone().unwrap_or_default(),
            labels: self.labels.iter().cloned().collect(),
            priority: priority.into(),
            ..Default::default()
        }
    }

    /// Every upload has a key, so that this run's own retries never make a second job.
    fn idempotency_key(&self, path: &Path) -> String {
        match &self.idempotency_key {
            None => layerguard_lake::Job::new_id(),
            Some(key) if self.paths == [path] => key.clone(),
            Some(key) => {
                format!("{key}:{}", hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..8]))
            }
        }
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    input::ensure_one_dash(&args.paths)?;
    let client = Client::new(args.remote.connect()?, &args.patience);
    let targets = targets::find(&args.paths, None);

    // Uploads run ahead of the verdicts, which are printed in input order.
    let (sender, receiver) = mpsc::unbounded_channel();
    let uploading = async {
        let sender = sender;
        let mut uploads = stream::iter(&targets)
            .map(|target| upload::submit(&client, target, args.header(&target.path)))
            .buffered(args.parallel.into());
        while let Some(submitted) = uploads.next().await {
            let is_fatal = submitted.is_err();
            if sender.send(submitted).is_err() || is_fatal {
                break;
            }
        }
        Ok(())
    };
    let ((), exit_code) = tokio::try_join!(uploading, report(&args, &client, &targets, receiver))?;
    Ok(exit_code)
}

async fn report(
    args: &Args,
    client: &Client,
    targets: &[Target],
    mut uploads: mpsc::UnboundedReceiver<Result<Submitted>>,
) -> Result<ExitCode> {
    let mut tally = Tally::default();
    let mut progress = Progress::new(targets);
    for target in targets {
        let mut next = pin!(async {
            match uploads.recv().await.context("the uploads have stopped")?? {
                Submitted::Job(job) if !args.no_wait => {
                    client.ended(*job).await.map(Box::new).map(Submitted::Job)
                }
                submitted => Ok(submitted),
            }
        });
        let submitted = loop {
            match tokio::time::timeout(PROGRESS_INTERVAL, &mut next).await {
                Ok(submitted) => break submitted?,
                Err(_) => progress.refresh(),
            }
        };
        progress.suspend(|| match &submitted {
            Submitted::Job(job) if args.no_wait => print::receipt(args.format, &target.path, job),
            Submitted::Job(job) => print::verdicts(args.format, &target.path, job, &mut tally),
            Submitted::Refused(cause) => print::failure(args.format, &target.path, cause, &mut tally),
        })?;
        if let Submitted::Job(job) = &submitted
            && let Some(decision) = &job.decision
        {
            let note = format!("{}: {}", target.path.display(), review::summary(decision));
            progress.suspend(|| terminal::note(&terminal::escape(&note)));
        }
        progress.advance(target);
    }
    if args.no_wait {
        return Ok(if tally.files() == 0 { ExitCode::SUCCESS } else { tally.exit_code() });
    }
    args.format.print_summary(&tally)?;
    Ok(tally.exit_code())
}
