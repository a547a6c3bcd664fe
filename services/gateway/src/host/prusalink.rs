//! PrusaLink: `PUT /api/v1/files/{storage}/{path}`.

use axum::http::{Method, StatusCode};

use super::body::Payload;
use super::{Cargo, Host, Intent, Receipt};
use crate::name::{FileName, encode_path};

/// Prusa's printers cut a longer path, which can change its extension, and refuse a longer URL.
const MAX_PATH_BYTES: usize = 98;
const MAX_URL_BYTES: usize = 168;

pub(super) async fn send(
    host: &Host,
    cargo: Cargo,
    name: &FileName,
    intent: Intent,
) -> Result<Receipt, Receipt> {
    // A "no" is left out, since some releases take `Print-After-Upload: ?0` for a yes.
    let flags = [("print-after-upload", intent.starts()), ("overwrite", intent.overwrites())];
    let headers =
        Vec::from_iter(flags.into_iter().filter_map(|(name, is_set)| is_set.then_some((name, "?1"))));
    let url =
        |name: &FileName| encode_path(&format!("/api/v1/files/{}/{}", host.storage, host.path_of(name)));
    let fits =
        |name: &FileName| host.path_of(name).len() <= MAX_PATH_BYTES && url(name).len() <= MAX_URL_BYTES;
    let fitting = name.shortened(&cargo.file.sha256, fits);
    let fitting = fitting
        .ok_or_else(|| Receipt::failed("the configured folder's name is too long for this printer"))?;
    let reply = host.link.upload(Method::PUT, &url(&fitting), &headers, Payload::raw(cargo)).await?;
    match reply.status {
        _ if reply.is_accepted() => Ok(Receipt::delivered(Some(&host.path_of(&fitting)), intent.starts())),
        StatusCode::CONFLICT if !intent.overwrites() => Err(Receipt::name_taken()),
        // A printer that is busy stores the file and then refuses to print it, with the status of any conflict.
        StatusCode::CONFLICT if intent.starts() => {
            Err(Receipt { started: Some(false), ..Receipt::unconfirmed(reply.failure().detail) })
        }
        _ => Err(reply.failure()),
    }
}
