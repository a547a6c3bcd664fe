use std::fmt;
use std::path::{Path, PathBuf};

/// Where a store is. Every S3 setting that is left out comes from the usual AWS variables and files.
#[derive(Clone, Default)]
pub struct StoreConfig {
    /// A folder, or `s3://BUCKET/PREFIX`.
    pub location: PathBuf,
    /// The URL of an S3 server other than Amazon's.
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<String>,
    /// Asks the EC2 metadata address for credentials when nothing else has any. Setting
    /// `AWS_EC2_METADATA_DISABLED=false` does the same.
    pub instance_metadata: bool,
}

impl StoreConfig {
    pub fn at(location: impl Into<PathBuf>) -> Self {
        Self { location: location.into(), ..Self::default() }
    }

    /// The location, unless it is a URL.
    pub fn folder(&self) -> Option<&Path> {
        self.url().is_none().then_some(self.location.as_path())
    }

    /// The location's scheme and the rest, if it is a URL.
    pub(super) fn url(&self) -> Option<(&str, &str)> {
        self.location.to_str()?.split_once("://").filter(|(scheme, _)| !scheme.contains('/'))
    }
}

/// Leaves the keys out.
impl fmt::Debug for StoreConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("StoreConfig");
        fields.field("location", &self.location).field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}
