"""Find copies from the moment at which they appear or vanish.

A copy of something still and plain has too little detail to be found by voting. But a region that
changes in one frame, and only then, is rare enough that the whole clip can be searched for its content.
"""

from collections.abc import Iterator
from functools import partial
from heapq import nlargest
from itertools import takewhile

import numpy as np

from raysearch.copymove.filters import distance_from
from raysearch.copymove_video.footage import LAG, NOISE, Footage
from raysearch.copymove_video.mask import hull, main_regions
from raysearch.copymove_video.pairing import Pairing
from raysearch.copymove_video.runs import Run, Strengths
from raysearch.copymove_video.sources import find_source

_JUMP = 3.0  # how many times a seam exceeds the steps before and after it
_FAINT = 20 * NOISE
_MIN_CELLS = 30
_MIN_DEPTH = 4  # cells; a sliver is an edge that twitched
_MAX_SHARE = 0.35  # of the frame; more is a cut
_MOST_SEAMS = 6
_RIM = 5  # cells, as far as the edge of a paste disturbs its detail
_SPILL = 2  # cells, as far as a jump is felt beyond the paste
_OUTLINE = 1.4  # how many times clearer an outline must be on one side of a seam to rule out the other
_MIN_FIT = 0.6  # the share of a region that its source must explain
_MIN_RUN = 6  # frames
_LOCATED = 0.6  # the most that may remain of a region's detail, if its source is more than a blank


def seam_runs(footage: Footage) -> Iterator[Run]:
    """A run for each of the clearest seams whose content is also somewhere else."""
    # Nearer to an end of the clip, motion that starts or stops would pass for a seam.
    frames = range(LAG, len(footage) - LAG)
    for seam in nlargest(_MOST_SEAMS, frames, key=lambda frame: _jumped(footage, frame).sum()):
        jumped = _jumped(footage, seam)
        jumped &= main_regions(jumped.astype(np.float32))
        local = jumped.sum() >= _MIN_CELLS and hull(jumped).mean() <= _MAX_SHARE
        if local and (run := _explained(footage, seam, jumped)):
            yield run


def _jumped(footage: Footage, frame: int) -> np.ndarray:
    """The cells that change far more on the way to this frame than on the way to those around it."""
    others = [at for at in range(frame - LAG, frame + LAG + 1) if at != frame]
    usual = footage.steps[others].max(axis=0) + NOISE
    # A keyframe may erase or restore all of the faint detail at once.
    faint = np.minimum(np.maximum(footage.energy(frame - 1), footage.energy(frame)), _FAINT)
    return footage.steps[frame] > np.maximum(_JUMP * usual, faint)


def _explained(footage: Footage, seam: int, jumped: np.ndarray) -> Run | None:
    region = hull(jumped)
    depth = distance_from(np.pad(~region, 1, constant_values=True))[1:-1, 1:-1]
    if depth.max() < _MIN_DEPTH:
        return None
    inner = depth > min(_RIM, 0.7 * depth.max())
    rim = region & ~inner

    def fit(pairing: Pairing, frame: int) -> float:
        allowed = 2 * NOISE + pairing.lesser(footage.energy, frame) / 6
        return float(np.mean((pairing.residual(frame) < allowed)[inner]))

    def holds(pairing: Pairing, frame: int) -> bool:
        return frame in pairing.frames and fit(pairing, frame) > _MIN_FIT

    # A paste is the side with the outline. Otherwise a caption that ends would pass for pasted background.
    outlines = {frame: footage.energy(frame)[rim].sum() for frame in (seam - 1, seam)}
    candidates = []
    for frame, outline in outlines.items():
        stay = _stay(footage, frame, seam, jumped)
        if outline * _OUTLINE < max(outlines.values()) or len(stay) < _MIN_RUN:
            continue
        pairing = Pairing.fitted(footage, find_source(footage, inner, stay), slack=0.5)
        if len(held := sorted(takewhile(partial(holds, pairing), stay))) >= _MIN_RUN:
            remains = np.median((pairing.residual(frame) / (footage.energy(frame) + 1))[inner])
            # What a paste covers is mostly seen in place at another time, so a source elsewhere comes first.
            candidates.append((remains > _LOCATED, pairing.in_place, remains, frame, held, pairing))
    if not candidates:
        return None
    blank, _, _, frame, held, pairing = min(candidates)
    closed = jumped[rim].mean() ** 2  # limbs that jerk leave gaps
    sudden = jumped.sum() * closed * (fit(pairing, frame) - _MIN_FIT) / (1 - _MIN_FIT)
    extent = np.broadcast_to((depth > _SPILL).astype(np.float16), (len(held), *region.shape))
    return Run(pairing, range(held[0], held[-1] + 1), extent, Strengths(sudden=sudden), located=not blank)


def _stay(footage: Footage, frame: int, seam: int, jumped: np.ndarray) -> range:
    """From a frame beside a seam, and away from it, to the next like jump or the end of the clip."""
    steps = np.median(footage.steps[:, jumped], axis=1)
    jumps = np.flatnonzero(steps > steps[seam] / _JUMP)
    if frame == seam:
        return range(frame, jumps[jumps > seam].min(initial=len(footage)))
    return range(frame, jumps[jumps < seam].max(initial=0) - 1, -1)
