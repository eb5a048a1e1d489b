"""Optuna's default sampler, for comparison."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from searchers._optimizer import Candidate, Optimizer
from searchers._parameters import Array, Choice, Parameter
from searchers._settings import Settings
from searchers._space import Space


@dataclass(eq=False)
class Proposal(Candidate):
    trial: optuna.Trial


class OptunaTPE(Optimizer[Proposal]):
    """The tree-structured Parzen estimator with its default settings. It sees a choice as an index."""

    max_repeats = 5  # each costs a whole suggestion

    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(space, settings, rng)
        self._distributions = {str(j): _distribution(p) for j, p in enumerate(space.parameters)}
        self._options = np.array([p.size if isinstance(p, Choice) else 0 for p in space.parameters])
        with _quietly():
            sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**32)))
            self._study = optuna.create_study(sampler=sampler)

    def ask(self, spent: float) -> Proposal:
        trial = self._study.ask(self._distributions)
        drawn = np.array([trial.params[name] for name in self._distributions], dtype=float)
        return Proposal(np.where(self._options, (drawn + 0.5) / self._options.clip(min=1), drawn), trial)

    def adopt(self, point: Array) -> Proposal:
        drawn = [int(unit * n) if n else unit for unit, n in zip(point.tolist(), self._options, strict=True)]
        self._study.enqueue_trial(dict(zip(self._distributions, drawn, strict=True)))
        return Proposal(point, self._study.ask(self._distributions))

    def tell(self, proposal: Proposal, value: float) -> None:
        with _quietly():
            if np.isfinite(value):
                self._study.tell(proposal.trial, value)
            else:
                self._study.tell(proposal.trial, state=TrialState.FAIL)


def _distribution(parameter: Parameter) -> BaseDistribution:
    if not isinstance(parameter, Choice):
        return FloatDistribution(0, 1)
    if parameter.ordered:
        return IntDistribution(0, parameter.size - 1)
    return CategoricalDistribution(range(parameter.size))


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
