"""Choose what to copy in a clip, and where to."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from raysearch.errors import UnusableFileError
from raysearch.forge.pasting import BLENDINGS, blend, random_position
from raysearch.forge.shapes import random_outline
from raysearch.media.video import Video

# Whole frames from another time; a region from another time, from another place, or from both.
METHODS = ("repeat", "replay", "move", "move-replay")

_AREA = (0.015, 0.15)  # shares of the frame
_SECONDS = (0.3, 4.0)
_MIN_RUN = 6  # frames
_MIN_SIDE = 32
_THUMBNAIL = (48, 36)
_ATTEMPTS = 300
_VISIBLE_CHANGE = 8  # grey levels
_VISIBLE_AREA = 0.005  # share of the frame


@dataclass(frozen=True)
class Plan:
    """Paste `region` of the frames from `source` on, moved by `shift` (x, y), over the frames `target`."""

    method: str
    source: int
    target: range
    region: np.ndarray  # uint8 (H, W), 255 inside
    shift: tuple[int, int]
    blending: str
    seed: int  # of the blending, which must be the same in every frame

    def paste(self, copied: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """One forged frame, from the frame that is copied and the one that it covers."""
        if self.method == "repeat":
            return copied
        rng = np.random.default_rng(self.seed)
        return blend(covered, self.moved(copied), self.moved(self.region), self.blending, rng)

    def moved(self, picture: np.ndarray) -> np.ndarray:
        return np.roll(picture, self.shift, axis=(1, 0))

    def masks(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each frame that holds the source or the copy, with 255 on them."""
        sources, copy = range(self.source, self.source + len(self.target)), self.moved(self.region)
        for frame in sorted({*sources, *self.target}):
            yield frame, self.region * (frame in sources) | copy * (frame in self.target)


class Planner:
    """Draws plans for one clip. It keeps a grey thumbnail of each frame, which takes under 2 kB."""

    def __init__(self, video: Video) -> None:
        self._size, self._fps = video.size, video.fps
        if min(video.size) < _MIN_SIDE:
            raise UnusableFileError(f"too small to forge: each side needs {_MIN_SIDE} px")
        greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for _, frame in video.frames())
        self._thumbnails = np.stack([_thumbnail(grey) for grey in greys])
        if len(self._thumbnails) < 2 * _MIN_RUN:
            raise UnusableFileError(f"too short to forge: it needs {2 * _MIN_RUN} frames")

    def draw(self, method: str, rng: np.random.Generator) -> Plan | None:
        """A random plan whose paste can be seen, if one turns up."""
        plans = (self._any_plan(method, rng) for _ in range(_ATTEMPTS))
        return next((plan for plan in plans if plan and self._shows(plan)), None)

    def _any_plan(self, method: str, rng: np.random.Generator) -> Plan | None:
        count = len(self._thumbnails)
        wanted = round(self._fps * _log_uniform(_SECONDS, rng))
        length = int(np.clip(wanted, _MIN_RUN, count if method == "move" else count // 2))
        source, start = rng.integers(count - length + 1, size=2).tolist()
        if method == "move":
            source = start
        elif abs(source - start) < length:
            return None
        if not (placed := self._place(method, rng)):
            return None
        blending, seed = str(rng.choice(BLENDINGS)), int(rng.integers(1 << 32))
        plan = Plan(method, source, range(start, start + length), *placed, blending, seed)
        return None if method == "move" and (plan.region & plan.moved(plan.region)).any() else plan

    def _place(self, method: str, rng: np.random.Generator) -> tuple[np.ndarray, tuple[int, int]] | None:
        """A region, and a shift that keeps it inside the frame."""
        region = np.zeros(self._size[::-1], np.uint8)
        if method == "repeat":
            return ~region, (0, 0)
        outline = random_outline(region.size * _log_uniform(_AREA, rng), rng)
        origin, target = (random_position(outline, self._size, rng) for _ in range(2))
        if origin is None or target is None:
            return None
        x, y = (0, 0) if method == "replay" else (target - origin).tolist()
        return cv2.fillPoly(region, [(outline + origin).astype(np.int32)], 255), (x, y)

    def _shows(self, plan: Plan) -> bool:
        x, y = np.multiply(plan.shift, _THUMBNAIL) / self._size
        shift = np.array([[1, 0, x], [0, 1, y]])
        inside = _thumbnail(plan.moved(plan.region)) > 127
        areas = []
        for source, target in enumerate(plan.target, plan.source):
            copied = cv2.warpAffine(
                self._thumbnails[source], shift, _THUMBNAIL, borderMode=cv2.BORDER_REPLICATE
            )
            areas.append(np.mean(inside & (cv2.absdiff(copied, self._thumbnails[target]) >= _VISIBLE_CHANGE)))
        return bool(np.median(areas) >= _VISIBLE_AREA)


def _thumbnail(grey: np.ndarray) -> np.ndarray:
    return cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA)


def _log_uniform(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))
