"""Short names for the OpenCV filters used throughout, on float32 images and boolean masks."""

import cv2
import numpy as np


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def channel_mean(image: np.ndarray) -> np.ndarray:
    """As `image.mean(axis=2)` for three channels, many times faster."""
    return cv2.transform(image, np.full((1, 3), 1 / 3))


def distance_from(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest true pixel of a boolean mask."""
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5)


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """A boolean mask with all that it encloses."""
    filled = mask.astype(np.uint8)
    outlines, _ = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(filled, outlines, -1, 1, cv2.FILLED) > 0
