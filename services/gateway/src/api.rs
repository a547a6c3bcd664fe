//! The part of OctoPrint's API that slicers need. Only an upload reaches a host: the rest is answered here.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any, get, post};
use axum::{Json, Router};
use bytes::Bytes;
use futures::StreamExt;
use layerguard_protocol::v1::{CheckClearanceRequest, Role, WhoAmIRequest};
use layerguard_protocol::{Cause, Connection};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::Shared;
use crate::form::Form;
use crate::host::Host;
use crate::name::encode_path;
use crate::refusal::Refusal;
use crate::upload::{self, Accepted};

/// The release whose replies these follow.
const OCTOPRINT_VERSION: &str = "1.11.0";
/// How long the rest of a refused upload is read and discarded.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) fn path_of(printer: &str) -> String {
    format!("/printers/{}/", encode_path(printer))
}

pub(crate) fn router(shared: Arc<Shared>) -> Router {
    let text = format!("OctoPrint {OCTOPRINT_VERSION} (Layerguard gateway {})", env!("CARGO_PKG_VERSION"));
    // Cura sends nothing unless it is told of an idle printer. It is the gateway that is ready.
    let flags = json!({"operational": true, "ready": true, "printing": false, "paused": false,
                       "pausing": false, "cancelling": false, "error": false, "closedOrError": false});
    let job = json!({"state": "Operational", "job": {"file": {"name": null}},
                     "progress": {"completion": null, "printTime": null, "printTimeLeft": null}});
    let endpoints = [
        ("files/local", post(upload)),
        ("files/local/{*file}", post(select)),
        ("version", fixed(json!({"api": "0.1", "server": OCTOPRINT_VERSION, "text": text}))),
        ("settings", fixed(json!({"feature": {"sdSupport": false}, "plugins": {}}))),
        ("printerprofiles", fixed(json!({"profiles": {}}))),
        ("printer", fixed(json!({"state": {"text": "Operational", "flags": flags}}))),
        ("job", fixed(job)),
        ("login", post(async |sender: Sender| Json(json!({"name": sender.name})))),
    ];
    let routes = endpoints.into_iter().fold(Router::new(), |routes, (path, endpoint)| {
        routes.route(&format!("/printers/{{printer}}/api/{path}"), endpoint.fallback(not_offered))
    });
    routes
        .route("/printers/{printer}/{*other}", any(not_offered))
        .route("/printers/{printer}/", any(front_page))
        .route("/printers/{printer}", any(front_page))
        .with_state(shared)
}

/// Someone whose token may submit files for a printer that has a host.
///
/// The token comes from a header and never from a cookie, so another site cannot make a browser send it.
pub(crate) struct Sender {
    pub connection: Connection,
    pub name: String,
    pub printer: String,
    pub host: Arc<Host>,
}

impl FromRequestParts<Arc<Shared>> for Sender {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Refusal> {
        let forbidden = |reason| Refusal::new(StatusCode::FORBIDDEN, reason);
        let bearer = || text(&request.headers, "authorization")?.strip_prefix("Bearer ");
        let key = text(&request.headers, "x-api-key").or_else(bearer).filter(|key| !key.is_empty());
        let connection = (key.and_then(|key| Connection::over(shared.backend.channel.clone(), key).ok()))
            .ok_or_else(|| forbidden("give a Layerguard token as the API key"))?;
        let token = connection.inspection().who_am_i(WhoAmIRequest {}).await?.into_inner().token;
        let token = token.unwrap_or_default();
        if !token.roles().any(|role| matches!(role, Role::Submit | Role::Admin)) {
            return Err(forbidden("this token lacks the role submit"));
        }

        let path = RawPathParams::from_request_parts(request, shared).await;
        let printer = path.iter().flatten().next().map_or("", |(_, printer)| printer).to_owned();
        // This fails as a submission would if the printer has no profile or is not the token's.
        let probe = CheckClearanceRequest { sha256: "0".repeat(64), printer: printer.clone() };
        let unknown = |reason| Err(Refusal::new(StatusCode::NOT_FOUND, reason));
        match (connection.jobs().check_clearance(probe).await, shared.hosts.get(&printer)) {
            (Ok(_), Some(host)) => Ok(Self { connection, name: token.name, printer, host: host.clone() }),
            (Err(status), _) if Cause::of(&status) != Some(Cause::UnknownPrinter) => Err(status.into()),
            (_, None) => unknown(format!("the gateway has no printer called {printer:?}")),
            (Err(_), Some(_)) => {
                unknown(format!("the printer has no profile. Run: layerguard admin printer set {printer:?}"))
            }
        }
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn fixed(reply: Value) -> MethodRouter<Arc<Shared>> {
    get(async move |_: Sender| Json(reply))
}

async fn upload(
    State(shared): State<Arc<Shared>>,
    sender: Result<Sender, Refusal>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let mut body = body.into_data_stream();
    let received = async {
        let sender = sender?;
        let slot = shared.upload_slots.clone().try_acquire_owned().map_err(|_| {
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "too many uploads at once. Send the file again.")
        })?;
        Ok::<_, Refusal>((sender, slot, Form::receive(&headers, &mut body, &shared.backend).await?))
    };
    let received = received.await;
    if received.is_err() {
        // Closing a connection with unread bytes resets it, and the sender would never see the reason.
        let _ = timeout(LINGER, async { while let Some(Ok(_)) = body.next().await {} }).await;
    }
    let (sender, slot, form) = received?;

    let files = format!("{}api/files/local/", path_of(&sender.printer));
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    let Accepted { job_id, path, selected, started } =
        upload::accept(shared, sender, form, key.unwrap_or_default(), slot).await?;

    let location = files + &encode_path(&path);
    let file = json!({"name": path.rsplit('/').next(), "path": path, "origin": "local",
                      "refs": {"resource": location}});
    let reply = json!({"done": true, "files": {"local": file}, "effectiveSelect": selected,
                       "effectivePrint": started, "layerguard": {"job_id": job_id}});
    Ok((StatusCode::CREATED, [(header::LOCATION, location)], Json(reply)).into_response())
}

/// After an upload with `select`, Cura asks for the same again, and would show a refusal as an error.
async fn select(sender: Sender, command: Bytes) -> Result<StatusCode, Refusal> {
    if serde_json::from_slice::<Value>(&command).is_ok_and(|command| command == json!({"command": "select"}))
    {
        return Ok(StatusCode::NO_CONTENT);
    }
    Err(not_offered(sender).await)
}

async fn not_offered(_: Sender) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "the gateway only takes uploads. Control the printer at its host.")
}

/// Slicers open this address in a browser. It reads the same for any name, so that it gives none away.
async fn front_page() -> &'static str {
    "This is a Layerguard gateway. Give this address to a slicer as an OctoPrint host, with a Layerguard \
     token as the API key.\n"
}
