"""Following each face through a clip.

Whole frames are scanned about once a second. In between, each known face is looked for by its
appearance, and the detector checks only that spot. The last few frames are held back, so that a
new face can be traced to where it entered and a stray detection dropped before anyone sees it.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from raysearch.media import appearance, boxes
from raysearch.media.detection import Evidence
from raysearch.media.faces import FaceFinder

MIN_RATE = 4  # frames a second; with fewer, faces move too far from one to the next

_HELD_FRAMES = 8
_MIN_DETECTIONS = 3
_THOROUGH_EVERY = 3  # scans, while there is no face to follow
_PATIENCE_SECONDS = 2.0  # how long a face may be out of sight and keep its track
_SETTLING_SECONDS = 0.4  # how slowly a box gives way to the detector, whose boxes jitter
_MIN_LIKENESS = 0.55
_MIN_LIKENESS_UNDETECTED = 0.7
_MAX_LIKENESS_DROP = 0.22  # from one sighting to the next; more means someone else


class TrackedFrame(NamedTuple):
    frame: int
    pixels: np.ndarray
    faces: dict[int, np.ndarray]  # box by track


def track_faces(
    frames: Iterable[tuple[int, np.ndarray]], finder: FaceFinder, rate: float
) -> Iterator[TrackedFrame]:
    """Each of `frames`, which come `rate` to the second, with its faces. Tracks count up from 0."""
    frames = iter(frames)
    opening = list(itertools.islice(frames, 2))
    if len(opening) == 1:  # a photograph gets no second chance, and can afford a thorough look
        index, pixels = opening[0]
        yield TrackedFrame(index, pixels, dict(enumerate(finder.find(pixels, thorough=True))))
        return
    tracker = _Tracker(finder, rate)
    for index, pixels in itertools.chain(opening, frames):
        tracker.add(index, pixels)
        if len(tracker.held) > _HELD_FRAMES:
            yield tracker.release()
    tracker.end_shot()
    while tracker.held:
        yield tracker.release()


class _Sighting(NamedTuple):
    box: np.ndarray  # where the face's appearance puts it
    likeness: float
    detection: np.ndarray | None


@dataclass(eq=False)
class _Track:
    box: np.ndarray
    template: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))  # pixels a frame
    likeness: float = 0.85  # at the last sighting
    detections: int = 1
    unseen: int = 0  # frames since the last sighting
    number: int | None = None

    def look(self, pixels: np.ndarray, finder: FaceFinder) -> _Sighting | None:
        expected = boxes.moved(self.box, self.velocity * (self.unseen + 1))
        box, likeness = appearance.locate(self.template, pixels, expected)
        x, y = boxes.centre(box)
        in_frame = 0 <= x < pixels.shape[1] and 0 <= y < pixels.shape[0]
        if not in_frame or likeness < max(_MIN_LIKENESS, self.likeness - _MAX_LIKENESS_DROP):
            return None
        detection = finder.find_near(pixels, box, Evidence.WEAK)
        if detection is None and likeness < _MIN_LIKENESS_UNDETECTED:
            return None
        return _Sighting(box, likeness, detection)

    def accept(self, sighting: _Sighting, pixels: np.ndarray, gain: float) -> None:
        self.velocity = (boxes.centre(sighting.box) - boxes.centre(self.box)) / (self.unseen + 1)
        self.box, self.likeness, self.unseen = sighting.box, sighting.likeness, 0
        # Only a detection renews the template, so a track cannot drift on to the background.
        if sighting.detection is not None:
            self.box = self.box + gain * (sighting.detection - self.box)
            self.template = appearance.template_of(pixels, self.box)
            self.detections += 1


@dataclass
class _HeldFrame:
    index: int
    pixels: np.ndarray
    starts_shot: bool
    faces: dict[_Track, np.ndarray] = field(default_factory=dict)

    def is_free(self, box: np.ndarray) -> bool:
        return not any(boxes.coincide(box, face) for face in self.faces.values())


class _Tracker:
    def __init__(self, finder: FaceFinder, rate: float) -> None:
        self.held: deque[_HeldFrame] = deque()
        self._finder = finder
        self._gain = 1 - math.exp(-1 / (rate * _SETTLING_SECONDS))
        self._patience = rate * _PATIENCE_SECONDS
        self._scan_every = min(math.ceil(rate), _HELD_FRAMES)
        self._tracks: list[_Track] = []
        self._numbers = itertools.count()
        self._thumbnail: np.ndarray | None = None
        self._frames = self._empty_scans = self._unscanned = 0

    def add(self, index: int, pixels: np.ndarray) -> None:
        previous, self._thumbnail = self._thumbnail, appearance.thumbnail_of(pixels)
        frame = _HeldFrame(index, pixels, previous is None or appearance.is_cut(previous, self._thumbnail))
        if frame.starts_shot:
            self.end_shot()
        self.held.append(frame)
        self._frames += 1
        self._unscanned += 1
        self._follow(self._tracks, frame)
        just_lost = any(track.unseen == 1 for track in self._tracks)
        self._tracks = [track for track in self._tracks if track.unseen <= self._patience]
        # A short clip has few scans in which to show a difficult face.
        slow_start = not self._tracks and self._frames <= _HELD_FRAMES
        if frame.starts_shot or just_lost or slow_start or self._unscanned >= self._scan_every:
            self._scan()

    def release(self) -> TrackedFrame:
        """The oldest held frame, with the tracks that have proved themselves by now."""
        frame = self.held.popleft()
        needed = min(_MIN_DETECTIONS, math.ceil(self._frames / 3))
        faces = {}
        for track, box in frame.faces.items():
            if track.number is None and track.detections >= needed:
                track.number = next(self._numbers)
            if track.number is not None:
                faces[track.number] = box
        return TrackedFrame(frame.index, frame.pixels, dict(sorted(faces.items())))

    def end_shot(self) -> None:
        if self._unscanned:
            self._scan()
        self._tracks = []

    def _follow(self, tracks: list[_Track], frame: _HeldFrame) -> None:
        """Move tracks on to a frame. Where two claim one face, the better likeness has it."""
        sightings = {track: seen for track in tracks if (seen := track.look(frame.pixels, self._finder))}
        for track in sorted(tracks, key=lambda t: -sightings[t].likeness if t in sightings else 0):
            if track in sightings and frame.is_free(sightings[track].box):
                track.accept(sightings[track], frame.pixels, self._gain)
                frame.faces[track] = track.box
            else:
                track.unseen += 1

    def _scan(self) -> None:
        """Start a track for each face in the newest frame that has none."""
        frame = self.held[-1]
        thorough = self._empty_scans % _THOROUGH_EVERY == 1
        for box in self._finder.find(frame.pixels, thorough=thorough):
            if frame.is_free(box):
                track = _Track(box, appearance.template_of(frame.pixels, box))
                frame.faces[track] = box
                self._tracks.append(track)
                self._trace_back(track)
        self._empty_scans = 0 if frame.faces else self._empty_scans + 1
        self._unscanned = 0

    def _trace_back(self, track: _Track) -> None:
        """Add a new track to the earlier frames of its shot that are still held."""
        backwards = _Track(track.box, track.template)
        for later, frame in itertools.pairwise(reversed(self.held)):
            if later.starts_shot or backwards.unseen:
                break
            self._follow([backwards], frame)
            if backwards in frame.faces:
                frame.faces[track] = frame.faces.pop(backwards)
                track.velocity = -backwards.velocity
        track.detections = backwards.detections
