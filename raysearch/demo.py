"""A search on generated data, made from the photographs that scikit-image bundles."""

import csv
import itertools
import logging
from pathlib import Path

import numpy as np
import skimage.data
import skimage.draw
from PIL import Image

import raysearch
from raysearch.run.folder import Run, require_unused

logger = logging.getLogger(__name__)

PHOTOGRAPHS = (
    *("astronaut", "brick", "camera", "cat", "coffee", "coins", "grass", "gravel"),
    *("hubble_deep_field", "immunohistochemistry", "moon", "retina", "rocket"),
)
PAIRS_FOR_EACH_PHOTOGRAPH = 12
SIZE = 224
TRIALS = 30


def run_demo(out: str | Path | None = None, cache: str | Path | None = None) -> Run:
    """The data goes to ``out/data`` and the run to ``out/run``; by default under the current folder."""
    numbered = (Path(f"raysearch-demo-{number}") for number in itertools.count(2))
    unused = next(path for path in itertools.chain([Path("raysearch-demo")], numbered) if not path.exists())
    folder = require_unused(out or unused)
    generate(folder / "data")
    logger.info(
        "The demo's data is generated: parts of scikit-image's sample photographs, with and without a "
        "pasted patch. Its score says nothing about real forgeries."
    )
    return raysearch.search(folder / "data", "probe", out=folder / "run", trials=TRIALS, cache=cache)


def generate(folder: Path) -> None:
    random = np.random.default_rng(0)
    folder.mkdir(parents=True)
    rows = [("path", "label", "group")]
    for name in PHOTOGRAPHS:
        photograph = np.asarray(Image.fromarray(getattr(skimage.data, name)()).convert("RGB"))
        for number in range(PAIRS_FOR_EACH_PHOTOGRAPH):
            real, donor = _part(photograph, random), _part(photograph, random)
            patch = skimage.draw.disk(random.uniform(70, SIZE - 70, 2), random.uniform(45, 70))
            fake = real.copy()
            fake[patch] = 255 - donor[patch]
            for label, pixels in (("real", real), ("fake", fake)):
                rows.append((f"{name}-{number}-{label}.jpg", label, name))
                Image.fromarray(pixels).save(folder / rows[-1][0], quality=92)
    with (folder / "manifest.csv").open("w", newline="") as manifest:
        csv.writer(manifest).writerows(rows)


def _part(photograph: np.ndarray, random: np.random.Generator) -> np.ndarray:
    top, left = random.integers(np.array(photograph.shape[:2]) - SIZE + 1)
    return photograph[top : top + SIZE, left : left + SIZE]
