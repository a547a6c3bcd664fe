"""Trains the Bi-LSTM that screens every run.

It must clear nearly all clean runs and no sabotaged one. Between rounds, the clean runs are scored,
and the next round draws many of its examples from the worst of them.
"""

import numpy as np
import torch
from network import Network, Probabilities, focal_loss
from sampling import Pool, attack_weights, per_file_weights
from tables import Array, Table

STEPS_PER_ROUND = 1500
RUNS_PER_BATCH = 4096
WINDOW_LENGTHS = [2, 4, 8, 8, 12, 12, 12, 16, 16, 16, 24, 32, 64]
SCORING_WINDOW = 64
SHARE_SABOTAGED = 0.35
SHARE_HARD = 0.35
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.05
NOISE = 0.03


def train_screen(train: Table, rounds: int, seed: int) -> Probabilities:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    # These batches are too small to share between threads.
    torch.set_num_threads(1)
    random = np.random.default_rng(seed)
    network = Network(len(train.feature_names), len(train.class_names))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=rounds * STEPS_PER_ROUND, pct_start=0.1
    )
    sabotaged = Pool(attack_weights(train))
    is_clean = (train.labels == 0).all(axis=1)
    anything = hard = Pool(is_clean.astype(np.float32))

    for number in range(1, rounds + 1):
        for _ in range(STEPS_PER_ROUND):
            length = int(random.choice(WINDOW_LENGTHS))
            windows = RUNS_PER_BATCH // max(length, 12)
            counts = [int(windows * share) for share in (SHARE_SABOTAGED, SHARE_HARD)]
            pools = zip((sabotaged, hard, anything), (*counts, windows - sum(counts)), strict=True)
            centres = np.concatenate([pool.draw(count, random) for pool, count in pools])
            starts = np.clip(centres - random.integers(length, size=windows), 0, len(is_clean) - length)
            rows = starts[:, None] + np.arange(length)

            labels = torch.from_numpy(train.labels[rows])
            window_labels = torch.where(labels.amax(dim=1) == 1, 1, labels.amin(dim=1))
            runs = torch.from_numpy(train.features[rows])
            # Noise keeps the network from recognising a file by the exact values of its features.
            window_logits, run_logits = network(runs + NOISE * torch.randn_like(runs))
            loss = (focal_loss(window_logits, window_labels) + 0.5 * focal_loss(run_logits, labels)) / windows
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()

        if number < rounds:
            alarm = (score_runs(Probabilities(network), train) * (train.labels == 0)).max(axis=1) * is_clean
            hard = Pool(per_file_weights(train, alarm**2 * (alarm > 0.05) + 1e-9 * is_clean))
    network.eval()
    return Probabilities(network)


def score_runs(model: Probabilities, table: Table) -> Array:
    """Each run's probabilities; zero for the few at the end that do not fill a window."""
    scores = np.zeros(table.labels.shape, np.float32)
    whole = len(scores) // SCORING_WINDOW * SCORING_WINDOW
    with torch.inference_mode():
        for start in range(0, whole, 128 * SCORING_WINDOW):
            rows = slice(start, min(start + 128 * SCORING_WINDOW, whole))
            runs = torch.from_numpy(table.features[rows]).view(-1, SCORING_WINDOW, len(table.feature_names))
            scores[rows] = model(runs)[1].flatten(0, 1).numpy()
    return scores
