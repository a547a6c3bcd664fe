//! Moonraker: `POST /server/files/upload`, always to the root `gcodes` and with a checksum.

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
    if !intent.overwrites() && !is_free(host, name).await? {
        return Err(Receipt::name_taken());
    }
    let checksum = cargo.file.sha256.clone();
    // Without `print`, Moonraker neither starts a file nor adds it to its job queue.
    let print = if intent.starts() { "true" } else { "" };
    let fields = [("root", "gcodes"), ("path", &host.folder), ("checksum", &checksum), ("print", print)];
    let payload = Payload::form(&fields, name, cargo);
    let reply = host.link.upload(Method::POST, "/server/files/upload", &[], payload).await?;
    if !reply.is_accepted() {
        return Err(reply.failure());
    }
    let json = reply.json();
    let result = json.get("result").unwrap_or(&json);
    // It leaves `print_started` out for a type of file that it cannot print.
    let is_unexplained = intent.starts() && result["item"].is_null();
    let started =
        result["print_started"].as_bool().unwrap_or(is_unexplained) || result["print_queued"] == true;
    Ok(Receipt::delivered(result["item"]["path"].as_str(), started))
}

/// Moonraker's upload always overwrites, so it has to be asked first.
async fn is_free(host: &Host, name: &FileName) -> Result<bool, Receipt> {
    let path = host.path_of(name);
    // It unpacks a UFP under this name.
    let path = match path.rsplit_once('.') {
        Some((stem, extension)) if extension.eq_ignore_ascii_case("ufp") => format!("{stem}.gcode"),
        _ => path,
    };
    // Its metadata would not do: some types of file have none, and others get it late.
    let reply = host.link.get(&format!("/server/files/gcodes/{}", encode_path(&path))).await?;
    match reply.status {
        StatusCode::NOT_FOUND => Ok(true),
        StatusCode::OK => Ok(false),
        _ => Err(reply.failure()),
    }
}
