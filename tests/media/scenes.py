"""Frames with faces in known places, made from a photograph that scikit-image bundles."""

import functools

import cv2
import numpy as np
from skimage import data

WIDTH, HEIGHT = 400, 200
_HEAD = 80  # pixels across the pasted head, about half of it face


@functools.cache
def head(person=0):
    """The astronaut or, for person 1, her dark, mirrored and blue double."""
    pixels = cv2.resize(data.astronaut()[28:208, 134:314], (_HEAD, _HEAD), interpolation=cv2.INTER_AREA)
    return (pixels[:, ::-1, ::-1] * [0.5, 0.7, 1]).astype(np.uint8) if person else pixels


def backdrop(seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (3, 5, 3), dtype=np.uint8)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def scene(*places, seed=0):
    """A frame with person i's face centred at `places[i]`, unless that is None."""
    frame = backdrop(seed)
    for person, place in enumerate(places):
        if place is not None:
            x, y = (round(value) - _HEAD // 2 for value in place)
            frame[y : y + _HEAD, x : x + _HEAD] = head(person)
    return frame


def miss(box, place):
    """How far a box's centre is from a place."""
    return np.hypot(*(np.reshape(box, (2, 2)).mean(0) - place))
