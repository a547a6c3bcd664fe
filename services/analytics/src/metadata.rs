//! What the server says about itself and its tables.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use arrow_flight::error::Result;
use arrow_flight::sql::metadata::SqlInfoDataBuilder;
use arrow_flight::sql::{
    CommandGetCatalogs, CommandGetCrossReference, CommandGetDbSchemas, CommandGetExportedKeys,
    CommandGetImportedKeys, CommandGetPrimaryKeys, CommandGetSqlInfo, CommandGetTableTypes, CommandGetTables,
    ProstMessageExt, SqlInfo, SqlSupportedTransaction,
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

impl Lookup for CommandGetImportedKeys {
    fn answer(self) -> Result<RecordBatch> {
        Ok(no_foreign_keys())
    }
}

impl Lookup for CommandGetExportedKeys {
    fn answer(self) -> Result<RecordBatch> {
        Ok(no_foreign_keys())
    }
}

impl Lookup for CommandGetCrossReference {
    fn answer(self) -> Result<RecordBatch> {
        Ok(no_foreign_keys())
    }
}

fn no_foreign_keys() -> RecordBatch {
    RecordBatch::new_empty(Arc::new(Schema::new(vec![
        text("pk_catalog_name", true),
        text("pk_db_schema_name", true),
        text("pk_table_name", false),
        text("pk_column_name", false),
        text("fk_catalog_name", true),
        text("fk_db_schema_name", true),
        text("fk_table_name", false),
        text("fk_column_name", false),
        Field::new("key_sequence", DataType::Int32, false),
        text("fk_key_name", true),
        text("pk_key_name", true),
        Field::new("update_rule", DataType::UInt8, false),
        Field::new("delete_rule", DataType::UInt8, false),
    ])))
}

fn text(name: &str, nullable: bool) -> Field {
    Field::new(name, DataType::Utf8, nullable)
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
