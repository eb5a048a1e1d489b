"""Scores files through the very steps that made the training inputs."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
import torch
from torch import Tensor

from raysearch.cache import Cache, Row
from raysearch.cache.digests import sha256_of
from raysearch.data import read_dataset
from raysearch.data.duplicates import identify
from raysearch.data.walk import media_at
from raysearch.detector.storage import SEEN_DIGITS, load_detector
from raysearch.errors import UnusableFileError
from raysearch.evaluation.metrics import measure
from raysearch.evaluation.scores import combine_windows
from raysearch.features.extraction import batches
from raysearch.features.step import compute
from raysearch.media.kinds import kind_of
from raysearch.progress import name_skipped, progress
from raysearch.training.windows import cut_windows, pick_rows

logger = logging.getLogger(__name__)

MOST_THREADS = 8  # beyond this they mostly wait for the interpreter's lock
IMAGES_IN_SHARE = 32


class Frame(TypedDict):
    index: int
    score: float
    boxes: NotRequired[list[list[int]]]  # of faces: x0, y0, x1, y1


class Prediction(TypedDict):
    path: str
    sha256: str | None
    score: float | None  # the probability of being fake, if both classes are equally likely beforehand
    threshold: float
    verdict: Literal["real", "fake"] | None
    error: str | None
    detector: str
    frames: NotRequired[list[Frame]]


class Detector:
    def __init__(self, path: str | Path) -> None:
        self.card, self._recipe, assets, self._module = load_detector(Path(path).expanduser())
        self._inputs = self._recipe.inputs(assets)

    def predict(self, paths: str | Path | Iterable[str | Path]) -> list[Prediction]:
        """One prediction for each file, and for each image or video in each folder.

        A file that cannot be scored has an ``error`` instead of a score.
        """
        files = list(media_at([paths] if isinstance(paths, str | Path) else paths))
        cores = torch.get_num_threads()
        threads = min(cores, MOST_THREADS, max(len(files), 1))
        size = min(IMAGES_IN_SHARE, math.ceil(len(files) / threads)) if self.card.media == ["image"] else 1
        shares = [files[first : first + size] for first in range(0, len(files), max(size, 1))]
        predictions: list[Prediction] = []
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(cores // threads,))
        try:
            with progress("Scoring", len(files)) as update:
                for scored in pool.map(self._predict, shares):
                    predictions += scored
                    update(len(predictions), "files")
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)
        return predictions

    def evaluate(self, data: str | Path) -> dict[str, Any]:
        """The measures on a labelled set, without the files that the detector trained or was chosen on."""
        dataset = read_dataset(data)
        identify(dataset, Cache())
        seen, given = set(self.card.seen), len(dataset.samples)
        dataset.samples = [sample for sample in dataset.samples if sample.sha256[:SEEN_DIGITS] not in seen]
        warnings = []
        if left_out := given - len(dataset.samples):
            warnings.append(
                f"Left out {left_out} of {given} files: the detector was trained or validated on them."
            )
            logger.warning("%s", warnings[-1])
        dataset.require_both_classes()
        predictions = {row["path"]: row for row in self.predict(sample.path for sample in dataset.samples)}
        dataset.skip(lambda sample: predictions[sample.path]["error"])
        name_skipped(dataset.skipped)
        dataset.require_both_classes()
        scores = np.array([predictions[sample.path]["score"] for sample in dataset.samples])
        return measure(dataset.samples, scores, self.card.calibration.threshold) | {
            "left_out": left_out,
            "skipped": [{"path": file.path, "reason": file.reason} for file in dataset.skipped],
            "warnings": warnings,
        }

    @torch.no_grad()
    def _predict(self, paths: Sequence[str]) -> list[Prediction]:
        """Memory holds one batch of pictures, and a vector for each row."""
        predictions = [self._unscored(path) for path in paths]
        owners: list[int] = []  # of the rows that have been decoded
        found: dict[int, list[tuple[Row, Tensor]]] = defaultdict(list)
        for rows, known in batches(self._inputs.source, self._decode(predictions, owners)):
            inputs = compute(self._inputs, known, rows).to(self._module.device)
            for owner, row, vector in zip(owners, rows, self._module.features(inputs[None])[0], strict=True):
                found[owner].append((row, vector))
            owners.clear()
        for owner, entries in found.items():
            if predictions[owner]["error"] is None:
                self._score(
                    predictions[owner], [row for row, _ in entries], torch.stack([v for _, v in entries])
                )
        return predictions

    def _decode(self, predictions: list[Prediction], owners: list[int]) -> Iterator[tuple[Row, np.ndarray]]:
        for owner, prediction in enumerate(predictions):
            path = prediction["path"]
            try:
                prediction["sha256"] = digest = sha256_of(path)
                if (kind := kind_of(path) or self.card.media[0]) not in self.card.media:
                    raise UnusableFileError(f"the detector was trained on {self.card.media[0]}s, not {kind}s")
                for row in self._inputs.source.rows(path, digest):
                    owners.append(owner)
                    yield row
            except OSError as error:
                prediction["error"] = (error.strerror or str(error)).lower()
            except UnusableFileError as error:
                prediction["error"] = str(error)

    def _score(self, prediction: Prediction, rows: Sequence[Row], vectors: Tensor) -> None:
        calibration = self.card.calibration
        windows = cut_windows(rows, self._recipe.window)
        picked = torch.from_numpy(pick_rows(windows, self._recipe.rows_of_window()))
        logits = torch.cat([self._module.head(vectors[chunk]) for chunk in picked.split(64)]).cpu().numpy()
        score = float(calibration.scores(combine_windows(logits, np.zeros(len(logits), int)))[0])
        if not math.isfinite(score):
            prediction["error"] = "the network's output is not a number"
            return
        prediction["score"], prediction["verdict"] = (
            score,
            "fake" if score >= calibration.threshold else "real",
        )
        if kind_of(prediction["path"]) == "video":
            prediction["frames"] = _frames(rows, windows, calibration.scores(logits))

    def _unscored(self, path: str) -> Prediction:
        return Prediction(
            path=path,
            sha256=None,
            score=None,
            threshold=self.card.calibration.threshold,
            verdict=None,
            error=None,
            detector=self.card.detector,
        )


def _frames(rows: Sequence[Row], windows: Sequence[np.ndarray], scores: np.ndarray) -> list[Frame]:
    """Each sampled frame, with the highest score of the windows that it is in."""
    frames: dict[int, Frame] = {}
    for window, score in zip(windows, scores.tolist(), strict=True):
        for row in (rows[position] for position in window):
            frame = frames.setdefault(row.frame, Frame(index=row.frame, score=score))
            frame["score"] = max(frame["score"], score)
            if row.box is not None:
                frame.setdefault("boxes", []).append(list(row.box))
    return [frames[index] for index in sorted(frames)]
