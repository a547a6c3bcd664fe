"""Trains the examiner, which decides on the suspects that the Bi-LSTM leaves.

One false alarm stops a file, so between rounds the innocent suspects are scored, and the next round
draws many of its examples from the worst of them.
"""

from itertools import pairwise

import numpy as np
import torch
from sampling import Pool, attack_weights, per_file_weights
from tables import Array, Table
from torch import Tensor, nn

MEMBERS = 4
UNITS = 96
ROUNDS = 4
STEPS_PER_ROUND = 900
BATCH = 512
SHARE_GUILTY = 0.2
SHARE_HARD = 0.3
# Real files are few, and are what the model will meet.
REAL_WEIGHT = 2.0
LEARNING_RATE = 5e-3
WEIGHT_DECAY = 0.6
NOISE = 0.25
DROPOUT = 0.12
UNTRACEABLE = 0.02
FEATURE_LIMIT = 4.0
SCORING_BATCH = 8192


class Examiner(nn.Module):
    """The mean of small networks. Each has its own rare false alarms, and the mean has few."""

    def __init__(self, train: Table) -> None:
        super().__init__()
        sample = torch.from_numpy(train.features[:: max(1, len(train.features) // 50_000)])
        self.centre = nn.Buffer(sample.mean(dim=0))
        self.scale = nn.Buffer(1 / sample.std(dim=0).clamp_min(0.15))
        self.is_printing = train.feature_names.index("is_printing")
        widths = [len(train.feature_names), UNITS, UNITS, 3]
        self.weights = nn.ParameterList(
            torch.randn(MEMBERS, inputs, outputs) / inputs**0.5 for inputs, outputs in pairwise(widths)
        )
        self.biases = nn.ParameterList(torch.zeros(MEMBERS, 1, outputs) for outputs in widths[1:])

    def logits(self, suspects: Tensor, is_training: bool = False) -> tuple[Tensor, Tensor]:
        """Each member's log odds that a suspect is guilty, and that a guilty travel is a cavity."""
        hidden = ((suspects - self.centre) * self.scale).clamp(-FEATURE_LIMIT, FEATURE_LIMIT)
        if is_training:
            # These keep a network from resting a verdict on a few features, or on their exact values.
            # Each draw serves several rows, because drawing costs more than the network does.
            draws = torch.rand(MEMBERS, 1 + len(hidden) // 8, hidden.shape[1])
            kept = draws.repeat(1, 8, 1)[:, : len(hidden)] > DROPOUT
            hidden = (hidden + NOISE * torch.randn_like(hidden)) * kept / (1 - DROPOUT)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = (torch.relu(hidden) if depth else hidden) @ weight + bias
        is_printing = suspects[:, self.is_printing] > 0.5
        return torch.where(is_printing, hidden[:, :, 0], hidden[:, :, 1]), hidden[:, :, 2]

    def forward(self, suspects: Tensor) -> Tensor:
        """A guilty travel gets its whole score in the likelier of its two classes, and none in the other."""
        guilt, is_cavity = (logits.mean(dim=0) for logits in self.logits(suspects))
        printing, cavity = (suspects[:, self.is_printing] > 0.5).float(), (is_cavity > 0).float()
        classes = torch.stack([(1 - printing) * cavity, printing, (1 - printing) * (1 - cavity)], dim=1)
        return torch.sigmoid(guilt)[:, None] * classes

    def score(self, suspects: Array) -> Array:
        with torch.inference_mode():
            return torch.cat([self(rows) for rows in torch.from_numpy(suspects).split(SCORING_BATCH)]).numpy()


def train_examiner(train: Table, seed: int) -> Examiner:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    examiner = Examiner(train)
    optimiser = torch.optim.AdamW(examiner.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=ROUNDS * STEPS_PER_ROUND, pct_start=0.1
    )
    weight = np.where(train.is_real, REAL_WEIGHT, 1.0)
    is_innocent = (train.labels == 0).all(axis=1)
    guilty = Pool(attack_weights(train) * weight)
    innocent = hard = Pool(per_file_weights(train, is_innocent) * weight)
    counts = [int(BATCH * share) for share in (SHARE_GUILTY, SHARE_HARD)]

    for number in range(1, ROUNDS + 1):
        for _ in range(STEPS_PER_ROUND):
            pools = zip((guilty, hard, innocent), (*counts, BATCH - sum(counts)), strict=True)
            rows = np.concatenate([pool.draw(count, random) for pool, count in pools])
            logits = examiner.logits(torch.from_numpy(train.features[rows]), is_training=True)
            optimiser.zero_grad()
            loss(*logits, torch.from_numpy(train.labels[rows])).backward()
            optimiser.step()
            schedule.step()
        if number < ROUNDS:
            alarm = examiner.score(train.features).max(axis=1) * is_innocent
            hard = Pool(per_file_weights(train, alarm * np.where(train.is_untouched, 1.0, 0.25)) * weight)
    examiner.eval()
    return examiner


def loss(guilt: Tensor, is_cavity: Tensor, labels: Tensor) -> Tensor:
    cavity, _, state = (labels == 1).T
    # Some planted attacks leave no trace. Capping their loss stops the networks from memorising them.
    log_guilty = torch.log(UNTRACEABLE + (1 - UNTRACEABLE) * torch.sigmoid(guilt))
    log_right = torch.where((labels == 1).any(dim=1), log_guilty, nn.functional.logsigmoid(-guilt))
    log_class = nn.functional.logsigmoid(torch.where(cavity, is_cavity, -is_cavity)) * (cavity != state)
    return -(log_right + 0.3 * log_class).mean()
