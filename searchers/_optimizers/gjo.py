"""Golden jackal optimisation (Chopra and Ansari 2022)."""

import math

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Move, Population


class GJO(Population[Agent]):
    """Move to the midpoint of two estimates of the prey, one by the best point and one by the second best.

    When a new best appears the old one becomes the second, where the authors' program forgets it.
    """

    frame = "best"
    greedy = False
    _female: Array
    _female_value = math.inf

    def _move(self, jackal: Agent) -> Array:
        x, male = self._at(jackal), self._g
        female = male if self._female_value == math.inf else self._female - self._origin
        energy = 1.5 * (1 - self.tau) * (2 * self._U() - 1)
        rl = 0.05 * self._levy()

        def hunt(leader: Array) -> Array:
            distance = np.where(np.abs(energy) >= 1, leader - rl * x, rl * leader - x)
            return leader - energy * np.abs(distance)

        return (hunt(male) + hunt(female)) / 2

    def tell(self, move: Move, value: float) -> None:
        if value < self.best_value:
            self._female, self._female_value = self.best, self.best_value
        elif self.best_value < value < self._female_value:
            self._female, self._female_value = move.point, value
        super().tell(move, value)
