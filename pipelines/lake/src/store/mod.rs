//! Objects by key, in a folder or an S3 bucket.

mod config;
mod error;
mod folder;
mod s3;
mod s3_client;
mod s3_upload;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

pub use self::config::StoreConfig;
pub use self::error::StoreError;
use self::folder::Folder;
use self::s3::Bucket;

pub type ByteStream = BoxStream<'static, Result<Bytes, StoreError>>;

#[derive(Clone, Debug)]
pub struct Object {
    pub key: String,
    pub size_bytes: u64,
    pub modified: DateTime<Utc>,
}

/// Tells one content of an object from the next.
pub(crate) struct Revision(Bytes);

/// A key is names joined by `/`, none of them empty or starting with a dot. An object appears whole or
/// not at all, and is durable when the call that wrote it returns. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    location: Arc<Path>,
}

#[async_trait]
trait Backend: Send + Sync {
    async fn writer(&self, key: &str) -> Result<Box<dyn Upload>, StoreError>;
    async fn read(&self, key: &str, range: Option<Range<u64>>) -> Result<ByteStream, StoreError>;
    async fn delete(&self, key: &str) -> Result<(), StoreError>;
    async fn list(&self, prefix: &str) -> Result<Vec<Object>, StoreError>;
    async fn is_empty(&self) -> Result<bool, StoreError>;
    async fn load(&self, key: &str) -> Result<(Bytes, Revision), StoreError>;
    async fn swap(&self, key: &str, old: Option<Revision>, new: Bytes) -> Result<bool, StoreError>;
    async fn discard_unfinished(&self, before: DateTime<Utc>) -> Result<(), StoreError>;
}

/// Discards what it was given when it is dropped unfinished.
#[async_trait]
trait Upload: Send + Sync {
    async fn write(&mut self, bytes: Bytes) -> Result<(), StoreError>;
    async fn finish(self: Box<Self>) -> Result<(), StoreError>;
}

impl Store {
    /// Touches no storage. The first write creates a folder, but a bucket must exist.
    pub async fn open(config: &StoreConfig) -> Result<Self, StoreError> {
        let refuse = |cause| Err(StoreError::failed(config.location.display(), cause));
        let backend: Arc<dyn Backend> = match config.url() {
            None if config.location.as_os_str().is_empty() => return refuse("the storage location is empty"),
            None => Arc::new(Folder::new(&config.location)),
            Some(("s3", path)) => Arc::new(Bucket::open(path, config).await?),
            Some(_) => {
                return refuse("this kind of URL is not supported; name a folder or s3://BUCKET/PREFIX");
            }
        };
        Ok(Self { backend, location: config.location.as_path().into() })
    }

    /// Streams an object of any size in bounded memory.
    pub async fn writer(&self, key: &str) -> Result<ObjectWriter, StoreError> {
        let upload = self.backend.writer(checked(key)?).await?;
        Ok(ObjectWriter { upload: Some(upload), key: key.to_owned(), size_bytes: 0 })
    }

    /// Replaces any object that has this key.
    pub async fn put(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        let mut writer = self.writer(key).await?;
        writer.write(bytes).await?;
        writer.finish().await.map(drop)
    }

    /// Streams an object, or exactly `range` of it: a range that runs past the end is an error.
    pub async fn read(&self, key: &str, range: Option<Range<u64>>) -> Result<ByteStream, StoreError> {
        if range.as_ref().is_some_and(Range::is_empty) {
            return Ok(futures::stream::empty().boxed());
        }
        self.backend.read(checked(key)?, range).await
    }

    /// A whole object, in memory.
    pub async fn get(&self, key: &str) -> Result<Bytes, StoreError> {
        gather(self.read(key, None).await?).await
    }

    pub async fn get_range(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        gather(self.read(key, Some(range)).await?).await
    }

    /// Succeeds if there is no such object.
    pub async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.backend.delete(checked(key)?).await
    }

    /// Every object below a prefix such as `uploads/`, in order of key. A prefix ends at a whole name.
    pub async fn list(&self, prefix: &str) -> Result<Vec<Object>, StoreError> {
        let mut objects = self.backend.list(checked(prefix.trim_end_matches('/'))?).await?;
        objects.sort_unstable_by(|left, right| left.key.cmp(&right.key));
        Ok(objects)
    }

    /// Frees the space of writes that a killed process left unfinished before that time.
    pub async fn discard_unfinished(&self, before: DateTime<Utc>) -> Result<(), StoreError> {
        self.backend.discard_unfinished(before).await
    }

    /// "Not found" if the folder or bucket itself is missing.
    pub(crate) async fn is_empty(&self) -> Result<bool, StoreError> {
        self.backend.is_empty().await
    }

    /// Reads a small object that [`Self::swap`] may then replace.
    pub(crate) async fn load(&self, key: &str) -> Result<Option<(Bytes, Revision)>, StoreError> {
        error::optional(self.backend.load(checked(key)?).await)
    }

    /// Writes `new` only if the object is still at revision `old`, or still absent, and says whether it was.
    pub(crate) async fn swap(
        &self,
        key: &str,
        old: Option<Revision>,
        new: Bytes,
    ) -> Result<bool, StoreError> {
        self.backend.swap(checked(key)?, old, new).await
    }
}

impl fmt::Display for Store {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.location.display().fmt(formatter)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Store").field(&self.location).finish()
    }
}

/// Nothing is visible until [`Self::finish`]. Dropping the writer, or any error, discards the object.
pub struct ObjectWriter {
    upload: Option<Box<dyn Upload>>,
    key: String,
    size_bytes: u64,
}

impl ObjectWriter {
    pub async fn write(&mut self, bytes: Bytes) -> Result<(), StoreError> {
        // Taken out meanwhile, so that a write that fails or is cancelled cannot leave a gap in the object.
        let mut upload = self.take()?;
        self.size_bytes += bytes.len() as u64;
        upload.write(bytes).await?;
        self.upload = Some(upload);
        Ok(())
    }

    /// Returns the object's size.
    pub async fn finish(mut self) -> Result<u64, StoreError> {
        self.take()?.finish().await?;
        Ok(self.size_bytes)
    }

    fn take(&mut self) -> Result<Box<dyn Upload>, StoreError> {
        self.upload.take().ok_or_else(|| StoreError::failed(&self.key, "an earlier write failed"))
    }
}

fn checked(key: &str) -> Result<&str, StoreError> {
    if key.split('/').any(|name| name.is_empty() || name.starts_with('.')) {
        return Err(StoreError::failed(key, "a name in a key cannot be empty or start with a dot"));
    }
    Ok(key)
}

async fn gather(chunks: ByteStream) -> Result<Bytes, StoreError> {
    let mut chunks: Vec<Bytes> = chunks.try_collect().await?;
    Ok(if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() })
}

fn past_the_end(object: impl ToString) -> StoreError {
    StoreError::TooShort { object: object.to_string() }
}
