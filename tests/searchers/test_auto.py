"""The default searcher, beyond what all searchers promise."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from scipy.optimize import approx_fprime
from scipy.stats import norm

import searchers
from benchmarks.searchers import problems, synthetic
from benchmarks.searchers.runs import Run
from searchers._auto.model import MAX_ROWS, Model, warp
from searchers._auto.prior import KernelPrior
from searchers._domains import read_space
from searchers._gaussian_process import Process, log_expected_improvement
from tests.searchers.driver import SPACE, CurveDriver, Driver, bowl, bowl_curve, distinct, make


def searched(workers=1, objective=bowl_curve, epochs=None, **options):
    driver = CurveDriver(
        make("auto", **{"budget": 15, "max_epochs": 20, **options}), objective, workers, epochs
    )
    driver.run()
    return driver


@pytest.mark.parametrize(
    ("max_epochs", "milestones"), [(None, ()), (1, (1,)), (2, (1, 2)), (3, (1, 2, 3)), (30, (3, 8, 15, 30))]
)
def test_milestones(max_epochs, milestones):
    searcher = make("auto", max_epochs=max_epochs)
    assert searcher.milestones == milestones
    assert (type(searcher.scheduler()) is FIFOScheduler) == (len(milestones) < 2)


@pytest.mark.parametrize(("workers", "max_epochs"), [(1, 20), (8, 20), (2, 3)])
def test_stopping_buys_more_trials_within_the_budget(workers, max_epochs):
    driver = searched(workers, max_epochs=max_epochs)
    assert 14 * max_epochs < driver.epochs_spent() <= 15 * max_epochs
    assert len(driver.configs) > 20
    assert min(map(bowl, driver.fully_trained())) < 0.1


def test_stops_fewer_trials_when_their_number_is_capped():
    told_by_tune = searchers.create("auto", seed=0, budget=30, max_epochs=20)
    told_by_tune.set_search_properties("loss", "min", SPACE, num_samples=30)
    capped = CurveDriver(told_by_tune, bowl_curve)
    assert capped.run() == searched(budget=30, max_trials=30).configs

    def epochs_of_first_trials(driver):
        return sum(max(curve) for _, curve in list(driver.trials.values())[:30])

    assert epochs_of_first_trials(searched(budget=30)) < epochs_of_first_trials(capped) < 30 * 20


def test_reports_between_the_milestones_change_nothing():
    assert searched(epochs=range(1, 21)).trials.keys() == searched().trials.keys()


def test_a_report_that_skips_a_milestone_stands_in_for_it():
    assert {max(curve) for _, curve in searched(epochs=(3, 20)).trials.values()} == {3, 20}


def test_without_its_scheduler_it_pays_for_full_trainings():
    driver = CurveDriver(make("auto", budget=15, max_epochs=20), bowl_curve)
    driver.searcher.should_stop = lambda trial_id: False
    assert distinct(driver.run()) == len(driver.fully_trained()) == 15


def test_given_points_are_trained_in_full_however_bad():
    given = [{"x": 0.4, "lr": 1e-3, "width": 70}, {"x": -1.0, "lr": 1.0, "width": 1}]
    assert searched(points_to_evaluate=given).fully_trained()[:2] == given


def test_builds_on_a_good_given_point():
    space = {f"x{j}": tune.uniform(0, 1) for j in range(6)}

    def narrow_well(config):
        return -math.exp(-10 * sum((x - 0.3) ** 2 for x in config.values()))

    given = dict.fromkeys(space, 0.37)
    configs = Driver(make("auto", space, budget=40, points_to_evaluate=[given]), narrow_well).run()
    assert min(map(narrow_well, configs)) < -0.95 < narrow_well(given)


def test_stops_a_diverged_trial_at_the_first_milestone():
    driver = searched(
        objective=lambda config, epoch: math.nan if config["x"] < 0 else bowl_curve(config, epoch)
    )
    assert {max(curve) for config, curve in driver.trials.values() if config["x"] < 0} == {2}


@pytest.mark.parametrize("first_budget", [2, 15])
def test_a_replayed_search_pays_only_for_the_epochs_it_ran(first_budget):
    before = searched(budget=first_budget)
    searcher = make("auto", budget=25, max_epochs=20)
    for config, curve in before.trials.values():
        searcher.add_evaluated_point(config, curve[max(curve)], pruned=max(curve) < 20, curve=curve)
    after = CurveDriver(searcher, bowl_curve)
    assert not any(config in before.configs for config in after.run())
    assert 24 * 20 < before.epochs_spent() + after.epochs_spent() <= 25 * 20


def test_a_lost_rerun_of_a_stopped_trial_can_be_given_again():
    config = {"x": 0.1, "lr": 0.1, "width": 9}
    searcher = make("auto", max_epochs=20, points_to_evaluate=[config])
    searcher.add_evaluated_point(config, 1.0, pruned=True, intermediate_values=[2.0, 1.0])
    assert searcher.suggest("again") == config


def test_a_small_space_ends_with_its_best_point_fully_trained():
    space = {"a": tune.choice([1, 2, 3, 4]), "b": tune.choice("xyz")}
    driver = searched(
        4, lambda config, epoch: config["a"] + ord(config["b"]) + 1 / epoch, space=space, budget=100
    )
    assert distinct(driver.configs) == 12 and len(driver.configs) <= 24
    assert {"a": 1, "b": "x"} in driver.fully_trained()


def test_learns_to_avoid_a_failing_region():
    configs = Driver(
        make("auto", budget=50), lambda config: math.nan if config["x"] < 0 else bowl(config)
    ).run()
    assert np.mean([config["x"] < 0 for config in configs[20:]]) < 0.3  # half of the space fails


def test_trials_in_flight_are_spread_out():
    driver = Driver(make("auto"))
    driver.run(steps=8)
    batch = [driver.searcher.suggest(f"parallel-{i}") for i in range(6)]
    space = read_space(SPACE)
    points = np.array([space.encode(space.values(config)) for config in batch])
    assert min(math.dist(a, b) for i, a in enumerate(points) for b in points[:i]) > 0.05


@pytest.mark.parametrize("problem", synthetic.PROBLEMS)
def test_beats_a_random_search_of_twice_the_length(problem):
    def regret(method, budget):
        runs = (Run(method, problem, seed, budget, noisy=True) for seed in range(3))
        return np.mean([run.simulate().regret(budget) for run in runs])

    assert regret("auto", 50) < regret("random", 100)


@pytest.mark.usefixtures("real_data")
def test_comes_close_to_the_best_of_real_tables_in_fifty_trials():
    regrets = [
        Run("auto", name, seed, 50).simulate().regret(50)
        for name in problems.table_names()
        for seed in (0, 1)
    ]
    assert np.mean(regrets) < 0.06


def test_the_model_stays_small_and_keeps_the_best():
    rng = np.random.default_rng(0)
    model = Model(read_space(SPACE), rng)
    points = rng.random((1000, 3))
    for point in points:
        model.add(point, 0, point.sum())
    forecast = model.forecast()
    assert len(forecast.process.features) == MAX_ROWS
    assert points[points.sum(axis=1).argmin()].tolist() in forecast.leaders.tolist()


@given(st.lists(st.integers(-1000, 1000), min_size=2, unique=True), st.floats(1e-6, 1e6))
def test_warping_keeps_the_order_and_ignores_units(values, unit):
    values = np.array([*sorted(values), math.inf])
    assert (np.diff(warp(values)) >= 0).all() and warp(values)[0] < warp(values)[1]
    assert warp(unit * (values + 7)) == pytest.approx(warp(values), abs=1e-6)


@pytest.fixture
def sample():
    """A prior, with features and targets of mixed parameters and epochs."""
    space, rng = read_space({**SPACE, "kind": tune.choice("abc")}), np.random.default_rng(0)
    prior = KernelPrior(space)
    return prior, prior.features(space.snap(rng.random((20, 4))), rng.random(20)), rng.standard_normal(20)


def test_the_gradient_of_the_fit_is_right(sample):
    prior, *data = sample
    unknowns = np.random.default_rng(1).normal(0, 0.5, 13)
    numeric = approx_fprime(unknowns, lambda at: prior.loss(at, *data)[0], 1e-6)
    assert prior.loss(unknowns, *data)[1] == pytest.approx(numeric, rel=1e-3, abs=1e-3)


def test_a_process_built_in_parts_gives_the_textbook_posterior(sample):
    prior, features, targets = sample
    kernel, seen, new = prior.fit(features, targets), features[:15], features[15:]
    process = Process.at(kernel, seen[:9]).extended(seen[9:])
    mean, sd = process.predict(new, process.whiten(targets[:15]))
    gain = np.linalg.solve(kernel(seen, seen) + kernel.noise * np.eye(15), kernel(seen, new)).T
    assert mean == pytest.approx(gain @ targets[:15])
    assert sd**2 == pytest.approx(np.diag(kernel(new, new) - gain @ kernel(seen, new)))


def test_expected_improvement_is_exact_nearby_and_ordered_far_away():
    w = np.linspace(-5, 5, 21)
    assert np.exp(log_expected_improvement(0, -2 * w, 2)) == pytest.approx(
        2 * (w * norm.cdf(w) + norm.pdf(w))
    )
    assert (np.diff(log_expected_improvement(0, np.geomspace(10, 1000), 1)) < 0).all()
