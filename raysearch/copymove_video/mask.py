"""From evidence on a coarse grid to regions and masks."""

import cv2
import numpy as np

MAP_SIZE = 64

_MINOR = 0.25  # of the weight of the main region


def main_regions(evidence: np.ndarray) -> np.ndarray:
    """True around the heaviest patch of evidence, and around those that compare with it."""
    near = cv2.dilate((evidence > 0.05 * evidence.max()).astype(np.uint8), np.ones((5, 5)))
    _, labels = cv2.connectedComponents(near)
    weights = np.bincount(labels.ravel(), (evidence * near).ravel())
    return (weights > _MINOR * weights.max())[labels]


def hull(marked: np.ndarray) -> np.ndarray:
    """The convex hull of a boolean mask."""
    filled = np.zeros(marked.shape, np.uint8)
    if marked.any():
        cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(marked.view(np.uint8))), 1)
    return filled.view(bool)


def frame_mask(finding: np.void, *, threshold: float = 0.1, grow: float = 0.01) -> np.ndarray:
    """A uint8 mask of the frame's size, 255 on sources and copies.

    Args:
        finding: What `find_copies` gave for the frame.
        threshold: The evidence, from 0 to 1, that a place needs. Each patch of such places is made convex.
        grow: What to add all round, as a share of the frame's size. Evidence stops short of the edge.
    """
    shape = finding["shape"].tolist()
    marked = (cv2.resize(finding["map"], shape[::-1]) > 255 * threshold).astype(np.uint8)
    outlines, _ = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = np.zeros(shape, np.uint8)
    for corners in map(cv2.convexHull, outlines):
        cv2.fillConvexPoly(mask, corners, 255)
        cv2.polylines(mask, [corners], True, 255, max(round(2 * grow * np.sqrt(mask.size)), 1))
    return mask
