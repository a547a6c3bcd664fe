//! Checks the token before a byte of the request's body is read, and counts refusals.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use layerguard_protocol::CAUSE_TRAILER;
use layerguard_protocol::v1::Role;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{Request, Response};
use tonic::codegen::{self, BoxFuture};
use tonic::server::NamedService;

use crate::service::Service;

#[derive(Clone)]
pub(super) struct Guard<Inner> {
    inner: Inner,
    service: Arc<Service>,
    roles: &'static [Role],
}

impl<Inner> Guard<Inner> {
    /// Lets in callers with any one of `roles`. A method may ask for more.
    pub(super) fn new(inner: Inner, service: &Arc<Service>, roles: &'static [Role]) -> Self {
        Self { inner, service: service.clone(), roles }
    }
}

impl<Inner: NamedService> NamedService for Guard<Inner> {
    const NAME: &'static str = Inner::NAME;
}

impl<Inner> codegen::Service<Request<Body>> for Guard<Inner>
where
    Inner: codegen::Service<Request<Body>, Response = Response<Body>, Error = Infallible>
        + Clone
        + Send
        + 'static,
    Inner::Future: Send,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Response<Body>, Infallible>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let Self { mut inner, service, roles } = self.clone();
        Box::pin(async move {
            let authorization = request.headers().get("authorization").cloned();
            let caller = service.authenticate(authorization.as_ref().map(|header| header.as_bytes())).await;
            let response = match caller.and_then(|caller| caller.require(roles).map(|()| caller)) {
                Ok(caller) => {
                    request.extensions_mut().insert(caller);
                    inner.call(request).await?
                }
                Err(error) => Status::from(error).into_http(),
            };
            if let Some(cause) = response.headers().get(CAUSE_TRAILER).and_then(|cause| cause.to_str().ok()) {
                service.metrics.refused(cause);
            }
            Ok(response)
        })
    }
}
