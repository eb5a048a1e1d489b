"""Draw accepted copies from their cached evidence, without the image."""

from collections.abc import Iterable

import cv2
import numpy as np

from raysearch.copymove.filters import distance_from, fill_holes
from raysearch.copymove.geometry import apply, translation
from raysearch.copymove.matching import EVIDENCE_SIZE, Copy

_CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (EVIDENCE_SIZE + 1) - 1


def copy_mask(
    copies: Iterable[Copy], shape: tuple[int, ...], *, threshold: float = 0.3, grow: float = 2.0
) -> np.ndarray:
    """A uint8 mask that is 255 on both sides of every copy.

    Args:
        copies: The candidates to draw.
        shape: The height and width of the image that they were found in.
        threshold: The evidence, from 0.1 to 1, that a pixel needs. Whatever such pixels enclose is drawn too.
        grow: How many pixels to add all round. Evidence stops short of the edge, more so of a blended one.
    """
    mask = np.zeros(shape[:2], np.uint8)
    for copy in copies:
        for frame in (copy.frame, copy.transform @ copy.frame):
            corners = apply(frame, _CORNERS)
            left, top = np.maximum(corners.min(axis=0) - grow, 0).astype(int)
            right, bottom = np.maximum(corners.max(axis=0) + grow + 1, 0).astype(int)
            window = mask[top:bottom, left:right]
            if window.size:
                placed = cv2.warpAffine(
                    copy.evidence, (translation(-left, -top) @ frame)[:2], window.shape[::-1]
                )
                window[distance_from(fill_holes(placed > 255 * threshold)) <= grow] = 255
    return mask
