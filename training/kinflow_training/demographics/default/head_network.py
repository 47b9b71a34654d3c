"""The default model's head as a PyTorch network."""

import numpy as np
import torch
from torch import nn

from kinflow_streams.arrays import Floats
from kinflow_training.demographics.default.head import head_logits

FOLDS = 5
PENALTIES = (2.0, 6.0, 18.0)
_MEMBERS, _WIDTH = FOLDS * len(PENALTIES), 32


class HeadNetwork(nn.Module):
    """Trains side by side, for each penalty, one member for each fold that it may not see."""

    def __init__(self, mean: Floats, spread: Floats, class_counts: Floats, examples: int) -> None:
        super().__init__()
        inputs, classes = len(mean), len(class_counts)
        strengths = torch.tensor(PENALTIES).repeat_interleave(FOLDS) / (examples * _MEMBERS)
        self.register_buffer("strengths", strengths, persistent=False)
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer(
            "scale", torch.tensor(np.where(spread > 1e-4, 1 / (spread + 1e-9), 0), dtype=torch.float32)
        )
        self.hidden = nn.Parameter(torch.randn(_MEMBERS, inputs, _WIDTH) / inputs**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(_MEMBERS, 1, _WIDTH))
        self.out = nn.Parameter(torch.zeros(_MEMBERS, _WIDTH, classes))
        self.bypass = nn.Parameter(torch.zeros(_MEMBERS, inputs, classes))
        self.bias = nn.Parameter(torch.tensor(class_counts + 0.1, dtype=torch.float32).log().repeat(_MEMBERS, 1, 1))

    def forward(self, dense: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = head_logits({**dict(self.named_buffers()), **dict(self.named_parameters())}, dense)
        return logits

    def penalty(self) -> torch.Tensor:
        """A fixed prior on the weights: it counts for less the more examples there are."""
        sizes = sum(
            share * weights.square().sum(dim=(1, 2))
            for share, weights in ((1, self.hidden), (1, self.out), (0.3, self.bypass))
        )
        return (self.get_buffer("strengths") * sizes).sum()
