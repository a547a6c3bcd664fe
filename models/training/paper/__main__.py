"""Trains the paper's two models on what `layerguard-models paper-tables` wrote, and writes a model pack."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from export import to_onnx
from tables import Array
from torch import nn

from paper.commands import MAX_LEAVES, grow_forest, sample_commands
from paper.fitting import Budget, fit_command_network, fit_layer_network
from paper.layers import PROCESS_CLASSES, Layers, read_layers
from paper.networks import MLP_UNITS, RECURRENT, RECURRENT_UNITS, CommandNetwork, LayerNetwork, Scaling
from paper.thresholds import choose_threshold, layer_scores

PACK_FORMAT = 1
REFERENCE_COMMANDS = 6


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "train-paper-baseline", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("tables", type=Path, help="the folder that `layerguard-models paper-tables` wrote")
    add("pack", type=Path, help="the folder to write the pack to")
    add("--layers", choices=RECURRENT, default="bi-lstm", help="the network that classes layers")
    add("--commands", choices=["forest", "mlp"], default="forest", help="the model that classes commands")
    add("--minutes", type=positive(float), default=50.0, help="the CPU time at which each network stops")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where the network for layers trains")
    add("--steps", type=positive(int), help="stop each network after so many steps, for a repeatable run")
    add("--unscaled", action="store_true", help="give the networks raw inputs, as the paper does")
    add("--shrink", type=positive(int), default=1, help="divide every count of units by this")
    add("--trees", type=positive(int), default=100, help="the trees in the forest")
    add("--leaves", type=positive(int), default=MAX_LEAVES, help="the most leaves in a tree")
    add("--seed", type=int, default=1, help="for the weights and every draw")
    return parser.parse_args()


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not kind(text) > 0:
            raise ValueError(text)
        return kind(text)

    return positive_number


class Trainer:
    def __init__(self, options: argparse.Namespace, train: Layers) -> None:
        self.options, self.train = options, train
        self.random = np.random.default_rng(options.seed)
        self.budget = Budget(options.minutes, options.steps)
        self.record: dict[str, Any] = {"device": options.device}

    def shape(self, units: list[int]) -> tuple[nn.Module, int, list[int]]:
        names = self.train.feature_names
        scaling = Scaling(torch.from_numpy(self.train.commands), names)
        shrunk = [max(1, count // self.options.shrink) for count in units]
        return nn.Identity() if self.options.unscaled else scaling, len(names), shrunk

    def layer_model(self) -> LayerNetwork:
        kind, classes = self.options.layers, 1 + len(self.train.class_names)
        network = LayerNetwork(kind, *self.shape(RECURRENT_UNITS), classes)
        network.to(self.options.device)
        self.record[kind] = fit_layer_network(network, self.train, self.budget, self.random)
        return network

    def command_model(self) -> tuple[Callable[[Array], Array], bytes]:
        """A function that scores commands, and the graph that does the same."""
        commands, classes = sample_commands(self.train, self.random)
        if self.options.commands == "forest":
            start = time.process_time()
            forest = grow_forest(
                commands, classes, self.options.trees, self.options.leaves, self.options.seed
            )
            self.record["forest"] = {
                "cpu_minutes": round((time.process_time() - start) / 60, 1),
                "examples": len(commands),
                "leaves": sum(int(tree.get_n_leaves()) for tree in forest.trees.estimators_),
            }
            return forest.score, forest.to_onnx()
        mlp = CommandNetwork(*self.shape(MLP_UNITS), 1 + PROCESS_CLASSES)
        self.record["mlp"] = fit_command_network(mlp, commands, classes, self.budget, self.random)
        graph = to_onnx(mlp, torch.from_numpy(commands), {"commands": ["rows"], "command_scores": ["rows"]})
        return lambda rows: torch.no_grad()(mlp)(torch.from_numpy(rows)).numpy(), graph


def main() -> None:
    options = parse_options()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)
    train, validation = (
        read_layers(options.tables / f"{split}.parquet") for split in ("train", "validation")
    )
    options.pack.mkdir(parents=True, exist_ok=True)

    trainer = Trainer(options, train)
    score_commands, command_graph = trainer.command_model()
    network = trainer.layer_model()
    scores = layer_scores(validation, network, score_commands)
    network.cpu()
    chosen = {
        name: choose_threshold(scores[:, column], validation.labels[:, column], validation.weights)
        for column, name in enumerate(train.class_names)
    }

    spread = np.linspace(0, len(validation.commands) - 1, REFERENCE_COMMANDS, dtype=int)
    commands = torch.from_numpy(validation.commands[spread].round(3))
    axes = {"commands": ["rows", "length"], "layer_scores": ["rows"], "attention": ["rows", "length"]}
    with torch.no_grad():
        outputs = [commands, *network(commands[None]), score_commands(commands.numpy())]
    reference = {
        name: np.asarray(values, np.float64).round(6).ravel().tolist()
        for name, values in zip([*axes, "command_scores"], outputs, strict=True)
    }
    manifest = {
        "format_version": PACK_FORMAT,
        "method": "paper",
        "version": f"paper-{options.layers}-{options.commands}",
        "feature_version": train.feature_version,
        "command_features": len(train.feature_names),
        # The paper has no review: it discards a file with any finding.
        "thresholds": {
            name: dict.fromkeys(["report", "review", "block"], choice["threshold"])
            for name, choice in chosen.items()
        },
    }
    record = json.dumps({**trainer.record, "validation": chosen}, indent=2)
    (options.pack / "layers.onnx").write_bytes(to_onnx(network, commands[None], axes))
    (options.pack / "commands.onnx").write_bytes(command_graph)
    (options.pack / "reference.json").write_text(json.dumps(reference) + "\n")
    (options.pack / "training.json").write_text(record + "\n")
    (options.pack / "pack.json").write_text(json.dumps(manifest, indent=2) + "\n")
    print(record)


if __name__ == "__main__":
    main()
