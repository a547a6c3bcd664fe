//! Writes an S3 object: a small one in one request, and a large one in parts.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::types::{CompletedMultipartUpload, CompletedPart};
use bytes::Bytes;
use tokio::runtime::Handle;

use super::s3::Place;
use super::{StoreError, Upload};

/// S3 takes 10,000 parts, so an object can have 78 GiB.
const PART_BYTES: usize = 8 << 20;
/// S3 can take minutes to join the parts.
const JOINING_TIME: Duration = Duration::from_mins(10);

pub(super) struct MultipartUpload {
    place: Place,
    unsent: Vec<u8>,
    /// Set while the server holds parts.
    upload_id: Option<String>,
    parts: Vec<CompletedPart>,
}

impl MultipartUpload {
    pub(super) fn new(place: Place) -> Self {
        Self { place, unsent: Vec::new(), upload_id: None, parts: Vec::new() }
    }

    async fn send_part(&mut self) -> Result<(), StoreError> {
        let Place { client, bucket, key } = &self.place;
        if self.upload_id.is_none() {
            let created = client.create_multipart_upload().bucket(bucket).key(key).send().await;
            self.upload_id = created.map_err(|error| self.place.error(error))?.upload_id;
        }
        let number = self.parts.len() as i32 + 1;
        let part = client.upload_part().bucket(bucket).key(key).set_upload_id(self.upload_id.clone());
        let sent = part.part_number(number).body(std::mem::take(&mut self.unsent).into()).send().await;
        let tag = sent.map_err(|error| self.place.error(error))?.e_tag;
        self.parts.push(CompletedPart::builder().part_number(number).set_e_tag(tag).build());
        Ok(())
    }
}

#[async_trait]
impl Upload for MultipartUpload {
    async fn write(&mut self, mut bytes: Bytes) -> Result<(), StoreError> {
        while !bytes.is_empty() {
            if self.unsent.len() == PART_BYTES {
                self.send_part().await?;
            }
            let fitting = bytes.len().min(PART_BYTES - self.unsent.len());
            self.unsent.extend_from_slice(&bytes.split_to(fitting));
        }
        Ok(())
    }

    async fn finish(mut self: Box<Self>) -> Result<(), StoreError> {
        let place = self.place.clone();
        if self.upload_id.is_none() {
            let put = place.client.put_object().bucket(&place.bucket).key(&place.key);
            let sent = put.body(std::mem::take(&mut self.unsent).into()).send().await;
            return sent.map(drop).map_err(|error| place.error(error));
        }
        self.send_part().await?;
        let parts = CompletedMultipartUpload::builder().set_parts(Some(std::mem::take(&mut self.parts)));
        let complete = place.client.complete_multipart_upload().bucket(&place.bucket).key(&place.key);
        let complete = complete.set_upload_id(self.upload_id.clone()).multipart_upload(parts.build());
        let patience =
            TimeoutConfig::builder().operation_attempt_timeout(JOINING_TIME).operation_timeout(JOINING_TIME);
        let config = aws_sdk_s3::config::Builder::default().timeout_config(patience.build());
        let sent = complete.customize().config_override(config).send().await;
        sent.map_err(|error| place.error(error))?;
        self.upload_id = None;
        Ok(())
    }
}

impl Drop for MultipartUpload {
    fn drop(&mut self) {
        // If this fails too, `Store::discard_unfinished` frees the parts later.
        if let (Some(upload_id), Ok(runtime)) = (self.upload_id.take(), Handle::try_current()) {
            let place = self.place.clone();
            runtime.spawn(async move { place.abort(&upload_id).await });
        }
    }
}
