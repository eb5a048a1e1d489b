"""Lists the files that a user means by a folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from raysearch.errors import UsageError
from raysearch.media.kinds import is_litter, kind_of


def files_under(root: Path) -> Iterator[Path]:
    """Every file below ``root`` but system litter, in a fixed order, following each linked folder once."""
    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_litter(name))
        yield from (Path(folder, name) for name in sorted(names) if not is_litter(name))


def media_at(paths: Iterable[str | Path]) -> Iterator[str]:
    """Each path that is not a folder, as given, and the images and videos in each that is."""
    for path in paths:
        if not Path(path).is_dir():
            yield str(path)
        elif media := [str(file) for file in files_under(Path(path)) if kind_of(file)]:
            yield from media
        else:
            raise UsageError(f"{path} holds no image or video.")


def _refuse(error: OSError) -> None:
    raise UsageError(f"Cannot list {error.filename}: {error.strerror}.") from error
