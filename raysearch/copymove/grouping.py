"""Propose copies from neighbouring keypoint matches that agree on one transform."""

import numpy as np
from numpy.linalg import norm
from scipy.spatial import KDTree

from raysearch.copymove.geometry import Proposal, apply, is_plausible
from raysearch.copymove.keypoints import Matches

_NEIGHBOURS = 12
_REACH = 70  # pixels, over both ends of a match
_MAX_DISAGREEMENT = 0.35  # relative; one keypoint's angle and size are only this exact
_TOLERANCE = 2.5  # pixels
_MIN_POINTS = 3
_MAX_SEEDS = 40
_SLANT = (1, 0.618)  # a direction that few copies move at right angles to


def group_matches(matches: Matches) -> list[Proposal]:
    """A proposal for each of the best supported groups. Most are chance, or a repeated structure."""
    if len(matches.start) <= _NEIGHBOURS:
        return []
    seeds = np.flatnonzero(matches.start @ _SLANT < matches.end @ _SLANT)  # each pair once
    neighbours, agree = _agreeing_neighbours(matches, seeds)
    support = np.zeros(len(matches.start), int)
    support[seeds] = agree.sum(axis=1)
    # Lone matches are nearly all wrong, and nearly all of the work.
    kept = np.unique(neighbours[agree & (support[seeds, None] > 1)])
    pool = Matches(*(column[kept] for column in matches))

    proposals = []
    for _ in range(_MAX_SEEDS):
        row = support[seeds].argmax()
        seed, members = seeds[row], neighbours[row, agree[row]]
        if support[seed] < _MIN_POINTS:
            break
        support[members] = support[seed] = 0
        transform = _fit(matches.start[members], matches.end[members], matches.linear[seed])
        if proposal := _grow(Proposal(transform, matches.start[members]), pool):
            proposals.append(proposal)
            for transform in (proposal.transform, np.linalg.inv(proposal.transform)):
                support[kept[_errors(transform, pool) < 2 * _TOLERANCE]] = 0
    return proposals


def _agreeing_neighbours(matches: Matches, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the matches nearest to each seed, and whether each is where the seed predicts."""
    start, end, linear = matches
    ends = np.hstack([start, end])
    tree = KDTree(ends, balanced_tree=False)
    distances, neighbours = tree.query(ends[seeds], _NEIGHBOURS, distance_upper_bound=_REACH)
    agree = np.isfinite(distances)
    # A keypoint with two orientations is listed twice, but is one witness.
    agree[:, 1:] &= distances[:, 1:] > distances[:, :-1]
    own, other = seeds[np.nonzero(agree)[0]], neighbours[agree]
    step = end[other] - end[own]
    miss = norm(np.einsum("nij,nj->ni", linear[own], start[other] - start[own]) - step, axis=1)
    in_place = miss < 1 + _MAX_DISAGREEMENT * norm(step, axis=1)
    twist = norm(linear[other] - linear[own], axis=(1, 2)) / norm(linear[own], axis=(1, 2))
    agree[np.nonzero(agree)] = in_place & (twist < _MAX_DISAGREEMENT)
    return neighbours, agree


def _grow(proposal: Proposal, matches: Matches) -> Proposal | None:
    """Take in the nearby matches that the transform explains, fit it to them, and repeat."""
    transform, points = proposal
    for _ in range(3):
        explained = np.flatnonzero(_errors(transform, matches) < _TOLERANCE)
        members = explained[KDTree(points).query(matches.start[explained])[0] < _REACH]
        if len(members) < _MIN_POINTS:
            return None
        points = matches.start[members]
        transform = _fit(points, matches.end[members], transform[:2, :2])
    return Proposal(transform, np.unique(points, axis=0)) if is_plausible(transform) else None


def _fit(start: np.ndarray, end: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The least-squares affine transform, leaning on the `prior` linear map where points are in a line."""
    x, y = start - start.mean(axis=0), end - end.mean(axis=0)
    stiffness = (2 * _TOLERANCE) ** 2
    linear = np.linalg.solve(x.T @ x + stiffness * np.eye(2), x.T @ y + stiffness * prior.T).T
    return np.vstack([np.column_stack([linear, end.mean(axis=0) - linear @ start.mean(axis=0)]), (0, 0, 1)])


def _errors(transform: np.ndarray, matches: Matches) -> np.ndarray:
    return np.hypot(*(apply(transform, matches.start) - matches.end).T)
