//! Read-only SQL over a lake.

use std::sync::Arc;

use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::error::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::object_store::local::LocalFileSystem;
use datafusion::prelude::{SQLOptions, SessionConfig, SessionContext};

use crate::error::LakeError;
use crate::layout::{Batch, Lake};
use crate::tables::Table;

/// Files are named from a store rooted at the lake, so that DataFusion never reads the lake's own path
/// as a URL or a glob.
const STORE_URL: &str = "lake://root";

impl Lake {
    /// Runs one statement. All three tables show the batches that were published when it started.
    pub async fn query(&self, sql: &str) -> Result<SendableRecordBatchStream, LakeError> {
        let session = self.session(&self.batches()?)?;
        let plan = session.state().create_logical_plan(sql).await?;
        let read_only =
            SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        read_only.verify_plan(&plan).map_err(|_| LakeError::ReadOnly)?;
        Ok(session.execute_logical_plan(plan).await?.execute_stream().await?)
    }

    fn session(&self, batches: &[Batch]) -> Result<SessionContext, DataFusionError> {
        let config = SessionConfig::new()
            .with_information_schema(true)
            .set_str("datafusion.execution.time_zone", "UTC");
        let session = SessionContext::new_with_config(config);
        let store = LocalFileSystem::new_with_prefix(self.root())?;
        session.register_object_store(ObjectStoreUrl::parse(STORE_URL)?.as_ref(), Arc::new(store));
        for table in Table::ALL {
            let files = batches
                .iter()
                .map(|batch| ListingTableUrl::parse(format!("{STORE_URL}/{}", batch.file(table))));
            let config = ListingTableConfig::new_with_multi_paths(files.collect::<Result<_, _>>()?)
                .with_listing_options(ListingOptions::new(Arc::new(ParquetFormat::new())))
                .with_schema(table.schema());
            session.register_table(table.name(), Arc::new(ListingTable::try_new(config)?))?;
        }
        Ok(session)
    }
}
