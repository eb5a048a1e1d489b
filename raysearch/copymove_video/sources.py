"""Search a clip for the content of a region that appeared or vanished at a seam."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from raysearch.copymove.geometry import thin, translation
from raysearch.copymove_video.footage import CELL, MIN_OFFSET, Footage
from raysearch.copymove_video.seeds import Seed

_AHEAD = 6  # frames
_SEARCHED = 6  # frames, besides the region's own
_DRIFT = 8  # pixels that the content may move between those frames
_STILL = 1.5  # content that fits nearly as well at the same time is taken to be from that time


class _Match(NamedTuple):
    cost: float
    frame: int
    x: int
    y: int


def find_source(footage: Footage, cells: np.ndarray, stay: range) -> Seed:
    """Where else the content is seen that the marked cells hold during the frames of `stay`.

    A few frames are searched everywhere, and then every frame at the best place and at the region's own.
    Two moments are matched together, since a single one fits many times while the content moves slowly.
    """
    frame, later = stay[0], stay[:_AHEAD][-1] - stay[0]
    points = CELL * np.argwhere(cells)[:, ::-1]
    (left, top), (right, bottom) = np.percentile(points, (10, 90), axis=0).astype(int).tolist()
    height, width = bottom + CELL - top, right + CELL - left
    patches = {step: footage.frames[frame + step][top:, left:][:height, :width] for step in (0, later)}

    def best_match(frames: Iterable[int], x: int, y: int, reach: int) -> _Match:
        x0, y0 = max(x - reach, 0), max(y - reach, 0)
        window = np.s_[y0 : y + reach + height, x0 : x + reach + width]
        matches = [_Match(np.inf, frame, x, y)]
        for at in (at for at in frames if 0 <= at + later < len(footage)):
            costs = np.add.reduce(
                [
                    cv2.matchTemplate(footage.frames[at + step][window], patches[step], cv2.TM_SQDIFF)
                    for step in patches
                ]
            )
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
