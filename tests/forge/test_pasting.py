import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from raysearch.errors import UnusableFileError, UsageError
from raysearch.forge import BLENDINGS, TRANSFORMS, copy_move
from raysearch.forge.shapes import random_outline

CAT = data.chelsea()
seeds = st.integers(0, 2**32 - 1)


def regions(forgery):
    """The pixels of each connected part of the mask, cropped, and black outside the part."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(forgery.mask)
    return [
        (forgery.image * (labels == label)[..., None])[y : y + height, x : x + width]
        for label, (x, y, width, height, _) in zip(range(1, count), boxes[1:], strict=True)
    ]


@given(seeds, st.floats(100, 1e6))
def test_an_outline_covers_the_area_asked_for(seed, area):
    outline = random_outline(area, np.random.default_rng(seed))
    assert cv2.contourArea(outline.astype(np.float32)) == pytest.approx(area, rel=1e-3)


@given(seeds, st.sampled_from(TRANSFORMS), st.sampled_from(BLENDINGS))
def test_only_the_copy_changes_and_the_mask_also_holds_its_source(seed, transform, blending):
    original = CAT.copy()
    forgery = copy_move(original, np.random.default_rng(seed), transforms=[transform], blendings=[blending])
    changed = (forgery.image != CAT).any(axis=2)
    assert np.array_equal(original, CAT)
    assert forgery.method == transform
    assert set(np.unique(forgery.mask)) == {0, 255}
    assert not changed[forgery.mask == 0].any()
    assert 0.2 < changed[forgery.mask > 0].mean() < 0.75


@pytest.mark.parametrize(("transform", "undo"), [("move", np.asarray), ("mirror", np.fliplr)])
def test_a_hard_paste_repeats_its_source_exactly(transform, undo):
    forgery = copy_move(CAT, np.random.default_rng(0), transforms=[transform], blendings=["hard"])
    first, second = regions(forgery)
    assert np.array_equal(first, undo(second))


def test_area_sets_the_size_of_the_source():
    forgery = copy_move(CAT, np.random.default_rng(0), transforms=["move"], area=(0.04, 0.04))
    assert (forgery.mask > 0).mean() == pytest.approx(0.08, rel=0.1)


@pytest.mark.parametrize(("image", "reason"), [(CAT[:20], "too small"), (np.zeros_like(CAT), "too flat")])
def test_an_image_that_cannot_hold_a_copy_is_refused(image, reason):
    with pytest.raises(UnusableFileError, match=reason):
        copy_move(image, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transforms": ["rotat"]}, "Did you mean 'rotate'"),
        ({"transforms": "move"}, "list of at least one transform"),
        ({"blendings": []}, "list of at least one blending"),
        ({"area": (0.1, 0.9)}, "area must be"),
    ],
)
def test_wrong_options_are_explained(options, message):
    with pytest.raises(UsageError, match=message):
        copy_move(CAT, np.random.default_rng(0), **options)
