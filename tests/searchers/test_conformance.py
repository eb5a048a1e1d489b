"""What every searcher promises. A new one is tested just by being registered."""

import itertools
import math

import numpy as np
import pytest
from ray import tune
from ray.tune.schedulers import TrialScheduler
from ray.tune.search import Searcher

import searchers
from tests.searchers.driver import SPACE, CurveDriver, Driver, bowl, bowl_curve, distinct, make

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

INHERENT_FAILURES = {
    ("one-at-a-time", "test_another_seed_gives_another_search"): "it draws nothing at random",
    ("one-at-a-time", "test_keeps_many_workers_busy"): "each parameter waits for the one before",
    ("random", "test_concentrates_on_good_points"): "it does not learn",
}


@pytest.fixture(params=searchers.names())
def name(request):
    if reason := INHERENT_FAILURES.get((request.param, request.node.originalname)):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    return request.param


def test_is_a_tune_searcher_with_a_scheduler(name):
    searcher = searchers.create(name, max_epochs=27, population=6, as_published=True, time_attr="epoch")
    assert isinstance(searcher, Searcher)
    assert isinstance(searcher.scheduler(), TrialScheduler)
    assert searcher.milestones[-1] == 27
    assert not searcher.should_stop("unknown")
    assert not searcher.set_max_concurrency(4), "True would switch Tune's own limit off"


def test_searches_every_kind_of_domain_in_a_nested_space(name):
    space = {
        "floats": {"plain": tune.uniform(-2, 3), "log": tune.loguniform(1e-4, 1), "normal": tune.randn(5, 2)},
        "stepped": [tune.quniform(0, 1, 0.25), tune.qloguniform(1, 8, 1), tune.qrandn(0, 1, 0.5)],
        "ints": (
            tune.randint(0, 3),
            tune.lograndint(1, 9),
            tune.qrandint(1, 10, 3),
            tune.qlograndint(16, 64, 16),
        ),
        "layers": [{"act": tune.choice(["relu", None, ("__ref_ph", "0a1b")]), "bias": True}, 7],
        "single": tune.choice(["only"]),
    }
    configs = Driver(make(name, space), lambda c: c["floats"]["plain"] ** 2 + sum(c["ints"])).run()
    assert len(configs) == 30
    for config in configs:
        floats, stepped, ints = config["floats"], config["stepped"], config["ints"]
        assert -2 <= floats["plain"] <= 3 and 1e-4 <= floats["log"] <= 1 and math.isfinite(floats["normal"])
        assert stepped[0] in (0, 0.25, 0.5, 0.75, 1) and stepped[1] in range(1, 9) and stepped[2] % 0.5 == 0
        assert ints[0] in range(3) and ints[1] in range(1, 9)
        assert ints[2] in (3, 6, 9) and ints[3] in (16, 32, 48, 64)
        assert {type(value) for value in [*floats.values(), *stepped]} == {float}
        assert {type(value) for value in ints} == {int}
        assert config["layers"][0]["act"] in ("relu", None, ("__ref_ph", "0a1b"))
        assert (config["layers"][0]["bias"], config["layers"][1], config["single"]) == (True, 7, "only")


@pytest.mark.parametrize(("budget", "workers"), [(1, 1), (3, 8), (27, 1), (27, 4), (27, 50)])
def test_spends_exactly_its_budget_without_repeats(name, budget, workers):
    configs = Driver(make(name, budget=budget), workers=workers).run()
    assert len(configs) == distinct(configs) == budget


def test_spends_exactly_its_budget_as_published(name):
    assert distinct(Driver(make(name, as_published=True), workers=3).run()) == 30


def test_keeps_many_workers_busy(name):
    driver = Driver(make(name, budget=200), workers=16)
    for step in range(30):
        assert len(driver.run(steps=1)) == 16 + step


def test_the_same_seed_gives_the_same_search_whether_minimising_or_maximising(name):
    maximised = Driver(make(name, mode="max"), lambda config: -bowl(config), workers=3).run()
    assert maximised == Driver(make(name), workers=3).run()


def test_another_seed_gives_another_search(name):
    assert Driver(make(name, seed=1, budget=5)).run() != Driver(make(name, seed=2, budget=5)).run()


def test_concentrates_on_good_points(name):
    uniform = [bowl(config) for config in Driver(make("random", budget=100)).run()]
    late = [bowl(config) for config in Driver(make(name, seed=1, budget=200)).run()[150:]]
    assert np.median(late) < 0.6 * np.median(uniform)


def test_given_points_come_first_and_exactly(name):
    given = [{"x": 0.1, "lr": 3e-4, "width": 17}, {"x": 1.0, "lr": 0, "width": 500}, {"lr": 0.07}]
    configs = Driver(make(name, points_to_evaluate=given), lambda config: config["x"], workers=2).run()
    assert configs[:2] == given[:2]
    assert configs[2]["lr"] == 0.07 and configs[2].keys() == SPACE.keys()
    assert len(configs) == distinct(configs) == 30


@pytest.mark.parametrize("failure", [ArithmeticError, math.nan, math.inf, -math.inf, None, "n/a", 1e300])
def test_survives_bad_results(name, failure):
    turns = itertools.cycle([True, True, False])

    def objective(config):
        if not next(turns):
            return bowl(config)
        if failure is ArithmeticError:
            raise failure
        return failure

    configs = Driver(make(name), objective, workers=2).run()
    assert len(configs) == 30
    assert all(-1 <= config["x"] <= 1 for config in configs)


@pytest.mark.parametrize("value", [math.nan, 0.0])
def test_goes_on_when_all_results_are_alike(name, value):
    assert distinct(Driver(make(name), lambda config: value, workers=2).run()) == 30


def test_ignores_duplicate_and_unknown_results(name):
    class Chatty(Driver):
        def step(self, trial_id):
            super().step(trial_id)
            for other in (trial_id, "never-suggested"):
                self.searcher.on_trial_result(other, {"loss": -5.0, "training_iteration": 1})
                self.searcher.on_trial_complete(trial_id=other, result={"loss": -5.0})
                self.searcher.on_trial_complete(trial_id=other)

    assert Chatty(make(name), workers=2).run() == Driver(make(name), workers=2).run()


def test_takes_a_result_that_comes_very_late(name):
    driver = Driver(make(name), workers=2)
    driver.run(steps=12)
    straggler = driver.searcher.suggest("straggler")
    while (config := driver.searcher.suggest(trial_id := f"fast-{len(driver.configs)}")) not in (
        None,
        "FINISHED",
    ):
        driver.configs.append(config)
        driver.searcher.on_trial_complete(trial_id, {"loss": bowl(config)})
    if straggler:
        driver.configs.append(straggler)
        driver.searcher.on_trial_complete("straggler", {"loss": bowl(straggler)})
    assert distinct(driver.run()) == 30


def test_ends_and_says_so_when_the_space_is_used_up(name, caplog):
    space = {"a": tune.choice(["x", "y", "z"]), "b": tune.lograndint(1, 7)}
    configs = Driver(make(name, space), lambda config: config["b"], workers=3).run()
    assert len(configs) == distinct(configs) == 18
    assert caplog.text.count("used up") == 1


def test_a_space_of_constants_is_one_trial(name):
    assert Driver(make(name, {"a": 1, "b": tune.uniform(2, 2)}), lambda config: 0.0).run() == [
        {"a": 1, "b": 2}
    ]


@pytest.mark.parametrize("steps", [2, 22])
def test_restores_exactly_with_trials_in_flight(name, steps, tmp_path):
    original = CurveDriver(make(name, max_epochs=9), bowl_curve, workers=3)
    original.run(steps)
    original.searcher.save(str(tmp_path / "state"))
    blank = searchers.create(name)
    blank.restore(str(tmp_path / "state"))
    restored = original.fork(blank)
    assert restored.run(steps=30) == original.run(steps=30)


def test_does_not_wait_for_ever_for_trials_that_a_restore_dropped(name):
    original = make(name, budget=12, max_epochs=9)
    for i in range(12):
        original.suggest(f"dropped-{i}")
    restored = searchers.create(name)
    restored.set_state(original.get_state())
    assert any(restored.suggest(f"poll-{i}") is not None for i in range(200))


def test_replayed_points_are_paid_for_and_not_suggested_again(name):
    before = Driver(make(name, budget=20)).run()
    searcher = make(name, budget=35, points_to_evaluate=before[:1])
    for config in before:
        searcher.add_evaluated_point(config, bowl(config))
    searcher.add_evaluated_point({"x": 0.0, "lr": 0, "width": 3}, None, error=True)
    searcher.add_evaluated_point({"x": 0.5}, 1.0, pruned=True)
    after = Driver(searcher).run()
    assert len(after) == 13
    assert distinct(before + after) == 33
