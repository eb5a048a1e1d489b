"""From a stream of frames to what each of them shows of a copy."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from raysearch.copymove_video.footage import Footage, detail_of
from raysearch.copymove_video.mask import MAP_SIZE
from raysearch.copymove_video.pairing import Pairing
from raysearch.copymove_video.runs import Run, Strengths, trace
from raysearch.copymove_video.seams import seam_runs
from raysearch.copymove_video.seeds import moving_seeds, still_seeds

FEATURES = Strengths._fields
FINDING = np.dtype(
    [("features", np.float32, len(FEATURES)), ("shape", np.int32, 2), ("map", np.uint8, (MAP_SIZE, MAP_SIZE))]
)
REACH = 800  # frames

_MIN_SIDE = 32  # pixels
_MIN_PROMISE = 3.0
_MOST_RUNS = 3  # of one kind through a frame
_DRAWN = 0.75  # how strong a run must be to be drawn, relative to the frame's strongest


def find_copies(frames: Iterable[np.ndarray], reach: int = REACH) -> Iterator[np.void]:
    """A `FINDING` for each uint8 (H, W, 3) RGB frame of a clip.

    Its `features` are 0 or more, and higher if the frame holds a source or a copy; its `map` shows where, and
    `shape` is its height and width.

    The clip is matched in overlapping spans of three times `reach` frames, which bounds the memory. So a
    copy is looked for at least `reach` frames from its source.
    """
    details = ((frame.shape[:2], detail_of(frame)) for frame in frames)
    span: list[tuple[tuple[int, ...], np.ndarray]] = []
    pending = np.zeros(0, FINDING)
    while fresh := list(islice(details, 3 * reach - len(span))):
        span += fresh
        findings = _findings([detail for _, detail in span])
        findings["shape"] = [shape for shape, _ in span]
        for field in ("features", "map"):
            findings[field][: len(pending)] = np.maximum(findings[field][: len(pending)], pending[field])
        yield from findings[:-reach]
        span, pending = span[-reach:], findings[-reach:]
    yield from pending


def _findings(frames: list[np.ndarray]) -> np.ndarray:
    findings = np.zeros(len(frames), FINDING)
    if min(frames[0].shape) < _MIN_SIDE:
        return findings
    footage = Footage(frames)
    features, maps = findings["features"], findings["map"]
    runs = [*_voted_runs(footage), *seam_runs(footage)]
    for run in sorted(runs, key=lambda run: -run.strengths.features().sum()):
        strengths = run.strengths.features()
        for frame, extent in _sides(run):
            if strengths.sum() > _DRAWN * features[frame].sum():
                drawn = cv2.resize(extent, (MAP_SIZE, MAP_SIZE))
                maps[frame] = np.maximum(maps[frame], 255 * drawn)
            features[frame] = np.maximum(features[frame], strengths)
    return findings


def _voted_runs(footage: Footage) -> list[Run]:
    """Trace the most promising seeds. A limit on the runs through each frame keeps the time linear."""
    seeds = sorted([*moving_seeds(footage), *still_seeds(footage)], key=lambda seed: seed.frame)
    pairings = [Pairing.fitted(footage, seed) for seed in seeds]
    promises = [pairing.promise(seed.frame) for pairing, seed in zip(pairings, seeds, strict=True)]
    runs: list[Run] = []
    for at in np.argsort(promises, kind="stable")[::-1]:
        if promises[at] < _MIN_PROMISE:
            break
        seed, pairing = seeds[at], pairings[at]
        rivals = [run for run in runs if seed.frame in run.frames and run.pairing.kind == pairing.kind]
        if len(rivals) < _MOST_RUNS and not any(run.pairing.explains(seed) for run in rivals):
            runs.append(trace(pairing, seed.frame))
    return runs


def _sides(run: Run) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame of a run's two sides, with the run's extent in it."""
    for frame, stored in zip(run.frames, run.extent, strict=True):
        extent = stored.astype(np.float32)
        if not run.located:
            yield frame, extent
        elif run.pairing.lag:
            yield from ((frame, extent), (frame + run.pairing.lag, run.pairing.carry(extent)))
        else:
            yield frame, np.maximum(extent, run.pairing.carry(extent))
