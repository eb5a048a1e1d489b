import io

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from raysearch.copymove import EVIDENCE_SIZE, FEATURES, MAX_COPIES, copy_mask, find_copies, matching
from raysearch.copymove.alignment import Aligner
from raysearch.copymove.geometry import Proposal, translation
from raysearch.forge import TRANSFORMS, copy_move

CAT = data.chelsea()


def jpeg(rgb, quality):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def paste(rgb, source, *targets, size=60, flip=np.asarray):
    """Copy the square whose top left is `source`, (x, y), and give the true mask too."""
    forged, mask = rgb.copy(), np.zeros(rgb.shape[:2], bool)
    first, *others = (np.s_[y : y + size, x : x + size] for x, y in (source, *targets))
    mask[first] = True
    for other in others:
        forged[other], mask[other] = flip(rgb[first]), True
    return forged, mask


def f1(copies, truth):
    found, truth = copy_mask(copies, truth.shape) > 0, truth > 0
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_finds_each_kind_of_copy_after_compression(transform):
    forgery = copy_move(CAT, np.random.default_rng(0), transforms=[transform], area=(0.04, 0.05))
    assert f1(find_copies(jpeg(forgery.image, 75))[:1], forgery.mask) > 0.9


def test_finds_a_copy_that_is_mirrored_and_turned():
    forged, mask = paste(CAT, (140, 90), (330, 200), size=70, flip=lambda patch: patch.swapaxes(0, 1))
    assert f1(find_copies(jpeg(forged, 85))[:1], mask) > 0.9


@pytest.mark.parametrize("flip", [np.asarray, np.fliplr, np.flipud])
def test_finds_a_copy_of_nothing_but_grain(flip):
    sky = np.random.default_rng(0).normal(180, 1.5, (200, 300, 1)).repeat(3, axis=2).astype(np.uint8)
    forged, mask = paste(sky, (20, 30), (201, 113), flip=flip)
    assert f1(find_copies(jpeg(forged, 95))[:1], mask) > 0.85


def test_finds_the_exact_offset_of_a_small_copy():
    forged, _ = paste(CAT, (100, 200), (303, 51), size=24)
    transform = find_copies(forged)[0].transform
    if transform[0, 2] < 0:
        transform = np.linalg.inv(transform)
    assert transform @ (112, 212, 1) == pytest.approx((315, 63, 1), abs=0.1)


def test_finds_several_copies_each_once():
    forged, first = paste(CAT, (140, 90), (20, 220), (370, 20))
    forged, second = paste(forged, (230, 210), (350, 190))
    # A region pasted twice makes three pairs.
    assert f1(find_copies(jpeg(forged, 85))[:4], first | second) > 0.9


def test_a_repeated_texture_is_traced_after_a_copy():
    grain = np.random.default_rng(0).integers(256, size=(20, 20), dtype=np.uint8)
    grey = paste(CAT, (140, 90), (330, 20), size=70)[0][..., 0]
    grey = np.vstack([jpeg(grey, 60), np.tile(grain, (15, 23))[:, : grey.shape[1]]])
    points = np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1).T
    copy = Proposal(translation(190, -70), (150, 100) + points * 50)
    texture = Proposal(translation(20, 0), (20, 320) + points * (380, 260))
    aligner = Aligner(grey)
    assert aligner.screen(copy)[0] > aligner.screen(texture)[0] > 0


def test_a_large_image_is_answered_in_its_own_coordinates(monkeypatch):
    monkeypatch.setattr(matching, "_MAX_PIXELS", 150_000)
    monkeypatch.setattr(matching, "_KEYPOINT_PIXELS", 80_000)
    forged, mask = paste(cv2.resize(CAT, None, fx=2, fy=2), (280, 180), (651, 403), size=140, flip=np.rot90)
    assert f1(find_copies(forged)[:1], mask) > 0.9


def test_a_strip_longer_than_opencv_can_warp_is_searched():
    strip = cv2.resize(
        np.random.default_rng(0).integers(256, size=(3, 4200, 3), dtype=np.uint8), (33_600, 26)
    )
    strip[:, 33_000:33_200] = strip[:, 1000:1200]
    assert copy_mask(find_copies(strip)[:1], strip.shape)[13, [1100, 20_000, 33_100]].tolist() == [
        255,
        0,
        255,
    ]


def test_features_rank_a_copy_above_look_alikes():
    untouched = [
        data.astronaut(),
        data.rocket(),
        np.dstack([data.brick()] * 3),
        np.dstack([data.coins()] * 3),
    ]
    alike = np.array([copy.features for rgb in untouched for copy in find_copies(jpeg(rgb, 85))])
    true = find_copies(jpeg(paste(CAT, (140, 90), (330, 200))[0], 85))[0].features
    assert (true > np.median(alike, axis=0)).all()
    assert ((true - alike) / alike.std(axis=0)).sum(axis=1).min() > 2


def test_the_result_repeats_exactly_and_has_fixed_shapes():
    forged = jpeg(paste(data.rocket(), (290, 250), (40, 330))[0], 80)
    copies = find_copies(forged)
    np.testing.assert_equal(find_copies(forged), copies)
    assert 1 < len(copies) <= MAX_COPIES
    for copy in copies:
        assert [array.shape for array in copy] == [(len(FEATURES),), (3, 3), (EVIDENCE_SIZE,) * 2, (3, 3)]


@pytest.mark.parametrize("rgb", [CAT[:0], CAT[:1, :1], CAT[:12], np.zeros_like(CAT), np.full_like(CAT, 255)])
def test_a_tiny_or_blank_image_has_no_candidates(rgb):
    assert find_copies(rgb) == []


@settings(max_examples=25)
@given(st.integers(1, 150), st.integers(1, 150), st.integers(1, 40), st.integers(1, 8), st.integers(2, 256))
def test_any_tiled_pattern_gives_finite_candidates(height, width, period, zoom, levels):
    tile = np.random.default_rng(period).integers(levels, size=(period, period, 3), dtype=np.uint8)
    rgb = tile[np.arange(height)[:, None] // zoom % period, np.arange(width) // zoom % period]
    copies = find_copies(rgb)
    assert len(copies) <= MAX_COPIES
    assert all(np.isfinite(array).all() for copy in copies for array in copy)
    assert copy_mask(copies, rgb.shape).any() == bool(copies)


@pytest.mark.parametrize("image", [CAT[..., 0], CAT / 255])
def test_other_arrays_are_refused(image):
    with pytest.raises(ValueError, match=r"uint8 \(H, W, 3\)"):
        find_copies(image)
