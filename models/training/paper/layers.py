"""Reads the layers that `layerguard-models paper-tables` drew."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tables import Array

# The classes that the network decides on come first, and the rest are those of single commands.
FILAMENT_CLASSES = 3
PROCESS_CLASSES = 4
BENIGN = 0
NO_CLASS = -1


@dataclass(frozen=True)
class Layers:
    feature_version: int
    feature_names: list[str]
    class_names: list[str]

    commands: Array
    """The features of every command, a layer after another."""
    is_g_code: Array
    is_attacked: Array
    """Whether a command is among the lines of its layer's attack."""

    starts: Array
    """Where each layer starts in `commands`, and then where the last one ends."""
    labels: Array
    """For each layer and class: 1 is sabotaged, 0 is clean, and -1 counts neither way."""
    weights: Array
    """How many layers of its file each one stands for."""

    def __len__(self) -> int:
        return len(self.labels)

    def lengths(self) -> Array:
        return np.diff(self.starts)

    def rows(self, layer: int) -> slice:
        return slice(self.starts[layer], self.starts[layer + 1])

    def classes(self) -> Array:
        """`BENIGN`, or a class counted from 1. The paper leaves out layers with several attacks."""
        marks = np.count_nonzero(self.labels, axis=1)
        has_one_attack = (marks == 1) & (self.labels.max(axis=1) == 1)
        # Flow that makes up for a gap is part of that attack, so its doubt does not count against the layer.
        speed = self.labels[:, self.class_names.index("filament_speed")]
        has_one_attack |= (marks == 2) & (speed == -1) & (self.labels[:, :FILAMENT_CLASSES].max(axis=1) == 1)
        return np.select([marks == 0, has_one_attack], [BENIGN, 1 + self.labels.argmax(axis=1)], NO_CLASS)


def read_layers(path: Path) -> Layers:
    table = pq.read_table(path)
    feature_names = [field.name for field in table.schema if field.type == pa.float32()]
    label_names = [name for name in table.schema.names if name.startswith("label_")]

    def matrix(names: list[str]) -> Array:
        return np.stack([table[name].to_numpy() for name in names], axis=1)

    keys = matrix(["file", "layer"])
    firsts = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)])
    return Layers(
        feature_version=int(table.schema.metadata[b"layerguard.feature_version"]),
        feature_names=feature_names,
        class_names=[name.removeprefix("label_") for name in label_names],
        commands=matrix(feature_names),
        is_g_code=table["is_g_code"].to_numpy(),
        is_attacked=table["is_attacked"].to_numpy(),
        starts=np.r_[firsts, len(keys)],
        labels=matrix(label_names)[firsts],
        weights=table["weight"].to_numpy()[firsts],
    )
