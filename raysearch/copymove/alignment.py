"""Refine a proposed transform to a fraction of a pixel, and rate it cheaply."""

import cv2
import numpy as np

from raysearch.copymove.filters import blur
from raysearch.copymove.geometry import Proposal, apply, is_plausible, thin, translation

_PATCH = np.mgrid[-6:7:2, -6:7:2].reshape(2, -1).T
_SHIFTS = np.array([(0, 0), *((3 * np.cos(a), 3 * np.sin(a)) for a in np.arange(16) * np.pi / 8)])
_MAX_PATCHES = 24
_MAX_POINTS = 3000
_FAINT = 0.25  # squared grey levels; fainter detail is mostly JPEG's block pattern, which repeats by itself


class Aligner:
    """Compares parts of one uint8 grey image."""

    def __init__(self, grey: np.ndarray) -> None:
        image = grey.astype(np.float32)
        self._smooth = blur(image, 1)
        detail = self._smooth - blur(image, 3)
        self._detail = detail / np.sqrt(blur(detail**2, 3) + _FAINT)

    def screen(self, proposal: Proposal) -> tuple[float, Proposal]:
        """How promising a proposal is, and the proposal roughly refined, with only the points that hold."""
        _, distinct = np.unique(proposal.points // 8, axis=0, return_index=True)
        centres = thin(proposal.points[distinct], _MAX_PATCHES)
        transform = _align(self._detail, proposal.transform, np.concatenate(centres[:, None] + _PATCH), 3)
        margins = self.margins(transform, centres)
        # What moves less than its own extent is a repeated texture, and must not crowd out a copy.
        move = np.hypot(*(apply(transform, centres) - centres).T).mean()
        extent = np.hypot(*centres.std(axis=0)) + 1
        promise = margins.sum() / np.sqrt(len(margins)) * min(1, move / extent)
        return float(promise), Proposal(transform, centres[margins >= margins.max() / 3])

    def refine(self, transform: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The transform, already close, made exact for the (n, 2) points."""
        # Not on the detail, whose wide filters carry the surroundings into a small copy.
        return _align(self._smooth, transform, thin(points, _MAX_POINTS), 6)

    def margins(self, transform: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """How much better, from 0 to about 1, the patch at each centre matches than a few pixels away.

        Straight edges and smooth slopes match anywhere along their length, and so get nothing.
        """
        patches = centres[:, None] + _PATCH
        targets = apply(transform, patches) + (_SHIFTS @ transform[:2, :2].T)[:, None, None]
        here, there = (_unit(_read(self._detail, points)) for points in (patches, targets))
        exact, *shifted = (here * there).sum(axis=2)
        return (exact - np.max(shifted, axis=0)).clip(0) * exact.clip(0) ** 2


def _align(image: np.ndarray, transform: np.ndarray, points: np.ndarray, steps: int) -> np.ndarray:
    """Inverse compositional Lucas-Kanade for an affine transform and a change of brightness."""
    centre = points.mean(axis=0)
    basis = np.column_stack([points - centre, np.ones(len(points))])
    here, right, below, left, above = _read(
        image, points + np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)])[:, None]
    )
    slopes = [(right - left)[:, None] / 2 * basis, (below - above)[:, None] / 2 * basis]
    jacobian = np.hstack([*slopes, basis[:, 2:]])
    for _ in range(steps):
        error = _read(image, apply(transform, points)) - here
        error -= np.median(error)
        # Cauchy weights, since some of the points lie outside the copy.
        weighted = jacobian.T / (1 + error**2 / (4 * np.median(error**2) + 1e-4))
        step = np.linalg.solve(weighted @ jacobian + np.eye(7), weighted @ error)[:6].reshape(2, 3)
        moved = transform @ (np.eye(3) - np.vstack([step, np.zeros(3)]) @ translation(*-centre))
        if not is_plausible(moved):
            break
        transform = moved
    return transform


def _read(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The image at an (..., n, 2) array of points, and zero outside it."""
    rows = points.reshape(-1, *points.shape[-2:]).astype(np.float32)
    return cv2.remap(image, rows, np.empty(0), cv2.INTER_LINEAR).reshape(points.shape[:-1])


def _unit(patches: np.ndarray) -> np.ndarray:
    return patches / np.sqrt((patches**2).sum(axis=-1, keepdims=True) + 1)
