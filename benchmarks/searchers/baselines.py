"""Optuna's own samplers behind the few Searcher methods that the simulation calls."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from benchmarks.searchers.problems import Config, Spec

SAMPLERS = {"TPESampler": optuna.samplers.TPESampler, "GPSampler": optuna.samplers.GPSampler}


class OptunaBaseline:
    """A sampler with its default settings. Numeric choices are given to it as ordered, which helps it."""

    milestones = ()

    def __init__(self, sampler: str, spec: Spec, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = optuna.create_study(sampler=SAMPLERS[sampler](seed=seed))
        self._distributions = {name: _distribution(*domain) for name, domain in spec.items()}
        self._choices = {name: domain[1] for name, domain in spec.items() if domain[0] == "choice"}
        self._running: dict[str, optuna.Trial] = {}

    def suggest(self, trial_id: str) -> Config:
        trial = self._running[trial_id] = self._study.ask(self._distributions)
        return {k: self._choices[k][v] if k in self._choices else v for k, v in trial.params.items()}

    def on_trial_complete(self, trial_id: str, result: dict[str, float] | None, error: bool = False) -> None:
        trial = self._running.pop(trial_id)
        if result is None:
            self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            self._study.tell(trial, result["error"])


def _distribution(sampler: str, *arguments: Any) -> BaseDistribution:
    if sampler == "choice":
        (values,) = arguments
        if isinstance(values[0], str):
            return CategoricalDistribution(range(len(values)))
        return IntDistribution(0, len(values) - 1)
    lower, upper = arguments
    if sampler.endswith("randint"):
        return IntDistribution(lower, upper - 1, log=sampler == "lograndint")
    return FloatDistribution(lower, upper, log=sampler == "loguniform")
