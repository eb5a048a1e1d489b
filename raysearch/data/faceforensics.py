"""Reads FaceForensics++ (Rössler et al., 2019) as downloaded, whole or in part."""

import json
import re
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from raysearch.data.samples import FAKE, REAL, Dataset, Sample, Split
from raysearch.data.walk import files_under
from raysearch.errors import UsageError
from raysearch.media.kinds import kind_of

_CLIP = re.compile(r"(?:^|/)(original|manipulated)_sequences/([^/]+)/[^/]+/videos/[^/]+$")
_SPLIT_FILES: dict[str, Split] = {"train.json": "train", "val.json": "validation", "test.json": "test"}


def read(root: Path) -> Dataset | None:
    files = list(files_under(root)) if root.is_dir() else []
    clips = {
        file: match
        for file in files
        if kind_of(file) == "video" and (match := _CLIP.search(file.relative_to(root).as_posix()))
    }
    if not clips:
        return None
    # A forgery shows one source with the face of another, which ties the two together.
    people = DisjointSet(source for clip in clips for source in _sources(clip))
    for clip in clips:
        people.merge(_sources(clip)[0], _sources(clip)[-1])
    groups = {source: min(subset) for subset in people.subsets() for source in subset}
    official = _official_splits(files)
    return Dataset(
        [
            Sample(
                path=str(clip),
                label=FAKE if match[1] == "manipulated" else REAL,
                group=groups[_sources(clip)[0]],
                split=official.get(_sources(clip)[0]),
                method=match[2] if match[1] == "manipulated" else None,
            )
            for clip, match in clips.items()
        ]
    )


def _sources(clip: Path) -> list[str]:
    """``183_253`` has two YouTube sequences, and ``01_11__scene__code`` two actors."""
    return clip.stem.partition("__")[0].split("_")


def _official_splits(files: list[Path]) -> dict[str, Split]:
    splits: dict[str, Split] = {}
    for file in files:
        if file.name in _SPLIT_FILES:
            try:
                pairs = json.loads(file.read_bytes())
                splits |= {source: _SPLIT_FILES[file.name] for pair in pairs for source in pair}
            except (ValueError, TypeError):
                raise UsageError(
                    f"{file} is not FaceForensics++'s list of pairs. Replace or remove it."
                ) from None
    return splits
