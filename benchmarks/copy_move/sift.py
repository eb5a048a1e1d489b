"""The baseline: SIFT, a ratio test, one RANSAC affine fit, and convex hulls as the mask."""

import cv2
import numpy as np

FLAGGED_AT = 4  # inliers
RATIO = 0.5
LEAST_MOVE = 10  # pixels


def detect(rgb: np.ndarray) -> tuple[int, np.ndarray]:
    """The number of inliers, and the mask."""
    mask = np.zeros(rgb.shape[:2], np.uint8)
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)
    if len(keypoints) < 3:
        return 0, mask
    pairs = {
        tuple(sorted((keypoints[first.queryIdx].pt, keypoints[first.trainIdx].pt)))
        for _, first, second in cv2.BFMatcher().knnMatch(descriptors, descriptors, k=3)
        if first.distance < RATIO * second.distance
    }
    points = np.array(sorted(pairs), np.float32).reshape(-1, 2, 2)
    points = points[np.linalg.norm(points[:, 0] - points[:, 1], axis=1) > LEAST_MOVE]
    if len(points) < 3:
        return 0, mask
    _, inliers = cv2.estimateAffine2D(points[:, 0].copy(), points[:, 1].copy())
    agreeing = points[inliers.ravel() > 0]
    if len(agreeing) >= FLAGGED_AT:
        for side in (0, 1):
            cv2.fillConvexPoly(mask, cv2.convexHull(agreeing[:, side].astype(np.int32)), 255)
    return len(agreeing), mask
