"""The video benchmark's data: forgeries of the sample clips, and those clips as they came."""

import csv
import shutil
from pathlib import Path

from raysearch.forge import Row
from raysearch.forge.videos import forge_videos
from raysearch.media.kinds import kind_of


def build(data: Path, out: Path) -> Path:
    """Fill the new folder `out` from `data/videos`, and return its manifest.

    Each clip gives one group: a forgery by each method, the clip through the same encoder, and the
    clip itself, whose method is `untouched`.
    """
    forged = forge_videos(data / "videos", out)
    # The forge takes its sources in order, and writes one real clip for each.
    sources = [path for path in sorted((data / "videos").iterdir()) if kind_of(path) == "video"]
    groups = [row.group for row in forged.rows if row.label == "real"]
    (out / "untouched").mkdir()
    with forged.manifest.open("a", newline="", encoding="utf-8") as file:
        for path, group in zip(sources, groups, strict=True):
            row = Row(f"untouched/{path.name}", "real", group, method="untouched")
            shutil.copyfile(path, out / row.path)
            csv.writer(file, lineterminator="\n").writerow(row)
    return forged.manifest
