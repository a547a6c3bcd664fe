//! OctoPrint: `POST /api/files/local`.

use axum::http::{Method, StatusCode};

use super::body::Payload;
use super::{Cargo, Host, Intent, Receipt};
use crate::name::FileName;

pub(super) async fn send(
    host: &Host,
    cargo: Cargo,
    name: &FileName,
    intent: Intent,
) -> Result<Receipt, Receipt> {
    let flag = |is_set| if is_set { "true" } else { "false" };
    let fields = [
        ("path", host.folder.as_str()),
        ("select", flag(intent.selects())),
        ("print", flag(intent.starts())),
        ("noOverwrite", flag(!intent.overwrites())),
    ];
    let reply =
        host.link.upload(Method::POST, "/api/files/local", &[], Payload::form(&fields, name, cargo)).await?;
    if reply.status == StatusCode::CONFLICT && !intent.overwrites() {
        return Err(Receipt::name_taken());
    }
    if !reply.is_accepted() {
        return Err(reply.failure());
    }
    // Old releases do not say what they did.
    let json = reply.json();
    let started = json["effectivePrint"].as_bool().unwrap_or(intent.starts());
    let selected = json["effectiveSelect"].as_bool().unwrap_or(intent.selects());
    Ok(Receipt { selected, ..Receipt::delivered(json["files"]["local"]["path"].as_str(), started) })
}
