"""Propose where and when a clip repeats itself."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from raysearch.copymove.dense import vote_offsets
from raysearch.copymove.geometry import translation
from raysearch.copymove_video.footage import LAG, MIN_OFFSET, Footage

_STILL_EVERY = 6  # frames
_STILL_WINNERS = 8  # of a frame
_SPACING = 3  # pixels between the 5 x 5 signs of a hash
_GRID = _SPACING * (np.indices((5, 5)).reshape(2, -1) - 2)
_MIN_CHANGE = 4  # levels of detail
_MOST_POINTS = 600  # in a frame
_MOST_ALIKE = 6  # points with one hash
_PERIOD = 12  # frames that vote together
_MIN_VOTES = 4
_WINNERS = 3  # of a period, in place and elsewhere
_PLACES = np.array([1 << 34, 1 << 17, 1])  # pack a lag and an offset into one number


class Seed(NamedTuple):
    """A guess that `frame` around `points` (n, 2) recurs `lag` frames later, where `transform` takes them."""

    frame: int
    lag: int
    transform: np.ndarray
    points: np.ndarray


def still_seeds(footage: Footage) -> Iterator[Seed]:
    """Regions that are twice in one frame, moved or flipped."""
    for frame in range(min(_STILL_EVERY, len(footage)) // 2, len(footage), _STILL_EVERY):
        proposals = sorted(vote_offsets(footage.frames[frame]), key=lambda proposal: -len(proposal.points))
        yield from (Seed(frame, 0, *proposal) for proposal in proposals[:_STILL_WINNERS])


def moving_seeds(footage: Footage) -> Iterator[Seed]:
    """Regions that change alike. Hashes of the change vote for an offset in space and time."""
    if len(footage) <= LAG:
        return
    first, second = _collisions(np.concatenate([_hashes(footage, at) for at in range(len(footage) - LAG)]))
    offsets = second - first
    lags, far = offsets[:, 0], np.hypot(*offsets[:, 1:].T) >= MIN_OFFSET
    apart = (lags > 2 * LAG) | far & ((lags == 0) | (lags > LAG))  # a neighbour shows the same thing, moved
    first, offsets = first[apart], offsets[apart]
    in_place = np.abs(offsets[:, 1:]).max(axis=1, initial=0) <= 1
    offsets[in_place, 1:] = 0
    elections = 2 * (first[:, 0] // _PERIOD) + in_place
    for election in np.unique(elections):
        yield from _elect(first[elections == election], offsets[elections == election])


def _hashes(footage: Footage, frame: int) -> np.ndarray:
    """Rows of hash, frame, x and y, for the points where the picture changes most."""
    change = cv2.subtract(footage.frames[frame + LAG], footage.frames[frame], dtype=cv2.CV_16S)
    amount, margin = cv2.convertScaleAbs(change), _GRID.max()
    peaks = (amount >= _MIN_CHANGE) & (amount == cv2.dilate(amount, np.ones((5, 5))))
    inner = peaks[margin:-margin, margin:-margin]
    y, x = np.add(np.unravel_index(np.flatnonzero(inner), inner.shape), margin)
    kept = np.sort(np.argsort(~amount[y, x], kind="stable")[:_MOST_POINTS])
    y, x = y[kept], x[kept]
    signs = change[y[:, None] + _GRID[0], x[:, None] + _GRID[1]] > 0
    hashes = np.packbits(signs, axis=1).view(np.int32)[:, 0]
    return np.column_stack([hashes, np.full(len(x), frame), x, y]).astype(np.int32)


def _collisions(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frame, x and y of pairs that share a rare hash, the earlier first."""
    table = table[np.argsort(table[:, 0], kind="stable")]
    _, counts = np.unique(table[:, 0], return_counts=True)
    table = table[np.repeat(counts <= _MOST_ALIKE, counts)]
    pairs = [(np.flatnonzero(table[gap:, 0] == table[:-gap, 0]), gap) for gap in range(1, _MOST_ALIKE)]
    first, second = np.concatenate([(at, at + gap) for at, gap in pairs], axis=1)
    return table[first, 1:], table[second, 1:]


def _elect(voters: np.ndarray, offsets: np.ndarray) -> Iterator[Seed]:
    """The best supported offsets. Reducing a frame moves its peaks, so votes count for those beside them."""
    keys = offsets @ _PLACES
    around = (np.indices((3, 3)).reshape(2, -1).T - 1) @ _PLACES[1:]
    named, votes = np.unique(keys[:, None] + around, return_counts=True)
    for _ in range(_WINNERS):
        if votes.max() < _MIN_VOTES:
            return
        winner = named[votes.argmax()]
        votes[np.isin(named, winner + around + around[:, None])] = 0
        chosen = np.isin(keys, winner + around)
        lag, x, y = np.median(offsets[chosen], axis=0)
        frame = int(np.bincount(voters[chosen, 0]).argmax())
        # A change is seen at both of its ends, and the middle is surest to lie within the copy.
        yield Seed(frame + LAG // 2, int(lag), translation(x, y), voters[chosen, 1:].astype(float))
