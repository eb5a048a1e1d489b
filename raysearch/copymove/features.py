"""Measure what tells a true copy from a look-alike, a repeated structure or two patches of sky.

A copy differs from its source only by the noise of resampling and compression, and stops at an edge.
Look-alikes also differ in shading and outline, and their likeness fades away.
"""

from typing import NamedTuple

import cv2
import numpy as np

from raysearch.copymove.alignment import Aligner
from raysearch.copymove.filters import blur, distance_from, fill_holes
from raysearch.copymove.geometry import apply, thin
from raysearch.copymove.region import Region

_BELIEVED = 0.35
_MIN_AREA = 100
_OUTLIER = 20  # excess difference; a sliver of the surroundings would swamp the errors of an exact copy
_ROUNDING = 0.02  # squared grey levels of coarse detail that 8-bit rounding alone can leave
_GRAIN = 0.3  # the same for fine detail, so that an exact copy resembles a well compressed one


class Features(NamedTuple):
    """Each is higher for a true copy. None depends on which kind of transform made it."""

    evidence: float
    """The mean evidence over the copy."""
    closeness: float
    """How little the coarse detail of the two sides differs, in grey levels."""
    correlation: float
    """The same, against how much coarse detail there is."""
    noisiness: float
    """How much of the difference is fine noise, not structure."""
    edge: float
    """How steeply the difference rises just outside."""
    distinctness: float
    """How much worse a slightly shifted transform fits. Low for lines and smooth slopes."""
    thickness: float
    """How far its pixels lie from the edge. Low for specks and strips."""
    separation: float
    """How far the copy moved for its size. Low for symmetry and repeated texture."""


def describe(region: Region, excess: np.ndarray, evidence: np.ndarray, aligner: Aligner) -> Features | None:
    """The features of a region, unless too little of it is believed."""
    believed = evidence > _BELIEVED
    if believed.sum() < _MIN_AREA:
        return None
    filled = fill_holes(believed)
    depth = distance_from(~np.pad(filled, 1))[1:-1, 1:-1]
    core = (depth > min(2, depth.max() / 2)) & (excess < _OUTLIER)
    if not core.any():
        return None
    outside = distance_from(filled)
    ring = (outside > 2) & (outside < 8)
    points = thin(np.argwhere(core), 200)[:, ::-1] + region.corner
    moves = np.hypot(*(apply(region.transform, points) - points).T)

    (fine, coarse), (other_fine, other_coarse) = (_bands(side, core) for side in (region.here, region.there))
    fine_error = np.mean((fine - other_fine) ** 2) + _GRAIN
    coarse_error = np.mean((coarse - other_coarse) ** 2) + _ROUNDING
    return Features(
        evidence=evidence[believed].mean(),
        closeness=-np.log(coarse_error),
        correlation=np.log((np.mean(coarse**2 + other_coarse**2) + _ROUNDING) / coarse_error),
        noisiness=np.log(fine_error / coarse_error),
        edge=np.log1p(min(np.median(excess[ring]), 100)) if ring.any() else 0,
        distinctness=np.sqrt(aligner.margins(region.transform, points).mean()),
        thickness=np.log(min(depth[filled].mean(), 20)),
        separation=np.log(min(np.quantile(moves, 0.1) / np.sqrt(filled.sum()), 2) + 0.05),
    )


def _bands(rgb: np.ndarray, core: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fine and the coarse detail of the core's pixels, with nothing from outside blurred in."""
    grey, weights = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), core.astype(np.float32)
    smooth = {sigma: blur(grey * weights, sigma)[core] / blur(weights, sigma)[core] for sigma in (1, 2, 4)}
    return grey[core] - smooth[1], smooth[2] - smooth[4]
