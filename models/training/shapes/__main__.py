"""Fits both networks. Each finished fit is kept in WORK, so a second run goes on where the first stopped."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import nn

from shapes import folder
from shapes.fitting import CLASSIFIER, EARLY, Recipe, fit_base, fit_further
from shapes.sets import Examples


def kept(recipe: Recipe, work: Path, stage: str, fit: Callable[[], nn.Module]) -> nn.Module:
    path = work / f"{recipe.name}-{stage}.pt"
    if not path.exists():
        print(f"fitting {path.stem}", file=sys.stderr)
        torch.save(fit().state_dict(), path)
    network = recipe.network()
    network.load_state_dict(torch.load(path))
    return network.eval()


def fitted(recipe: Recipe, work: Path, held_out: int | None) -> nn.Module:
    base = kept(recipe, work, "base", partial(fit_base, recipe, work))
    stage = "all" if held_out is None else f"fold-{held_out}"
    return kept(recipe, work, stage, partial(fit_further, recipe, work, base, held_out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="holds the sets stand-ins, calibration, meshes and prints")
    parser.add_argument("out", type=Path, help="the model folder to write")
    parser.add_argument("--hold-out", type=int, metavar="FOLD", help="train without this fold")
    args = parser.parse_args()
    classifier, early = (fitted(recipe, args.work, args.hold_out) for recipe in (CLASSIFIER, EARLY))
    folder.write(args.out, classifier, early, Examples.read(args.work / "calibration", "pictures"))


if __name__ == "__main__":
    main()
