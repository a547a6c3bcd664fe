//! The API's messages as JSON, in Protobuf's standard mapping.

use std::sync::LazyLock;

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use layerguard_protocol::DESCRIPTORS;
use prost::Name;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use serde::Serialize;
use serde::ser::Error;
use serde_json::Value;

use crate::error::{Refusal, Result};

static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the build wrote valid descriptors"));

/// No count or line number comes near 2^53, so JavaScript can take them as numbers.
const STYLE: SerializeOptions =
    SerializeOptions::new().skip_default_fields(false).stringify_64_bit_integers(false);

/// A request's or a response's body.
pub(crate) struct Message<M>(pub M);

fn descriptor<M: Name>() -> MessageDescriptor {
    POOL.get_message_by_name(&M::full_name()).expect("every message has a descriptor")
}

impl<M: Name + Default, State: Sync> FromRequest<State> for Message<M> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &State) -> Result<Self> {
        let Json(json) = Json::<Value>::from_request(request, &()).await?;
        let message = DynamicMessage::deserialize(descriptor::<M>(), json).map_err(Refusal::invalid)?;
        Ok(Self(message.transcode_to().map_err(Refusal::invalid)?))
    }
}

impl<M: Name> Serialize for Message<M> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut message = DynamicMessage::new(descriptor::<M>());
        message.transcode_from(&self.0).map_err(S::Error::custom)?;
        message.serialize_with_options(serializer, &STYLE)
    }
}

impl<M: Name> IntoResponse for Message<M> {
    fn into_response(self) -> Response {
        Json(self).into_response()
    }
}
