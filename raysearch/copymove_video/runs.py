"""Follow a pairing through time, and weigh the run of frames in which it holds."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from raysearch.copymove_video.footage import LAG, NOISE
from raysearch.copymove_video.mask import main_regions
from raysearch.copymove_video.pairing import Pairing

_FADED = 0.15  # of the evidence at the seed
_MAX_PAUSE = 8  # frames
_WEIGHED, _LUCKY = 10, 2  # a run's best frames, and how many of those a coincidence may last
_SMOOTHING = 13  # frames
_CERTAIN = 1.5  # evidence in a cell
_JUMP = 1.7  # how many times a cut exceeds the steps around it
_BREAK = 3.0  # how many times the residual grows in one frame where a copy ends
_INNOCENT = (20, 35, 20, 20)  # about the most evidence of each kind that untouched footage gives
_WHOLE_FRAME = 0.004  # the share of cells that may differ in a repeated frame


class Strengths(NamedTuple):
    """Evidence of each kind, summed over the cells of a typical frame. A copy needs only one."""

    novel: float = 0.0  # the sides share change that motion does not explain
    replayed: float = 0.0  # one place changes in the same way twice
    exact: float = 0.0  # two places in a frame differ only by noise
    sudden: float = 0.0  # a place turns into another from one frame to the next

    def features(self) -> np.ndarray:
        """Close to 0 as far as chance and look-alikes reach, and logarithmic beyond."""
        return np.log1p((np.array(self) / _INNOCENT) ** 3)


class Run(NamedTuple):
    """Frames of a pairing's first side that recur on its second."""

    pairing: Pairing
    frames: range
    extent: np.ndarray  # float16 from 0 to 1, (frames, rows, columns) of cells
    strengths: Strengths
    located: bool = True  # False if the second side is only one of many blank places that fit


def trace(pairing: Pairing, seed: int) -> Run:
    """The run around a frame in which the pairing has some evidence."""
    floor = _FADED * pairing.lead(seed).sum()
    seen = dict(_walk(pairing, seed - 1, -1, floor)) | dict(_walk(pairing, seed, 1, floor))
    totals = {frame: evidence.sum() for frame, evidence in seen.items() if evidence.sum() >= floor}
    frames = range(min(totals), max(totals) + 1)
    evidence = np.stack([seen[frame] for frame in frames])
    best = sorted(totals, key=totals.__getitem__)[-_WEIGHED:]
    residuals = {frame: pairing.residual(frame) for frame in best}

    def weigh(measure: Callable[[int, np.ndarray], np.ndarray]) -> float:
        sums = sorted(float(measure(*entry).sum()) for entry in residuals.items())
        return sum(sums[:-_LUCKY]) / (_WEIGHED - _LUCKY)

    if not pairing.lag:
        strengths = Strengths(weigh(pairing.novel), exact=weigh(pairing.exact))
    elif _is_cut_in(pairing, frames, evidence.mean(axis=0)):
        # Without a cut, plain change is no evidence: a speaker's head takes the same path again and again.
        strengths = Strengths(weigh(pairing.novel), weigh(pairing.changing) if pairing.in_place else 0)
    else:
        periodic = _is_endless(pairing, frames) or len(frames) > pairing.lag + LAG
        strengths = Strengths(0 if periodic else weigh(pairing.novel))
    return Run(pairing, frames, _extent(pairing, evidence, residuals).astype(np.float16), strengths)


def _walk(pairing: Pairing, start: int, step: int, floor: float) -> Iterator[tuple[int, np.ndarray]]:
    last = start
    for frame in count(start, step):
        if frame not in pairing.frames or abs(frame - last) > _MAX_PAUSE:
            return
        evidence = pairing.lead(frame)
        last = frame if evidence.sum() >= floor else last
        yield frame, evidence


def _is_cut_in(pairing: Pairing, frames: range, evidence: np.ndarray) -> bool:
    """Whether the match breaks off within a frame or, if it fills the clip, its two sides meet in a jump."""
    if _is_endless(pairing, frames):
        for join, weights in ((pairing.lag, pairing.carry(evidence)), (pairing.frames.stop, evidence)):
            steps = np.sort(np.tensordot(pairing.footage.steps[join - LAG : join + LAG + 1], weights))
            if len(steps) > LAG and steps[-1] > _JUMP * steps[-2]:
                return True
    for end, outward in ((frames[0], -1), (frames[-1], 1)):
        beyond = [at for at in range(end, end + outward * (LAG + 1), outward) if at in pairing.frames]
        misfits = [np.average(np.log(pairing.residual(at)), weights=evidence) for at in beyond]
        if np.diff(misfits).max(initial=0) > np.log(_BREAK):
            return True
    return False


def _is_endless(pairing: Pairing, frames: range) -> bool:
    return frames[0] <= LAG and frames[-1] >= pairing.frames[-1] - LAG


def _extent(pairing: Pairing, evidence: np.ndarray, residuals: dict[int, np.ndarray]) -> np.ndarray:
    """Where the run lies in each frame, from 0 to 1."""
    evidence = np.minimum(evidence / _CERTAIN, 1)
    mean = evidence.mean(axis=0)
    if not pairing.in_place:
        return uniform_filter1d(evidence, _SMOOTHING, axis=0) * main_regions(mean)
    # A still background matches whether or not it was copied. So it counts only if nothing else differs.
    differing = [residual > 4 * NOISE + pairing.footage.energy(at) / 4 for at, residual in residuals.items()]
    whole = np.median(np.mean(differing, axis=(1, 2))) < _WHOLE_FRAME
    return np.broadcast_to(1.0 if whole else mean * main_regions(mean), evidence.shape)
