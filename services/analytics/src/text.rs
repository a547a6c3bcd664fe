//! Turns query results into text. File names and messages in them come from whoever supplied the files.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow::error::Result;
use arrow::util::display::{ArrayFormatter, FormatOptions};

/// Safe to open in a spreadsheet.
pub fn csv(rows: &RecordBatch, header: bool) -> Result<Vec<u8>> {
    let mut writer = arrow::csv::WriterBuilder::new().with_header(header).build(Vec::new());
    writer.write(&map_text(rows, defuse_formula)?)?;
    Ok(writer.into_inner())
}

/// Spreadsheets run a cell that starts like a formula, even a quoted one. An apostrophe marks it as text.
fn defuse_formula(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

/// Passes each column name, and the text of each value that is not a number, through `change`.
pub fn map_text(rows: &RecordBatch, change: fn(&str) -> String) -> Result<RecordBatch> {
    let mut columns = Vec::new();
    for (field, values) in rows.schema().fields().iter().zip(rows.columns()) {
        let values: ArrayRef = if values.data_type().is_numeric() {
            values.clone()
        } else {
            let formatter = ArrayFormatter::try_new(values, &FormatOptions::default())?;
            let texts = (0..values.len())
                .map(|row| formatter.value(row).try_to_string().map(|text| Some(change(&text))));
            Arc::new(texts.collect::<Result<StringArray>>()?)
        };
        columns.push((change(field.name()), values));
    }
    RecordBatch::try_from_iter(columns)
}
