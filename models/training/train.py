"""Fits both models on a data set's tables and writes a model pack."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filament import train_ensemble
from forest import train_forest
from forest_tensors import to_tensor_graph
from network import to_onnx
from tables import Array, Table, read_table

PACK_FORMAT = 1
# `layerguard-models calibrate` replaces these.
UNCALIBRATED = {"report": 0.5, "review": 0.8, "block": 0.95}
REFERENCE_WINDOW = 8
REFERENCE_ROWS_PER_CLASS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder that `layerguard-models tables` wrote")
    parser.add_argument("pack", type=Path, help="the folder to write the pack to")
    parser.add_argument("--version", required=True, help="the pack's version, which every result records")
    parser.add_argument("--rounds", type=int, default=6, help="rounds of training for each Bi-LSTM")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    states = read_table(options.tables / "train-states.parquet")
    forest = train_forest(states, options.seed)
    runs = read_table(options.tables / "train-runs.parquet")
    validation = read_table(options.tables / "validation-runs.parquet")
    network = train_ensemble(runs, validation, options.rounds, options.seed)

    window_rows = reference_rows(runs)[:, None] + np.arange(REFERENCE_WINDOW) - REFERENCE_WINDOW // 2
    windows = torch.from_numpy(runs.features[window_rows].round(3))
    with torch.inference_mode():
        window_scores, run_scores = network(windows)
    reference_states = states.features[reference_rows(states)].round(3)
    reference = {
        "runs": flat(windows.numpy()),
        "window_scores": flat(window_scores.numpy()),
        "run_scores": flat(run_scores.numpy()),
        "states": flat(reference_states),
        "state_scores": flat(forest.score(reference_states)),
    }
    manifest: dict[str, Any] = {
        "format_version": PACK_FORMAT,
        "version": options.version,
        "feature_version": runs.feature_version,
        "run_features": len(runs.feature_names),
        "state_features": len(states.feature_names),
        "thresholds": dict.fromkeys(runs.class_names + states.class_names, UNCALIBRATED),
    }
    options.pack.mkdir(parents=True, exist_ok=True)
    (options.pack / "filament.onnx").write_bytes(to_onnx(network, windows))
    (options.pack / "process.onnx").write_bytes(forest.to_onnx())
    (options.pack / "process-tensors.onnx").write_bytes(to_tensor_graph(forest.to_onnx()))
    (options.pack / "reference.json").write_text(json.dumps(reference) + "\n")
    (options.pack / "pack.json").write_text(json.dumps(manifest, indent=2) + "\n")


def reference_rows(table: Table) -> Array:
    """A few sabotaged rows of each class and a few clean ones, all from files that we sliced."""
    groups = [*(table.labels.T == 1), table.is_untouched]
    places = (np.arange(REFERENCE_ROWS_PER_CLASS) + 0.5) / REFERENCE_ROWS_PER_CLASS
    candidates = [np.flatnonzero(group & ~table.is_real) for group in groups]
    return np.concatenate([rows[(places * len(rows)).astype(int)] for rows in candidates])


def flat(values: Array) -> list[float]:
    """Each number with the fewest digits that name the same 32-bit float."""
    return [float(str(value)) for value in values.astype(np.float32).ravel()]


if __name__ == "__main__":
    main()
