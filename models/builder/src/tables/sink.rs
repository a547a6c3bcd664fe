//! Adds labels and provenance to feature rows, and writes them as Parquet.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, BooleanArray, Int8Array, RecordBatch, UInt32Array};
use arrow_schema::Schema;
use layerguard_detect::Class;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::Subject;
use crate::examples::Example;
use crate::manifest::Origin;
use crate::split::{Split, fold_of};

pub(super) fn with_labels(
    features: &RecordBatch,
    subject: &Subject,
    labels: &[(Class, Vec<i8>)],
) -> Result<RecordBatch> {
    let Example { provenance, is_untouched, .. } = subject.example;
    let is_real = provenance.origin == Origin::Real;
    let fold = if is_real { fold_of(&provenance.source) as i8 } else { -1 };
    let (schema, rows) = (features.schema(), features.num_rows());
    let flags = |value: bool| Arc::new(BooleanArray::from(vec![value; rows])) as ArrayRef;
    let mut columns: Vec<(String, ArrayRef)> = vec![
        ("file".to_owned(), Arc::new(UInt32Array::from_value(subject.number, rows))),
        ("is_real".to_owned(), flags(is_real)),
        ("fold".to_owned(), Arc::new(Int8Array::from_value(fold, rows))),
        ("is_validation".to_owned(), flags(!is_real && provenance.split == Split::Validation)),
        ("is_untouched".to_owned(), flags(*is_untouched)),
    ];
    for (class, values) in labels {
        columns.push((format!("label_{}", class.as_str()), Arc::new(Int8Array::from(values.clone()))));
    }
    columns.extend(
        schema.fields().iter().map(|field| field.name().clone()).zip(features.columns().iter().cloned()),
    );
    let batch = RecordBatch::try_from_iter(columns)?;
    let with_version = Schema::new_with_metadata(batch.schema().fields().clone(), schema.metadata().clone());
    Ok(batch.with_schema(Arc::new(with_version))?)
}

/// A Parquet file that takes its schema from its first batch.
pub(super) struct Sink {
    path: PathBuf,
    writer: Option<ArrowWriter<File>>,
}

impl Sink {
    pub fn to(path: PathBuf) -> Self {
        Self { path, writer: None }
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            empty => {
                let plain = WriterProperties::builder()
                    .set_dictionary_enabled(false)
                    .set_statistics_enabled(EnabledStatistics::None);
                empty.insert(ArrowWriter::try_new(
                    File::create(&self.path)?,
                    batch.schema(),
                    Some(plain.build()),
                )?)
            }
        };
        Ok(writer.write(batch)?)
    }

    pub fn close(self) -> Result<i64> {
        let writer = self
            .writer
            .with_context(|| format!("no file belongs in {}; collect more", self.path.display()))?;
        Ok(writer.close()?.file_metadata().num_rows())
    }
}
