"""Bayesian optimisation that stops the trials whose curves lag behind."""

from collections import defaultdict

import numpy as np

from searchers._optimizer import Candidate, EarlyStoppingOptimizer
from searchers._optimizers.bo import BO
from searchers._settings import Settings
from searchers._space import Space


class Auto(BO, EarlyStoppingOptimizer[Candidate]):
    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(space, settings, rng)
        self._values_at: dict[float, list[float]] = defaultdict(list)
        self._latest: dict[Candidate, tuple[float, float]] = {}

    @staticmethod
    def milestones(max_epochs: int) -> tuple[int, ...]:
        return tuple(sorted({max(1, round(max_epochs * share)) for share in (0.1, 0.3, 1)}))

    def observe(self, candidate: Candidate, epoch: float, value: float) -> None:
        self._values_at[epoch].append(value)
        self._latest[candidate] = epoch, value

    def is_hopeless(self, candidate: Candidate) -> bool:
        epoch, value = self._latest[candidate]
        return bool(value > np.median(self._values_at[epoch]))

    def tell_stopped(self, candidate: Candidate) -> None:
        self.tell(candidate, self._latest.pop(candidate, (0, np.inf))[1])
