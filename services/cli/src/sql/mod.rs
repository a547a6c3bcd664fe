//! `layerguard sql`

mod render;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use arrow::compute::concat_batches;
use clap::ValueEnum;
use futures::StreamExt;
use layerguard_lake::Lake;

/// A table needs all its rows to size its columns, so a long result is printed as several tables.
const TABLE_PAGE_ROWS: usize = 10_000;

/// Query the tables jobs, layers and findings with read-only SQL
#[derive(clap::Args)]
pub struct Args {
    /// One statement, such as "SELECT verdict, count(*) FROM jobs GROUP BY verdict" or "DESCRIBE layers"
    query: String,
    /// The folder that `scan --lake` wrote
    #[arg(long, value_name = "DIR")]
    lake: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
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

pub fn run(args: Args) -> Result<()> {
    let lake = Lake::open(&args.lake)?;
    tokio::runtime::Runtime::new()?.block_on(print_rows(&lake, &args.query, args.format))
}

async fn print_rows(lake: &Lake, query: &str, format: Format) -> Result<()> {
    let mut rows = lake.query(query).await?;
    let schema = rows.schema();
    let page_rows = if format == Format::Table { TABLE_PAGE_ROWS } else { 1 };
    let (mut first_page, mut more) = (true, true);
    while more {
        let (mut batches, mut row_count) = (Vec::new(), 0);
        while more && row_count < page_rows {
            // DataFusion's messages already hold their causes, so the chain would say everything twice.
            match rows.next().await.transpose().map_err(|cause| anyhow!("{cause}"))? {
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
                Format::Csv => render::csv(&page, first_page)?,
                Format::Jsonl => render::jsonl(&page)?,
            })?;
        }
        first_page = false;
    }
    Ok(())
}
