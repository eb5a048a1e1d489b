import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import norm
from sklearn import metrics

from raysearch.data import Sample
from raysearch.evaluation import objectives
from raysearch.evaluation.localization import pixel_f1
from raysearch.evaluation.metrics import auc_interval, measure
from raysearch.evaluation.scores import Calibration, combine_windows

seeds = st.integers(0, 10_000)


def draw(seed, count=60):
    random = np.random.default_rng(seed)
    labels = np.r_[0, 1, random.random(count) < 0.8].astype(int)
    return labels, random.normal(labels - 0.5)


@given(seeds)
def test_objectives_weigh_the_classes_equally(seed):
    labels, logits = draw(seed)
    weights = 1 / np.bincount(labels)[labels]
    loss = metrics.log_loss(labels, 1 / (1 + np.exp(-logits)), sample_weight=weights)
    assert objectives.log_loss(labels, logits) == pytest.approx(loss)
    assert objectives.error_rate(labels, logits) == pytest.approx(
        1 - metrics.balanced_accuracy_score(labels, logits >= 0)
    )
    precision = metrics.precision_score(labels, logits >= 0, sample_weight=weights)
    assert objectives.precision_error(labels, logits) == pytest.approx(1 - precision)


def test_measures_of_a_small_case():
    samples = [Sample(str(n), label, str(n)) for n, label in enumerate([0, 0, 0, 1, 1])]
    measured = measure(samples, np.array([0.1, 0.2, 0.6, 0.5, 0.9]), threshold=0.5)
    assert measured["confusion"] == [[2, 1], [0, 2]]
    assert (measured["auc"], measured["accuracy"], measured["recall"]) == pytest.approx((5 / 6, 0.8, 1))


def test_the_interval_covers_the_true_auc_when_files_come_in_alike_groups():
    random, true = np.random.default_rng(0), norm.cdf(1 / np.sqrt(2 * 1.01))
    groups = np.repeat(np.arange(24), 10)
    labels = groups % 2
    intervals = [
        auc_interval(labels, labels + random.normal(size=24)[groups] + random.normal(0, 0.1, 240), groups)
        for _ in range(60)
    ]
    assert sum(low <= true <= high for low, high in intervals) >= 54
    assert np.median([high - low for low, high in intervals]) < 0.45


def test_a_perfect_score_on_one_group_proves_nothing():
    labels = np.array([0, 0, 1, 1, 1])
    low, high = auc_interval(labels, labels * 1.0, np.zeros(5, int))
    assert low < 0.5 and high == 1


def test_one_forged_window_carries_a_clip_but_length_alone_does_not():
    real = np.random.default_rng(0).normal(-3, 1, 2000)
    short, long, forged = combine_windows(
        np.r_[real[:10], real, real[:9], 6], np.repeat([0, 1, 2], [10, 2000, 10])
    )
    assert real.max() > 0 > long == pytest.approx(short, abs=0.7)
    assert forged > 3


@given(seeds)
def test_calibration_keeps_the_order_even_of_useless_scores(seed):
    labels, logits = draw(seed)
    assert Calibration.fit(labels, -logits).slope > 0


def test_calibration_undoes_overconfidence_and_imbalance():
    labels, logits = draw(0, 20_000)
    calibration = Calibration.fit(labels, 5 * logits + 2)
    assert (calibration.slope, calibration.offset) == pytest.approx((0.2, -0.4), abs=0.03)


@pytest.mark.parametrize(("white", "scale"), [(255, 1), (1, 1), (255, 2)])
def test_pixel_f1_whatever_the_masks_values_or_size(tmp_path, white, scale):
    true, found = np.zeros((2, 8, 8), np.uint8)
    true[:4], found[2:4] = white, 255
    Image.fromarray(true.repeat(scale, 0).repeat(scale, 1)).save(tmp_path / "mask.png")
    sample = Sample("a.png", 1, "a", mask=str(tmp_path / "mask.png"))
    assert pixel_f1(sample, [(0, found)]) == pytest.approx(2 / 3)
    assert pixel_f1(sample, []) == 0
