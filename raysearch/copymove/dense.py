"""Propose moved and flipped copies by hashing the patch around every pixel.

A hash holds only the signs of local detail, so faint grain counts as much as a strong edge. That finds
the flat and the small regions that have no keypoints. Compression spoils most hashes of a copy, but
those that survive all vote for one offset.
"""

from functools import reduce
from operator import or_

import numpy as np

from raysearch.copymove.filters import blur
from raysearch.copymove.geometry import Proposal, apply, translation

_GRID = 5  # a hash is 5 x 5 signs
_NARROW, _WIDE = 3, 5  # pixels between the signs: for the smallest copies, and for strong compression
_MIN_OFFSET = 12
_CELL = 4  # neighbouring pixels share most of a patch, so a cell has one vote
_MIN_VOTES = 5
_WINNERS = 5
_FLIPPED = np.uint64(1 << 31)  # marks the index of a pixel of the flipped image


def vote_offsets(grey: np.ndarray) -> list[Proposal]:
    """The few best supported moves, and flips about either axis, in a uint8 image."""
    height, width = grey.shape
    narrow, wide = _signs(grey, _NARROW), _signs(grey, _WIDE)
    plain = _hashes(wide, _WIDE)
    left_right = translation(width - 1, 0) @ np.diag([-1, 1, 1])
    up_down = translation(0, height - 1) @ np.diag([1, -1, 1])
    return [
        *_elect(*_collisions(_hashes(narrow, _NARROW), None, width), np.eye(3)),
        *_elect(*_collisions(plain, None, width), np.eye(3)),
        *_elect(*_collisions(plain, _hashes(np.fliplr(wide), _WIDE), width), left_right),
        *_elect(*_collisions(plain, _hashes(np.flipud(wide), _WIDE), width), up_down),
    ]


def _signs(grey: np.ndarray, spacing: int) -> np.ndarray:
    image = grey.astype(np.float32)
    return (blur(image, spacing / 3) > blur(image, spacing / 2)).astype(np.uint8)


def _hashes(signs: np.ndarray, spacing: int) -> np.ndarray:
    """For each pixel, its hash in the high half of a uint64 and its index in the low half."""
    height, width = signs.shape
    padded = np.pad(signs, spacing * (_GRID // 2))
    rows = reduce(or_, (padded[:, i * spacing :][:, :width] << i for i in range(_GRID))).astype(np.uint32)
    hashes = reduce(or_, (rows[i * spacing :][:height] << i * _GRID for i in range(_GRID)))
    return hashes.ravel().astype(np.uint64) << 32 | np.arange(signs.size, dtype=np.uint64)


def _collisions(plain: np.ndarray, flipped: np.ndarray | None, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of pairs that share a rare hash: in one table, or with one of the pair in each."""
    table = np.sort(plain if flipped is None else np.concatenate([plain, flipped | _FLIPPED]))
    hashes = (table >> 32).astype(np.uint32)
    # Edges and blank areas give the same few hashes everywhere.
    common = np.pad(hashes[3:] == hashes[:-3], (2, 2))
    pairs = np.flatnonzero((hashes[1:] == hashes[:-1]) & ~(common[:-2] | common[1:-1] | common[2:]))
    first, second = table[pairs], table[pairs + 1]
    if flipped is not None:
        across = ((first ^ second) & _FLIPPED) > 0
        first, second = first[across], second[across]
    start, end = (np.divmod((entry % _FLIPPED).astype(np.int32), width)[::-1] for entry in (first, second))
    return np.column_stack(start), np.column_stack(end)


def _elect(start: np.ndarray, end: np.ndarray, flip: np.ndarray) -> list[Proposal]:
    """The offsets with the most votes, with the points that cast them. `end` is in the flipped image."""
    far = np.hypot(*(apply(flip, end) - start).T) >= _MIN_OFFSET
    start, offsets = start[far], (end - start)[far]
    ballots = np.column_stack([offsets, start // _CELL])
    if not len(ballots):
        return []
    ballots -= ballots.min(axis=0)
    sizes = ballots.max(axis=0) + 1
    cast, voters = np.unique(np.ravel_multi_index(ballots.T, sizes), return_index=True)
    _, firsts, votes = np.unique(cast // sizes[2:].prod(), return_index=True, return_counts=True)
    winners: list[tuple[np.ndarray, np.ndarray]] = []
    for best in np.argsort(-votes, kind="stable")[: 10 * _WINNERS]:
        chosen = voters[firsts[best] :][: votes[best]]
        offset = offsets[chosen[0]]
        if votes[best] >= _MIN_VOTES and all(np.abs(offset - taken).max() > 2 for taken, _ in winners):
            winners.append((offset, start[chosen].astype(float)))
    return [Proposal(flip @ translation(*offset), points) for offset, points in winners[:_WINNERS]]
