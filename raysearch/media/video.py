"""Any video as a stream of upright RGB frames, numbered as ffmpeg numbers them.

decord reads the files that it can seek in exactly. OpenCV reads the others in sequence.
"""

import contextlib
import itertools
import os
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from raysearch.errors import UnusableFileError
from raysearch.media.containers import inspect_container
from raysearch.media.limits import check_file, check_size

Frames = Iterator[tuple[int, np.ndarray]]

_BATCH_BYTES = 128 << 20  # the most that decord may hold in decoded frames
_DECORD_MIN_WIDTH = 97  # at and below 96 it takes a row's padding for more channels
_MAX_FPS = 500  # a higher figure is the container's clock, not a frame rate
_MAX_BAD_PACKETS = 250  # in a row, before the stream is taken to have ended
_MIN_DECODED_SHARE = 0.9


class Video:
    """An open video. `fps` is the mean frame rate and `size` the upright (width, height).

    with Video(path) as video:
        for index, frame in video.frames(step=8):
            ...

    Open it in the process that reads it: a decoder does not survive a fork.
    """

    def __init__(self, path: str | Path) -> None:
        path = Path(path).absolute()  # FFmpeg would take a relative `name:x.mp4` for a protocol
        check_file(path)
        container = inspect_container(path)
        if container.cut_short:
            raise UnusableFileError("the video is cut short")
        self._path = str(path)
        with _capture(self._path) as capture:
            self.size = (
                int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
                int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
            )
            check_size(*self.size)
            self.fps = _frame_rate(capture)
        seekable = container.family in ("mp4", "matroska") and self.size[0] >= _DECORD_MIN_WIDTH
        self._reader = _open_decord(self._path) if seekable else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._reader = None

    def frames(self, step: int = 1, limit: int | None = None) -> Frames:
        """Every `step`-th of the first `limit` frames, as (index, uint8 (H, W, 3))."""
        if step < 1 or (limit is not None and limit < 1):
            raise ValueError(f"step and limit must be at least 1, got step={step} and limit={limit}")
        if self._reader is None:
            yield from _read_in_sequence(self._path, 0, step, limit)
            return
        count = min(len(self._reader), limit or len(self._reader))
        start = 0
        for index, frame in _read_by_keyframe(self._reader, range(0, count, step), self.size):
            yield index, frame
            start = index + step
        if start < count:
            yield from _read_in_sequence(self._path, start, step, limit, expected=count)


def _open_decord(path: str) -> Any:
    """A decord reader, or None if its index of the file cannot be trusted."""
    import decord  # late, because loading it before CUDA has started is reported to crash

    decord.logging.set_level(decord.logging.QUIET)
    try:
        reader = decord.VideoReader(path, num_threads=1, fault_tol=1)
    except (decord.DECORDError, RuntimeError, AssertionError):
        return None
    # Frames before time zero were trimmed away; decord counts them but cannot return them.
    times = reader.get_frame_timestamp(range(len(reader)))[:, 0]
    sound = times[0] == 0 and (np.diff(times) > 0).all() and reader.get_key_indices()[:1] == [0]
    return reader if sound else None


def _read_by_keyframe(reader: Any, indices: range, size: tuple[int, int]) -> Frames:
    """Frames through decord, for as long as it can supply them within the memory budget.

    Left alone, decord decodes ahead without limit, and only a seek stops it. So the frames between
    two keyframes are fetched in one go and the reader is parked, which decodes nothing twice.
    """
    import decord

    keyframes = reader.get_key_indices()
    for _, group in itertools.groupby(indices, lambda index: bisect_right(keyframes, index)):
        wanted = list(group)
        if len(wanted) * size[0] * size[1] * 3 > _BATCH_BYTES:
            return
        try:
            batch = deque((index, reader[index].asnumpy()) for index in wanted)
            reader.seek(0)
        except (decord.DECORDError, decord.DECORDLimitReachedError, RuntimeError):
            return
        while batch:
            yield batch.popleft()


def _read_in_sequence(path: str, start: int, step: int, limit: int | None, expected: int = 1) -> Frames:
    """Frames through OpenCV. Like ffmpeg, it passes over packets that cannot be decoded."""
    count = 0
    with _capture(path) as capture:
        while count != limit and any(capture.grab() for _ in range(_MAX_BAD_PACKETS)):
            if count >= start and count % step == 0:
                converted, frame = capture.retrieve()
                if not converted:
                    raise UnusableFileError(f"the video is damaged at frame {count}")
                yield count, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, dst=frame)
            count += 1
    if count < _MIN_DECODED_SHARE * expected:
        raise UnusableFileError(f"the video is damaged: {count or 'none'} of its frames can be decoded")


@contextlib.contextmanager
def _capture(path: str) -> Iterator[cv2.VideoCapture]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # FFmpeg's "quiet"
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    cv2.utils.logging.setLogLevel(level)
    try:
        if not capture.isOpened():
            raise UnusableFileError("not a video in a known format, or its header is damaged")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield capture
    finally:
        capture.release()


def _frame_rate(capture: cv2.VideoCapture) -> float:
    """The declared rate or, where there is none, that of the first frames."""
    if 0 < (declared := capture.get(cv2.CAP_PROP_FPS)) <= _MAX_FPS:
        return declared
    times = [capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 for _ in range(30) if capture.grab()]
    return (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] else 25.0
