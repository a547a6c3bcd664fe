"""Plain convolutions with log-sum-exp pooling, alone and under a GRU."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapes.sets import CLASSES

SHARPNESS = 10.0
"""The r of log-sum-exp pooling that C3PO found best."""
STATE_SIZE = 96
FRAMES_PER_SEQUENCE = 3
LONGEST_HOLD = 12


class Convolutions(nn.Module):
    """Each layer is its channels, kernel and stride. Takes pixels from 0 to 255."""

    def __init__(self, layers: list[tuple[int, int, int]]) -> None:
        super().__init__()
        self.layers, self.width = nn.Sequential(), 3
        for channels, kernel, stride in layers:
            convolution = nn.Conv2d(self.width, channels, kernel, stride, int(kernel == 3), bias=False)
            self.layers.extend([convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)])
            self.width = channels
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        if self.training:
            pixels = pixels.contiguous(memory_format=torch.channels_last)
        # The first batch normalisation takes care of the pixels' scale.
        maps = self.layers(pixels.float()).flatten(2)
        return (torch.logsumexp(SHARPNESS * maps, 2) - math.log(maps.shape[2])) / SHARPNESS


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = Convolutions(
            [(16, 4, 4), (32, 3, 2), (48, 3, 2), (96, 3, 2), (96, 3, 1), (128, 1, 1)]
        )
        self.head = nn.Sequential(nn.Dropout(0.15), nn.Linear(self.features.width, len(CLASSES)))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.features(pictures)).softmax(1)

    def loss(self, pictures: Tensor, labels: Tensor, random: np.random.Generator) -> Tensor:
        return functional.cross_entropy(self.head(self.features(pictures)), labels, label_smoothing=0.02)


class Early(nn.Module):
    def __init__(self, features: Convolutions, single_view_chance: float = 0) -> None:
        super().__init__()
        self.features, self.single_view_chance = features, single_view_chance
        self.recurrent = nn.GRU(self.features.width, STATE_SIZE, batch_first=True)
        self.head = nn.Linear(STATE_SIZE, len(CLASSES))
        # Used only in training, where it gives the convolutions a short path to the loss.
        self.frame_head = nn.Linear(self.features.width, len(CLASSES))

    def forward(self, frames: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One step."""
        state = self.recurrent(self.features(frames)[:, None], state[None])[1][0]
        return self.head(state).softmax(1), state

    def loss(self, sequences: Tensor, labels: Tensor, random: np.random.Generator) -> Tensor:
        # Neighbouring frames teach nearly the same, so one from each stretch is enough.
        stretches = np.array_split(np.arange(sequences.shape[1]), FRAMES_PER_SEQUENCE)
        frames = sequences[:, [int(random.choice(stretch)) for stretch in stretches]]
        for row in np.flatnonzero(random.random(len(frames)) < self.single_view_chance):
            frames[row, :, random.permutation(3)[:2]] = 0
        features = self.features(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])
        # A tall print, or a quick camera, shows nearly the same frame many times.
        held = features.repeat_interleave(int(random.integers(1, LONGEST_HOLD + 1)), 1)
        outputs = [self.head(self.recurrent(held)[0]), self.frame_head(features)]
        losses = (
            functional.cross_entropy(out.mT, labels[:, None].expand(-1, out.shape[1])) for out in outputs
        )
        return sum(losses, torch.zeros(()))


def camera_network() -> Early:
    layers = [(24, 4, 4), (48, 3, 2), (96, 3, 2), (96, 3, 1), (128, 1, 1)]
    return Early(Convolutions(layers), single_view_chance=0.15)
