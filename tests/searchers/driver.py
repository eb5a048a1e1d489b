"""A stand-in for Tune's loop, which calls a searcher's methods in the order that Tune does."""

import copy
import itertools
import math

import numpy as np
from ray import tune
from ray.tune.search import Searcher

import searchers

SPACE = {"x": tune.uniform(-1, 1), "lr": tune.loguniform(1e-5, 1), "width": tune.randint(1, 101)}


def bowl(config):
    """Zero at x = 0.4, lr = 1e-3 and width = 70."""
    return (
        (config["x"] - 0.4) ** 2
        + ((math.log10(config["lr"]) + 3) / 2.5) ** 2
        + (config["width"] / 50 - 1.4) ** 2
    )


def make(name, space=SPACE, mode="min", **options):
    searcher = searchers.create(name, **{"seed": 0, "budget": 30, **options})
    assert searcher.set_search_properties("loss", mode, space)
    return searcher


class Driver:
    """Keeps `workers` trials in flight, which end in a random order. One fails if the objective raises."""

    def __init__(self, searcher, objective=bowl, workers=1):
        self.searcher, self.objective, self.workers = searcher, objective, workers
        self.configs = []
        self.running = {}
        self.most_running = 0
        self.finished = False
        self._calls = 0
        self._rng = np.random.default_rng(0)

    def fork(self, searcher):
        """A driver that is where this one is, with another searcher."""
        return copy.deepcopy(self, memo={id(self.searcher): searcher})

    def run(self, steps=None):
        """Returns every configuration suggested so far."""
        for _ in itertools.count() if steps is None else range(steps):
            self._fill()
            if not self.running:
                assert self.finished, "None with nothing running would hang Tune"
                break
            self.step(list(self.running)[self._rng.integers(len(self.running))])
        return self.configs

    def step(self, trial_id):
        config = self.running.pop(trial_id)
        try:
            result = {"loss": self.objective(config)}
        except ArithmeticError:
            self.searcher.on_trial_complete(trial_id=trial_id, result=None, error=True)
        else:
            self.searcher.on_trial_complete(trial_id=trial_id, result=result, error=False)

    def _fill(self):
        while not self.finished and len(self.running) < self.workers:
            self._calls += 1
            config = self.searcher.suggest(f"trial-{self._calls}")
            self.finished = config == Searcher.FINISHED
            if config is None or self.finished:
                return
            self.configs.append(config)
            self.running[f"trial-{self._calls}"] = config
            self.most_running = max(self.most_running, len(self.running))


class CurveDriver(Driver):
    """Trials report `objective(config, epoch)` at `epochs`, by default the milestones, until stopped."""

    def __init__(self, searcher, objective, workers=1, epochs=None):
        super().__init__(searcher, objective, workers)
        self.epochs = epochs or searcher.milestones
        self.trials = {}  # id -> (config, {epoch: loss})

    def step(self, trial_id):
        config, curve = self.trials.setdefault(trial_id, (self.running[trial_id], {}))
        epoch = self.epochs[len(curve)]
        curve[epoch] = self.objective(config, epoch)
        result = {"loss": curve[epoch], "training_iteration": epoch}
        self.searcher.on_trial_result(trial_id, result)
        if epoch == self.epochs[-1] or self.searcher.should_stop(trial_id):
            self.searcher.on_trial_complete(trial_id=trial_id, result=result, error=False)
            del self.running[trial_id]
        else:
            self.searcher.on_trial_result(trial_id, result)  # once from the scheduler and once from Tune

    def epochs_spent(self):
        return sum(max(curve) for _, curve in self.trials.values())

    def fully_trained(self):
        return [config for config, curve in self.trials.values() if max(curve) == self.epochs[-1]]


def bowl_curve(config, epoch):
    return bowl(config) + 1 / epoch


def distinct(configs):
    return len({repr(config) for config in configs})
