//! Turns query results into text. File names and messages in them come from whoever supplied the files.

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::json::writer::LineDelimited;
use arrow::util::pretty::pretty_format_batches_with_schema;
use layerguard_analytics::map_text;

use crate::terminal;

pub fn table(rows: &RecordBatch) -> Result<Vec<u8>> {
    // A plan is one cell of many lines, and holds only what the query itself said.
    let is_plan = rows.schema().fields().iter().map(|field| field.name()).eq(["plan_type", "plan"]);
    let rows = if is_plan { rows.clone() } else { map_text(rows, terminal::escape)? };
    Ok(format!("{}\n", pretty_format_batches_with_schema(rows.schema(), &[rows])?).into_bytes())
}

pub fn jsonl(rows: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer =
        arrow::json::WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
    writer.write(rows)?;
    writer.finish()?;
    Ok(writer.into_inner())
}
