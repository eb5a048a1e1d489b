from collections import defaultdict

import numpy as np
import pytest

from raysearch.media.faces import FaceFinder
from raysearch.media.tracking import track_faces
from tests.media.scenes import miss, scene


def tracks_in(frames, finder, rate=4):
    """For each track in turn, its box by frame."""
    tracks = defaultdict(dict)
    for index, _, faces in track_faces(enumerate(frames), finder, rate):
        for track, box in faces.items():
            tracks[track][index] = box
    assert list(tracks) == list(range(len(tracks)))
    return list(tracks.values())


@pytest.mark.parametrize("height", [70, 130], ids=["one-hides-the-other", "side-by-side"])
def test_people_who_cross_are_not_mixed_up(finder, height):
    places = [((50 + 15 * i, 60), (350 - 15 * i, height)) for i in range(21)]
    tracks = tracks_in([scene(*both) for both in places], finder)
    assert len(tracks) == 2
    for track in tracks:
        person = int(miss(track[0], places[0][1]) < 10)
        assert 20 in track
        assert all(miss(box, places[index][person]) < 10 for index, box in track.items())


@pytest.mark.parametrize("entry", [1, 10, 17])
def test_a_face_is_traced_back_to_where_it_entered(finder, entry):
    frames = [scene((100, 100), (300, 100) if i >= entry else None) for i in range(20)]
    assert [list(track) for track in tracks_in(frames, finder)] == [[*range(20)], [*range(entry, 20)]]


def test_a_cut_starts_a_new_track(finder):
    frames = [scene((200, 100), seed=int(i >= 7)) for i in range(14)]
    assert [list(track) for track in tracks_in(frames, finder)] == [[*range(7)], [*range(7, 14)]]


def test_someone_else_in_the_same_place_starts_a_new_track(finder):
    frames = [scene((200, 100))] * 7 + [scene(None, (200, 100))] * 7
    assert [list(track) for track in tracks_in(frames, finder)] == [[*range(7)], [*range(7, 14)]]


def test_a_face_that_is_briefly_hidden_keeps_its_track(finder):
    visible = [*range(6), *range(9, 16)]
    (track,) = tracks_in([scene((200, 100) if i in visible else None) for i in range(16)], finder)
    assert list(track) == visible


def test_a_stray_detection_is_no_track(finder):
    assert tracks_in([scene((200, 100) if i == 4 else None) for i in range(12)], finder) == []


def test_missed_detections_are_bridged():
    class Blinking(FaceFinder):
        def find_near(self, frame, box, evidence):
            return None if any(frame is f for f in frames[5:13]) else super().find_near(frame, box, evidence)

    frames = [scene((60 + 10 * i, 100)) for i in range(16)]
    (track,) = tracks_in(frames, Blinking("viola-jones"))
    assert all(miss(track[i], (60 + 10 * i, 100)) < 6 for i in range(16))


def test_boxes_are_smoother_than_detections(finder):
    rng = np.random.default_rng(0)
    frames = [
        (scene((100 + 2 * i, 100)) * 0.9 + rng.uniform(0, 25, (200, 400, 1))).astype(np.uint8)
        for i in range(24)
    ]
    (track,) = tracks_in(frames, finder, rate=30)
    detections = [finder.find(frame)[0] for frame in frames]
    assert np.diff(list(track.values()), 2, axis=0).std() < np.diff(detections, 2, axis=0).std() / 2


def test_few_frames_are_held_back(finder):
    frames = enumerate([scene((200, 100))] * 100)
    assert next(track_faces(frames, finder, rate=4)).faces
    assert next(frames)[0] < 12
