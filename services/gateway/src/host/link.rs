//! HTTP to one configured address. It follows no redirect, uses no proxy and never repeats a request.

use std::error::Error;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::http::request::Builder;
use axum::http::{HeaderMap, Method, Request, StatusCode, header};
use digest_auth::AuthContext;
use hyper_rustls::{ConfigBuilderExt, HttpsConnector};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use url::{Position, Url};

use super::Receipt;
use super::body::{Payload, Progress};
use crate::config::{HostKind, Printer, PrinterError, Secret};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REPLY_BYTES: usize = 1 << 20;
const QUOTED_CHARACTERS: usize = 200;
/// What Prusa's printers call their one user.
const DEFAULT_USER: &str = "maker";

pub(super) struct Link {
    client: Client<HttpsConnector<HttpConnector>, Body>,
    /// Scheme, host and port.
    origin: String,
    /// With no slash at its end.
    base_path: String,
    secret: Option<Secret>,
    /// If set, `secret` is this user's password for digest authentication. Otherwise it is an API key.
    user: Option<String>,
    timeout: Duration,
}

pub(super) struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    /// With the key or password taken out.
    text: String,
    /// Whether the host may have got all of the request.
    is_sent: bool,
}

impl Link {
    pub(super) fn new(printer: &Printer, timeout: Duration) -> Result<Self, PrinterError> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url[Position::BeforeUsername..Position::BeforeHost].is_empty()
                && url[Position::AfterPath..].is_empty()
        };
        let url = Url::parse(&printer.url).ok().filter(is_plain).ok_or(PrinterError::Url)?;
        let (secret, user) = match (&printer.api_key, &printer.password, &printer.username) {
            (None, Some(password), user) => (Some(password), Some(user.as_deref().unwrap_or(DEFAULT_USER))),
            (_, None, Some(_)) => return Err(PrinterError::Username),
            (Some(key), None, None) => (Some(key), None),
            // Moonraker can trust a client for its address.
            (None, None, None) if printer.host == HostKind::Moonraker => (None, None),
            _ => return Err(PrinterError::Credentials),
        };
        secret.map(Secret::read).transpose()?;
        let is_secure = url.scheme() == "https";
        if printer.ca_file.is_some() && !is_secure {
            return Err(PrinterError::UnusedCa);
        }

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let tls = tls(printer, is_secure).map_err(PrinterError::Certificates)?;
        // A connection that was kept could be closed just as it is used, which would leave the outcome unknown.
        let client = Client::builder(TokioExecutor::new())
            .pool_max_idle_per_host(0)
            .http1_title_case_headers(true)
            .build((tcp, tls).into());
        Ok(Self {
            client,
            origin: url[..Position::BeforePath].to_owned(),
            base_path: url.path().trim_end_matches('/').to_owned(),
            secret: secret.cloned(),
            user: user.map(str::to_owned),
            timeout,
        })
    }

    /// `path` starts with a slash, and is already encoded.
    pub(super) async fn get(&self, path: &str) -> Result<Reply, Receipt> {
        let secret = self.secret()?;
        let request = self.authorized(Method::GET, path, secret.as_deref()).await?;
        self.exchange(request, None, secret.as_deref()).await
    }

    pub(super) async fn upload(
        &self,
        method: Method,
        path: &str,
        headers: &[(&str, &str)],
        payload: Payload,
    ) -> Result<Reply, Receipt> {
        let secret = self.secret()?;
        let request = self.authorized(method, path, secret.as_deref()).await?;
        let request = (headers.iter().fold(request, |request, &(name, value)| request.header(name, value)))
            .header(header::CONTENT_TYPE, &payload.content_type)
            .header(header::CONTENT_LENGTH, payload.len());
        self.exchange(request, Some(payload), secret.as_deref()).await
    }

    fn secret(&self) -> Result<Option<String>, Receipt> {
        self.secret.as_ref().map(Secret::read).transpose().map_err(|cause| {
            tracing::warn!(%cause, "cannot read a print host's key");
            Receipt::failed("the gateway cannot read its key for the host")
        })
    }

    fn request(&self, method: &Method, path: &str) -> Builder {
        Request::builder()
            .method(method)
            .uri(format!("{}{}{path}", self.origin, self.base_path))
            .header(header::ACCEPT, "application/json")
            .header(header::USER_AGENT, concat!("Layerguard/", env!("CARGO_PKG_VERSION")))
    }

    async fn authorized(&self, method: Method, path: &str, secret: Option<&str>) -> Result<Builder, Receipt> {
        let request = self.request(&method, path);
        let (user, password) = match (&self.user, secret) {
            (Some(user), Some(password)) => (user, password),
            (_, Some(key)) => return Ok(request.header("x-api-key", key)),
            (_, None) => return Ok(request),
        };
        // A printer's nonce can be good for only five seconds, so each request gets a new one.
        let refusal = self.exchange(self.request(&Method::GET, "/api/version"), None, secret).await?;
        let challenges = refusal.headers.get_all(header::WWW_AUTHENTICATE);
        let uri = format!("{}{path}", self.base_path);
        let context =
            AuthContext::new_with_method(user, password, uri, None::<&[u8]>, method.as_str().into());
        let answer = (challenges.iter().filter_map(|challenge| challenge.to_str().ok()))
            .find_map(|challenge| digest_auth::parse(challenge).ok()?.respond(&context).ok())
            .ok_or_else(|| Receipt::failed("the host offers no digest authentication"))?;
        Ok(request.header(header::AUTHORIZATION, answer.to_header_string()))
    }

    async fn exchange(
        &self,
        request: Builder,
        payload: Option<Payload>,
        secret: Option<&str>,
    ) -> Result<Reply, Receipt> {
        let (progress, mut pieces) = watch::channel(Progress::Partial);
        let body = payload.map_or_else(Body::empty, |payload| payload.into_body(progress.clone()));
        let call = async {
            let (head, body) = self.client.request(request.body(body)?).await?.into_parts();
            // The status stands, whatever becomes of the text.
            let text = timeout(self.timeout / 2, to_bytes(Body::new(body), REPLY_BYTES)).await;
            Ok::<_, Box<dyn Error + Send + Sync>>((head, text.ok().and_then(Result::ok).unwrap_or_default()))
        };
        let silence = async {
            loop {
                tokio::select! {
                    _ = pieces.changed() => {}
                    () = sleep(self.timeout) => break,
                }
            }
        };
        let answer = tokio::select! {
            answer = call => answer.map_err(|error| root_cause(&*error)),
            () = silence => Err(format!("the host was silent for {}", humantime::format_duration(self.timeout))),
        };
        let is_sent = Progress::advance(&progress, Progress::Abandoned) == Progress::Whole;
        let (head, text) = answer
            .map_err(|cause| if is_sent { Receipt::unconfirmed(cause) } else { Receipt::failed(cause) })?;
        let mut text = String::from_utf8_lossy(&text).into_owned();
        if let Some(secret) = secret.filter(|_| !head.status.is_success()) {
            text = text.replace(secret, "(hidden)");
        }
        Ok(Reply { status: head.status, headers: head.headers, text, is_sent })
    }
}

impl Reply {
    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// Whether the host says that it took the upload. A web page comes from something else at that address.
    pub(super) fn is_accepted(&self) -> bool {
        self.status.is_success() && self.is_sent && !self.is_page()
    }

    fn is_page(&self) -> bool {
        self.text.trim_start().starts_with('<')
    }

    /// What this reply means if it is not a host's word of success.
    pub(super) fn failure(&self) -> Receipt {
        let json = self.json();
        let words = match [&json["error"], &json["error"]["message"], &json["message"]].map(Value::as_str) {
            _ if self.status.is_redirection() => "the gateway follows no redirect",
            _ if self.status.is_success() => "that is not a print host's answer",
            [Some(words), ..] | [_, Some(words), _] | [.., Some(words)] => words,
            _ if self.is_page() || !json.is_null() => "",
            _ => self.text.trim(),
        };
        let words = words.replace(char::is_control, " ");
        let detail = format!("the host answered {}: {words:.QUOTED_CHARACTERS$}", self.status);
        let detail = detail.trim_end_matches([':', ' ']);
        // A server's error can come after the work was done, except those that say it was not taken on.
        let is_refused = self.status.is_redirection()
            || self.status.is_client_error()
            || matches!(self.status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::INSUFFICIENT_STORAGE);
        if is_refused || !self.is_sent { Receipt::failed(detail) } else { Receipt::unconfirmed(detail) }
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn tls(printer: &Printer, is_secure: bool) -> Result<ClientConfig, Box<dyn Error + Send + Sync>> {
    let config = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    let mut roots = RootCertStore::empty();
    match &printer.ca_file {
        None if is_secure => return Ok(config.with_native_roots()?.with_no_client_auth()),
        None => {}
        Some(path) => {
            for certificate in CertificateDer::pem_file_iter(path)? {
                roots.add(certificate?)?;
            }
            if roots.is_empty() {
                return Err("`ca_file` holds no PEM certificate".into());
            }
        }
    }
    Ok(config.with_root_certificates(roots).with_no_client_auth())
}
