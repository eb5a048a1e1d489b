"""Affine transforms, as 3x3 matrices that act on (x, y) pixel centres."""

from typing import NamedTuple

import cv2
import numpy as np

_MAX_SIDE = 32_000  # OpenCV's warps use 16-bit coordinates


class Proposal(NamedTuple):
    """A guess that the image around `points` (n, 2) appears again where `transform` takes them."""

    transform: np.ndarray
    points: np.ndarray

    def reversed(self) -> "Proposal":
        """The same guess, seen from the other region."""
        return Proposal(np.linalg.inv(self.transform), apply(self.transform, self.points))

    def mapped(self, change: np.ndarray) -> "Proposal":
        """The same guess, in the coordinates that the transform `change` leads to."""
        return Proposal(change @ self.transform @ np.linalg.inv(change), apply(change, self.points))


def apply(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where `transform` takes the (n, 2) points."""
    return points @ transform[:2, :2].T + transform[:2, 2]


def translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], dtype=float)


def resizing(old: tuple[int, ...], new: tuple[int, ...]) -> np.ndarray:
    """The transform that `cv2.resize` applies between two array shapes."""
    stretch = np.diag([new[1] / old[1], new[0] / old[0], 1])
    return translation(-0.5, -0.5) @ stretch @ translation(0.5, 0.5)


def is_plausible(transform: np.ndarray) -> bool:
    """Whether a forger might use it: neither a great change of size nor a great distortion."""
    longest, shortest = np.linalg.svd(transform[:2, :2], compute_uv=False)
    return bool(shortest > 1 / 3 and longest < min(3, 1.7 * shortest))


def shrink(image: np.ndarray, max_pixels: float) -> tuple[np.ndarray, np.ndarray]:
    """The image at no more than about `max_pixels`, and the transform from it back to the original."""
    factor = min(1, np.sqrt(max_pixels / (image.shape[0] * image.shape[1])), _MAX_SIDE / max(image.shape))
    height, width = (max(1, round(side * factor)) for side in image.shape[:2])
    small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return small, resizing(small.shape, image.shape)


def sample(image: np.ndarray, transform: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An array of the given shape whose pixel p is the image at `transform` of p."""
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    size = (shape[1], shape[0])
    return cv2.warpAffine(image, transform[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def thin(items: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of the items, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(limit, len(items))).astype(int)]
