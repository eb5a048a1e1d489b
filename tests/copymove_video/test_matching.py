import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raysearch.copymove_video import FEATURES, FINDING, find_copies, frame_mask
from tests.copymove_video.scenes import (
    FIRE,
    LENGTH,
    burning,
    compressed,
    crossed,
    filmed,
    panned,
    still,
    texture,
)

CLEAR = 2.0  # a feature above this is plainly a copy
TIME = np.arange(LENGTH)
SWING = np.sin(2 * np.pi * TIME / 16)
WHOLE, WALL, ELSEWHERE = np.s_[:, :], np.s_[40:88, 60:108], np.s_[35:83, 109:157]


def findings_of(frames, **options):
    return np.array(list(find_copies(frames, **options)), FINDING)


def pasted(frames, source, target):
    """The frames with one block of them copied onto another, and the true masks."""
    forged, truth = frames.copy(), np.zeros(frames.shape[:3], bool)
    forged[target] = frames[source]
    truth[source] = truth[target] = True
    return forged, truth


def f1(found, truth):
    return 2 * np.sum(found & truth) / (found.sum() + truth.sum())


COPIES = {
    "repeated frames": (np.s_[4:16, *WHOLE], np.s_[30:42, *WHOLE], "replayed"),
    "a clip played twice": (np.s_[:24, *WHOLE], np.s_[24:, *WHOLE], "replayed"),
    "a region from a later time": (np.s_[30:42, *FIRE], np.s_[4:16, *FIRE], "novel"),
    "a moving region from another place": (np.s_[:, *FIRE], np.s_[:, *ELSEWHERE], "novel"),
    "a region from another place and time": (np.s_[4:16, *FIRE], np.s_[30:42, *ELSEWHERE], "novel"),
    "a still region throughout": (np.s_[:, *WALL], np.s_[:, *ELSEWHERE], "exact"),
    "a still region for a while": (np.s_[10:30, *WALL], np.s_[10:30, *ELSEWHERE], "sudden"),
    "a mirrored region": (np.s_[:, 40:88, 107:59:-1], np.s_[:, *ELSEWHERE], "exact"),
}


@pytest.mark.parametrize(("source", "target", "feature"), COPIES.values(), ids=COPIES)
def test_finds_and_draws_a_copy_after_compression(source, target, feature, tmp_path):
    scene = burning()
    scene[:, 70:, 130:] = texture((LENGTH, 26, 30), 5)  # which tells a replayed region from a repeated frame
    forged, truth = pasted(filmed(scene), source, target)
    findings = findings_of(compressed(forged, tmp_path))
    flagged = findings["features"][:, FEATURES.index(feature)] > CLEAR
    assert f1(flagged, truth.any(axis=(1, 2))) > 0.9
    assert f1(np.stack([frame_mask(finding) > 0 for finding in findings]), truth) > 0.7


def test_a_blank_patch_is_found_by_its_seam_and_drawn_without_a_source(tmp_path):
    scene = burning()
    scene[:, :, 100:] = 230
    forged, _ = pasted(filmed(scene), np.s_[10:30, *ELSEWHERE], np.s_[10:30, 30:78, 30:78])
    findings = findings_of(compressed(forged, tmp_path))
    assert np.flatnonzero(findings["features"].max(axis=1) > CLEAR).tolist() == list(range(10, 30))
    mask = frame_mask(findings[20])
    assert mask[40:70, 40:70].all()
    assert not mask[:, 100:].any()


def test_finds_repeated_frames_under_a_moving_camera(tmp_path):
    scene = panned(zip(2.3 * TIME, 0.4 * TIME, strict=True))
    forged, truth = pasted(filmed(scene), np.s_[4:16], np.s_[30:42])
    flagged = findings_of(compressed(forged, tmp_path))["features"].max(axis=1) > CLEAR
    assert f1(flagged, truth.any(axis=(1, 2))) > 0.9


def captioned():
    scene = burning()
    scene[10:30, 60:90, 70:150] = texture((30, 80), 7, smoothness=1) * 2 - 128
    return filmed(scene)


def look_alikes():
    scene = burning()
    scene[:, *ELSEWHERE] = 0.8 * scene[:, *WALL] + 0.6 * (texture((48, 48), 9) - 128) + 25
    return filmed(scene)


def pumping():
    """The floor's faint grain is lost at one keyframe, and back at the next."""
    scene = burning()
    scene[:, 40:, 80:] = 128 + (texture((56, 80), 3, smoothness=1) - 128) / 5
    scene[16:32, 40:, 80:] = 128 + (scene[16:32, 40:, 80:] - 128) / 3
    return filmed(scene)


INNOCENT = {
    "quality that changes at keyframes": pumping,
    "a still background": lambda: filmed(burning()),
    "no noise at all": lambda: filmed(still(length=1)).repeat(LENGTH, axis=0),
    "a doubled frame rate": lambda: filmed(burning(length=24)).repeat(2, axis=0),
    "a frame rate raised six times": lambda: filmed(burning(length=8)).repeat(6, axis=0),
    "a pan by whole pixels": lambda: filmed(panned((3 * t, 0) for t in TIME)),
    "a pan by fractions": lambda: filmed(panned((1.25 * t, 0.5 * t) for t in TIME)),
    "a camera that sways": lambda: filmed(panned((20 + 9 * s, 20 + 4 * s) for s in SWING)),
    "a camera that shakes": lambda: filmed(
        panned(np.random.default_rng(0).integers(5, size=(LENGTH, 2)) * 1.0)
    ),
    "a passing object": lambda: filmed(crossed(2.5 * TIME)),
    "a pendulum": lambda: filmed(crossed(60 + 50 * SWING)),
    "a cut and a cut back": lambda: filmed(np.concatenate([burning()[:16], burning(3)[:16], burning()[32:]])),
    "a caption": captioned,
    "look-alikes": look_alikes,
}


@pytest.mark.parametrize("clip", INNOCENT.values(), ids=INNOCENT)
def test_what_repeats_innocently_gives_little_evidence(clip, tmp_path):
    assert findings_of(compressed(clip(), tmp_path))["features"].max() < CLEAR / 20


@pytest.mark.parametrize("length", [60, 61, 100])
def test_a_long_clip_is_matched_across_the_ends_of_its_spans(length):
    forged, truth = pasted(filmed(burning(length=length)), np.s_[-28:-18], np.s_[-12:-2])
    flagged = findings_of(forged, reach=20)["features"].max(axis=1) > CLEAR
    assert len(flagged) == length
    assert f1(flagged, truth.any(axis=(1, 2))) > 0.9


@settings(max_examples=25)
@given(
    st.integers(1, 9),
    st.sampled_from([1, 5, 32, 47, 90]),
    st.sampled_from([2, 32, 33, 70]),
    st.integers(1, 256),
)
def test_any_small_or_flat_clip_gets_a_finding_for_each_frame(length, height, width, levels):
    frames = np.random.default_rng(levels).integers(levels, size=(length, height, width, 3), dtype=np.uint8)
    findings = findings_of(frames)
    assert findings["features"].shape == (length, len(FEATURES))
    assert ((findings["features"] >= 0) & (findings["features"] < CLEAR)).all()
    assert frame_mask(findings[0]).shape == (height, width)
    assert findings.tobytes() == findings_of(frames).tobytes()
