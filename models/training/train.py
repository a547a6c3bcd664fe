"""Fits the models on a data set's tables and writes a model pack, in two steps.

`screen` trains the Bi-LSTM, on sliced files alone. `layerguard-models tables` then uses it to pick the
suspects of every file, and `finish` trains the examiner on those, and the forest.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import torch
from examiner import train_examiner
from export import to_onnx
from forest import train_forest
from forest_tensors import to_tensor_graph
from pack import Pack, flat
from screen import train_screen
from tables import Array, Table, read_table

# `layerguard-models calibrate` replaces these.
UNCALIBRATED = {"report": 0.5, "review": 0.8, "block": 1.0}
REFERENCE_WINDOW = 8
REFERENCE_ROWS_PER_CLASS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["screen", "finish"])
    parser.add_argument("tables", type=Path, help="the folder that `layerguard-models tables` wrote")
    parser.add_argument("pack", type=Path, help="the pack's folder")
    parser.add_argument("--version", required=True, help="the pack's version, which every result records")
    parser.add_argument("--folds", type=Path, help="also write a pack without each fold of real files here")
    parser.add_argument("--rounds", type=int, default=6, help="rounds of training for the Bi-LSTM")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    # The batches are too small to share between threads.
    torch.set_num_threads(1)

    if options.step == "screen":
        runs = read_table(options.tables / "runs.parquet")
        pack = Pack.start(options.pack, options.version, runs.feature_version)
        add_screen(pack, runs.where(~runs.is_real & ~runs.is_validation), options.rounds, options.seed)
        return

    suspects, states = (read_table(options.tables / f"{name}.parquet") for name in ("suspects", "states"))
    folders: dict[int | None, Path] = {None: options.pack}
    for fold in np.unique(states.fold[states.is_real]) if options.folds else []:
        folders[fold] = shutil.copytree(options.pack, options.folds / str(fold), dirs_exist_ok=True)
    for fold, folder in folders.items():
        print(f"training {folder}", flush=True)
        add_examiner(Pack(folder), suspects.for_training(fold), options.seed)
        add_forest(Pack(folder), states.for_training(fold), options.seed)


def add_screen(pack: Pack, runs: Table, rounds: int, seed: int) -> None:
    network = train_screen(runs, rounds, seed)
    rows = reference_rows(runs)[:, None] + np.arange(REFERENCE_WINDOW) - REFERENCE_WINDOW // 2
    windows = torch.from_numpy(runs.features[rows].round(3))
    with torch.inference_mode():
        window_scores, run_scores = network(windows)
    axes = {"runs": ["windows", "steps"], "window_scores": ["windows"], "run_scores": ["windows", "steps"]}
    pack.write_graph("filament.onnx", to_onnx(network, windows, axes))
    pack.add_reference(runs=flat(windows), window_scores=flat(window_scores), run_scores=flat(run_scores))
    pack.describe(run_features=len(runs.feature_names))


def add_examiner(pack: Pack, suspects: Table, seed: int) -> None:
    examiner = train_examiner(suspects, seed)
    rows = suspects.features[reference_rows(suspects)].round(3)
    axes = {"suspects": ["rows"], "suspect_scores": ["rows"]}
    pack.write_graph("suspects.onnx", to_onnx(examiner, torch.from_numpy(rows), axes))
    pack.add_reference(suspects=flat(rows), suspect_scores=flat(examiner.score(rows)))
    pack.describe(suspect_features=len(suspects.feature_names))
    pack.add_thresholds(dict.fromkeys(suspects.class_names, UNCALIBRATED))


def add_forest(pack: Pack, states: Table, seed: int) -> None:
    forest = train_forest(states, seed)
    rows = states.features[reference_rows(states)].round(3)
    pack.write_graph("process.onnx", forest.to_onnx())
    pack.write_graph("process-tensors.onnx", to_tensor_graph(forest.to_onnx()))
    pack.add_reference(states=flat(rows), state_scores=flat(forest.score(rows)))
    pack.describe(state_features=len(states.feature_names))
    pack.add_thresholds(dict.fromkeys(states.class_names, UNCALIBRATED))


def reference_rows(table: Table) -> Array:
    """A few sabotaged rows of each class and a few clean ones, all from files that we sliced."""
    groups = [*(table.labels.T == 1), table.is_untouched]
    places = (np.arange(REFERENCE_ROWS_PER_CLASS) + 0.5) / REFERENCE_ROWS_PER_CLASS
    candidates = [np.flatnonzero(group & ~table.is_real) for group in groups]
    return np.concatenate([rows[(places * len(rows)).astype(int)] for rows in candidates])


if __name__ == "__main__":
    main()
