//! Gives the viewer a job's toolpath. A child process parses the upload, so that no file can bring the
//! coordinator down.

pub(crate) mod child;

use std::process::Stdio;
use std::time::Duration;

use axum::extract::State;
use layerguard_protocol::v1::{GetJobRequest, GetReportRequest, ReadUploadRequest, ReadUploadResponse};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, Command};
use tokio::time::timeout;
use tonic::{Status, Streaming};

use self::child::{Order, VIEW_SUBCOMMAND};
use crate::Console;
use crate::error::{Refusal, Result};
use crate::json::Message;
use crate::session::Session;

pub(crate) const AT_ONCE: usize = 2;
const WAIT_LIMIT: Duration = Duration::from_secs(60);
const TIME_LIMIT: Duration = Duration::from_secs(120);
const VIEW_BYTES: u64 = 256 << 20;
const COMPLAINT_BYTES: u64 = 4 << 10;
const ADVICE: &str = "run `layerguard report` on the file instead";

pub(crate) async fn serve(
    State(console): State<Console>,
    session: Session,
    Message(request): Message<GetReportRequest>,
) -> Result<Vec<u8>> {
    let job_id = request.job_id.clone();
    let job = session.jobs().get_job(GetJobRequest { job_id: job_id.clone() }).await?.into_inner().job;
    let sha256 = job.unwrap_or_default().sha256;
    let slot = timeout(WAIT_LIMIT, console.view_slots.acquire()).await;
    let _slot = slot.map_err(|_| Status::resource_exhausted("other files are being drawn; try again"))?;

    let order = Order { sha256, report: session.inspection().get_report(request).await?.into_inner() };
    let upload = session.inspection().read_upload(ReadUploadRequest { job_id }).await?.into_inner();
    let drawn = timeout(TIME_LIMIT, draw(&console, order, upload)).await;
    drawn.map_err(|_| Status::deadline_exceeded(format!("the file takes too long to draw; {ADVICE}")))?
}

/// The child is killed if this is dropped, as it is when the browser leaves.
async fn draw(console: &Console, order: Order, upload: Streaming<ReadUploadResponse>) -> Result<Vec<u8>> {
    let mut command = Command::new(&*console.program);
    // This process's environment holds tokens and passwords.
    command.arg(VIEW_SUBCOMMAND).env_clear().env("TMPDIR", std::env::temp_dir()).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(Refusal::internal)?;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };

    let ((), view, complaint) = tokio::try_join!(
        feed(stdin, order, upload),
        read(stdout, VIEW_BYTES),
        read(stderr, COMPLAINT_BYTES)
    )?;
    let exit = child.wait().await.map_err(Refusal::internal)?;
    if exit.success() {
        return Ok(view);
    }
    let complaint = String::from_utf8_lossy(&complaint);
    tracing::warn!(%exit, "a file could not be drawn");
    Err(match complaint.strip_prefix("error: ") {
        Some(cause) => Status::failed_precondition(cause.trim_end()).into(),
        None => too_large(),
    })
}

/// A child that stops reading says why in its exit.
async fn feed(mut stdin: ChildStdin, order: Order, mut upload: Streaming<ReadUploadResponse>) -> Result<()> {
    let mut written = stdin.write_all(&order.frame()).await;
    while written.is_ok()
        && let Some(message) = upload.message().await?
    {
        written = stdin.write_all(&message.chunk).await;
    }
    Ok(())
}

async fn read(pipe: impl AsyncRead + Unpin, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = pipe.take(limit + 1).read_to_end(&mut bytes).await.map_err(Refusal::internal)?;
    if size as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

fn too_large() -> Refusal {
    Status::failed_precondition(format!("the file is beyond the console's limits; {ADVICE}")).into()
}
