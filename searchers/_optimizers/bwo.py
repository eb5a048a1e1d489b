"""Beluga whale optimisation (Zhong, Li and Meng 2022)."""

import math

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Population


class BWO(Population[Agent]):
    """A balance factor chooses between swimming in pairs and preying. One move in ten ends in a fall."""

    frame = "best"

    def _move(self, whale: Agent) -> Array:
        x, x_k = self._at(whale), self._at(self._other(whale))
        fall_factor = 0.1 - 0.05 * self.tau
        if whale.second_step_due:
            whale.second_step_due = False
            step = math.exp(-2 * fall_factor * len(self.agents) * self.tau)
            return self._u() * x - self._u() * x_k + self._u() * self._Z() * step

        balance = self._u() * (1 - self.tau / 2)
        whale.second_step_due = balance <= fall_factor  # ">=" is a misprint: nine whales in ten would fall
        r1, r2 = self._u(), self._u()
        if balance > 0.5:
            p = self.rng.permutation(self.dimension)
            fins = np.resize([math.cos(2 * math.pi * r2), math.sin(2 * math.pi * r2)], self.dimension)
            return x[p] + (x_k[p[0]] - x[p]) * (1 + r1) * fins
        return r1 * self._g - r2 * x + 2 * r2 * (1 - self.tau) * 0.05 * self._levy() * (x_k - x)
