"""Telling by looks alone where a face has gone, and whether the shot has changed."""

import cv2
import numpy as np

from raysearch.media import boxes

_FACE_PIXELS = 20
_TEMPLATE_SPAN = 1.2  # in faces: hair and outline tell people apart better than eyes do at this size
_SEARCH_SPAN = 5.2  # someone walking moves about two faces in a quarter of a second
_DISTANCE_PENALTY = 0.1  # likeness lost for each face's width away from the expected place
_CUT_LIKENESS = 0.5


def template_of(frame: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A small picture of a face, to look for in other frames."""
    return boxes.view(frame, boxes.square(box, _TEMPLATE_SPAN), _FACE_PIXELS / boxes.side(box))


def locate(template: np.ndarray, frame: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, float]:
    """The box near `expected` that looks most like the template, and the likeness, from -1 to 1."""
    scale = _FACE_PIXELS / boxes.side(expected)
    surroundings = boxes.view(frame, boxes.square(expected, _SEARCH_SPAN), scale)
    likeness = cv2.matchTemplate(surroundings, template, cv2.TM_CCOEFF_NORMED)
    offsets = np.arange(len(likeness)) - (len(likeness) - 1) / 2
    distance = np.hypot(offsets, offsets[:, None]) / _FACE_PIXELS
    row, column = divmod(int(np.argmax(likeness - _DISTANCE_PENALTY * distance)), len(likeness))
    shift = offsets[[column, row]] + [_refine(likeness[row], column), _refine(likeness[:, column], row)]
    return boxes.moved(expected, shift / scale), float(likeness[row, column])


def _refine(values: np.ndarray, peak: int) -> float:
    """The fraction of a pixel from `peak` to the top of the parabola through it and its neighbours."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    before, at, after = values[peak - 1 : peak + 2]
    curvature = 2 * at - before - after
    return float(np.clip((after - before) / (2 * curvature), -0.5, 0.5)) if curvature > 0 else 0.0


def thumbnail_of(frame: np.ndarray) -> np.ndarray:
    return cv2.resize(cv2.resize(frame, (96, 96)), (12, 12), interpolation=cv2.INTER_AREA)


def is_cut(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two thumbnails are of different shots: far apart in value and unlike in layout."""
    likeness = cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED).item()
    return bool(likeness < _CUT_LIKENESS and cv2.absdiff(before, after).mean() > 25)
