//! A folder of training examples: raw pixels, and a table with a row for each example.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use layerguard_shape::Class;
use rayon::prelude::*;

/// How many subjects are drawn at once, which bounds memory.
const BATCH: usize = 16;

/// All that was drawn of one subject.
pub struct Examples {
    pub name: String,
    pub class: Class,
    pub fold: Option<usize>,
    pub pictures: Vec<Vec<u8>>,
    pub sequences: Vec<Vec<u8>>,
}

pub fn write<T: Sync>(
    folder: &Path,
    subjects: &[T],
    draw: impl Fn(&T) -> Result<Examples> + Sync,
) -> Result<()> {
    fs::create_dir_all(folder)?;
    let (mut pictures, mut sequences) =
        (Store::create(folder, "pictures")?, Store::create(folder, "sequences")?);
    for batch in subjects.chunks(BATCH) {
        for examples in batch.par_iter().map(&draw).collect::<Result<Vec<_>>>()? {
            pictures.append(&examples, &examples.pictures)?;
            sequences.append(&examples, &examples.sequences)?;
        }
    }
    pictures.finish()?;
    sequences.finish()
}

struct Store {
    pixels: File,
    table: BufWriter<File>,
}

impl Store {
    fn create(folder: &Path, name: &str) -> Result<Self> {
        let create = |extension| File::create(folder.join(name).with_extension(extension));
        Ok(Self { pixels: create("u8")?, table: BufWriter::new(create("jsonl")?) })
    }

    fn append(&mut self, Examples { name, class, fold, .. }: &Examples, rows: &[Vec<u8>]) -> Result<()> {
        for row in rows {
            self.pixels.write_all(row)?;
            writeln!(self.table, "{}", serde_json::json!({ "name": name, "class": class, "fold": fold }))?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        Ok(self.table.flush()?)
    }
}
