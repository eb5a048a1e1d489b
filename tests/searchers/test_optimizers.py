"""The published optimisers and the scheme that they share."""

import math

import numpy as np
import pytest
from ray import tune

from benchmarks.searchers.reference import REFERENCES, TOLERATED_FACTOR, agrees, best_value, sphere
from searchers._domains import read_space
from searchers._optimizers.chio import CHIO, Status
from searchers._optimizers.gjo import GJO
from searchers._optimizers.rl_pso import RLPSO
from searchers._settings import Settings
from tests.searchers.driver import SPACE, Driver, bowl, make


@pytest.mark.parametrize("reference", REFERENCES, ids=lambda r: r.name + "-published" * r.as_published)
def test_agrees_with_an_independent_implementation(reference):
    assert agrees(reference.measure(sphere, seeds=5), reference.medians[0], TOLERATED_FACTOR[sphere])


def mirror_ratio(name, as_published):
    """How many times worse it does when an optimum at low values is mirrored to high ones."""
    ratios = []
    for seed in range(15):
        centre = np.random.default_rng(seed).uniform(0.05, 0.35, 10)
        settings = Settings(seed, as_published=as_published)
        ratios.append(
            best_value(name, sphere, settings, 1 - centre) / best_value(name, sphere, settings, centre)
        )
    return math.exp(np.log(ratios).mean())


@pytest.mark.parametrize("name", ["tdo", "gjo", "bwo", "su-jfo", "jfo", "tso", "ao", "hgs", "hba", "da"])
def test_prefers_neither_low_nor_high_values(name):
    assert 0.5 < mirror_ratio(name, as_published=False) < 2


def test_the_published_form_has_its_bias():
    assert mirror_ratio("tdo", as_published=True) > 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, 20), ({"budget": 30}, 10), ({"population": 6}, 6), ({"as_published": True}, 10)],
)
def test_the_population_grows_to_a_fifth_of_the_budget_unless_fixed(options, expected, caplog):
    driver = Driver(make("pso", **{"budget": 100, **options}), workers=25)
    driver.run()
    assert driver.most_running == expected
    assert caplog.text.count("workers stay idle") == 1


@pytest.mark.parametrize("name", ["pso", "gjo", "chio", "bo", "auto"])
def test_replayed_points_warm_the_search(name):
    searcher = make(name, budget=160)
    for config in Driver(make("random", budget=150)).run():
        searcher.add_evaluated_point(config, bowl(config))
    cold = Driver(make(name, budget=10)).run()
    assert np.median(list(map(bowl, Driver(searcher).run()))) < np.median(list(map(bowl, cold))) / 3


def started(optimizer_class, values=(1.0, 2.0, 3.0, 4.0)):
    optimizer = optimizer_class(read_space(SPACE), Settings(population=len(values)), np.random.default_rng(0))
    for value in values:
        optimizer.tell(optimizer.ask(0), value)
    return optimizer


@pytest.mark.parametrize(
    ("optimizer_class", "value", "kept"),
    [(GJO, 9.0, 9.0), (GJO, math.inf, 1.0), (CHIO, 9.0, 1.0), (CHIO, 0.5, 0.5)],
)
def test_selection_is_greedy_or_not_but_never_takes_a_failure(optimizer_class, value, kept):
    optimizer = started(optimizer_class)
    optimizer.tell(optimizer.ask(4), value)
    assert optimizer.agents[0].value == kept


def test_a_chio_case_that_stays_ill_is_replaced():
    optimizer = started(CHIO)
    optimizer.max_age = 2
    optimizer.agents[3].status = Status.INFECTED
    for spent in range(4, 16):
        optimizer.tell(optimizer.ask(spent), 5.0)
    assert optimizer.agents[3].value == 5.0  # a greedy move could not have made it worse
    assert optimizer.agents[0].value == 1.0


@pytest.mark.parametrize(("value", "reward"), [(0.5, 1), (1.5, -1)])
def test_an_rl_pso_particle_is_rewarded_for_improving(value, reward):
    optimizer = started(RLPSO)
    optimizer.tell(optimizer.ask(4), value)
    particle = optimizer.agents[0]
    assert particle.q[0, particle.state] == particle.q.sum() == reward


def test_one_at_a_time_keeps_the_best_of_three_values_of_each_parameter():
    space = {"a": tune.choice([1, 2, 3]), "b": tune.choice([10, 20, 30])}
    searcher = make("one-at-a-time", space, budget=5, points_to_evaluate=[{"a": 1, "b": 30}])
    configs = Driver(searcher, lambda config: config["b"] - config["a"], workers=4).run()
    assert [(config["a"], config["b"]) for config in configs] == [(1, 30), (2, 30), (3, 30), (3, 10), (3, 20)]
