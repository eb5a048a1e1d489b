"""CPU seconds on one core to match an image and draw its mask, and peak memory, by size, beside SIFT.

    python benchmarks/copy_move/timing.py FOLDER

Each picture is a mosaic of FOLDER's photographs at their own scale, so detail grows with size.
"""

import multiprocessing
import re
import statistics
import time
from pathlib import Path

import cv2
import numpy as np
import sift
import typer

from raysearch.copymove import copy_mask, find_copies
from raysearch.forge import copy_move
from raysearch.media.images import read_image

TILE = (1000, 700)
CASES = {1: 20, 6: 3, 24: 1}  # megapixels, and pictures


def picture(files: list[Path], megapixels: int, number: int) -> np.ndarray:
    if megapixels == 1:
        rgb = cv2.resize(read_image(files[number]), (1200, 840), interpolation=cv2.INTER_CUBIC)
    else:
        side = round((megapixels * 1e6 / np.prod(TILE)) ** 0.5)
        tiles = (
            cv2.resize(read_image(files[(number * side**2 + n) % len(files)]), TILE) for n in range(side**2)
        )
        rgb = np.vstack([np.hstack([next(tiles) for _ in range(side)]) for _ in range(side)])
    return copy_move(rgb, np.random.default_rng(number)).image


def measure(pictures: list[np.ndarray], baseline: bool) -> str:
    cv2.setNumThreads(1)
    seconds = []
    for rgb in pictures:
        began = time.process_time()
        sift.detect(rgb) if baseline else copy_mask(find_copies(rgb)[:2], rgb.shape)
        seconds.append(time.process_time() - began)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) >> 10
    return f"{statistics.median(seconds):.2f} | {max(seconds):.2f} | {peak}"


def main(folder: Path) -> None:
    files = sorted(folder.glob("*.jpg"))
    print(
        "| Megapixels | Pictures | Detector | Median seconds | Most | Peak MiB |\n|---|---|---|---|---|---|"
    )
    for megapixels, count in CASES.items():
        pictures = [picture(files, megapixels, number) for number in range(count)]
        for name in ("copy-move-image", "sift") if megapixels == 1 else ("copy-move-image",):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(
                    f"| {megapixels} | {count} | {name} | {pool.apply(measure, (pictures, name == 'sift'))} |"
                )


if __name__ == "__main__":
    typer.run(main)
