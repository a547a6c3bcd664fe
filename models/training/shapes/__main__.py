"""Fits the networks. Each finished fit is kept in WORK, so a second run goes on where the first stopped."""

import argparse
import sys
from pathlib import Path

import torch
from torch import nn

from shapes import folder
from shapes.fitting import BASE, CAMERA, CLASSIFIER, EARLY, Recipe, fit
from shapes.networks import Classifier, Early, camera_network
from shapes.sets import Examples


def fitted(name: str, network: nn.Module, recipe: Recipe, work: Path, held_out: int | None) -> nn.Module:
    path = work / (f"{name}.pt" if held_out is None else f"{name}-fold-{held_out}.pt")
    if path.exists():
        network.load_state_dict(torch.load(path))
    else:
        print(f"fitting {path.stem}", file=sys.stderr)
        fit(network, recipe, work, held_out)
        torch.save(network.state_dict(), path)
    return network.eval()


def base(work: Path) -> nn.Module:
    """It has seen only stand-ins, so every fold may start from it."""
    return fitted("base", Classifier(), BASE, work, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="holds the sets stand-ins, calibration, meshes and prints")
    parser.add_argument("out", type=Path, help="the model folder to write")
    parser.add_argument("--hold-out", type=int, metavar="FOLD", help="fit without it, except for cameras")
    args = parser.parse_args()
    work, held_out = args.work, args.hold_out
    torch.manual_seed(0)
    classifier = fitted("classifier", base(work), CLASSIFIER, work, held_out)
    early = fitted("early", Early(base(work).features), EARLY, work, held_out)
    camera = fitted("camera", camera_network(), CAMERA, work, None)
    folder.write(args.out, classifier, early, camera, Examples.read(work / "calibration", "pictures"))


if __name__ == "__main__":
    main()
