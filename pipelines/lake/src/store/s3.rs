//! A store under a prefix of an S3 bucket.

use std::error::Error;
use std::ops::Range;

use async_trait::async_trait;
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::{Client, primitives};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};

use super::error::optional;
use super::s3_client::{REQUEST_TIMEOUT, connect};
use super::s3_upload::MultipartUpload;
use super::{Backend, ByteStream, Object, Revision, StoreConfig, StoreError, Upload, gather, past_the_end};

pub(super) struct Bucket {
    client: Client,
    name: String,
    /// Empty, or ends with `/`.
    prefix: String,
}

/// One object's address.
#[derive(Clone)]
pub(super) struct Place {
    pub client: Client,
    pub bucket: String,
    pub key: String,
}

impl Bucket {
    /// `path` is what follows `s3://`.
    pub(super) async fn open(path: &str, config: &StoreConfig) -> Result<Self, StoreError> {
        let path = format!("{}/", super::checked(path.trim_end_matches('/'))?);
        let (name, prefix) = path.split_once('/').expect("the path ends with a slash");
        Ok(Self { client: connect(config).await?, name: name.to_owned(), prefix: prefix.to_owned() })
    }

    fn place(&self, key: &str) -> Place {
        Place { client: self.client.clone(), bucket: self.name.clone(), key: format!("{}{key}", self.prefix) }
    }
}

impl Place {
    pub(super) fn url(&self) -> String {
        format!("s3://{}/{}", self.bucket, self.key)
    }

    pub(super) fn error<E: ProvideErrorMetadata + Error + 'static>(&self, error: SdkError<E>) -> StoreError {
        let object = self.url();
        let code = error.code().unwrap_or_default();
        let cause = error.message().map_or_else(|| causes(&error), |message| format!("{code}: {message}"));
        match (status(&error), code) {
            (_, "NoSuchBucket") => StoreError::Failed { object, cause },
            (Some(404), _) => StoreError::NotFound { object },
            (Some(416), _) => past_the_end(object),
            (Some(507), _) | (_, "QuotaExceeded" | "XMinioAdminBucketQuotaExceeded") => {
                StoreError::Full { object, cause }
            }
            (Some(200 | 408 | 429 | 500..), _) | (_, "RequestTimeout") => {
                StoreError::Unavailable { object, cause }
            }
            (None, _) if is_network_failure(&error) => StoreError::Unavailable { object, cause },
            _ => StoreError::Failed { object, cause },
        }
    }

    pub(super) async fn abort(&self, upload_id: &str) -> Result<(), StoreError> {
        let abort = self.client.abort_multipart_upload().bucket(&self.bucket).key(&self.key);
        optional(abort.upload_id(upload_id).send().await.map_err(|error| self.error(error))).map(drop)
    }

    fn chunks(&self, body: primitives::ByteStream) -> ByteStream {
        let next = |(mut body, object): (primitives::ByteStream, String)| async move {
            match tokio::time::timeout(REQUEST_TIMEOUT, body.try_next()).await {
                Ok(Ok(chunk)) => Ok(chunk.map(|chunk| (chunk, (body, object)))),
                Ok(Err(cause)) => Err(StoreError::Unavailable { object, cause: causes(&cause) }),
                Err(_) => Err(StoreError::Unavailable { object, cause: "the response stalled".to_owned() }),
            }
        };
        stream::try_unfold((body, self.url()), next).boxed()
    }
}

fn status<E>(error: &SdkError<E>) -> Option<u16> {
    error.raw_response().map(|response| response.status().as_u16())
}

/// The SDK also reports missing credentials as a failure to dispatch, but of the kind "other" with no source kind.
fn is_network_failure<E>(error: &SdkError<E>) -> bool {
    match error {
        SdkError::DispatchFailure(failure) => {
            failure.is_io() || failure.is_timeout() || failure.as_other().is_some()
        }
        SdkError::ConstructionFailure(_) => false,
        _ => true,
    }
}

fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// An object whose age is unknown counts as new, so that nothing deletes it for being old.
fn time(time: Option<primitives::DateTime>) -> DateTime<Utc> {
    time.and_then(|time| DateTime::from_timestamp(time.secs(), time.subsec_nanos())).unwrap_or_else(Utc::now)
}

#[async_trait]
impl Backend for Bucket {
    async fn writer(&self, key: &str) -> Result<Box<dyn Upload>, StoreError> {
        Ok(Box::new(MultipartUpload::new(self.place(key))))
    }

    async fn read(&self, key: &str, range: Option<Range<u64>>) -> Result<ByteStream, StoreError> {
        let place = self.place(key);
        let header = range.as_ref().map(|range| format!("bytes={}-{}", range.start, range.end - 1));
        let get = self.client.get_object().bucket(&self.name).key(&place.key).set_range(header);
        let object = get.send().await.map_err(|error| place.error(error))?;
        if range.is_some_and(|range| object.content_length != Some((range.end - range.start).cast_signed())) {
            return Err(past_the_end(place.url()));
        }
        Ok(place.chunks(object.body))
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        let place = self.place(key);
        let deleted = self.client.delete_object().bucket(&self.name).key(&place.key).send().await;
        optional(deleted.map_err(|error| place.error(error))).map(drop)
    }

    async fn list(&self, prefix: &str) -> Result<Vec<Object>, StoreError> {
        let place = self.place(&format!("{prefix}/"));
        let list = self.client.list_objects_v2().bucket(&self.name).prefix(&place.key);
        let mut pages = list.into_paginator().send();
        let mut objects = Vec::new();
        while let Some(page) = pages.try_next().await.map_err(|error| place.error(error))? {
            objects.extend(page.contents().iter().filter_map(|object| {
                Some(Object {
                    key: super::checked(object.key()?.strip_prefix(&self.prefix)?).ok()?.to_owned(),
                    size_bytes: object.size?.cast_unsigned(),
                    modified: time(object.last_modified),
                })
            }));
        }
        Ok(objects)
    }

    async fn is_empty(&self) -> Result<bool, StoreError> {
        // Consoles make a "folder" as an object whose key is the prefix, which `start_after` skips.
        let list = self.client.list_objects_v2().bucket(&self.name).prefix(&self.prefix);
        let page = list.start_after(&self.prefix).max_keys(1).send().await;
        Ok(page.map_err(|error| self.place("").error(error))?.contents().is_empty())
    }

    async fn load(&self, key: &str) -> Result<(Bytes, Revision), StoreError> {
        let place = self.place(key);
        let get = self.client.get_object().bucket(&self.name).key(&place.key);
        let object = get.send().await.map_err(|error| place.error(error))?;
        let tag = object.e_tag.ok_or_else(|| StoreError::failed(place.url(), "the server sent no ETag"))?;
        Ok((gather(place.chunks(object.body)).await?, Revision(tag.into())))
    }

    async fn swap(&self, key: &str, old: Option<Revision>, new: Bytes) -> Result<bool, StoreError> {
        let place = self.place(key);
        let put = self.client.put_object().bucket(&self.name).key(&place.key).body(new.into());
        let put = match old {
            Some(Revision(tag)) => put.if_match(String::from_utf8_lossy(&tag)),
            None => put.if_none_match("*"),
        };
        match put.send().await {
            Ok(_) => Ok(true),
            Err(error) if matches!(status(&error), Some(409 | 412)) => Ok(false),
            Err(error) => Err(place.error(error)),
        }
    }

    /// Handles the first thousand uploads, and leaves any others to the next call. MinIO lists none, and expires them itself.
    async fn discard_unfinished(&self, before: DateTime<Utc>) -> Result<(), StoreError> {
        let root = self.place("");
        let list = self.client.list_multipart_uploads().bucket(&self.name).prefix(&self.prefix);
        for upload in list.send().await.map_err(|error| root.error(error))?.uploads.unwrap_or_default() {
            if let (true, Some(key), Some(id)) =
                (time(upload.initiated) < before, upload.key, upload.upload_id)
            {
                Place { key, ..root.clone() }.abort(&id).await?;
            }
        }
        Ok(())
    }
}
