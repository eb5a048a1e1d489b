"""Reads class folders: ``real/a.jpg``, ``train/FAKE/b.png``, ``training_real/person/c.mp4``."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from raysearch.data.names import class_named, names_masks, split_named, without_class
from raysearch.data.samples import CLASS_NAMES, REAL, Dataset, Sample, Skipped, Split
from raysearch.data.walk import files_under
from raysearch.errors import UsageError
from raysearch.media.kinds import kind_of

# With fewer subfolders than this, a class is taken to be sorted by method and not by person or clip.
FEWEST_GROUP_FOLDERS = 5


class _Place(NamedTuple):
    label: int
    split: Split | None
    subfolder: str  # below the class folder


def read(root: Path) -> Dataset | None:
    files = list(files_under(root)) if root.is_dir() else []
    media = [file for file in files if kind_of(file)]
    if not media:
        return None
    # What all files share is only wrapping, even if it is called "deepfakes".
    top = Path(os.path.commonpath({file.parent for file in media}))
    if len({file.parent for file in media}) == 1 and class_named(top.name) is not None:
        top = top.parent
    places = {folder: _place(folder, top) for folder in {file.parent for file in media}}
    if not any(places.values()):
        return None

    subfolders = defaultdict(set)
    for label, _, subfolder in filter(None, places.values()):
        subfolders[label].add(subfolder)
    dataset = Dataset([])
    for file in files:
        place = places.get(file.parent)
        if not kind_of(file):
            if place:
                dataset.skipped.append(Skipped(str(file), "not an image or video", place.label))
        elif _is_mask(file, top):
            continue
        elif place is None:
            dataset.skipped.append(Skipped(str(file), "not in a folder named for a class"))
        else:
            by_folder = place.subfolder and len(subfolders[place.label]) >= FEWEST_GROUP_FOLDERS
            dataset.samples.append(_sample(file, place, by_folder=bool(by_folder)))
    if len({sample.split for sample in dataset.samples}) == 1:  # training_real and training_fake
        dataset.samples = [replace(sample, split=None) for sample in dataset.samples]
    dataset.samples = _join_sources(dataset.samples)
    return dataset


def _place(folder: Path, top: Path) -> _Place | None:
    names = folder.relative_to(top).parts
    labels = {depth: label for depth, name in enumerate(names) if (label := class_named(name)) is not None}
    if len(set(labels.values())) > 1:
        named = " and ".join(f"{names[depth]!r} says {CLASS_NAMES[label]}" for depth, label in labels.items())
        raise UsageError(f"Cannot tell the class of {folder}: {named}. Rename one, or give a CSV manifest.")
    if not labels:
        return None
    depth = min(labels)
    split = next(filter(None, map(split_named, names)), None)
    return _Place(
        labels[depth], split, "/".join(name for name in names[depth + 1 :] if not split_named(name))
    )


def _is_mask(file: Path, top: Path) -> bool:
    """A mask is in a folder of masks, or is named after an image that lies beside it."""
    if any(map(names_masks, file.parent.relative_to(top).parts)):
        return True
    picture = file.stem.replace("-", "_").rpartition("_")[0]
    return names_masks(file.stem) and any(
        file.with_name(file.stem[: len(picture)] + suffix).exists()
        for suffix in (file.suffix, ".jpg", ".jpeg", ".png", ".tif", ".bmp")
    )


def _sample(file: Path, place: _Place, *, by_folder: bool) -> Sample:
    name = place.subfolder if by_folder else "_".join(without_class(file.stem)) or file.stem
    return Sample(
        path=str(file),
        label=place.label,
        group=f"{place.split}/{name}" if place.split else name,  # each split may count from 1
        split=place.split,
        method=None if by_folder else place.subfolder or None,
    )


def _join_sources(samples: list[Sample]) -> list[Sample]:
    """Put each forgery in the group of the real file that it is named after, if there is one.

    ``7``, ``7_blurred`` and ``7_fake`` follow ``7``, and ``id0_id1_0000`` follows ``id0_0000``.
    """
    sources = {sample.group for sample in samples if sample.label == REAL}

    def source_of(group: str) -> str:
        fields = group.split("_")
        beginnings = ["_".join(fields[:count]) for count in range(len(fields), 0, -1)]
        return next(
            (name for name in (group, f"{fields[0]}_{fields[-1]}", *beginnings) if name in sources), group
        )

    return [replace(sample, group=source_of(sample.group)) for sample in samples]
