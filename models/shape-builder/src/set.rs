//! A folder of training examples: raw pixels, and a table with a row for each example.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use layerguard_shape::Class;
use rayon::prelude::*;

/// How many subjects are drawn at once, which bounds memory.
const BATCH: usize = 16;

/// The kinds of example, each of which has its own two files.
const KINDS: [&str; 3] = ["pictures", "growths", "outlines"];

/// All that was drawn of one subject.
pub struct Examples {
    pub name: String,
    pub class: Class,
    pub fold: Option<usize>,
    /// Of the whole part, for the classifier.
    pub pictures: Vec<Vec<u8>>,
    /// Sequences of what has been printed, in its own axes.
    pub growths: Vec<Vec<u8>>,
    /// Sequences as cameras see them.
    pub outlines: Vec<Vec<u8>>,
}

impl Examples {
    pub fn new(name: &str, class: Class, fold: Option<usize>) -> Self {
        Self {
            name: name.to_owned(),
            class,
            fold,
            pictures: Vec::new(),
            growths: Vec::new(),
            outlines: Vec::new(),
        }
    }
}

pub fn write<T: Sync>(
    folder: &Path,
    subjects: &[T],
    draw: impl Fn(&T) -> Result<Examples> + Sync,
) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut stores = KINDS.iter().map(|kind| Store::create(folder, kind)).collect::<Result<Vec<_>>>()?;
    for batch in subjects.chunks(BATCH) {
        for examples in batch.par_iter().map(&draw).collect::<Result<Vec<_>>>()? {
            for (store, rows) in
                stores.iter_mut().zip([&examples.pictures, &examples.growths, &examples.outlines])
            {
                store.append(&examples, rows)?;
            }
        }
    }
    stores.into_iter().try_for_each(Store::finish)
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
