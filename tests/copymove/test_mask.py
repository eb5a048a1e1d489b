import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raysearch.copymove import EVIDENCE_SIZE, FEATURES, Copy, copy_mask
from raysearch.copymove.geometry import translation

SHAPE = (150, 250)


def square(offset=(100, 20)):
    """A strong square with a hole and a weak rim, covering x and y from 20 to 59."""
    evidence = np.zeros((EVIDENCE_SIZE, EVIDENCE_SIZE), np.uint8)
    evidence[10:50, 10:50] = 100
    evidence[15:45, 15:45] = 250
    evidence[25:35, 25:35] = 0
    return Copy(np.zeros(len(FEATURES), np.float32), translation(*offset), evidence, translation(10, 10))


def test_both_sides_are_drawn_without_holes():
    expected = np.zeros(SHAPE, np.uint8)
    expected[20:60, 20:60] = expected[40:80, 120:160] = 255
    assert np.array_equal(copy_mask([square()], SHAPE, grow=0), expected)


def test_threshold_and_grow_set_the_width():
    def width(**settings):
        return np.count_nonzero(copy_mask([square()], SHAPE, **settings)[35])

    assert width(threshold=0.6, grow=0) == 30
    assert width(threshold=0.3, grow=3) == 46
    assert width(threshold=1, grow=3) == 0


def test_no_copies_give_a_blank_mask():
    assert np.array_equal(copy_mask([], (*SHAPE, 3)), np.zeros(SHAPE))


@given(st.integers(-300, 300), st.integers(-300, 300))
def test_a_side_beyond_the_border_is_cut_off(x, y):
    rows, columns = np.indices(SHAPE)
    sides = [(abs(columns - dx - 39.5) < 20) & (abs(rows - dy - 39.5) < 20) for dx, dy in ((0, 0), (x, y))]
    mask = copy_mask([square((x, y))], SHAPE, grow=0) > 0
    assert np.array_equal(mask, sides[0] | sides[1])
