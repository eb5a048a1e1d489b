import numpy as np
import pytest

from raysearch.comparison.statistics import describe, holm, rank_sum_tests, repeats_needed


def test_holm_on_a_worked_case():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("entrants", [2, 3, 5])
def test_the_repeats_needed_are_just_enough_for_the_clearest_difference(entrants):
    def smallest_p(repeats):
        samples = {str(n): 100 * n + np.arange(repeats) for n in range(entrants)}
        return min(test["p_corrected"] for test in rank_sum_tests(samples))

    assert smallest_p(repeats_needed(entrants)) < 0.05 <= smallest_p(repeats_needed(entrants) - 1)


def test_identical_results_do_not_differ():
    assert rank_sum_tests({"a": [1, 1, 1], "b": [1, 1, 1]})[0]["p_corrected"] == 1


def test_best_follows_the_direction():
    assert (
        describe([1, 2, 6], higher_is_better=True)["best"]
        == describe([1, 2, 6], higher_is_better=False)["worst"]
        == 6
    )
