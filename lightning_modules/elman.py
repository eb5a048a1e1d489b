"""An Elman network on fused backbone features. Equation numbers are those of the copy-move video paper."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from lightning_modules.classifier import Batch, Classifier
from lightning_modules.heads import Head, mean_odds

ATTENDED_WIDTH = 128
_REDUCTION = 16


class ChannelAttention(nn.Module):
    """Gates a feature map's channels by their means and maxima, (..., 2 * channels), and pools it.

    A gate is the same all over the map, so the mean of the gated map is the gated mean: the map itself is
    never needed.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = math.ceil(channels / _REDUCTION)
        self.excite = nn.Sequential(nn.Linear(channels, narrow), nn.ReLU(), nn.Linear(narrow, channels))

    def forward(self, pooled: Tensor) -> Tensor:
        mean, maximum = pooled.chunk(2, dim=-1)
        return mean * (self.excite(mean) + self.excite(maximum)).sigmoid()


class Fusion(nn.Module):
    """Concatenates plain features with the attended and reduced features of some maps.

    Its input holds the plain features and then, for each map, its channels' means and their maxima.
    """

    def __init__(self, plain: int, channels: Sequence[int]) -> None:
        super().__init__()
        self.parts = [plain, *(2 * count for count in channels)]
        self.attentions = nn.ModuleList(map(ChannelAttention, channels))
        self.reduce = nn.Linear(sum(channels), ATTENDED_WIDTH)  # a 1x1 convolution commutes with the mean
        self.in_features, self.out_features = sum(self.parts), plain + ATTENDED_WIDTH

    def forward(self, features: Tensor) -> Tensor:
        plain, *maps = features.split(self.parts, dim=-1)
        attended = [attention(pooled) for attention, pooled in zip(self.attentions, maps, strict=True)]
        return torch.cat([plain, self.reduce(torch.cat(attended, dim=-1))], dim=-1)


class Elman(Head):
    """Scores each frame from sigmoid units that also see their own last state, and a window by mean odds."""

    def __init__(self, fusion: Fusion, hidden: int, dropout: float) -> None:
        super().__init__(fusion.in_features)
        self.fusion = fusion
        self.input = nn.Sequential(nn.Dropout(dropout), nn.Linear(fusion.out_features, hidden))
        self.context = nn.Linear(hidden, hidden, bias=False)
        self.output = nn.Linear(hidden, 1)

    def frame_logits(self, standardized: Tensor) -> Tensor:
        """(windows, frames). ``nn.RNN`` has no sigmoid units, hence the loop."""
        drives = self.input(self.fusion(standardized)).unbind(dim=1)
        states = [torch.zeros_like(drives[0])]
        for drive in drives:
            states.append((drive + self.context(states[-1])).sigmoid())  # Eqs. 3 to 5
        return self.output(torch.stack(states[1:], dim=1)).squeeze(2)  # Eq. 6

    def logits(self, standardized: Tensor) -> Tensor:
        return mean_odds(self.frame_logits(standardized))


class ElmanClassifier(Classifier):
    """Learns from each frame's label in ``Batch.targets`` or, where that is negative, from its window's."""

    head: Elman

    def __init__(self, head: Elman, *, lr: float, momentum: float, weight_decay: float) -> None:
        super().__init__(head, lr=lr, weight_decay=weight_decay)
        self.momentum = momentum

    def training_step(self, batch: Batch) -> Tensor:
        assert batch.targets is not None
        frames, known = self.head.frame_logits(self.head.standardize(batch.inputs)), batch.targets >= 0
        logits = frames.where(known, mean_odds(frames)[:, None])
        labels = batch.targets.where(known, batch.labels[:, None])
        return binary_cross_entropy_with_logits(logits, labels, batch.weights[:, None])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), self.lr, self.momentum, weight_decay=self.weight_decay)
