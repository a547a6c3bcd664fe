"""The paper's networks (its Table 5 and section 6.8), and their loss."""

from itertools import pairwise

import torch
from torch import Tensor, nn

# Each cell, and whether it reads both ways.
RECURRENT = {"bi-lstm": (nn.LSTM, True), "lstm": (nn.LSTM, False), "bi-gru": (nn.GRU, True)}
RECURRENT_UNITS = [256, 128, 128, 128]
MLP_UNITS = [256, 128, 128]
DROPOUT = 0.3
FOCAL_GAMMA = 2
# These span orders of magnitude: a short move feeds 0.005 mm, and `G92 E0` takes back metres.
LINEAR_BELOW = {"distance_mm": 0.05, "delta_e_mm": 0.002, "z_mm": 0.2, "layer_number": 1.0}


class Scaling(nn.Module):
    """Brings the inputs to one scale. The paper has none, but cannot do without in a short training."""

    def __init__(self, commands: Tensor, feature_names: list[str]) -> None:
        super().__init__()
        self.is_wide = nn.Buffer(torch.tensor([name in LINEAR_BELOW for name in feature_names]))
        self.knee = nn.Buffer(torch.tensor([LINEAR_BELOW.get(name, 1.0) for name in feature_names]))
        sample = self.compress(commands[:: max(1, len(commands) // 200_000)])
        self.centre = nn.Buffer(sample.mean(dim=0))
        self.spread = nn.Buffer(sample.std(dim=0).clamp_min(0.01))

    def compress(self, commands: Tensor) -> Tensor:
        logarithms = commands.sign() * torch.log1p(commands.abs() / self.knee)
        return torch.where(self.is_wide, logarithms, commands)

    def forward(self, commands: Tensor) -> Tensor:
        return (self.compress(commands) - self.centre) / self.spread


class LayerNetwork(nn.Module):
    """Stacked recurrent layers, pooled by the attention of the paper's equations 8 and 9."""

    def __init__(self, kind: str, scaling: nn.Module, features: int, units: list[int], classes: int) -> None:
        super().__init__()
        cell, is_bidirectional = RECURRENT[kind]
        widths = [features, *(count * (1 + is_bidirectional) for count in units)]
        self.scaling = scaling
        self.stack = nn.ModuleList(
            with_keras_weights(cell(inputs, count, batch_first=True, bidirectional=is_bidirectional))
            for inputs, count in zip(widths, units, strict=False)
        )
        self.dropout = nn.Dropout(DROPOUT)
        self.attend = nn.Sequential(
            nn.Linear(widths[-1], widths[-1], bias=False), nn.Tanh(), nn.Linear(widths[-1], 1, bias=False)
        )
        self.classify = nn.Linear(widths[-1], classes)

    def logits(self, commands: Tensor, is_padding: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Each layer's logits, and each command's share of the attention."""
        hidden = self.scaling(commands)
        if is_padding is not None:
            hidden = hidden.masked_fill(is_padding[:, :, None], 0)
        for recurrent in self.stack:
            hidden = self.dropout(recurrent(hidden)[0])
        energy = self.attend(hidden)
        if is_padding is not None:
            energy = energy.masked_fill(is_padding[:, :, None], -torch.inf)
        attention = torch.softmax(energy, dim=1)
        return self.classify((attention * hidden).sum(dim=1)), attention

    def forward(self, commands: Tensor) -> tuple[Tensor, Tensor]:
        logits, attention = self.logits(commands)
        return torch.softmax(logits, dim=1), attention


class CommandNetwork(nn.Module):
    """The MLP that the paper sets against its forest."""

    def __init__(self, scaling: nn.Module, features: int, units: list[int], classes: int) -> None:
        super().__init__()
        hidden = [nn.Sequential(nn.Linear(*widths), nn.ReLU()) for widths in pairwise([features, *units])]
        self.logits = nn.Sequential(scaling, *hidden, nn.Linear(units[-1], classes))

    def forward(self, commands: Tensor) -> Tensor:
        return torch.softmax(self.logits(commands), dim=1)


def with_keras_weights(recurrent: nn.RNNBase) -> nn.RNNBase:
    """The paper's network starts from Keras's defaults, which differ from PyTorch's."""
    for name, values in recurrent.named_parameters():
        if name.startswith("weight_ih"):
            nn.init.xavier_uniform_(values)
        elif name.startswith("weight_hh"):
            nn.init.orthogonal_(values)
        else:
            nn.init.zeros_(values)
        if name.startswith("bias_ih") and isinstance(recurrent, nn.LSTM):
            _, forget_gate, _, _ = values.data.chunk(4)
            forget_gate.fill_(1)
    return recurrent


def focal_loss(logits: Tensor, classes: Tensor, alpha: Tensor) -> Tensor:
    """The paper's equation 11."""
    surprise = nn.functional.cross_entropy(logits, classes, reduction="none")
    return (alpha[classes] * (1 - torch.exp(-surprise)) ** FOCAL_GAMMA * surprise).mean()
