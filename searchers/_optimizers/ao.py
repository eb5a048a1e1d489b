"""Aquila optimiser (Abualigah et al. 2021)."""

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Population

PUBLISHED_WIDTH = 200  # the additive constants suit a box about this wide


class AO(Population[Agent]):
    """Two ways to explore for two thirds of the budget, then two ways to exploit."""

    frame = "best"

    def _move(self, eagle: Agent) -> Array:
        kappa = self._Z() / (1 if self.settings.as_published else PUBLISHED_WIDTH)
        return self._explore(kappa) if self.tau <= 2 / 3 else self._exploit(self._at(eagle), kappa)

    def _explore(self, kappa: Array) -> Array:
        g = self._g
        if self._u() < 0.5:  # high soar
            return g * (1 - self.tau) + self._u() * (self._mu - g)
        j = np.arange(1, self.dimension + 1)  # contour flight
        theta = 3 * np.pi / 2 - 0.005 * j
        spiral = (10 + 0.0265 * j) * (np.cos(theta) - np.sin(theta))
        return g * self._levy() + self._at(self._pick(self.agents)) + kappa * self._u() * spiral

    def _exploit(self, x: Array, kappa: Array) -> Array:
        g = self._g
        if self._u() < 0.5:  # low flight
            return 0.1 * (g - self._mu) - kappa * self._u() + 0.1 * (self._u() - self._origin)
        span = max(self.settings.budget / self.size - 1, 1)  # walk and grab
        quality = (1 + self.tau * span) ** ((2 * self._u() - 1) / span**2)
        g1, g2 = 2 * self._u() - 1, 2 * (1 - self.tau)
        return quality * g - g1 * self._u() * x - kappa * g2 * self._levy() + kappa * self._u() * g1
