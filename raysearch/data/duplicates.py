"""Ties samples to their content, so that copies of one file cannot land on both sides of a split."""

import os
from collections import defaultdict
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from raysearch.cache import Cache
from raysearch.data.samples import Dataset, Sample


def identify(dataset: Dataset, cache: Cache) -> None:
    """Give each sample its digest, and order the samples by it, so that file names change no result.

    Groups that share a file become one. Files that cannot be read, or that carry both labels, are skipped.
    """
    dataset.samples = list({(s.path, s.label, s.split): s for s in dataset.samples}.values())  # listed twice
    dataset.skip(lambda sample: "its name is not valid UTF-8" if _text(sample.path) != sample.path else None)
    dataset.skipped = [file._replace(path=_text(file.path)) for file in dataset.skipped]
    digests, unreadable = cache.digests.of({sample.path for sample in dataset.samples})
    dataset.skip(lambda sample: unreadable.get(sample.path))
    copies: dict[str, list[Sample]] = defaultdict(list)
    for sample in dataset.samples:
        copies[digests[sample.path]].append(sample)

    groups = DisjointSet(sample.group for sample in dataset.samples)
    conflicts: dict[str, str] = {}
    for same in copies.values():
        for sample in same[1:]:
            groups.merge(same[0].group, sample.group)
        if len(by_label := {sample.label: sample.path for sample in same}) > 1:
            conflicts |= {
                s.path: f"identical to {by_label[1 - s.label]}, which has the other label" for s in same
            }
    dataset.skip(lambda sample: conflicts.get(sample.path))

    names = {groups[name]: name for name in map(min, groups.subsets())}
    identified = (replace(s, sha256=digests[s.path], group=names[groups[s.group]]) for s in dataset.samples)
    dataset.samples = sorted(identified, key=lambda sample: (sample.sha256, sample.path))


def _text(path: str) -> str:
    """The path as JSON and Parquet can hold it."""
    return os.fsencode(path).decode(errors="replace")
