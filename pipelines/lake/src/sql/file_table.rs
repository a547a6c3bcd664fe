//! A table made of a given list of files. Planning reads nothing, and a missing file fails the query.

use std::sync::Arc;

use arrow::array::{AsArray, Date32Array, RecordBatch};
use arrow::datatypes::{Date32Type, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{DFSchema, Statistics};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use serde::{Deserialize, Serialize};

use super::objects::lake_url;
use crate::files::DataFile;
use crate::tables::Table;

/// Enough to fetch most footers in one request.
const FOOTER_BYTES: usize = 256 << 10;

/// Serialisable, so that a plan can travel to another machine that has the same store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileTable {
    table: Table,
    files: Vec<DataFile>,
}

impl FileTable {
    pub(super) fn new(table: Table, files: &[DataFile]) -> Self {
        Self {
            table,
            files: files.iter().filter(|file| file.table == table && file.rows > 0).cloned().collect(),
        }
    }

    /// The files whose day passes `filters`, each of which depends on `day` alone.
    fn files_passing(&self, session: &dyn Session, filters: &[Expr]) -> Result<Vec<&DataFile>> {
        let Some(filter) = conjunction(filters.iter().cloned()) else {
            return Ok(self.files.iter().collect());
        };
        let days = Date32Array::from_iter_values(
            self.files.iter().map(|file| Date32Type::from_naive_date(file.day)),
        );
        let days = RecordBatch::try_from_iter([("day", Arc::new(days) as _)])?;
        let filter = session.create_physical_expr(filter, &DFSchema::try_from(days.schema())?)?;
        let passes = filter.evaluate(&days)?.into_array(days.num_rows())?;
        let files = self.files.iter().zip(passes.as_boolean());
        Ok(files.filter_map(|(file, passes)| passes?.then_some(file)).collect())
    }
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| {
            let columns = filter.column_refs();
            let by_day = columns.len() == 1 && columns.iter().all(|column| column.name == "day");
            if by_day && !filter.is_volatile() && !filter.contains_scalar_subquery() {
                TableProviderFilterPushDown::Exact
            } else {
                // These still skip row groups: the physical optimiser hands them to the Parquet reader.
                TableProviderFilterPushDown::Unsupported
            }
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = self.schema();
        let files = self.files_passing(session, filters)?;
        if files.is_empty() {
            return Ok(Arc::new(EmptyExec::new(datafusion::common::project_schema(&schema, projection)?)));
        }
        // Lets a join build its hash table from the smaller side. Were the count exact, `count(*)` would
        // open no file and so miss a lost one.
        let statistics = Statistics::new_unknown(&schema)
            .with_num_rows(Precision::Inexact(files.iter().map(|file| file.rows as usize).sum()));
        let files = files.iter().map(|file| PartitionedFile::new(&file.key, file.size_bytes));
        let groups = FileGroup::new(files.collect()).split_files(session.config().target_partitions());
        let source = ParquetSource::new(schema)
            .with_table_parquet_options(session.default_table_options().parquet)
            .with_metadata_size_hint(FOOTER_BYTES);
        let scan = FileScanConfigBuilder::new(lake_url(), Arc::new(source))
            .with_file_groups(groups)
            .with_statistics(statistics)
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}
