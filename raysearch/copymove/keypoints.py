"""Match the SIFT keypoints of an image to each other, under any rotation, scale or reflection."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

_COMPONENTS = 24
_SLACK = 5  # how inexact the search may be; a copy is so much nearer than the rest that it is still found
_MIN_DISTANCE = 10
_MIN_KEYPOINTS = 8

# A descriptor is 4 x 4 cells of 8 directions. Reflecting its patch reverses the rows and the directions.
_REFLECTED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


class Matches(NamedTuple):
    """Pairs of (n, 2) points that look alike, and the (n, 2, 2) linear maps between their patches."""

    start: np.ndarray
    end: np.ndarray
    linear: np.ndarray


def match_keypoints(grey: np.ndarray) -> Matches:
    """Match each keypoint of a uint8 image to the most similar other. Each pair is listed in both directions.

    There is no ratio test, which would reject a region that was pasted twice. Most matches are wrong,
    and only their agreement tells which.
    """
    # No contrast threshold: faint regions are copied as often as bold ones.
    sift = cv2.SIFT.create(contrastThreshold=0, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute(grey, None)
    if len(keypoints) < _MIN_KEYPOINTS:
        return Matches(np.empty((0, 2)), np.empty((0, 2)), np.empty((0, 2, 2)))
    points = np.array([keypoint.pt for keypoint in keypoints])
    first, second, mirrored = _nearest(descriptors, points).T

    angles = np.radians([keypoint.angle for keypoint in keypoints])
    cos, sin = np.array([keypoint.size for keypoint in keypoints]) * (np.cos(angles), np.sin(angles))
    frames = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    target_frames = frames[second]
    target_frames[mirrored == 1, :, 1] *= -1
    return Matches(points[first], points[second], target_frames @ np.linalg.inv(frames)[first])


def _nearest(descriptors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rows of (keypoint, a distant keypoint that resembles it, 1 if as its mirror image)."""
    count = len(points)
    vectors = _compress(np.concatenate([descriptors, descriptors[:, _REFLECTED]]))
    _, found = KDTree(vectors, leafsize=32, balanced_tree=False).query(vectors[:count], k=5, eps=_SLACK)
    mirrored, others = np.divmod(found, count)
    distant = np.linalg.norm(points[others] - points[:, None], axis=2) > _MIN_DISTANCE
    own, rank = np.nonzero(distant & (distant.cumsum(axis=1) == 1))
    pairs = np.column_stack([own, others[own, rank], mirrored[own, rank]])
    return np.unique(np.concatenate([pairs, pairs[:, [1, 0, 2]]]), axis=0)


def _compress(descriptors: np.ndarray) -> np.ndarray:
    """Unit vectors of the leading principal components of RootSIFT, few enough for a k-d tree."""
    roots = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1))
    roots -= roots.mean(axis=0)
    vectors = roots @ np.linalg.eigh(roots.T @ roots).eigenvectors[:, -_COMPONENTS:]
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
