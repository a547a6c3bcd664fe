"""Draws training rows by weight."""

import numpy as np
from tables import Array, Table


class Pool:
    """Rows to draw from, by weight."""

    def __init__(self, weights: Array) -> None:
        self.rows = np.flatnonzero(weights)
        self.totals = np.cumsum(weights[self.rows], dtype=np.float64)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        return self.rows[np.searchsorted(self.totals, random.random(count) * self.totals[-1])]


def per_file_weights(table: Table, weights: Array) -> Array:
    """Damps files that hold many of the rows, so that one odd file does not fill a pool. Sums to 1."""
    damped = weights / np.sqrt(1 + np.bincount(table.file, weights))[table.file]
    return damped / damped.sum()


def attack_weights(table: Table) -> Array:
    """Weighs classes alike, and attacked layers alike, so that a lone gap counts as much as a dozen."""
    _, layers = np.unique(table.file.astype(np.uint64) << 32 | table.layer, return_inverse=True)
    attacked = table.labels.T == 1
    return sum(per_file_weights(table, rows / np.bincount(layers, rows).clip(1)[layers]) for rows in attacked)
