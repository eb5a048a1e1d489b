"""Cuts each file's rows into windows, and serves them from the cache as whole tensors."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from lightning_modules import Batch
from raysearch import hardware
from raysearch.cache import Extent, Row
from raysearch.cache.shards import Shard, open_shard
from raysearch.data import Sample
from raysearch.features.step import Step, compute, to_tensor

# Inputs up to this size are gathered into one tensor on the device; larger ones are read batch by batch.
RESIDENT_BYTES = 128 << 20
# No pass through a network takes more input than this. It bounds the memory for activations.
CHUNK_BYTES = 4 << 20


def cut_windows(rows: Sequence[Row], length: int) -> list[np.ndarray]:
    """Positions in ``rows``: each track in equal runs of at most ``length``, which cover all of it."""
    tracks = defaultdict(list)
    for position, row in enumerate(rows):
        tracks[row.track].append(position)
    return [run for track in tracks.values() for run in np.array_split(track, math.ceil(len(track) / length))]


def spread(total: int, count: int) -> np.ndarray:
    """``count`` evenly spaced positions below ``total``; some repeat if there are too few."""
    return (2 * np.arange(count) + 1) * total // (2 * count)


def pick_rows(windows: Sequence[np.ndarray], count: int) -> np.ndarray:
    """The positions that a module sees of each window, as (windows, count)."""
    return np.stack([window[spread(len(window), count)] for window in windows])


class Windows:
    """The windows of some samples, from one or more views of them.

    Args:
        views: The steps to read. Each gives every sample its windows anew.
        extents: Where the stored base of each view lies, by digest.
        length: Rows in a full window.
        most: Take at most so many windows of a file, evenly spread; None takes all.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        views: Sequence[Step],
        extents: Mapping[Step, Mapping[str, Extent]],
        length: int,
        most: int | None = None,
    ) -> None:
        self._rows: list[tuple[Step, Shard, int, Row]] = []
        self._windows: list[np.ndarray] = []
        self._picked: dict[int, Tensor] = {}
        owners = []
        for view in views:
            located = extents[view.stored_base]
            for owner, sample in enumerate(samples):
                extent = located[sample.sha256]
                shard = open_shard(extent.shard)
                rows = shard.rows(sample.sha256, extent)
                windows = cut_windows(rows, length)
                for chosen in spread(len(windows), min(len(windows), most or len(windows))):
                    self._windows.append(len(self._rows) + np.arange(len(windows[chosen])))
                    self._rows += [
                        (view, shard, extent.start + at, rows[at]) for at in windows[chosen].tolist()
                    ]
                    owners.append(owner)
        self.owners = np.array(owners)  # each window's position in ``samples``
        self.file_labels = np.array([sample.label for sample in samples])
        self.labels = torch.from_numpy(self.file_labels[self.owners]).float()
        self.weights = torch.from_numpy(self._balanced_weights()).float()
        self._row_bytes = self._read([0]).nbytes
        fits = self._row_bytes * len(self._rows) <= RESIDENT_BYTES
        self._resident = self._read(range(len(self._rows))).to(hardware.device()) if fits else None

    def __len__(self) -> int:
        return len(self._windows)

    def inputs(self, windows: Tensor, count: int) -> Tensor:
        """``count`` rows of each of the given windows, as (windows, count, ...)."""
        if count not in self._picked:
            self._picked[count] = torch.from_numpy(pick_rows(self._windows, count))
        positions = self._picked[count][windows].flatten()
        if self._resident is None:
            values = self._read(positions.tolist())
        else:
            values = self._resident.index_select(0, positions.to(self._resident.device))
        return values.unflatten(0, (-1, count))

    def chunks(self, count: int, most: int | None = None) -> Iterator[Tensor]:
        """The inputs of all windows in order, or of at most so many, evenly spread."""
        chosen = torch.from_numpy(spread(len(self), min(len(self), most or len(self))))
        return (self.inputs(chunk, count) for chunk in chosen.split(self.chunk_size(count)))

    def chunk_size(self, count: int) -> int:
        scale = 1 if hardware.device().type == "cpu" else 8
        return max(scale * CHUNK_BYTES // (self._row_bytes * count), 1)

    def batch(self, windows: Tensor, count: int) -> Batch:
        return Batch(self.inputs(windows, count), self.labels[windows], self.weights[windows])

    def _balanced_weights(self) -> np.ndarray:
        """Both classes weigh the same, and so does every file of a class, however long."""
        files = np.bincount(self.file_labels, minlength=2)[self.file_labels]
        weights = 1 / (files * np.bincount(self.owners))[self.owners]
        return weights / weights.mean()

    def _read(self, positions: Sequence[int]) -> Tensor:
        parts = []
        for view, run in groupby((self._rows[position] for position in positions), lambda entry: entry[0]):
            entries = list(run)
            stored = to_tensor([shard.value(index) for _, shard, index, _ in entries])
            parts.append(compute(view, {view.stored_base: stored}, [row for *_, row in entries]))
        return torch.cat(parts)
