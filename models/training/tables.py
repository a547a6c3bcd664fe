"""Reads the labelled feature tables that `layerguard-models tables` wrote."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Array = Any
KEYS = ["file", "layer", "is_real", "is_untouched", "fold", "is_validation"]


@dataclass
class Table:
    feature_version: int
    feature_names: list[str]
    class_names: list[str]
    features: Array
    labels: Array
    """For each row and class: 1 is sabotaged, 0 is clean, and -1 counts neither way."""
    file: Array
    layer: Array
    is_real: Array
    is_untouched: Array
    fold: Array
    """The cross-validation fold of a real file's source; -1 for a sliced file."""
    is_validation: Array
    """A sliced design that no model learns from."""

    def where(self, keep: Array) -> "Table":
        columns = {name: getattr(self, name)[keep] for name in ["features", "labels", *KEYS]}
        return replace(self, **columns)

    def for_training(self, without_fold: int | None = None) -> "Table":
        return self.where(~self.is_validation & (self.fold != without_fold))


def read_table(path: Path) -> Table:
    parquet = pq.ParquetFile(path)
    schema = parquet.schema_arrow
    feature_names = [field.name for field in schema if field.type == pa.float32()]
    label_names = [name for name in schema.names if name.startswith("label_")]

    def matrix(names: list[str], dtype: type) -> Array:
        values = np.empty((parquet.metadata.num_rows, len(names)), dtype)
        start = 0
        for batch in parquet.iter_batches(batch_size=16_384, columns=names):
            values[start : start + len(batch)] = np.stack([batch[name].to_numpy() for name in names], axis=1)
            start += len(batch)
        return values

    keys = parquet.read(columns=KEYS)
    return Table(
        feature_version=int(schema.metadata[b"layerguard.feature_version"]),
        feature_names=feature_names,
        class_names=[name.removeprefix("label_") for name in label_names],
        features=matrix(feature_names, np.float32),
        labels=matrix(label_names, np.int8),
        **{name: keys[name].to_numpy() for name in KEYS},
    )
