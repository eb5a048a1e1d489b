"""Any video as a stream of upright RGB frames, numbered as ffmpeg numbers them."""

from pathlib import Path
from typing import Self

import cv2

from raysearch.errors import UnusableFileError
from raysearch.media.containers import inspect_container
from raysearch.media.indexed import open_indexed, read_by_keyframe
from raysearch.media.limits import check_file, check_size
from raysearch.media.sequential import Frames, open_capture, read_in_sequence

_MAX_FPS = 500  # a higher figure is the container's clock, not a frame rate


class Video:
    """An open video. `fps` is the mean frame rate and `size` the upright (width, height).

    decord reads what it can read exactly and in little memory; OpenCV reads the rest in sequence.
    Open a video in the process that reads it: a decoder does not survive a fork.
    """

    def __init__(self, path: str | Path) -> None:
        path = Path(path).absolute()  # FFmpeg would take a relative `name:x.mp4` for a protocol
        check_file(path)
        container = inspect_container(path)
        if container.cut_short:
            raise UnusableFileError("the video is cut short")
        self._path = path
        with open_capture(path) as capture:
            self.size = (
                int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
                int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
            )
            check_size(*self.size)
            self.fps = _frame_rate(capture)
        self._reader = open_indexed(path, container, self.size[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._reader = None

    def frames(self, step: int = 1, limit: int | None = None) -> Frames:
        """Every `step`-th of the first `limit` frames, as (index, uint8 (H, W, 3))."""
        if step < 1 or (limit is not None and limit < 1):
            raise ValueError(f"step and limit must be at least 1, got step={step} and limit={limit}")
        if self._reader is None:
            yield from read_in_sequence(self._path, 0, step, limit)
            return
        count = min(len(self._reader), limit or len(self._reader))
        start = 0
        for index, frame in read_by_keyframe(self._reader, range(0, count, step), self.size):
            yield index, frame
            start = index + step
        if start < count:  # decord declined, or gave up on the way
            yield from read_in_sequence(self._path, start, step, limit, expected=count)


def _frame_rate(capture: cv2.VideoCapture) -> float:
    """The declared rate or, where there is none, that of the first frames."""
    if 0 < (declared := capture.get(cv2.CAP_PROP_FPS)) <= _MAX_FPS:
        return declared
    times = [capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 for _ in range(30) if capture.grab()]
    return (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] else 25.0
