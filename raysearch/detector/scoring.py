"""Scores files through the very steps that made the training inputs."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from raysearch.cache import Cache, Row
from raysearch.cache.digests import sha256_of
from raysearch.data import read_dataset
from raysearch.data.duplicates import identify
from raysearch.data.walk import media_at
from raysearch.detector.predictions import Prediction, frames_of, write_masks
from raysearch.detector.storage import SEEN_DIGITS, load_detector
from raysearch.errors import UnusableFileError, UsageError
from raysearch.evaluation.localization import Located, summarize
from raysearch.evaluation.metrics import measure
from raysearch.features.extraction import batches
from raysearch.features.step import compute, to_array
from raysearch.media.kinds import kind_of
from raysearch.progress import name_skipped, progress
from raysearch.training.judging import Judgement

logger = logging.getLogger(__name__)

MOST_THREADS = 8  # beyond this they mostly wait for the interpreter's lock
IMAGES_IN_SHARE = 16

Result = TypeVar("Result")
Outcome = Judgement | str  # or why there is none


class Detector:
    def __init__(self, path: str | Path) -> None:
        self.card, self._judge = load_detector(Path(path).expanduser())
        self._inputs = self._judge.recipe.inputs(self._judge.assets)
        self._evidence = self._judge.recipe.evidence(self._judge.assets)

    def predict(
        self, paths: str | Path | Iterable[str | Path], masks: str | Path | None = None
    ) -> list[Prediction]:
        """One prediction for each file, and for each image or video in each folder.

        A file that cannot be scored has an ``error`` instead of a score. ``masks`` is a folder for pictures
        of where the forgeries are, which only some detectors can draw.
        """
        if masks is not None and self._evidence is None:
            raise UsageError(f"{self.card.detector} draws no masks. Leave out --masks.")

        def describe(path: str, sha256: str | None, outcome: Outcome) -> Prediction:
            judged = None if isinstance(outcome, str) else outcome
            prediction = Prediction(
                path=path,
                sha256=sha256,
                score=judged.score if judged else None,
                threshold=self.card.calibration.threshold,
                verdict=("fake" if judged.fake else "real") if judged else None,
                error=outcome if isinstance(outcome, str) else None,
                detector=self.card.detector,
            )
            if judged and kind_of(path) == "video":
                prediction["frames"] = frames_of(judged)
            if masks is not None:
                prediction["mask"] = judged and str(write_masks(Path(masks), path, self._judge.masks(judged)))
            return prediction

        return self._map(describe, list(media_at([paths] if isinstance(paths, str | Path) else paths)))

    def evaluate(self, data: str | Path) -> dict[str, Any]:
        """The measures on a labelled set, without the files that the detector trained or was chosen on."""
        dataset = read_dataset(data)
        identify(dataset, Cache())
        seen, given = set(self.card.seen), len(dataset.samples)
        dataset.samples = [sample for sample in dataset.samples if sample.sha256[:SEEN_DIGITS] not in seen]
        warnings = []
        if left_out := given - len(dataset.samples):
            warnings.append(
                f"Left out {left_out} of {given} files that the detector trained or was tuned on."
            )
            logger.warning("%s", warnings[-1])
        dataset.require_both_classes()

        samples = {sample.path: sample for sample in dataset.samples}
        errors: dict[str, str] = {}
        scored: dict[str, tuple[float, Located]] = {}

        def note(path: str, sha256: str | None, outcome: Outcome) -> None:
            if isinstance(outcome, str):
                errors[path] = outcome
            else:
                scored[path] = outcome.score, self._judge.locate(samples[path], outcome)

        self._map(note, list(samples))
        dataset.skip(lambda sample: errors.get(sample.path))
        name_skipped(dataset.skipped)
        dataset.require_both_classes()
        scores, located = zip(*(scored[sample.path] for sample in dataset.samples), strict=True)
        return {
            **measure(dataset.samples, np.array(scores), self.card.calibration.threshold),
            **summarize(located),
            "left_out": left_out,
            "skipped": [{"path": file.path, "reason": file.reason} for file in dataset.skipped],
            "warnings": warnings,
        }

    def _map(self, use: Callable[[str, str | None, Outcome], Result], files: list[str]) -> list[Result]:
        """Judge the files on all cores, and hand each one's path, digest and outcome to ``use``."""
        cores = torch.get_num_threads()
        threads = max(min(cores, MOST_THREADS, len(files)), 1)
        size = min(IMAGES_IN_SHARE, len(files) // threads + 1) if self.card.media == ["image"] else 1
        shares = [files[first : first + size] for first in range(0, len(files), size)]
        results: list[Result] = []
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(cores // threads,))
        try:
            with progress("Scoring", len(files)) as update:
                for used in pool.map(lambda share: [use(*file) for file in self._judge_files(share)], shares):
                    results += used
                    update(len(results), "files")
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)
        return results

    def _judge_files(self, paths: Sequence[str]) -> Iterator[tuple[str, str | None, Outcome]]:
        """Files share batches. Memory holds one batch of pictures, and a vector for each row."""
        digests: dict[int, str] = {}
        errors: dict[int, str] = {}
        owners: list[int] = []  # of the rows in the current batch

        def decode() -> Iterator[tuple[Row, np.ndarray]]:
            for owner, path in enumerate(paths):
                try:
                    digests[owner] = sha256_of(path)
                    if (kind := kind_of(path) or self.card.media[0]) not in self.card.media:
                        raise UnusableFileError(
                            f"the detector was trained on {self.card.media[0]}s, not {kind}s"
                        )
                    for row in self._inputs.source.rows(path, digests[owner]):
                        owners.append(owner)
                        yield row
                except OSError as error:
                    errors[owner] = (error.strerror or str(error)).lower()
                except UnusableFileError as error:
                    errors[owner] = str(error)

        found: dict[int, list[tuple[Row, Tensor]]] = defaultdict(list)
        evidence: dict[int, list[np.ndarray]] = defaultdict(list)
        for rows, known in batches(self._inputs.source, decode()):
            vectors = self._judge.vectors(compute(self._inputs, known, rows)).clone()
            for owner, row, vector in zip(owners, rows, vectors, strict=True):
                found[owner].append((row, vector))
            if self._evidence:
                for owner, value in zip(owners, to_array(compute(self._evidence, known, rows)), strict=True):
                    evidence[owner].append(value)
            owners.clear()

        for owner, path in enumerate(paths):
            if owner in errors:
                yield path, digests.get(owner), errors[owner]
                continue
            file_rows, file_vectors = zip(*found[owner], strict=True)
            judged = self._judge.judge(file_rows, torch.stack(file_vectors), evidence[owner])
            yield path, digests[owner], judged if math.isfinite(judged.score) else "its score is not a number"
