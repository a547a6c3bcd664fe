//! Sends a table to the scheduler as its list of files.

use std::any::Any;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::common::{TableReference, not_impl_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Extension, LogicalPlan};
use datafusion_proto::logical_plan::LogicalExtensionCodec;
use layerguard_lake::FileTable;

#[derive(Debug)]
pub(super) struct LakeCodec;

impl LogicalExtensionCodec for LakeCodec {
    fn try_encode_table_provider(
        &self,
        name: &TableReference,
        table: Arc<dyn TableProvider>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        match (table.as_ref() as &dyn Any).downcast_ref::<FileTable>() {
            Some(table) => serde_json::to_writer(bytes, table).map_err(external),
            None => not_impl_err!("Ballista cannot read {name}"),
        }
    }

    fn try_decode_table_provider(
        &self,
        bytes: &[u8],
        _: &TableReference,
        _: SchemaRef,
        _: &TaskContext,
    ) -> Result<Arc<dyn TableProvider>> {
        Ok(Arc::new(serde_json::from_slice::<FileTable>(bytes).map_err(external)?))
    }

    fn try_encode(&self, extension: &Extension, _: &mut Vec<u8>) -> Result<()> {
        not_impl_err!("Ballista cannot run {}", extension.node.name())
    }

    fn try_decode(&self, _: &[u8], _: &[LogicalPlan], _: &TaskContext) -> Result<Extension> {
        not_impl_err!("a lake's plans have no extensions")
    }
}

fn external(cause: serde_json::Error) -> DataFusionError {
    DataFusionError::External(cause.into())
}
