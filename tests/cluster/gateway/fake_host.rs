//! Moonraker and PrusaLink, as far as their upload APIs go. Both refuse whatever the real ones would not need.
//!
//! They follow Moonraker's `FileUploadHandler` and file manager, and the web server of Prusa's Buddy firmware.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use bytes::Bytes;
use md5::Md5;
use percent_encoding::percent_decode_str;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::harness::block_on;

/// The API key, and the password of the user `maker`.
pub const SECRET: &str = "secret-of-the-host";
const REALM: &str = "Printer API";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Moonraker,
    PrusaLink,
}

#[derive(Default)]
pub struct Printer {
    pub files: BTreeMap<String, Vec<u8>>,
    /// Every print that was started or queued, in order.
    pub started: Vec<String>,
    pub is_busy: bool,
    /// How many requests came, and how many of those were cut short.
    pub requests: usize,
    pub cut_short: usize,
    /// Given to every request in place of the real answer: a status, a `Location` and a body.
    pub fault: Option<(u16, String, String)>,
    /// The last one that was handed out. It is good for one request.
    nonce: Option<String>,
}

pub struct FakeHost {
    pub address: SocketAddr,
    printer: Arc<Mutex<Printer>>,
    server: JoinHandle<()>,
}

impl FakeHost {
    pub fn start(kind: Kind) -> Self {
        let printer = Arc::<Mutex<Printer>>::default();
        let routes = Router::new().fallback(answer).with_state((kind, printer.clone()));
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap();
            let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
            Self { address, printer, server }
        })
    }

    pub fn printer(&self) -> MutexGuard<'_, Printer> {
        self.printer.lock().unwrap()
    }

    pub fn file(&self, path: &str) -> Option<Vec<u8>> {
        self.printer().files.get(path).cloned()
    }

    pub fn names(&self) -> Vec<String> {
        self.printer().files.keys().cloned().collect()
    }

    pub fn started(&self) -> Vec<String> {
        self.printer().started.clone()
    }

    pub fn answer_all_with(&self, status: u16, location: &str, body: &str) {
        self.printer().fault = Some((status, location.to_owned(), body.to_owned()));
    }
}

impl Drop for FakeHost {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State((kind, printer)): State<(Kind, Arc<Mutex<Printer>>)>, request: Request) -> Response {
    printer.lock().unwrap().requests += 1;
    let (request, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        printer.lock().unwrap().cut_short += 1;
        return StatusCode::BAD_REQUEST.into_response();
    };
    if !body.is_empty() && !request.headers.contains_key(header::CONTENT_LENGTH) {
        return StatusCode::LENGTH_REQUIRED.into_response();
    }
    let form = read_form(&request, body.clone()).await;
    let mut printer = printer.lock().unwrap();
    match (printer.fault.clone(), kind) {
        (Some((status, location, body)), _) => {
            (StatusCode::from_u16(status).unwrap(), [(header::LOCATION, location)], body).into_response()
        }
        (None, Kind::Moonraker) => moonraker(&mut printer, &request, form.unwrap_or_default()),
        (None, Kind::PrusaLink) => prusalink(&mut printer, &request, body),
    }
}

/// Each field's value. The file's name counts as the field `filename`.
async fn read_form(request: &Parts, body: Bytes) -> Option<BTreeMap<String, Bytes>> {
    let boundary = multer::parse_boundary(text(request, header::CONTENT_TYPE)?).ok()?;
    let mut parts = multer::Multipart::new(futures::stream::iter([std::io::Result::Ok(body)]), boundary);
    let mut form = BTreeMap::new();
    while let Some(part) = parts.next_field().await.ok()? {
        form.extend(part.file_name().map(|name| ("filename".to_owned(), name.to_owned().into())));
        let name = part.name()?.to_owned();
        if form.insert(name, part.bytes().await.ok()?).is_some() {
            return None;
        }
    }
    Some(form)
}

fn text(request: &Parts, name: HeaderName) -> Option<&str> {
    request.headers.get(name)?.to_str().ok()
}

fn has_key(request: &Parts) -> bool {
    request.headers.get("x-api-key").is_some_and(|key| key == SECRET)
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8().unwrap().into_owned()
}

/// With `queue_gcode_uploads` on, so a print that cannot start is queued.
fn moonraker(printer: &mut Printer, request: &Parts, form: BTreeMap<String, Bytes>) -> Response {
    let error = |code, message: &str| {
        let error = json!({"error": {"code": code, "message": message, "traceback": "Traceback ..."}});
        (StatusCode::from_u16(code).unwrap(), Json(error)).into_response()
    };
    match (request.method.as_str(), request.uri.path()) {
        _ if !has_key(request) => return error(401, "Unauthorized"),
        ("POST", "/server/files/upload") => {}
        ("GET", path) if let Some(name) = path.strip_prefix("/server/files/gcodes/") => {
            return match printer.files.get(&decoded(name)) {
                Some(file) => file.clone().into_response(),
                None => error(404, "Not Found"),
            };
        }
        _ => return error(404, "Not Found"),
    }
    let field = |name: &str| form.get(name).map_or("", |value| str::from_utf8(value).unwrap());
    let known = ["file", "filename", "root", "path", "checksum", "print"];
    let Some(file) = form.get("file").filter(|_| form.keys().all(|name| known.contains(&name.as_str())))
    else {
        return error(400, "Not the upload form");
    };
    if field("checksum") != hex::encode(Sha256::digest(file)) {
        return error(422, "File checksum mismatch");
    }
    // As in Moonraker, the root, the folder and the name are all the client's to choose.
    let root = Some(field("root")).filter(|&root| root != "gcodes").unwrap_or_default();
    let parts = [root, field("path"), field("filename")];
    let path = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("/");
    printer.files.insert(path.clone(), file.to_vec());
    let print = field("print") == "true";
    printer.started.extend(print.then(|| path.clone()));
    let result = json!({"item": {"path": path, "root": "gcodes"}, "action": "create_file",
                        "print_started": print && !printer.is_busy, "print_queued": print && printer.is_busy});
    (StatusCode::CREATED, Json(result)).into_response()
}

fn prusalink(printer: &mut Printer, request: &Parts, body: Bytes) -> Response {
    let nonce = printer.nonce.take();
    if !has_key(request) && !nonce.is_some_and(|nonce| has_digest(request, &nonce)) {
        let nonce = printer.nonce.insert(format!("{:016x}", fastrand::u64(..)));
        let challenge = format!("Digest realm=\"{REALM}\", nonce=\"{nonce}\", stale=false");
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response();
    }
    let path = request.uri.path().strip_prefix("/api/v1/files/usb/").filter(|_| request.method == "PUT");
    let Some(path) = path.map(decoded) else { return StatusCode::NOT_FOUND.into_response() };
    if text(request, header::CONTENT_TYPE) != Some("text/x.gcode") || path.len() > 98 {
        return StatusCode::UNSUPPORTED_MEDIA_TYPE.into_response();
    }
    let conflict = |message| (StatusCode::CONFLICT, Json(json!({"message": message}))).into_response();
    if printer.files.contains_key(&path) && request.headers.get("overwrite").is_none_or(|flag| flag != "?1") {
        return conflict("File already exists");
    }
    printer.files.insert(path.clone(), body.to_vec());
    // Some releases take any value for a yes.
    if request.headers.contains_key("print-after-upload") {
        if printer.is_busy {
            return conflict("Can't print right now");
        }
        printer.started.push(path);
    }
    StatusCode::CREATED.into_response()
}

/// The form of RFC 2069, with no `qop`.
fn has_digest(request: &Parts, nonce: &str) -> bool {
    let md5 = |text: String| hex::encode(Md5::digest(text));
    let (user, call) =
        (md5(format!("maker:{REALM}:{SECRET}")), md5(format!("{}:{}", request.method, request.uri)));
    let response = md5(format!("{user}:{nonce}:{call}"));
    let needed = [("username", "maker"), ("nonce", nonce), ("response", &response)];
    let given = text(request, header::AUTHORIZATION).and_then(|header| header.strip_prefix("Digest "));
    given.is_some_and(|given| {
        needed.iter().all(|(name, value)| given.contains(&format!("{name}=\"{value}\"")))
    })
}
