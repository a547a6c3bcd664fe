"""Trains the networks with the paper's settings, until its count of epochs or a budget runs out."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from tables import Array
from torch import Tensor, nn

from paper.layers import NO_CLASS, Layers
from paper.networks import CommandNetwork, LayerNetwork, focal_loss

LEARNING_RATE = 0.001
GRADIENT_CLIP = 1.0
LAYERS_PER_BATCH = 16
LAYER_EPOCHS = 200
COMMANDS_PER_BATCH = 32
COMMAND_EPOCHS = 100
# A batch holds layers whose lengths are within about this ratio, so that little of it is padding.
LENGTH_JITTER = 1.03
SECONDS_BETWEEN_NOTES = 60


@dataclass(frozen=True)
class Budget:
    cpu_minutes: float
    steps: int | None = None


def fit_layer_network(
    network: LayerNetwork, layers: Layers, budget: Budget, random: np.random.Generator
) -> dict[str, float]:
    classes = layers.classes()
    usable = np.flatnonzero(classes != NO_CLASS)
    device = network.classify.weight.device
    alpha = inverse_frequencies(classes[usable], 1 + len(layers.class_names)).to(device)

    def loss(batch: Array) -> Tensor:
        logits, _ = network.logits(*(tensor.to(device) for tensor in padded(layers, batch)))
        return focal_loss(logits, torch.from_numpy(classes[batch]).to(device), alpha)

    def epoch() -> list[Array]:
        jitter = LENGTH_JITTER ** random.random(len(usable))
        batches = split(usable[np.argsort(layers.lengths()[usable] * jitter)], LAYERS_PER_BATCH)
        return [batches[place] for place in random.permutation(len(batches))]

    optimiser = torch.optim.NAdam(network.parameters(), LEARNING_RATE, eps=1e-7)
    batches = (batch for _ in range(LAYER_EPOCHS) for batch in epoch())
    return descend(network, optimiser, batches, loss, len(usable), budget, GRADIENT_CLIP)


def fit_command_network(
    network: CommandNetwork, commands: Array, classes: Array, budget: Budget, random: np.random.Generator
) -> dict[str, float]:
    alpha = inverse_frequencies(classes, network.logits[-1].out_features)

    def loss(batch: Array) -> Tensor:
        logits = network.logits(torch.from_numpy(commands[batch]))
        return focal_loss(logits, torch.from_numpy(classes[batch]), alpha)

    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, eps=1e-7)
    orders = (random.permutation(len(commands)) for _ in range(COMMAND_EPOCHS))
    batches = (batch for order in orders for batch in split(order, COMMANDS_PER_BATCH))
    return descend(network, optimiser, batches, loss, len(commands), budget, clip=None)


def descend(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    batches: Iterator[Array],
    loss_of: Callable[[Array], Tensor],
    examples: int,
    budget: Budget,
    clip: float | None,
) -> dict[str, float]:
    """Returns how far it got."""
    start = noted = time.process_time()
    steps, seen, losses = 0, 0, []
    network.train()
    for batch in batches:
        optimiser.zero_grad()
        loss = loss_of(batch)
        loss.backward()
        if clip:
            nn.utils.clip_grad_value_(network.parameters(), clip)
        optimiser.step()
        steps, seen, now = steps + 1, seen + len(batch), time.process_time()
        losses.append(loss.item())
        if now - noted >= SECONDS_BETWEEN_NOTES:
            print(f"step {steps}, epoch {seen / examples:.2f}: loss {np.mean(losses):.3f}", flush=True)
            noted, losses = now, []
        if steps == budget.steps or now - start >= 60 * budget.cpu_minutes:
            break
    network.eval()
    return {
        "cpu_minutes": round((time.process_time() - start) / 60, 1),
        "steps": steps,
        "examples": examples,
        "examples_seen": seen,
        "epochs": round(seen / examples, 3),
    }


def inverse_frequencies(classes: Array, count: int) -> Tensor:
    frequencies = np.bincount(classes, minlength=count).clip(1)
    return torch.from_numpy(len(classes) / (count * frequencies)).float()


def split(order: Array, size: int) -> list[Array]:
    return [order[start : start + size] for start in range(0, len(order), size)]


def padded(layers: Layers, batch: Array) -> tuple[Tensor, Tensor]:
    """The layers' commands, and which places are only padding."""
    sequences = [torch.from_numpy(layers.commands[layers.rows(layer)]) for layer in batch]
    commands = nn.utils.rnn.pad_sequence(sequences, batch_first=True)
    lengths = torch.tensor([len(sequence) for sequence in sequences])
    return commands, torch.arange(commands.shape[1]) >= lengths[:, None]
