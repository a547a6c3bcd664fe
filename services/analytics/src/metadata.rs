//! What the server says about itself and its tables.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use arrow_flight::error::Result;
use arrow_flight::sql::metadata::SqlInfoDataBuilder;
use arrow_flight::sql::{
    CommandGetCatalogs, CommandGetDbSchemas, CommandGetPrimaryKeys, CommandGetSqlInfo, CommandGetTableTypes,
    CommandGetTables, ProstMessageExt, SqlInfo, SqlSupportedTransaction,
};
use layerguard_lake::{CATALOG, SCHEMA, Table};

const TABLE_TYPE: &str = "TABLE";

/// A command whose answer is one small batch.
pub(crate) trait Lookup: ProstMessageExt + Send {
    fn answer(self) -> Result<RecordBatch>;
}

impl Lookup for CommandGetCatalogs {
    fn answer(self) -> Result<RecordBatch> {
        let mut catalogs = self.into_builder();
        catalogs.append(CATALOG);
        catalogs.build()
    }
}

impl Lookup for CommandGetDbSchemas {
    fn answer(self) -> Result<RecordBatch> {
        let mut schemas = self.into_builder();
        schemas.append(CATALOG, SCHEMA);
        schemas.build()
    }
}

impl Lookup for CommandGetTables {
    fn answer(self) -> Result<RecordBatch> {
        let mut tables = self.into_builder();
        for table in Table::ALL {
            tables.append(CATALOG, SCHEMA, table.name(), TABLE_TYPE, &table.schema())?;
        }
        tables.build()
    }
}

impl Lookup for CommandGetTableTypes {
    fn answer(self) -> Result<RecordBatch> {
        let mut types = self.into_builder();
        types.append(TABLE_TYPE);
        types.build()
    }
}

/// No key is declared, but database browsers ask before they show a table.
impl Lookup for CommandGetPrimaryKeys {
    fn answer(self) -> Result<RecordBatch> {
        let text = |name, nullable| Field::new(name, DataType::Utf8, nullable);
        Ok(RecordBatch::new_empty(Arc::new(Schema::new(vec![
            text("catalog_name", true),
            text("db_schema_name", true),
            text("table_name", false),
            text("column_name", false),
            text("key_name", true),
            Field::new("key_sequence", DataType::Int32, false),
        ]))))
    }
}

impl Lookup for CommandGetSqlInfo {
    fn answer(self) -> Result<RecordBatch> {
        let mut facts = SqlInfoDataBuilder::new();
        facts.append(SqlInfo::FlightSqlServerName, "Layerguard");
        facts.append(SqlInfo::FlightSqlServerVersion, env!("CARGO_PKG_VERSION"));
        facts.append(SqlInfo::FlightSqlServerArrowVersion, arrow::ARROW_VERSION);
        facts.append(SqlInfo::FlightSqlServerReadOnly, true);
        facts.append(SqlInfo::FlightSqlServerSql, true);
        facts.append(SqlInfo::FlightSqlServerSubstrait, false);
        facts.append(SqlInfo::FlightSqlServerTransaction, SqlSupportedTransaction::None as i32);
        facts.append(SqlInfo::FlightSqlServerCancel, false);
        facts.append(SqlInfo::SqlIdentifierQuoteChar, "\"");
        self.into_builder(&facts.build()?).build()
    }
}
