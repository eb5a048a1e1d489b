"""Tuna swarm optimisation (Xie et al. 2021)."""

import math

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Population


class TSO(Population[Agent]):
    """Forage in a spiral or along a parabola, with equal chance. One move in twenty is a random point."""

    frame = "best"

    def _move(self, tuna: Agent) -> Array:
        if self._u() < 0.05:
            return self.random_point() - self._origin
        return self._spiral(tuna) if self._u() < 0.5 else self._parabola(tuna)

    def _spiral(self, tuna: Agent) -> Array:
        a, r1 = 0.7 + 0.3 * self.tau, self._u()
        b = math.exp(r1 * math.exp(3 * math.cos(math.pi * (1 - self.tau)))) * math.cos(2 * math.pi * r1)
        centre = self._g if self._u() < self.tau else self.random_point() - self._origin
        ahead = self.agents[max(tuna.index - 1, 0)]
        return a * (centre + b * np.abs(centre - self._at(tuna))) + (1 - a) * self._at(ahead)

    def _parabola(self, tuna: Agent) -> Array:
        x, g = self._at(tuna), self._g
        q = self._sign() * (1 - self.tau) ** (2 * self.tau)
        return g + self._U() * (g - x) + q * (g - x) if self._u() < 0.5 else q * x
