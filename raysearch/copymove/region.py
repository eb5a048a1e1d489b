"""Find the extent of a proposed copy by comparing its two sides pixel by pixel."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from raysearch.copymove.alignment import Aligner
from raysearch.copymove.filters import blur, channel_mean
from raysearch.copymove.geometry import Proposal, apply, sample, thin, translation

_ROUNDS = 5
_MIN_AGREEMENT = 0.45
# In pixels:
_MARGIN = 32
_MIN_AREA = 150
_MIN_OFFSET = 8
_SAME_PLACE = 3


@dataclass(frozen=True)
class Region:
    """A window on one side of a copy, laid over the other side. The arrays have the window's shape."""

    transform: np.ndarray
    corner: np.ndarray
    """The window's top left pixel, (x, y)."""
    here: np.ndarray
    there: np.ndarray
    agreement: np.ndarray
    """From 0, unrelated, to 1, identical."""
    inside: np.ndarray
    """True on the copy."""

    @cached_property
    def points(self) -> np.ndarray:
        """The (n, 2) pixels of the copy, in the image."""
        return np.argwhere(self.inside)[:, ::-1] + self.corner

    def explains(self, proposal: Proposal) -> bool:
        """Whether the proposal is this copy again, seen from either side."""
        sparse = Proposal(proposal.transform, thin(proposal.points, 50))
        for transform, points in (sparse, sparse.reversed()):
            within = ((points >= self.corner) & (points < self.corner + self.inside.shape[::-1])).all(axis=1)
            gap = np.hypot(*apply(transform - self.transform, points).T)
            if np.mean(within & (gap < _SAME_PLACE)) > 0.5:
                return True
        return False


def trace_region(image: np.ndarray, aligner: Aligner, proposal: Proposal, max_pixels: float) -> Region | None:
    """Grow a region of a float32 RGB image from the proposal's points, refining the transform as it grows.

    It stops growing when its window would hold more than `max_pixels`.
    """
    # Shrinking the larger side loses nothing that both sides have; enlarging the smaller would blur it.
    from_larger = abs(np.linalg.det(proposal.transform)) < 0.95
    transform, points = proposal.reversed() if from_larger else proposal
    size = np.array(image.shape[1::-1])
    region, area = None, 0
    for _ in range(_ROUNDS):
        margin = _MARGIN + np.ptp(points, axis=0) / 3
        low = np.clip(points.min(axis=0) - margin, 0, size - 1).astype(int)
        high = np.clip(points.max(axis=0) + margin, 1, size).astype(int)
        if np.prod(high - low) > max_pixels:
            break
        here = image[low[1] : high[1], low[0] : high[0]]
        there = sample(image, transform @ translation(*low), here.shape)
        agreement = _agreement(here, there) * _comparable(transform, low, high, size)
        inside = touching(agreement > _MIN_AGREEMENT, points - low)
        previous, area = area, int(inside.sum())
        if area < _MIN_AREA:
            break
        region = Region(transform, low, here, there, agreement, inside)
        if area < 1.1 * previous:
            break
        points = region.points
        transform = aligner.refine(transform, points)
    return region


def _agreement(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """The share of local detail that both have, measured in small windows so that no edge dominates."""
    a, b = (blur(side, 0.6) - blur(side, 2) for side in (here, there))
    shared, total = (blur(channel_mean(x), 1.5) for x in (2 * a * b, a * a + b * b))
    return blur(shared / (total + 0.1), 2).clip(0)


def _comparable(transform: np.ndarray, low: np.ndarray, high: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The pixels of a window that are taken to somewhere else in the image, rather than out or nowhere."""
    x, y = (np.arange(*ends, dtype=np.float32) for ends in zip(low, high, strict=True))
    y = y[:, None]
    u, v = (a * x + b * y + c for a, b, c in transform[:2].astype(np.float32))
    within = (u > -1) & (u < size[0]) & (v > -1) & (v < size[1])
    return within & ((u - x) ** 2 + (v - y) ** 2 > _MIN_OFFSET**2)


def touching(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The connected parts of a mask that hold a fair share of the points."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    x, y = np.clip(points.round().astype(int), 0, np.array(mask.shape[::-1]) - 1).T
    hits = np.bincount(labels[y, x], minlength=count)
    hits[0] = 0
    return (hits > hits.max() / 5)[labels]
