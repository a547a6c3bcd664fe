//! `layerguard clearance`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use layerguard_protocol::v1::{CheckClearanceRequest, ClearanceReason, DecisionKind};
use serde_json::json;

use crate::client::answer;
use crate::content::Content;
use crate::listing::{Listing, cell, enum_name, object};
use crate::remote::Remote;
use crate::review;

/// Ask the service whether a file may print now. Only its hash is sent
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if it may print, 1 if not, 2 if there is no answer.")]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// The registered printer that would print it
    #[arg(long, value_name = "NAME")]
    printer: Option<String>,
    #[arg(long, value_enum, default_value_t = Listing::Text)]
    format: Listing,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut jobs = args.remote.connect()?.jobs();
    let path = args.file.to_string_lossy();
    let sha256 = Content::open(&args.file).with_context(|| format!("cannot read {path}"))?.sha256;
    let request = CheckClearanceRequest { sha256: sha256.clone(), printer: args.printer.unwrap_or_default() };
    let clearance = answer(jobs.check_clearance(request).await)?;

    let verdict = enum_name(clearance.verdict().as_str_name(), "VERDICT_");
    let decision = clearance.decision.as_ref();
    let why = match clearance.reason() {
        ClearanceReason::Passed => "its verdict is pass",
        ClearanceReason::NotPassed => &match decision {
            Some(release) if release.kind() == DecisionKind::Release => {
                format!("its verdict is {}, which its release does not cover", cell(&verdict))
            }
            Some(decision) => format!("its verdict is {}; {}", cell(&verdict), review::summary(decision)),
            None => format!("its verdict is {}", cell(&verdict)),
        },
        ClearanceReason::Released | ClearanceReason::Rejected => {
            &decision.map(review::summary).unwrap_or_default()
        }
        ClearanceReason::Pending => "it is being scanned",
        ClearanceReason::Stale => "it was scanned only under another configuration; submit it again",
        ClearanceReason::NeverScanned => "it has never been scanned",
        ClearanceReason::Unspecified => "the reason is unknown to this release",
    };
    let text = format!("{} {path}: {why}", if clearance.cleared { "CLEARED" } else { "REFUSED" });
    let record = vec![
        ("path", json!(path)),
        ("sha256", json!(sha256)),
        ("cleared", json!(clearance.cleared)),
        ("reason", enum_name(clearance.reason().as_str_name(), "CLEARANCE_REASON_")),
        ("verdict", verdict),
        ("job_id", json!(clearance.job_id)),
        ("config_digest", json!(clearance.config_digest)),
        ("decision", decision.map(review::decision_record).map(object).into()),
    ];
    args.format.say(&text, record)?;
    Ok(if clearance.cleared { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
