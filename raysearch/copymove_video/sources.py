"""Search a clip for the content of a region that appeared or vanished at a seam."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from raysearch.copymove.geometry import thin, translation
from raysearch.copymove_video.footage import CELL, MIN_OFFSET, Footage
from raysearch.copymove_video.seeds import Seed

_SEARCHED = 8  # frames, besides the region's own
_DRIFT = 8  # pixels that the content may move between those frames
_STILL = 1.3  # content that fits nearly as well at the same time is taken to be from that time


class _Match(NamedTuple):
    cost: float
    frame: int
    x: int
    y: int


def find_source(footage: Footage, frame: int, cells: np.ndarray, stay: range) -> Seed:
    """Where else the marked cells of a frame are seen. During their `stay`, their own place does not count.

    A few frames are searched everywhere, and then every frame at the best place and at the region's own.
    """
    points = CELL * np.argwhere(cells)[:, ::-1]
    (left, top), (right, bottom) = np.percentile(points, (10, 90), axis=0).astype(int).tolist()
    patch = footage.frames[frame][top : bottom + CELL, left : right + CELL]

    def best_match(frames: Iterable[int], x: int, y: int, reach: int) -> _Match:
        x0, y0 = max(x - reach, 0), max(y - reach, 0)
        window = np.s_[y0 : y + reach + patch.shape[0], x0 : x + reach + patch.shape[1]]
        matches = [_Match(np.inf, frame, x, y)]
        for at in frames:
            costs = cv2.matchTemplate(footage.frames[at][window], patch, cv2.TM_SQDIFF)
            if reach:
                cv2.circle(costs, (left - x0, top - y0), MIN_OFFSET, np.inf, cv2.FILLED)
            cost, _, (column, row), _ = cv2.minMaxLoc(np.nan_to_num(costs))
            matches.append(_Match(cost, at, x0 + column, y0 + row))
        return min(matches)

    frames = range(len(footage))
    rough = best_match([frame, *thin(np.array(frames), _SEARCHED).tolist()], 0, 0, max(footage.shape))
    now = best_match([frame], rough.x, rough.y, _DRIFT)
    best = min(
        now._replace(cost=now.cost / _STILL),
        best_match(frames, rough.x, rough.y, _DRIFT),
        best_match((at for at in frames if at not in stay), left, top, 0),
    )
    return Seed(frame, best.frame - frame, translation(best.x - left, best.y - top), points + CELL / 2)
