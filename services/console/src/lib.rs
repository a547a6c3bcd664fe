//! Serves the web console: its pages, and the HTTP calls that they make.
//!
//! [`Console::router`] is mounted on a coordinator's listener. Each call becomes a gRPC call with the user's own
//! token, so the coordinator alone decides what is allowed. The console keeps nothing between requests.
//!
//! The pages' source is in `web/src/console`, and `assets` holds its bundle.

mod calls;
mod error;
mod guard;
mod json;
mod pages;
mod session;
mod sql;
mod upload;
mod view;

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use axum::{Router, middleware};
use tokio::sync::Semaphore;
use tonic::transport::Channel;

pub use crate::view::child::{DrawError, VIEW_SUBCOMMAND, draw_view};

const API_PATH: &str = "/console/api";
/// For every request but an upload. The longest query fits, however it is escaped.
const REQUEST_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub struct Console {
    api: Channel,
    program: Arc<PathBuf>,
    upload_bytes: u64,
    view_slots: Arc<Semaphore>,
}

impl Console {
    /// `program` must call [`draw_view`] when it is run with [`VIEW_SUBCOMMAND`]. `upload_bytes` is the
    /// service's limit, which lets the page refuse a larger file before it reads it.
    pub fn new(api: Channel, program: PathBuf, upload_bytes: u64) -> Self {
        Self { api, program: program.into(), upload_bytes, view_slots: Semaphore::new(view::AT_ONCE).into() }
    }

    pub fn router(self) -> Router {
        let api = calls::router()
            .route("/sign-in", post(session::sign_in))
            .route("/sign-out", post(session::sign_out))
            .route("/session", post(session::describe))
            .route("/upload", post(upload::submit))
            .route("/view", post(view::serve))
            .route("/sql", post(sql::preview))
            .route("/csv", post(sql::export))
            .layer(DefaultBodyLimit::max(REQUEST_BYTES))
            .layer(middleware::from_fn(guard::refuse_other_sites));
        pages::router().nest(API_PATH, api).layer(middleware::map_response(guard::harden)).with_state(self)
    }
}
