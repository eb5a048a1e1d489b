"""From one file's rows to its verdict and its masks. Trials, the test split and ``predict`` all come here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_modules import Classifier, Head
from raysearch.cache import Row
from raysearch.cache.shards import open_shard
from raysearch.data import Sample
from raysearch.data.masks import true_masks
from raysearch.evaluation.localization import Located, has_frame_labels, pixel_f1
from raysearch.evaluation.scores import Calibration, combine_windows
from raysearch.features.extraction import batches
from raysearch.features.planning import Extents
from raysearch.features.step import Step, compute
from raysearch.recipes.recipe import Assets, Recipe
from raysearch.training.windows import cut_windows, pick_rows

WINDOWS_AT_ONCE = 64


class Judgement(NamedTuple):
    score: float
    fake: bool
    rows: Sequence[Row]
    row_scores: np.ndarray
    flagged: np.ndarray  # for each row; none in a file that is judged real
    evidence: Sequence[np.ndarray]  # for each row, if the recipe draws masks

    def frame_scores(self) -> dict[int, float]:
        """The highest score in each sampled frame, in order."""
        ordered = sorted(zip((row.frame for row in self.rows), self.row_scores.tolist(), strict=True))
        return dict(ordered)


@dataclass(frozen=True)
class Judge:
    recipe: Recipe
    assets: Assets
    module: Classifier
    calibration: Calibration

    @torch.no_grad()
    def vectors(self, inputs: Tensor) -> Tensor:
        """The feature vectors of a batch of rows, which are all that must be kept of them."""
        return self.module.features(inputs.to(self.module.device)[None])[0]

    def judge(self, rows: Sequence[Row], vectors: Tensor, evidence: Sequence[np.ndarray]) -> Judgement:
        windows = cut_windows(rows, self.recipe.window)
        head = self.module.head
        logits = _by_window(head.logits, head, vectors, pick_rows(windows, self.recipe.rows_of_window()))
        score = float(self.calibration.scores(combine_windows(logits, np.zeros(len(logits), int)))[0])
        row_logits: np.ndarray = np.empty(len(rows))
        if self.recipe.scores_rows:
            every = pick_rows(windows, self.recipe.window)
            row_logits[every] = _by_window(head.frame_logits, head, vectors, every)
        else:
            row_logits[np.concatenate(windows)] = np.repeat(logits, [len(window) for window in windows])
        row_scores, threshold = self.calibration.scores(row_logits), self.calibration.threshold
        fake = score >= threshold
        return Judgement(score, fake, rows, row_scores, (row_scores >= threshold) & fake, evidence)

    def judge_cached(self, sample: Sample, extents: Extents) -> Judgement:
        inputs, evidence = self.recipe.inputs(self.assets), self.recipe.evidence(self.assets)
        stored = list(_cached(inputs.stored_base, sample, extents))
        vectors = [
            self.vectors(compute(inputs, known, rows)) for rows, known in batches(inputs.stored_base, stored)
        ]
        drawn_from = [value for _, value in _cached(evidence, sample, extents)] if evidence else []
        return self.judge([row for row, _ in stored], torch.cat(vectors), drawn_from)

    def masks(self, judgement: Judgement) -> Iterator[tuple[int, np.ndarray]]:
        return self.recipe.masks(judgement.rows, judgement.evidence, judgement.flagged)

    def locate(self, sample: Sample, judgement: Judgement) -> Located:
        """Compare a judgement with the sample's mask, if it has one."""
        frames = []
        if self.recipe.uses_masks and has_frame_labels(sample):
            forged = true_masks(sample.mask) if sample.label else {}
            flagged = {row.frame for row, flag in zip(judgement.rows, judgement.flagged, strict=True) if flag}
            frames = [(at in forged, score, at in flagged) for at, score in judgement.frame_scores().items()]
        return Located(pixel_f1(sample, self.masks(judgement)) if len(judgement.evidence) else None, frames)


@torch.no_grad()
def _by_window(
    score: Callable[[Tensor], Tensor], head: Head, vectors: Tensor, picked: np.ndarray
) -> np.ndarray:
    chunks = torch.from_numpy(picked).split(WINDOWS_AT_ONCE)
    return torch.cat([score(head.standardize(vectors[chunk])) for chunk in chunks]).cpu().numpy()


def _cached(step: Step, sample: Sample, extents: Extents) -> Iterator[tuple[Row, np.ndarray]]:
    extent = extents[step][sample.sha256]
    return open_shard(extent.shard).read(sample.sha256, extent)
