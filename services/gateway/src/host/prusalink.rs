//! PrusaLink: `PUT /api/v1/files/{storage}/{path}`.

use axum::http::{Method, StatusCode};

use super::body::Payload;
use super::{Cargo, Host, Intent, Receipt};
use crate::name::{FileName, encode_path};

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
    let path = encode_path(&format!("/api/v1/files/{}/{}", host.storage, host.path_of(name)));
    let reply = host.link.upload(Method::PUT, &path, &headers, Payload::raw(cargo)).await?;
    match reply.status {
        _ if reply.is_accepted() => Ok(Receipt::delivered(None, intent.starts())),
        StatusCode::CONFLICT if !intent.overwrites() => Err(Receipt::name_taken()),
        // A printer that is busy stores the file and then refuses to print it, with the status of any conflict.
        StatusCode::CONFLICT if intent.starts() => {
            Err(Receipt { started: Some(false), ..Receipt::unconfirmed(reply.failure().detail) })
        }
        _ => Err(reply.failure()),
    }
}
