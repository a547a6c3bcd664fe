"""The Bi-LSTM with attention, and its loss."""

import torch
from torch import Tensor, nn

EMBEDDING = 48
UNITS = 16
HEAD = 32
FOCAL_GAMMA = 1.0
UNTRACEABLE = 0.003


class Network(nn.Module):
    """Scores each run of a window, and the window by attending to its runs."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(features, EMBEDDING), nn.ReLU())
        self.lstm = nn.LSTM(EMBEDDING, UNITS, batch_first=True, bidirectional=True)
        self.from_context = nn.Linear(2 * UNITS, HEAD)
        self.from_run = nn.Linear(EMBEDDING, HEAD, bias=False)
        self.classify = nn.Linear(HEAD, classes)
        self.attend = nn.Linear(HEAD, classes, bias=False)

    def forward(self, runs: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the logits of each window and of each run."""
        embedded = self.embed(runs)
        hidden = torch.relu(self.from_context(self.lstm(embedded)[0]) + self.from_run(embedded))
        run_logits = self.classify(hidden)
        # Attention starts from a run's own logit, so that one bad run is not diluted in a long window.
        attention = torch.softmax(run_logits + self.attend(hidden), dim=1)
        return (attention * run_logits).sum(dim=1), run_logits


class Probabilities(nn.Module):
    """The network as the scanner runs it."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, runs: Tensor) -> tuple[Tensor, Tensor]:
        window_logits, run_logits = self.network(runs)
        return torch.sigmoid(window_logits), torch.sigmoid(run_logits)


def focal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The sum over all labels but those that are -1."""
    # Some planted attacks leave no trace. Capping their loss stops the network from memorising them.
    log_right = torch.where(
        labels == 1,
        torch.log(UNTRACEABLE + (1 - UNTRACEABLE) * torch.sigmoid(logits)),
        nn.functional.logsigmoid(-logits),
    )
    doubt = (1 - torch.exp(log_right)).clamp_min(1e-6)
    return -(doubt**FOCAL_GAMMA * log_right * (labels >= 0)).sum()
