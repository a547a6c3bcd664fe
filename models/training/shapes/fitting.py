"""The training loop, and what each network is fed."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from shapes.sets import Examples, Source, draw_batch

REPORT_EVERY = 250
MESH_CLASS_SHARES = [1, 1, 1, 0.7, 1, 1.3, 1, 3.5]


@dataclass(frozen=True)
class Recipe:
    kind: str
    batch: tuple[int, int, int]
    """How many stand-ins, meshes and prints are in a batch."""
    steps: int
    fold_steps: int = 0
    """Cross-validation makes do with a shorter fit."""
    peak_rate: float = 2e-3
    mirrors: tuple[float, float, float] = (0.25, 0.35, 0.5)
    """The chance that an example is mirrored along each axis."""


BASE = Recipe("pictures", (64, 0, 0), steps=7000, peak_rate=4e-3)
CLASSIFIER = Recipe("pictures", (36, 20, 8), steps=2000, fold_steps=1000)
EARLY = Recipe("growths", (11, 10, 2), steps=7000, fold_steps=1500, mirrors=(0.1, 0.1, 0.5))
CAMERA = Recipe("outlines", (11, 19, 2), steps=10000, peak_rate=3e-3, mirrors=(0, 0, 0))


def read_sources(recipe: Recipe, work: Path, held_out: int | None) -> list[Source]:
    class_shares = {"stand-ins": None, "meshes": MESH_CLASS_SHARES, "prints": None}
    return [
        Source(Examples.read(work / name, recipe.kind), size, held_out, shares, recipe.mirrors)
        for (name, shares), size in zip(class_shares.items(), recipe.batch, strict=True)
        if size > 0
    ]


def fit(network: nn.Module, recipe: Recipe, work: Path, held_out: int | None) -> None:
    sources = read_sources(recipe, work, held_out)
    steps, peak_rate = recipe.steps if held_out is None else recipe.fold_steps, recipe.peak_rate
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
