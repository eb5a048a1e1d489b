"""The frames as the matcher sees them, and how much each part of each could tell about a copy.

Every measure is a mean squared difference of detail, on a grid of cells. So each can be set against the
difference that remains between a supposed copy and its source.
"""

import math
import weakref
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial

import cv2
import numpy as np

from raysearch.copymove.filters import blur

CELL = 4  # pixels
LAG = 3  # frames to a frame's nearest neighbours: enough to pass the repeats that raise a frame rate
MIN_OFFSET = 20  # pixels, between a source and a copy at about the same time
NOISE = 4.0  # the difference that ordinary compression leaves between a copy and its source

_MAX_PIXELS = 131_072
_GAIN = 3  # levels of detail to a grey level
_FLOW_ERROR = 0.15  # pixels
_REMEMBERED = 256  # frames


def detail_of(rgb: np.ndarray) -> np.ndarray:
    """A reduced frame without its shading, as uint8 around 128. It is cut down to whole cells."""
    # A whole factor treats all places alike, so that a reduced copy still resembles its source.
    factor = math.ceil(math.sqrt(rgb.shape[0] * rgb.shape[1] / _MAX_PIXELS))
    height, width = (max(side // (factor * CELL), 1) * CELL for side in rgb.shape[:2])
    grey = blur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), factor / 2)[: height * factor, : width * factor]
    small = cv2.resize(grey.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return cv2.addWeighted(blur(small, 0.6), _GAIN, blur(small, 2), -_GAIN, 128, dtype=cv2.CV_8U)


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean squared difference of two pictures around each cell."""
    return _around_cells(np.square(cv2.absdiff(first, second), dtype=np.float32))


class Footage:
    """Consecutive frames from `detail_of`. Their measures are computed when first asked for."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        self.frames = frames
        self.shape = frames[0].shape
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._y, self._x = np.indices(self.shape, np.float32)
        self._between = lru_cache(_REMEMBERED)(lambda first, last: difference(frames[first], frames[last]))
        # Bound methods would close a cycle, and keep all frames until the next full garbage collection.
        self.texture, self.change, self.novelty = (
            lru_cache(_REMEMBERED)(partial(measure, weakref.proxy(self)))
            for measure in (Footage._texture, Footage._change, Footage._novelty)
        )

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def steps(self) -> np.ndarray:
        """How much each frame differs from the one before it."""
        return np.stack([self._between(max(frame - 1, 0), frame) for frame in range(len(self))])

    def energy(self, frame: int) -> np.ndarray:
        """How much a frame differs from a blank one."""
        return difference(self.frames[frame], np.full(self.shape, 128, np.uint8))

    def _texture(self, frame: int) -> np.ndarray:
        """How much a frame differs from itself, moved a pixel the way that shows least. An edge has none."""
        xx, xy, yy = self._gradients(frame)
        return (xx + yy) / 2 - np.sqrt(np.square((xx - yy) / 2) + np.square(xy))

    def _change(self, frame: int) -> np.ndarray:
        """How much a frame differs from its closest neighbour. Stillness and flicker have none."""
        others = self._neighbours(frame, range(LAG, 2 * LAG + 1))
        return np.min([self._between(*sorted((frame, other))) for other in others], axis=0)

    def _novelty(self, frame: int) -> np.ndarray:
        """The change that motion cannot explain. A pan or a passing car has little."""
        xx, _, yy = self._gradients(frame)
        unexplained = np.min(
            [self._beyond_motion(frame, at) for at in self._neighbours(frame, [LAG])], axis=0
        )
        return np.clip(unexplained - _FLOW_ERROR**2 * (xx + yy), 0, self.change(frame))

    def _neighbours(self, frame: int, lags: Sequence[int]) -> list[int]:
        """On both sides, since what a passer-by uncovers is new only when looking back."""
        return [at for lag in lags for at in (frame - lag, frame + lag) if 0 <= at < len(self)] or [frame]

    def _beyond_motion(self, frame: int, neighbour: int) -> np.ndarray:
        own, other = self.frames[frame], self.frames[neighbour]
        flow = self._flow.calc(own, other, None)  # type: ignore[call-overload]
        x, y = self._x + flow[..., 0], self._y + flow[..., 1]
        return difference(own, cv2.remap(other, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    def _gradients(self, frame: int) -> list[np.ndarray]:
        x, y = (slope.astype(np.float32) for slope in cv2.spatialGradient(self.frames[frame]))
        return [_around_cells(product) / 8**2 for product in (x * x, x * y, y * y)]  # Sobel's gain is 8


def _around_cells(values: np.ndarray) -> np.ndarray:
    cells = cv2.resize(values, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(cells, (3, 3), 0)
