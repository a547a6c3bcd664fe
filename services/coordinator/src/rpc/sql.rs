//! What Flight SQL asks of the coordinator.

use layerguard_analytics::Catalog;
use layerguard_lake::DataFile;
use layerguard_protocol::v1::Role;
use tonic::Status;
use tonic::metadata::MetadataMap;

use super::Api;

#[tonic::async_trait]
impl Catalog for Api {
    async fn authenticate(&self, metadata: &MetadataMap) -> Result<Option<Vec<String>>, Status> {
        let caller =
            self.0.authenticate(metadata.get("authorization").map(|header| header.as_bytes())).await?;
        caller.require(&[Role::Read])?;
        Ok(caller.printers().map(<[_]>::to_vec))
    }

    async fn files(&self) -> Result<Vec<DataFile>, Status> {
        Ok(self.ledger.read().await?.lake_files().await?)
    }
}
