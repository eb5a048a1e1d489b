"""Tuning by hand, as in the video deepfake paper."""

import math

import numpy as np

from searchers._optimizer import Candidate, Optimizer
from searchers._parameters import Array
from searchers._settings import Settings
from searchers._space import Space

FIRST_VALUES = (1 / 6, 1 / 2, 5 / 6)  # the middle of each third of the range
NARROWINGS = 5.3  # before the steps become wide again; not a whole number, so that they then are new ones


class OneAtATime(Optimizer[Candidate]):
    """Try three values of each parameter in turn and keep the best. Start at a given point or the centre.

    Later sweeps try the best value and one on either side, with a step that halves each time. A parameter
    waits for the results of the one before, so at most three trials run at once.
    """

    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(space, settings, rng)
        self._best, self._best_value = np.full(self.dimension, 0.5), math.inf
        self._queue: list[Array] = []
        self._turn = 0
        self._in_flight = 0

    def ask(self, spent: float) -> Candidate | None:
        if not self._queue:
            if self._in_flight:
                return None
            self._queue = self._next_three()
        return self.adopt(self._queue.pop(0))

    def adopt(self, point: Array) -> Candidate:
        self._in_flight += 1
        return Candidate(point)

    def tell(self, candidate: Candidate, value: float) -> None:
        self._in_flight -= 1
        if value < self._best_value:
            self._best, self._best_value = candidate.point, value

    def _next_three(self) -> list[Array]:
        sweep, j = divmod(self._turn, self.dimension)
        self._turn += 1
        points = np.tile(self._best, (3, 1))
        if sweep == 0:
            points[:, j] = FIRST_VALUES
        elif self.space.parameters[j].ordered:
            points[:, j] += np.array([-1, 0, 1]) / 3 / 2 ** (sweep % NARROWINGS)
        else:
            points[:, j] = self.rng.random(3)
        return list(points.clip(0, 1))
