"""Honey badger algorithm (Hashim et al. 2022)."""

import math

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Population


class HBA(Population[Agent]):
    """Dig around the best point, guided by its smell, or follow the honeyguide to it, with equal chance."""

    frame = "best"

    def _move(self, badger: Agent) -> Array:
        g, flag = self._g, self._sign()
        distance = self.best - badger.position
        step = flag * 2 * math.exp(-self.tau) * self._U() * distance
        if self._u() < 0.5:
            return g + step
        gap = badger.position - self.agents[(badger.index + 1) % len(self.agents)].position
        smell = self._u() * (gap @ gap) / (4 * math.pi * (distance @ distance) + 1e-30)
        cardioid = np.abs(np.cos(2 * np.pi * self._U()) * (1 - np.cos(2 * np.pi * self._U())))
        return g + 6 * flag * smell * g + step * cardioid
