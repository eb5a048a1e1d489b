"""Compare a clip with itself under one offset in space and time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from raysearch.copymove.geometry import apply, resizing, thin, translation
from raysearch.copymove_video.footage import CELL, LAG, MIN_OFFSET, NOISE, Footage, difference
from raysearch.copymove_video.seeds import Seed

_ROUNDING = 0.6  # the difference that an encoder can make or erase at any quality
_SHIFTS = 3.0  # unrelated detail differs this many times more than detail moved by a pixel
_NOISE_SHARE = 0.6  # of the texture, which compression and resampling disturb
_RATIOS = (0.3, 12)  # no cell outvotes all its neighbours
_MARGIN = 0.4  # the evidence that is put down to chance


@dataclass(frozen=True, eq=False)
class Pairing:
    """Sets each frame against the one `lag` later, at the places that `transform` leads to.

    Evidence is a map of the first side's cells: the logarithm of how much closer the two sides are
    than an innocent explanation would have them, and 0 where they are not.
    """

    footage: Footage
    lag: int
    transform: np.ndarray

    @classmethod
    def fitted(cls, footage: Footage, seed: Seed, slack: float = 1.5) -> Self:
        """The seed's pairing, refined by at most `slack` pixels: along an edge it would slide anywhere."""
        rough = cls(footage, seed.lag, seed.transform)
        if rough.in_place:
            return rough
        points = thin(seed.points, 12).astype(np.float32)
        own, twin = footage.frames[seed.frame], rough.twin(seed.frame)
        found, *_ = cv2.calcOpticalFlowPyrLK(own, twin, points, points.copy(), winSize=(15, 15), maxLevel=0)
        shift = np.median(found - points, axis=0).clip(-slack, slack)
        return cls(footage, seed.lag, seed.transform @ translation(*shift))

    @cached_property
    def in_place(self) -> bool:
        return np.array_equal(self.transform, np.eye(3))

    @property
    def kind(self) -> tuple[bool, bool]:
        """Whether the sides lie apart in space, and in time."""
        return not self.in_place, self.lag != 0

    @property
    def frames(self) -> range:
        """Those that have a partner."""
        return range(max(-self.lag, 0), len(self.footage) - max(self.lag, 0))

    def explains(self, seed: Seed) -> bool:
        """Whether the seed proposes this pairing again, from either side."""
        transforms = [self.transform] if self.lag else [self.transform, np.linalg.inv(self.transform)]
        proposed = apply(seed.transform, seed.points[:1])
        return seed.lag == self.lag and any(
            np.abs(apply(own, seed.points[:1]) - proposed).max() <= 2 for own in transforms
        )

    def twin(self, frame: int) -> np.ndarray:
        partner = self.footage.frames[frame + self.lag]
        if self.in_place:
            return partner
        # Moves and flips are separable, which is ten times quicker than a cubic warp.
        whole = np.floor(self.transform[:2])
        across, along = map(_cubic, self.transform[:2, 2] % 1)
        between = cv2.sepFilter2D(partner, -1, across, along, anchor=(1, 1))
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(between, whole, partner.shape[::-1], flags=flags, borderValue=128)

    def residual(self, frame: int) -> np.ndarray:
        return difference(self.footage.frames[frame], self.twin(frame)) + self._least_residual

    def lesser(self, measure: Callable[[int], np.ndarray], frame: int) -> np.ndarray:
        """For each cell, the lesser of a measure of the footage on the two sides."""
        return np.minimum(measure(frame), self.carry(measure(frame + self.lag), back=True))

    def carry(self, cells: np.ndarray, *, back: bool = False) -> np.ndarray:
        """A map of cells moved to the second side, or back from it."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP * back
        return cv2.warpAffine(cells, self._on_cells, cells.shape[::-1], flags=flags)

    def lead(self, frame: int) -> np.ndarray:
        """The most sensitive evidence that a still scene does not give, which shows where a copy ends."""
        return (self.changing if self.in_place else self.alike)(frame, self.residual(frame))

    def promise(self, frame: int) -> float:
        """How much the pairing is worth following. In a pan, any number of them are merely alike."""
        lead = float(self.lead(frame).sum())
        if self.in_place or not self.lag or not lead:
            return lead
        return min(lead, 3 * float(self.novel(frame, self.residual(frame)).sum()))

    def alike(self, frame: int, residual: np.ndarray) -> np.ndarray:
        """Evidence against chance: the sides share their texture."""
        return _evidence(_SHIFTS * self.lesser(self.footage.texture, frame), residual)

    def exact(self, frame: int, residual: np.ndarray) -> np.ndarray:
        """Evidence against look-alikes: the sides differ by no more than compression's noise."""
        texture = self.lesser(self.footage.texture, frame)
        return _evidence(np.minimum(_SHIFTS * texture, 2 * NOISE + _NOISE_SHARE * texture), residual)

    def changing(self, frame: int, residual: np.ndarray) -> np.ndarray:
        """Evidence against a still background: the sides are closer than each is to its own neighbours."""
        return _evidence(self.lesser(self.footage.change, frame), residual)

    def novel(self, frame: int, residual: np.ndarray) -> np.ndarray:
        """Evidence against one thing that moved: the same, with the neighbours' motion undone."""
        changing = self.changing(frame, residual)  # an upper bound, and much cheaper
        if not changing.any():
            return changing
        novelty = self.lesser(self.footage.novelty, frame)
        if self.lag > LAG and not self.in_place:
            # Optical flow loses what moves fast, but this would be seen on its way to the second side.
            way = Pairing(self.footage, LAG, translation(*self.transform[:2, 2] * LAG / self.lag))
            novelty = np.minimum(novelty, difference(self.footage.frames[frame], way.twin(frame)))
        return _evidence(novelty, residual)

    @cached_property
    def _on_cells(self) -> np.ndarray:
        to_pixels = resizing((1, 1), (CELL, CELL))
        return (np.linalg.inv(to_pixels) @ self.transform @ to_pixels)[:2]

    @cached_property
    def _least_residual(self) -> np.ndarray:
        """Vast for a cell that would be compared with its own surroundings, as on a flip's axis."""
        x, y = (np.arange(side // CELL) for side in self.footage.shape[::-1])
        (across, _, right), (_, along, down) = self._on_cells
        distance = CELL * np.hypot(across * x + right - x, (along * y + down - y)[:, None])
        itself = (distance < MIN_OFFSET) & (abs(self.lag) <= 2 * LAG)
        return np.where(itself, 1e6, _ROUNDING).astype(np.float32)


def _cubic(fraction: float) -> np.ndarray:
    """Lagrange's weights of the pixels at -1, 0, 1 and 2."""
    return np.linalg.solve(np.vander([-1, 0, 1, 2]).T, fraction ** np.arange(3, -1, -1))


def _evidence(expected: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Neighbouring cells must agree, since a single one matches by chance."""
    gain = np.log(np.clip(expected / residual, *_RATIOS))
    return np.maximum(cv2.blur(gain, (3, 3)) - _MARGIN, 0)
