//! The files that make up the pages. They hold no data, so they need no session.

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use sha2::{Digest, Sha256};

use crate::Console;

/// The script draws each of these in the same document.
const PAGES: [&str; 7] = ["/", "/scan", "/jobs", "/jobs/{id}", "/review", "/status", "/sql"];

pub(crate) fn router() -> Router<Console> {
    let document = file("text/html; charset=utf-8", include_str!("../assets/index.html"));
    PAGES
        .into_iter()
        .fold(Router::new(), |router, path| router.route(path, document.clone()))
        .route(
            "/console/console.js",
            file("text/javascript; charset=utf-8", include_str!("../assets/console.js")),
        )
        .route("/console/console.css", file("text/css; charset=utf-8", include_str!("../assets/console.css")))
        .route("/console/icon.svg", file("image/svg+xml", include_str!("../assets/icon.svg")))
}

/// A browser keeps the file, and asks each time whether an upgrade has changed it.
fn file(media_type: &'static str, content: &'static str) -> MethodRouter<Console> {
    let tag = format!("\"{}\"", hex::encode(&Sha256::digest(content)[..8]));
    get(move |request: HeaderMap| async move {
        let is_cached = request.get(header::IF_NONE_MATCH).is_some_and(|cached| *cached == tag);
        let caching = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "no-cache")];
        if is_cached {
            return (StatusCode::NOT_MODIFIED, caching).into_response();
        }
        (caching, [(header::CONTENT_TYPE, media_type)], content).into_response()
    })
}
