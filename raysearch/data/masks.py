"""Reads ground-truth masks: an image or, for a clip, a video or a folder of images numbered by frame."""

import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from raysearch.data.walk import files_under
from raysearch.errors import UnusableFileError, UsageError
from raysearch.media.images import read_image
from raysearch.media.kinds import kind_of
from raysearch.media.video import Video


class Mask(NamedTuple):
    """Compressed, since a worker keeps many."""

    shape: tuple[int, ...]
    bits: bytes
    area: int

    def pixels(self, shape: tuple[int, ...]) -> np.ndarray:
        """True where forged, at the size of the picture, which a published mask does not always have."""
        flat = np.unpackbits(np.frombuffer(zlib.decompress(self.bits), np.uint8), count=np.prod(self.shape))
        return cv2.resize(flat.reshape(self.shape), shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)


def true_masks(path: str | None) -> dict[int, Mask]:
    """The masks that mark anything, by frame. An image is frame 0."""
    try:
        return _true_masks(path, Path(path).stat().st_ctime_ns) if path else {}
    except (OSError, UnusableFileError) as error:
        raise UsageError(f"Cannot read the mask {path}: {getattr(error, 'strerror', error)}.") from None


@lru_cache(maxsize=4096)
def _true_masks(path: str, changed: int) -> dict[int, Mask]:
    masks = {}
    for frame, picture, lossy in _pictures(Path(path)):
        grey = np.maximum.reduce(cv2.split(picture))
        # Masks come with values of 0 and 1 too, but a lossy file's faint noise marks nothing.
        if (marked := grey > (127 if lossy else grey.max() // 2)).any():
            masks[frame] = Mask(
                marked.shape, zlib.compress(np.packbits(marked).tobytes(), 1), int(marked.sum())
            )
    return masks


def _pictures(path: Path) -> Iterator[tuple[int, np.ndarray, bool]]:
    if kind_of(path) == "video":
        with Video(path) as video:
            yield from ((index, frame, True) for index, frame in video.frames())
    elif not path.is_dir():
        yield 0, read_image(path), False
    else:
        for file in filter(kind_of, files_under(path)):
            if not (numbers := re.findall(r"\d+", file.stem)):
                raise UnusableFileError(f"{file.name} has no frame number in its name")
            yield int(numbers[-1]), read_image(file), False
