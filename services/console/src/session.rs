//! Sessions, which any coordinator can read and none has to store.
//!
//! Signing in splits the token in two with a one-time pad. The pad is the session's key: the page keeps it, and
//! sends it in a header. The masked token goes in a cookie that scripts cannot read. Neither half tells anything
//! about the token. That matters for the cookie too, since browsers also send it to other ports of the same host,
//! where a print host may listen.

use std::ops::Deref;

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::IntoResponse;
use layerguard_detect::Profile;
use layerguard_protocol::v1::WhoAmIRequest;
use layerguard_protocol::{Cause, Connection};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::error::{Refusal, Result};
use crate::json::Message;
use crate::{API_PATH, Console};

const KEY_HEADER: &str = "layerguard-session";
const LIFETIME_S: u32 = 12 * 60 * 60;
/// In hex, it must fit a cookie.
const TOKEN_BYTES: usize = 1024;

/// Calls the API with the token of whoever signed in. The coordinator checks that token on every call.
pub(crate) struct Session(Connection);

impl Deref for Session {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}

impl Session {
    fn of(console: &Console, token: &str) -> Option<Self> {
        Connection::over(console.api.clone(), token).ok().map(Self)
    }
}

impl FromRequestParts<Console> for Session {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, console: &Console) -> Result<Self> {
        let session = token(&request.headers).and_then(|token| Self::of(console, &token));
        Ok(session.ok_or_else(|| Cause::InvalidToken.status("the session has ended; sign in again"))?)
    }
}

#[derive(Deserialize)]
pub(crate) struct Credentials {
    token: String,
}

pub(crate) async fn sign_in(
    State(console): State<Console>,
    headers: HeaderMap,
    credentials: Result<Json<Credentials>, JsonRejection>,
) -> Result<impl IntoResponse> {
    let token = credentials?.0.token;
    let session = Session::of(&console, &token).filter(|_| token.len() <= TOKEN_BYTES && token.is_ascii());
    let session = session.ok_or_else(|| Cause::InvalidToken.status("the token is unknown or revoked"))?;
    let caller =
        session.inspection().who_am_i(WhoAmIRequest {}).await?.into_inner().token.unwrap_or_default();
    tracing::info!(caller = caller.name, "signed in to the console");

    let mut key = vec![0; token.len()];
    getrandom::fill(&mut key).map_err(Refusal::internal)?;
    let cookie = set_cookie(&headers, &key, &hex::encode(mask(token.as_bytes(), &key)), LIFETIME_S);
    Ok(([cookie], Json(json!({"key": hex::encode(key)}))))
}

pub(crate) async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    (key(&headers).map(|key| [set_cookie(&headers, &key, "", 0)]), Json(json!({})))
}

pub(crate) async fn describe(State(console): State<Console>, session: Session) -> Result<Json<Value>> {
    let caller = Message(session.inspection().who_am_i(WhoAmIRequest {}).await?.into_inner());
    Ok(Json(json!({
        "caller": caller,
        "builtinPrinters": Vec::from_iter(Profile::builtin_names()),
        "uploadBytes": console.upload_bytes,
        "version": env!("CARGO_PKG_VERSION"),
    })))
}

fn key(headers: &HeaderMap) -> Option<Vec<u8>> {
    hex::decode(headers.get(KEY_HEADER)?).ok()
}

fn token(headers: &HeaderMap) -> Option<String> {
    let key = key(headers)?;
    let prefix = format!("{}=", cookie_name(&key));
    // As bytes, since another program on this host may have set a cookie that is not ASCII.
    let mut cookies =
        headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let masked = cookies.find_map(|cookie| cookie.trim_ascii().strip_prefix(prefix.as_bytes()))?;
    String::from_utf8(mask(&hex::decode(masked).ok()?, &key)).ok()
}

/// Masking twice gives the token back.
fn mask(token: &[u8], key: &[u8]) -> Vec<u8> {
    token.iter().zip(key).map(|(byte, pad)| byte ^ pad).collect()
}

/// Services on two ports of one host share their cookies, so each session names its own.
fn cookie_name(key: &[u8]) -> String {
    format!("layerguard-{}", hex::encode(&Sha256::digest(key)[..4]))
}

fn set_cookie(request: &HeaderMap, key: &[u8], value: &str, lifetime_s: u32) -> (HeaderName, String) {
    // The page's own scheme is right behind a proxy that ends TLS, too.
    let is_https = request.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let (name, secure) = (cookie_name(key), if is_https { "; Secure" } else { "" });
    let cookie =
        format!("{name}={value}; Path={API_PATH}; Max-Age={lifetime_s}; HttpOnly; SameSite=Strict{secure}");
    (header::SET_COOKIE, cookie)
}
