"""Draw the edge of a traced copy, from how much its two sides differ."""

import cv2
import numpy as np

from raysearch.copymove.filters import blur, channel_mean, distance_from
from raysearch.copymove.geometry import thin
from raysearch.copymove.region import Region, touching

_TOLERANCE = 6  # the excess difference at which a pixel is half believed
_REACH = 6  # pixels
_FLOOR = 0.1


def excess_difference(region: Region) -> np.ndarray:
    """The local squared difference of the two sides, as a multiple of what is usual within the copy."""
    inside = thin(np.flatnonzero(region.inside), 4000)
    here, there = blur(region.here, 0.8), blur(region.there, 0.8)
    ours, theirs = here.reshape(-1, 3)[inside], there.reshape(-1, 3)[inside]
    # The copy may have been relit. Contrast is matched only where it stands clear of the noise.
    gain = np.sqrt((ours.var(axis=0).sum() + 100) / (theirs.var(axis=0).sum() + 100))
    difference = here - gain * there - np.median(ours - gain * theirs, axis=0)
    # Compression and resampling leave their largest errors at edges.
    detail = blur(channel_mean((here - blur(here, 1.5)) ** 2 + (there - blur(there, 1.5)) ** 2), 1.5)
    error = blur(channel_mean(difference**2), 1) / (1 + detail / (4 * np.median(detail.flat[inside]) + 1))
    return error / (np.median(error.flat[inside]) + 0.05)


def weigh_evidence(region: Region, excess: np.ndarray) -> np.ndarray:
    """For each pixel of the region's window, from 0 to 1, how surely it belongs to the copy.

    Shared detail finds a copy, but blurs its edge and misses its blank parts. A small difference is
    sharp and needs no detail, but any two patches of sky have one. So the difference decides, and it is
    believed where detail is shared or the traced region surrounds the pixel.
    """
    points = region.points - region.corner
    hull = cv2.fillConvexPoly(np.zeros(excess.shape, np.uint8), cv2.convexHull(points.astype(np.int32)), 1)
    surrounded = np.exp(-distance_from(hull > 0) / _REACH)
    alike = 1 / (1 + (excess / _TOLERANCE) ** 2)
    evidence = blur(alike * (region.agreement + surrounded) / 2, 1.5)
    return evidence * touching(evidence > _FLOOR, points)
