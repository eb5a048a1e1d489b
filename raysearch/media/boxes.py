"""Geometry of boxes: float arrays (x0, y0, x1, y1) in the pixels of the full frame."""

import cv2
import numpy as np


def centre(box: np.ndarray) -> np.ndarray:
    return (box[:2] + box[2:]) / 2


def side(box: np.ndarray) -> float:
    """The longer side."""
    return float((box[2:] - box[:2]).max())


def moved(box: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return box + np.tile(shift, 2)


def square(box: np.ndarray, times: float) -> np.ndarray:
    """The square about a box's centre that is `times` its longer side across."""
    half = side(box) * times / 2
    return np.concatenate([centre(box) - half, centre(box) + half])


def coincide(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether at least half of the smaller box lies in the other."""
    shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return bool(2 * shared >= min((a[2:] - a[:2]).prod(), (b[2:] - b[:2]).prod()))


def view(frame: np.ndarray, region: np.ndarray, scale: float) -> np.ndarray:
    """A region at `scale` times its size, with the frame's edge repeated where it reaches outside.

    The cost depends on the size of the view, not of the frame. Each pixel is the mean of four
    samples: smooth enough to search in, but not for the crops that a detector scores.
    """
    width, height = np.rint((region[2:] - region[:2]) * scale).clip(1).astype(int).tolist()
    pitch = 0.5 / scale
    x, y = region[:2] + (pitch - 1) / 2  # OpenCV puts whole coordinates at the centres of pixels
    samples = cv2.warpAffine(
        frame,
        np.array([[pitch, 0, x], [0, pitch, y]]),
        (2 * width, 2 * height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)
