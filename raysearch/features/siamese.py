"""The cached steps of the copy-move image paper: equalised pictures, and a trained network's statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from lightning_modules import SiameseNetwork
from raysearch import hardware
from raysearch.cache import Row
from raysearch.features.step import Transform
from raysearch.features.weights import Weights, trunk_state

_WEAKEST_CORNER = 1e-3  # relative to the picture's strongest
_CORNER_SPACING = 4  # pixels


@dataclass(frozen=True, eq=False)
class Equalize(Transform):
    """Grey pictures (n, height, width) with a flat histogram: Eqs. 1 to 3."""

    stored = False

    def apply(self, values: Tensor, rows: Sequence[Row]) -> Tensor:
        greys = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in values.contiguous().numpy())
        return torch.from_numpy(np.stack([cv2.equalizeHist(grey) for grey in greys]))


@dataclass(frozen=True, eq=False)
class MarkCorners(Transform):
    """Adds a plane with ones at the strongest corners: unlike the points of a grid, they move with a copy."""

    most: int

    def label(self) -> str:
        return f"{self.most} corners"

    def apply(self, values: Tensor, rows: Sequence[Row]) -> Tensor:
        marks = np.zeros(values.shape, np.uint8)
        for grey, plane in zip(values.numpy(), marks, strict=True):
            corners = cv2.goodFeaturesToTrack(grey, self.most, _WEAKEST_CORNER, _CORNER_SPACING, blockSize=5)
            if corners is not None:
                x, y = corners.reshape(-1, 2).astype(int).T
                plane[y, x] = 1
        return torch.stack([values, torch.from_numpy(marks)], dim=1)


@dataclass(frozen=True, eq=False)
class PairStatistics(Transform):
    """The output of the Siamese network that an earlier stage trained, given that stage's saved module."""

    channels: int
    embedding: int
    state: Weights

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"state": self.state.sha256}

    def label(self) -> str:
        return f"pair statistics ({self.state.sha256[:8]})"

    @cached_property
    def _network(self) -> SiameseNetwork:
        with torch.device("meta"):  # drawing weights would disturb the caller's random numbers
            network = SiameseNetwork(self.channels, self.embedding)
        network.load_state_dict(trunk_state(self.state, network), assign=True)
        return network.to(hardware.device()).eval()

    def apply(self, values: Tensor, rows: Sequence[Row]) -> Tensor:
        return self._network(values.to(hardware.device()))
