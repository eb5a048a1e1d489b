"""Random outlines, such as a forger's selection tools draw."""

import cv2
import numpy as np

_SMOOTH = np.linspace(0, 2 * np.pi, 90, endpoint=False)


def random_outline(area: float, rng: np.random.Generator) -> np.ndarray:
    """The (n, 2) corners, x then y, of a random shape around the origin that covers `area` pixels."""
    shapes = (_rectangle, _ellipse, _polygon, _blob)
    outline = shapes[rng.integers(len(shapes))](rng) * (2 ** rng.uniform(-1, 1), 1)
    return outline * np.sqrt(area / cv2.contourArea(outline.astype(np.float32)))


def _rectangle(rng: np.random.Generator) -> np.ndarray:
    return np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])


def _ellipse(rng: np.random.Generator) -> np.ndarray:
    return _polar(1.0, _SMOOTH)


def _polygon(rng: np.random.Generator) -> np.ndarray:
    corners = rng.integers(5, 10)
    angles = (np.arange(corners) + rng.uniform(0, 0.7, corners)) * 2 * np.pi / corners
    return _polar(rng.uniform(0.6, 1, corners), angles)


def _blob(rng: np.random.Generator) -> np.ndarray:
    waves = [rng.normal(0, 0.3 / k) * np.cos(k * _SMOOTH + rng.uniform(0, 2 * np.pi)) for k in range(2, 7)]
    return _polar(np.exp(np.sum(waves, axis=0)), _SMOOTH)


def _polar(radii: float | np.ndarray, angles: np.ndarray) -> np.ndarray:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
