"""Writes a model pack's folder, a model at a time."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tables import Array

FORMAT_VERSION = 1
GRAPHS = ["filament.onnx", "suspects.onnx", "process.onnx", "process-tensors.onnx"]
WIDTHS = ["run_features", "suspect_features", "state_features"]


@dataclass
class Pack:
    folder: Path

    @staticmethod
    def start(folder: Path, version: str, feature_version: int) -> "Pack":
        """A pack that opens but has no models. No scan accepts it until all three are added."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("pack.json", "reference.json"):
            (folder / name).write_text("{}")
        pack = Pack(folder)
        for name in GRAPHS:
            pack.write_graph(name, b"")
        pack.describe(format_version=FORMAT_VERSION, version=version, feature_version=feature_version)
        pack.describe(thresholds={}, **dict.fromkeys(WIDTHS, 1))
        return pack

    def write_graph(self, name: str, onnx: bytes) -> None:
        (self.folder / name).write_bytes(onnx)

    def describe(self, **fields: Any) -> None:
        self.write("pack.json", self.read("pack.json") | fields, indent=2)

    def add_thresholds(self, by_class: dict[str, dict[str, float]]) -> None:
        self.describe(thresholds=self.read("pack.json")["thresholds"] | by_class)

    def add_reference(self, **vectors: list[float]) -> None:
        self.write("reference.json", self.read("reference.json") | vectors, indent=None)

    def read(self, name: str) -> dict[str, Any]:
        return dict(json.loads((self.folder / name).read_text()))

    def write(self, name: str, fields: dict[str, Any], indent: int | None) -> None:
        (self.folder / name).write_text(json.dumps(fields, indent=indent) + "\n")


def flat(values: Array) -> list[float]:
    """Each number with the fewest digits that name the same 32-bit float."""
    return [float(str(value)) for value in np.asarray(values, np.float32).ravel()]
