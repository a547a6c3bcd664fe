"""The training loop, and what each network is fed."""

import copy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from shapes.networks import Classifier, Early
from shapes.sets import Examples, Source, draw_batch

REPORT_EVERY = 500


@dataclass(frozen=True)
class Recipe:
    """A base is fitted on stand-ins alone. Each fold and the shipped model go on from it with real meshes."""

    name: str
    kind: str
    network: Callable[[], nn.Module]
    base_steps: int
    fold_steps: int
    final_steps: int
    batch: tuple[int, int, int]
    """How many stand-ins, meshes and prints are in a batch after the base."""
    mesh_class_shares: list[float]
    stand_in_mirrors: tuple[float, float, float]
    mesh_mirrors: tuple[float, float, float]


CLASSIFIER = Recipe(
    name="classifier",
    kind="pictures",
    network=Classifier,
    base_steps=7000,
    fold_steps=1500,
    final_steps=2000,
    batch=(36, 20, 8),
    mesh_class_shares=[1, 1, 1, 0.6, 1, 1.5, 1, 6],
    stand_in_mirrors=(0.25, 0.35, 0.5),
    mesh_mirrors=(0.25, 0.35, 0.5),
)
EARLY = Recipe(
    name="early",
    kind="sequences",
    network=Early,
    base_steps=4000,
    fold_steps=1500,
    final_steps=10000,
    batch=(7, 15, 2),
    mesh_class_shares=[1, 1, 1, 0.7, 1, 1.2, 1, 2.5],
    stand_in_mirrors=(0.5, 0.5, 0),
    mesh_mirrors=(0, 0, 0),
)


def fit_base(recipe: Recipe, sets: Path) -> nn.Module:
    torch.manual_seed(0)
    stand_ins = Examples.read(sets / "stand-ins", recipe.kind)
    source = Source(stand_ins, sum(recipe.batch), mirror_chance=recipe.stand_in_mirrors)
    return fit(recipe.network(), [source], recipe.base_steps, peak_rate=4e-3)


def fit_further(recipe: Recipe, sets: Path, base: nn.Module, held_out: int | None) -> nn.Module:
    torch.manual_seed(0)
    stand_ins, meshes, prints = (
        Examples.read(sets / name, recipe.kind) for name in ("stand-ins", "meshes", "prints")
    )
    sources = [
        Source(stand_ins, recipe.batch[0], mirror_chance=recipe.stand_in_mirrors),
        Source(meshes, recipe.batch[1], held_out, recipe.mesh_class_shares, recipe.mesh_mirrors),
        Source(prints, recipe.batch[2], held_out, mirror_chance=recipe.stand_in_mirrors),
    ]
    steps = recipe.final_steps if held_out is None else recipe.fold_steps
    return fit(copy.deepcopy(base), sources, steps, peak_rate=2e-3)


def fit(network: nn.Module, sources: list[Source], steps: int, peak_rate: float) -> nn.Module:
    random = np.random.default_rng(steps)
    optimiser = torch.optim.AdamW(network.parameters(), peak_rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, peak_rate, steps, pct_start=0.1)
    network.train()
    total = 0.0
    for step in range(1, steps + 1):
        loss = network.loss(*draw_batch(sources, random), random)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        total += loss.item()
        if step % REPORT_EVERY == 0:
            print(f"step {step} of {steps}: loss {total / REPORT_EVERY:.3f}", file=sys.stderr)
            total = 0.0
    return network.eval()
