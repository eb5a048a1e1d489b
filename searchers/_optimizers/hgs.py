"""Hunger games search (Yang, Chen, Heidari and Gandomi 2021)."""

import math
from dataclasses import dataclass

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Move, Population

RARE = 0.03


@dataclass(eq=False)
class Animal(Agent):
    hunger: float = 0.0


class HGS(Population[Animal]):
    """Search around the best point, with weights that depend on how long each animal has gone without it.

    Two terms are left out: the value-dependent hunger, always below its floor of 100 on a unit cube, and a
    test that only flips the sign of a random step.
    """

    agent_type = Animal
    frame = "mean"  # measured from the best point, it stalls
    greedy = False

    def _move(self, animal: Animal) -> Array:
        x, g = self._at(animal), self._g
        if self._u() < RARE:
            return x * (1 + self.rng.standard_normal())
        total = sum(other.hunger for other in self.agents) + 1e-12
        w1 = np.where(self._U() < RARE, self._U() * animal.hunger * len(self.agents) / total, 1)
        w2 = 2 * self._U() * (1 - math.exp(-abs(animal.hunger - total)))
        return w1 * g + 2 * (1 - self.tau) * (2 * self._U() - 1) * w2 * np.abs(g - x)

    def tell(self, move: Move, value: float) -> None:
        super().tell(move, value)
        if animal := move.agent:
            animal.hunger = 0 if animal.value <= self.best_value else animal.hunger + 100 * (1 + self._u())
