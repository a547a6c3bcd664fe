//! `layerguard sql`

mod render;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use clap::ValueEnum;
use futures::{Stream, StreamExt, TryStreamExt};
use layerguard_lake::{Lake, Store, StoreConfig};

use crate::remote::Trust;

/// A table needs all its rows to size its columns, so a long result is printed as several tables.
const TABLE_PAGE_ROWS: usize = 10_000;

/// Query jobs, layers, findings, decisions and deliveries with read-only SQL
#[derive(clap::Args)]
pub struct Args {
    /// One statement, such as "SELECT verdict, count(*) FROM jobs GROUP BY verdict" or "DESCRIBE layers"
    query: String,
    /// The folder or s3://BUCKET/PREFIX that `scan --lake` wrote
    #[arg(long, value_name = "DIR|s3://...")]
    lake: Option<PathBuf>,
    /// The coordinator to ask, with the token in LAYERGUARD_TOKEN [default: LAYERGUARD_SERVER]
    #[arg(long, value_name = "URL", conflicts_with = "lake")]
    server: Option<String>,
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten)]
    trust: Trust,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Aligned columns, for people
    Table,
    /// For spreadsheets: text that would be read as a formula gets a leading apostrophe
    Csv,
    /// A JSON object for each row, with every value unchanged
    Jsonl,
}

pub async fn run(args: Args) -> Result<()> {
    if let Some(lake) = args.lake {
        let rows = Lake::query(&Store::open(&StoreConfig::at(lake)).await?, &args.query).await?;
        return print_rows(rows.schema, rows.batches.err_into(), args.format).await;
    }
    // Not clap's `env`, which would make the variable conflict with --lake.
    let server = args.server.or_else(|| std::env::var("LAYERGUARD_SERVER").ok());
    let server = server.context("say what to query, with --lake DIR or --server URL")?;
    let connection = layerguard_protocol::connect(&args.trust.options(&server)?)?;
    let refusal = |status: tonic::Status| anyhow!("{server}: {}", status.message());
    let rows = layerguard_analytics::query(&connection, &args.query).await.map_err(refusal)?;
    print_rows(rows.schema, rows.batches.map_err(refusal), args.format).await
}

async fn print_rows(
    schema: SchemaRef,
    mut rows: impl Stream<Item = Result<RecordBatch>> + Unpin,
    format: Format,
) -> Result<()> {
    let page_rows = if format == Format::Table { TABLE_PAGE_ROWS } else { 1 };
    let (mut first_page, mut more) = (true, true);
    while more {
        let (mut batches, mut row_count) = (Vec::new(), 0);
        while more && row_count < page_rows {
            match rows.next().await.transpose()? {
                Some(batch) => {
                    row_count += batch.num_rows();
                    batches.push(batch);
                }
                None => more = false,
            }
        }
        // An empty result still gets its header.
        if row_count > 0 || first_page {
            let page =
                concat_batches(&batches.first().map_or(schema.clone(), |batch| batch.schema()), &batches)?;
            io::stdout().write_all(&match format {
                Format::Table => render::table(&page)?,
                Format::Csv => layerguard_analytics::csv(&page, first_page)?,
                Format::Jsonl => render::jsonl(&page)?,
            })?;
        }
        first_page = false;
    }
    Ok(())
}
