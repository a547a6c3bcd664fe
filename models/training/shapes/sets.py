"""Reads sets of examples, and draws batches from them."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

CLASSES = ["handgun", "long_gun", "toy_gun", "gun_like_tool", "cup", "animal", "trophy", "other_part"]
WEAPONS = 2
"""The first classes are the weapons, the next is the toy, and the rest are ordinary."""
SHAPES = {"pictures": (3, 128, 128), "growths": (6, 3, 128, 128), "outlines": (10, 3, 64, 64)}
NO_FOLD = -1
# For X, Y and Z: each view that shows that axis, and the dimension of the view that runs along it.
AXES = [[(0, -1), (1, -1)], [(0, -2), (2, -1)], [(1, -2), (2, -2)]]


@dataclass(frozen=True)
class Examples:
    pixels: NDArray[np.uint8]
    labels: NDArray[np.int64]
    folds: NDArray[np.int64]

    @staticmethod
    def read(folder: Path, kind: str) -> "Examples":
        rows = [json.loads(line) for line in (folder / f"{kind}.jsonl").read_text().splitlines()]
        return Examples(
            np.memmap(folder / f"{kind}.u8", np.uint8, "r", shape=(len(rows), *SHAPES[kind])),
            np.array([CLASSES.index(row["class"]) for row in rows]),
            np.array([NO_FOLD if row["fold"] is None else row["fold"] for row in rows]),
        )


class Source:
    """Draws `size` examples for each batch, none from the `held_out` fold."""

    def __init__(
        self,
        examples: Examples,
        size: int,
        held_out: int | None = None,
        class_shares: list[float] | None = None,
        mirror_chance: tuple[float, float, float] = (0, 0, 0),
    ) -> None:
        self.examples, self.size, self.mirror_chance = examples, size, mirror_chance
        weights = (examples.folds != held_out).astype(np.float64)
        if class_shares:
            counts = Counter(examples.labels[weights > 0])
            weights *= [class_shares[label] / max(counts[label], 1) for label in examples.labels]
        self.limits = np.cumsum(weights / weights.sum())

    def draw(self, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        rows = np.searchsorted(self.limits[:-1], random.random(self.size), side="right")
        pixels = self.examples.pixels[rows]
        for views, chance in zip(AXES, self.mirror_chance, strict=True):
            for row in np.flatnonzero(random.random(self.size) < chance):
                for view, dimension in views:
                    pixels[row, ..., view, :, :] = np.flip(pixels[row, ..., view, :, :], dimension)
        return torch.from_numpy(pixels), torch.from_numpy(self.examples.labels[rows])


def draw_batch(sources: list[Source], random: np.random.Generator) -> tuple[Tensor, Tensor]:
    pixels, labels = zip(*(source.draw(random) for source in sources), strict=True)
    return torch.cat(pixels), torch.cat(labels)
