"""Copy-move detectors, pooled over five folds of scenes that the search never saw, beside SIFT.

    python benchmarks/copy_move/folds.py WORK --sets micc,cvip,rotated --detectors sift,copy-move-image

Each fold is the test split of one whole search, with the next fold as its validation split. WORK keeps the
generated sets, the cache and the runs, so an interrupted benchmark goes on.
"""

import csv
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import sift
import typer
import video
from sklearn.metrics import roc_auc_score

import raysearch
from raysearch.cli.options import read_pins
from raysearch.data import Sample, read_dataset
from raysearch.evaluation.localization import pixel_f1
from raysearch.forge import forge_images
from raysearch.media.images import read_image
from raysearch.scheduling.launcher import connect

DATA = Path(os.environ.get("RAYSEARCH_DATA", Path(__file__).parents[3] / "shared" / "data")).resolve()
FOLDS = 5
SEED = 2027  # of the generated sets


class Set(NamedTuple):
    training: list[Sample]
    test: list[Sample]  # of the same scenes; a fold trains on some and is tested on the others


class Outcome(NamedTuple):
    sample: Sample
    score: float
    flagged: bool
    pixel_f1: float | None  # the mean of its fold, for a detector


def load_set(name: str, work: Path) -> Set:
    def forged(folder: str, transforms: list[str]) -> list[Sample]:
        if not (work / folder).exists():
            forge_images(
                DATA / "cvip/original", work / folder, seed=SEED, per_source=2, transforms=transforms
            )
        return read_dataset(work / folder).samples

    if name == "rotated":
        return Set(forged("moved", ["move"]), forged("rotated", ["rotate", "scale", "rotate-scale"]))
    if name == "video" and not (work / "video").exists():
        video.build(DATA, work / "video")
    samples = read_dataset(
        {"micc": DATA / "MICC-F220", "cvip": DATA / "cvip", "video": work / "video"}[name]
    ).samples
    return Set(samples, samples)


def deal_folds(samples: list[Sample]) -> dict[str, int]:
    """Scenes with forgeries are dealt first, so that every fold has some."""
    forged = {sample.group for sample in samples if sample.label}
    scenes = {sample.group for sample in samples}
    order = sorted(scenes, key=lambda scene: (scene not in forged, hashlib.sha256(scene.encode()).digest()))
    return {scene: position % FOLDS for position, scene in enumerate(order)}


def run_sift(samples: list[Sample]) -> Iterator[Outcome]:
    for sample in samples:
        inliers, mask = sift.detect(read_image(sample.path))
        yield Outcome(sample, inliers, inliers >= sift.FLAGGED_AT, pixel_f1(sample, [(0, mask)]))


def run_folds(detector: str, data: Set, folder: Path, **settings: object) -> Iterator[Outcome]:
    folds = deal_folds(data.training)
    folder.mkdir(parents=True, exist_ok=True)
    for fold in range(FOLDS):
        test = [sample for sample in data.test if folds[sample.group] == fold]
        rows = [(sample, "test") for sample in test] + [
            (sample, "validation" if folds[sample.group] == (fold + 1) % FOLDS else "train")
            for sample in data.training
            if folds[sample.group] != fold
        ]
        manifest, out = folder / f"{fold}.csv", folder / str(fold)
        with manifest.open("w", newline="") as file:
            cells = [(s.path, s.label, s.group, s.mask, split) for s, split in rows]
            csv.writer(file).writerows([("path", "label", "group", "mask", "split"), *cells])
        run = (
            raysearch.resume(out)
            if out.exists()
            else raysearch.search(manifest, detector, out=out, **settings)
        )
        scores = {row["path"]: row["score"] for row in run.scores().to_pylist()}
        measured = run.summary["test"]
        for sample in test:
            f1 = measured.get("pixel_f1") if sample.label else None
            yield Outcome(sample, scores[sample.path], scores[sample.path] >= measured["threshold"], f1)


def describe(outcomes: list[Outcome]) -> list[str]:
    def flagged(chosen: list[Outcome]) -> str:
        return f"{sum(outcome.flagged for outcome in chosen)}/{len(chosen)}"

    auc = roc_auc_score([o.sample.label for o in outcomes], [o.score for o in outcomes])
    f1 = [o.pixel_f1 for o in outcomes if o.pixel_f1 is not None]
    alarms = flagged([o for o in outcomes if not o.sample.label])
    if untouched := [o for o in outcomes if o.sample.method == "untouched"]:
        alarms += f" ({flagged(untouched)} untouched)"
    return [
        f"{auc:.3f}",
        flagged([o for o in outcomes if o.sample.label]),
        alarms,
        f"{np.mean(f1):.3f}" if f1 else "",
    ]


def main(
    work: Path,
    sets: str = "micc,cvip,rotated",
    detectors: str = "sift,copy-move-image",
    trials: int | None = None,
    pins: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    work = work.resolve()
    settings = {"trials": trials, "set": read_pins(pins), "cache": work / "cache"}
    print("| Set | Detector | AUC | Found | False alarms | Pixel F1 |\n|---|---|---|---|---|---|")
    with connect():
        for name in sets.split(","):
            data = load_set(name, work)
            for detector in detectors.split(","):
                folder = work / "runs" / name / detector
                outcomes = (
                    run_sift(data.test)
                    if detector == "sift"
                    else run_folds(detector, data, folder, **settings)
                )
                print("|", " | ".join([name, detector, *describe(list(outcomes))]), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
