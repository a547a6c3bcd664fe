//! Shows a [`Store`] to DataFusion: read-only, and with nothing outside it.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::execution::object_store::{ObjectStoreRegistry, ObjectStoreUrl};
use futures::stream::{self, BoxStream, StreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetRange, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::store::Store;

/// Plans name files under this URL, so they hold no path or credential of any machine.
pub(super) fn lake_url() -> ObjectStoreUrl {
    ObjectStoreUrl::parse("lake://root").expect("the URL is valid")
}

#[derive(Clone, Debug)]
pub(super) struct Objects {
    pub store: Store,
    /// Where reads run, so that the store's connections never wait behind a query's arithmetic.
    pub io: Handle,
}

impl fmt::Display for Objects {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the lake")
    }
}

/// The default registry would also offer `file://`.
impl ObjectStoreRegistry for Objects {
    fn register_store(&self, _: &Url, _: Arc<dyn ObjectStore>) -> Option<Arc<dyn ObjectStore>> {
        None
    }

    fn get_store(&self, url: &Url) -> datafusion::error::Result<Arc<dyn ObjectStore>> {
        match url.scheme() {
            "lake" => Ok(Arc::new(self.clone())),
            _ => datafusion::common::plan_err!("{url} is outside the lake"),
        }
    }
}

fn unsupported<T>() -> Result<T> {
    Err(object_store::Error::NotSupported { source: "a query can only read ranges of listed files".into() })
}

#[async_trait]
impl ObjectStore for Objects {
    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let Some(GetRange::Bounded(range)) = options.range else { return unsupported() };
        let (store, key, wanted) = (self.store.clone(), location.to_string(), range.clone());
        let read = AbortOnDropHandle::new(self.io.spawn(async move { store.get_range(&key, wanted).await }));
        let bytes = read
            .await?
            .map_err(|cause| object_store::Error::Generic { store: "lake", source: cause.into() })?;
        // The Parquet reader knows each file's size from the plan, and uses only the bytes.
        let meta = ObjectMeta {
            location: location.clone(),
            last_modified: Default::default(),
            size: range.end,
            e_tag: None,
            version: None,
        };
        let payload = GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed());
        Ok(GetResult { payload, meta, range, attributes: Default::default() })
    }

    async fn put_opts(&self, _: &Path, _: PutPayload, _: PutOptions) -> Result<PutResult> {
        unsupported()
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        unsupported()
    }

    fn delete_stream(&self, _: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        stream::iter([unsupported()]).boxed()
    }

    fn list(&self, _: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        stream::iter([unsupported()]).boxed()
    }

    async fn list_with_delimiter(&self, _: Option<&Path>) -> Result<ListResult> {
        unsupported()
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        unsupported()
    }
}
