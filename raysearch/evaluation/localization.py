"""How well a detector finds where a forgery is, on the samples whose masks say so."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from raysearch.data.masks import true_masks
from raysearch.data.samples import FAKE, Sample
from raysearch.media.kinds import kind_of


class Located(NamedTuple):
    """One file's part in the measures."""

    pixel_f1: float | None
    frames: list[tuple[bool, float, bool]]  # whether it is forged, its score, and whether it was flagged


def pixel_f1(sample: Sample, found: Iterable[tuple[int, np.ndarray]]) -> float | None:
    """Over all frames, with source and copy as positive. None unless the sample is a forgery with a mask."""
    if sample.label != FAKE or not (truth := true_masks(sample.mask)):
        return None
    areas = {frame: mask.area for frame, mask in truth.items()}
    shared = drawn = 0
    for frame, mask in found:
        drawn += int(np.count_nonzero(mask))
        if frame in truth:
            pixels = truth[frame].pixels(mask.shape)
            shared += int(np.count_nonzero(np.logical_and(mask, pixels)))
            areas[frame] = int(np.count_nonzero(pixels))
    return 2 * shared / max(drawn + sum(areas.values()), 1)


def has_frame_labels(sample: Sample) -> bool:
    return kind_of(sample.path) == "video" and (sample.label != FAKE or sample.mask is not None)


def summarize(files: Iterable[Located]) -> dict[str, float]:
    """``pixel_f1`` is the mean over forgeries, a missed one counting as 0. Frames are pooled over clips."""
    from sklearn.metrics import roc_auc_score  # slow to import, and most trials never get here

    files = list(files)
    measures = {}
    if scores := [file.pixel_f1 for file in files if file.pixel_f1 is not None]:
        measures["pixel_f1"] = float(np.mean(scores))
    forged, score, flagged = np.reshape([frame for file in files for frame in file.frames], (-1, 3)).T
    if 0 < forged.sum() < len(forged):
        measures["frame_auc"] = float(roc_auc_score(forged, score))
        measures["frame_accuracy"] = float(np.mean(forged == flagged))
    return measures
