"""Calibrates the classifier, and writes the networks as a model folder."""

import hashlib
import json
from pathlib import Path

import numpy as np
import torch
from export import export
from torch import Tensor, nn

from shapes.networks import STATE_SIZE
from shapes.sets import CLASSES, WEAPONS, Examples

FALSE_ALARMS = 0.01
"""The share of ordinary stand-ins that may be flagged. Most of them were drawn to resemble a gun."""
LOWEST_THRESHOLD = 0.5
NEWEST_WEIGHT = 0.25
STOP_THRESHOLDS = {"early": 0.9, "camera": 0.9}
PERIODS = [251, 128, 64]


@torch.no_grad()
def weapon_threshold(classifier: nn.Module, calibration: Examples) -> float:
    ordinary = torch.from_numpy(calibration.pixels[calibration.labels > WEAPONS])
    scores = torch.cat([classifier(batch)[:, :WEAPONS].sum(1) for batch in ordinary.split(128)])
    return round(max(LOWEST_THRESHOLD, float(scores.quantile(1 - FALSE_ALARMS))), 3)


def stripes(side: int, period: int) -> Tensor:
    """A picture that the Rust test can draw too."""
    return torch.from_numpy(np.arange(3 * side * side) % period).float().reshape(1, 3, side, side)


@torch.no_grad()
def steps_on_stripes(network: nn.Module, side: int) -> list[list[float]]:
    state, steps = torch.zeros(1, STATE_SIZE), []
    for period in PERIODS:
        scores, state = network(stripes(side, period), state)
        steps.append(scores[0].tolist())
    return steps


def export_step(network: nn.Module, side: int) -> bytes:
    inputs = {"frames": stripes(side, 2), "state": torch.zeros(1, STATE_SIZE)}
    return export(network, inputs, ["scores", "next_state"], {})


def write(
    folder: Path, classifier: nn.Module, early: nn.Module, camera: nn.Module, calibration: Examples
) -> None:
    graphs = {
        "classifier.onnx": export(classifier, {"pictures": stripes(128, 2)}, ["scores"], {}),
        "early.onnx": export_step(early, 128),
        "camera.onnx": export_step(camera, 64),
    }
    watching = {"state_size": STATE_SIZE, "newest_weight": NEWEST_WEIGHT}
    manifest = {
        "version": "shapes-" + hashlib.sha256(b"".join(graphs.values())).hexdigest()[:8],
        "classes": CLASSES,
        "weapon_threshold": weapon_threshold(classifier, calibration),
        **{name: {**watching, "stop_threshold": stop} for name, stop in STOP_THRESHOLDS.items()},
    }
    reference = {
        "periods": PERIODS,
        "classifier": [classifier(stripes(128, period))[0].tolist() for period in PERIODS],
        "early": steps_on_stripes(early, 128),
        "camera": steps_on_stripes(camera, 64),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, graph in graphs.items():
        (folder / name).write_bytes(graph)
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    (folder / "reference.json").write_text(json.dumps(reference) + "\n")
