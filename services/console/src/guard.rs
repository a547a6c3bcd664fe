//! Keeps other sites from calling, framing or reading the console.

use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use tonic::Status;

use crate::error::Result;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub(crate) async fn harden(mut response: Response) -> Response {
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

/// A second defence: a session's calls already need a key that only the console's own origin holds.
pub(crate) async fn refuse_other_sites(request: Request, next: Next) -> Result<Response> {
    if is_from_elsewhere(&request) {
        return Err(Status::permission_denied("only the console's own pages may make this call").into());
    }
    Ok(next.run(request).await)
}

fn is_from_elsewhere(request: &Request) -> bool {
    let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // Browsers send `Sec-Fetch-Site` only to HTTPS and loopback, and `Origin` with every POST.
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => site != "same-origin",
        (None, Some(origin)) => {
            let host = text("host").or(request.uri().authority().map(|authority| authority.as_str()));
            origin.split_once("://").is_none_or(|(_, origin_host)| Some(origin_host) != host)
        }
        (None, None) => false,
    }
}
