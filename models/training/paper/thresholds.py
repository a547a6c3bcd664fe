"""Scores the validation layers as the scanner will, and picks each class's threshold."""

from collections.abc import Callable

import numpy as np
import torch
from tables import Array

from paper.layers import FILAMENT_CLASSES, Layers
from paper.networks import LayerNetwork

# Any score at all, which is the paper's own rule: the likeliest class is the answer.
LOWEST = 0.0001
HIGHEST = 0.9999


def layer_scores(layers: Layers, network: LayerNetwork, score_commands: Callable[[Array], Array]) -> Array:
    """Mirrors pipelines/detect/src/paper.rs."""
    device = network.classify.weight.device
    with torch.inference_mode():
        inputs = (torch.from_numpy(layers.commands[None, layers.rows(layer)]) for layer in range(len(layers)))
        filament = winners(torch.cat([network(commands.to(device))[0] for commands in inputs]).cpu().numpy())
    votes = winners(score_commands(layers.commands)) * layers.is_g_code[:, None]
    firsts = layers.starts[:-1]
    process = np.add.reduceat(votes, firsts) / np.add.reduceat(layers.is_g_code, firsts).clip(1)[:, None]
    return np.hstack([filament[:, :FILAMENT_CLASSES], process])


def winners(probabilities: Array) -> Array:
    """For each class but the benign one: its probability where it is the likeliest, and otherwise 0."""
    is_winner = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1, keepdims=True)
    return (probabilities * is_winner)[:, 1:]


def choose_threshold(scores: Array, labels: Array, weights: Array) -> dict[str, float]:
    """The threshold with the best layer F1, that F1, and the F1 under the paper's own rule."""

    def f1(threshold: float) -> float:
        flagged = weights * (labels >= 0) * (scores >= threshold)
        return float(2 * flagged[labels == 1].sum() / max(flagged.sum() + weights[labels == 1].sum(), 1))

    # Rounded down, so that a candidate still takes in the layer that it came from.
    candidates = (np.floor(scores[labels == 1].astype(np.float64) * 1000) / 1000).clip(LOWEST, HIGHEST)
    best = float(max(np.unique(np.r_[LOWEST, candidates]), key=f1))
    return {"threshold": best, "f1": round(f1(best), 3), "f1_of_likeliest_class": round(f1(LOWEST), 3)}
