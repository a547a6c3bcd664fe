//! Runs a query, for a look at its first rows or for all of them as CSV.

use std::io;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use axum::Json;
use axum::body::Body;
use axum::extract::rejection::JsonRejection;
use axum::http::header;
use axum::response::IntoResponse;
use futures::{StreamExt, TryStreamExt, stream};
use layerguard_analytics::{RemoteRows, csv};
use serde::{Deserialize, Serialize};

use crate::error::{Refusal, Result};
use crate::session::Session;

/// A page stays quick with this much. The export has the rest.
const PREVIEW_ROWS: usize = 1000;
const PREVIEW_CELLS: usize = 30_000;
const CELL_CHARS: usize = 4000;
const PREVIEW_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
pub(crate) struct Statement {
    query: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Column {
    name: String,
    is_number: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Preview {
    columns: Vec<Column>,
    /// As text, which keeps all digits of a 64-bit number.
    rows: Vec<Vec<Option<String>>>,
    has_more: bool,
    #[serde(skip)]
    bytes: usize,
}

impl Preview {
    fn is_full(&self) -> bool {
        self.rows.len() >= PREVIEW_ROWS
            || self.rows.len() * self.columns.len() >= PREVIEW_CELLS
            || self.bytes >= PREVIEW_BYTES
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        let options = FormatOptions::default();
        let columns: Vec<_> = batch
            .columns()
            .iter()
            .map(|values| Ok((ArrayFormatter::try_new(values, &options)?, values.logical_nulls())))
            .collect::<Result<_, ArrowError>>()?;
        for row in 0..batch.num_rows() {
            if self.is_full() {
                self.has_more = true;
                break;
            }
            let cells = columns.iter().map(|(formatter, nulls)| {
                let is_given = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                is_given.then(|| formatter.value(row).try_to_string().map(shorten)).transpose()
            });
            let cells: Vec<_> = cells.collect::<Result<_, _>>()?;
            self.bytes += cells.iter().flatten().map(String::len).sum::<usize>();
            self.rows.push(cells);
        }
        Ok(())
    }
}

fn shorten(text: String) -> String {
    match text.char_indices().nth(CELL_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

async fn run(session: &Session, statement: Result<Json<Statement>, JsonRejection>) -> Result<RemoteRows> {
    Ok(layerguard_analytics::query(session, &statement?.query).await?)
}

pub(crate) async fn preview(
    session: Session,
    statement: Result<Json<Statement>, JsonRejection>,
) -> Result<Json<Preview>> {
    let RemoteRows { schema, mut batches } = run(&session, statement).await?;
    let columns = schema.fields().iter();
    let columns =
        columns.map(|field| Column { name: field.name().clone(), is_number: field.data_type().is_numeric() });
    let mut preview = Preview { columns: columns.collect(), ..Preview::default() };
    while !preview.has_more
        && let Some(batch) = batches.try_next().await?
    {
        preview.add(&batch).map_err(Refusal::invalid)?;
    }
    Ok(Json(preview))
}

/// A query that fails after its first rows breaks the response off, so that a part is never saved as the whole.
pub(crate) async fn export(
    session: Session,
    statement: Result<Json<Statement>, JsonRejection>,
) -> Result<impl IntoResponse> {
    let RemoteRows { schema, mut batches } = run(&session, statement).await?;
    let first = batches.try_next().await?.unwrap_or_else(|| RecordBatch::new_empty(schema));
    let first = csv(&first, true).map_err(Refusal::invalid)?;
    let rest = batches.map(|batch| csv(&batch.map_err(io::Error::other)?, false).map_err(io::Error::other));
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"layerguard.csv\""),
    ];
    Ok((headers, Body::from_stream(stream::iter([Ok(first)]).chain(rest))))
}
